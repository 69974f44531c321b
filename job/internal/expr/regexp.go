package expr

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tenon/tenon/job/internal/fault"
)

// matcher holds a call's regular expression, which is its second argument, and compiles it again when that changes.
type matcher struct {
	flags           string
	literal, global bool
	whole           bool // it must match all of the text
	source          []byte
	compiledRegexp
}

func newMatcher(e *Expr, optionsAt int) (*matcher, error) {
	m := &matcher{whole: e.Op == "regexp_full_match"}
	if optionsAt < len(e.Args) {
		options, err := setting(e.Args[optionsAt], "a regular expression's options")
		if err != nil {
			return nil, err
		}
		for _, option := range options {
			switch flag := map[rune]string{'c': "-i", 'i': "i", 's': "s", 'm': "-s", 'n': "-s", 'p': "-s"}[option]; {
			case flag != "":
				m.flags += "(?" + flag + ")"
			case option == 'l':
				m.literal = true
			case option == 'g' && e.Op == "regexp_replace":
				m.global = true
			default:
				return nil, fault.Invalidf("%s has no option %q", e.Op, option)
			}
		}
	}
	if pattern := e.Args[1]; pattern.isValue() {
		if err := m.use(pattern.Value.Data); err != nil {
			return nil, fault.Invalidf("%s: %w", e.Op, err)
		}
	}
	return m, nil
}

func (m *matcher) use(pattern []byte) (err error) {
	if m.regexp != nil && bytes.Equal(pattern, m.source) {
		return nil
	}
	m.source, m.compiledRegexp = append(m.source[:0], pattern...), compiledRegexp{}
	source := string(pattern)
	if m.literal {
		source = regexp.QuoteMeta(source)
	}
	m.regexp, err = regexp.Compile(m.flags + source)
	if err == nil && m.whole { // Only now, as the brackets could make an invalid pattern valid.
		m.regexp, err = regexp.Compile(m.flags + `\A(?:` + source + `)\z`)
	}
	return err
}

const badPattern = "has an invalid regular expression"

func regexpMatchesKernel(e *Expr) (kernel, error) {
	m, err := newMatcher(e, 2)
	return func(c *call) error {
		if v := c.args[0]; e.Args[1].isValue() && v.Len == c.rows {
			out := results[bool](c)
			clear(out)
			for row := range rowsContaining(v, m.required) {
				out[row] = !v.IsNull(row) && m.matches(v.Bytes(row))
			}
			return nil
		}
		return eachRow(c, badPattern, func(row int) (bool, bool) {
			ok := m.use(c.bytes(1, row)) == nil
			return ok && m.matches(c.bytes(0, row)), ok
		})
	}, err
}

// bindRegexpExtract fills in group 0 where there is none, or only options follow the pattern.
func bindRegexpExtract(args []*Expr) (*Expr, error) {
	if len(args) == 2 || len(args) == 3 && args[2].Type == varchar {
		args = slices.Insert(args, 2, constantOf(bigint, int64(0)))
	}
	return signature(args, varchar, varchar, varchar, bigint, varchar), nil
}

func regexpExtractKernel(e *Expr) (kernel, error) {
	if group := e.Args[2]; !group.isValue() || uint64(valueOf[int64](group)) > 9 {
		return nil, fault.Invalidf("regexp_extract's group must be a constant from 0 to 9")
	}
	group := int(valueOf[int64](e.Args[2]))
	m, err := newMatcher(e, 3)
	return func(c *call) error {
		return eachText(c, badPattern, func(dst []byte, row int) ([]byte, bool) {
			if m.use(c.bytes(1, row)) != nil {
				return dst, false
			}
			s := c.bytes(0, row)
			for match := range m.all(s, false) {
				dst = append(dst, submatch(s, match, group)...)
			}
			return dst, true
		})
	}, err
}

func submatch(s []byte, match []int, group int) []byte {
	if 2*group >= len(match) || match[2*group] < 0 {
		return nil
	}
	return s[match[2*group]:match[2*group+1]]
}

func regexpReplaceKernel(e *Expr) (kernel, error) {
	m, err := newMatcher(e, 3)
	return func(c *call) error {
		room := c.room()
		reason := badPattern + `, or a \ that no group's number follows, or ` + tooMuchText
		return eachText(c, reason, func(dst []byte, row int) ([]byte, bool) {
			if m.use(c.bytes(1, row)) != nil {
				return dst, false
			}
			s, copied := c.bytes(0, row), 0
			for match := range m.all(s, m.global) {
				var ok bool
				dst, ok = expand(append(dst, s[copied:match[0]]...), c.bytes(2, row), s, match, room)
				if !ok {
					return dst, false
				}
				copied = match[1]
			}
			return append(dst, s[copied:]...), true
		})
	}, err
}

// expand appends a replacement, in which \0 to \9 are the match's groups and \\ is a backslash.
func expand(dst, replacement, s []byte, match []int, room int) ([]byte, bool) {
	for {
		before, after, found := bytes.Cut(replacement, []byte{'\\'})
		dst = append(dst, before...)
		switch {
		case !found || len(after) == 0 || len(dst) > room:
			return dst, !found && len(dst) <= room
		case after[0] == '\\':
			dst = append(dst, '\\')
		case int(after[0]-'0') < min(len(match)/2, 10):
			dst = append(dst, submatch(s, match, int(after[0]-'0'))...)
		default:
			return dst, false
		}
		replacement = after[1:]
	}
}
