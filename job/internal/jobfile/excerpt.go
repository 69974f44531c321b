package jobfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/lazy"
)

// Each of these has a secret as its second group. They take too much sooner than too little, as the line is faulty.
var (
	urlPassword  = lazy.Regexp(`(\w://[^/\s:]*:)(.+)(@)`)
	hostPassword = lazy.Regexp(`(\w:)(/?[^\s/]\S*)(@)`) // in an address with no scheme
	secretValue  = lazy.Regexp(
		`(?i)((?:passw(?:or)?d|pwd|token|secret(?:_?access)?(?:_?key)?)["']?\s*(?:[:=]|,\s*value:)\s*)(.+)()`)
	onlyVariable = lazy.Regexp(`^["']?\$\{[\w.]+\}["'\s}\]]*$`)
)

// starOut keeps the text's length, so that a caret stays in its place.
func starOut(text string, secret *regexp.Regexp) string {
	return secret.ReplaceAllStringFunc(text, func(found string) string {
		part := secret.FindStringSubmatch(found)
		if onlyVariable().MatchString(part[2]) {
			return found
		}
		return part[1] + strings.Repeat("*", utf8.RuneCountInString(part[2])) + part[3]
	})
}

// excerpt shows a line, or its part around the position, with a caret below and passwords starred out.
func excerpt(line string, at position) string {
	const reach = 80
	runes := []rune(starOut(starOut(starOut(line, urlPassword()), hostPassword()), secretValue()))
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	caret := min(max(at.column-1, 0), len(runes))
	start, end := max(caret-reach, 0), min(caret+reach, len(runes))
	shown := fmt.Sprintf("%5d | %s", at.line, string(runes[start:end]))
	if at.column < 1 {
		return shown
	}
	return fmt.Sprintf("%s\n      | %*s^", shown, caret-start, "")
}
