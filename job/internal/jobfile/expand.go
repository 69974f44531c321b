package jobfile

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
)

// Escape returns what expands to text.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Expand replaces the environment's variables in a text, as Decode does.
func Expand(text string) (string, error) {
	expanded, err := new(expander).expand(text, scope{})
	return expanded.text, err
}

// ExpandURL is Expand for a URL.
func ExpandURL(url string) (string, error) {
	expanded, err := new(expander).expand(url, scope{url: true})
	return expanded.text, err
}

// scope says how a value's variables are expanded.
type scope struct {
	deferring bool // the environment's variables stay as they are written
	url       bool // none may be empty
	depth     int
}

// expansion is a value with its variables replaced. What replaces them is never expanded again.
type expansion struct {
	text     string
	deferred bool
}

type expander struct {
	params map[string]*node
	work   int // bytes read and written so far
}

var variableName = regexp.MustCompile(`^(params\.)?([\pL_][\pL\pN_]*)$`)

func (e *expander) expand(text string, s scope) (expansion, error) {
	e.work += len(text) + 1
	if e.work > 2*maxTextSize {
		return expansion{}, fmt.Errorf("with its variables expanded, the job is over %d MiB", maxTextSize>>20)
	}
	s.depth++
	if s.depth > maxDepth {
		return expansion{}, errors.New("the variables refer to each other in a circle, or nest too deeply")
	}
	var out strings.Builder
	deferred := false
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return expansion{out.String(), deferred}, nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return expansion{}, errors.New("a ${ has no closing brace; write $${ for the text ${")
		}
		value, err := e.variable(after[:end], s)
		if err != nil {
			return expansion{}, err
		}
		out.WriteString(value.text)
		text, deferred = after[end+1:], deferred || value.deferred
	}
}

func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch {
		case text[i] == '{':
			open++
		case text[i] == '}' && open == 0:
			return i
		case text[i] == '}':
			open--
		}
	}
	return -1
}

// variable expands what stands between "${" and "}".
func (e *expander) variable(reference string, s scope) (value expansion, err error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	match := variableName.FindStringSubmatch(name)
	if match == nil {
		return value, errors.New(
			"write a variable as ${NAME}, ${NAME:-default} or ${params.name}, and the text ${ as $${")
	}
	switch isParam, param := match[1] != "", e.params[match[2]]; {
	case isParam && param != nil:
		param.used = true
		value, err = e.expand(param.text, scope{deferring: s.deferring, depth: s.depth})
		if err != nil {
			return value, err
		}
	case isParam && !hasFallback:
		return value, fmt.Errorf("there is no param %q%s", match[2], fault.Suggest(match[2], e.paramNames()))
	case !isParam && s.deferring:
		_, err = e.expand(fallback, scope{deferring: true, depth: s.depth})
		return expansion{"${" + reference + "}", true}, err
	case !isParam:
		var isSet bool
		value.text, isSet = os.LookupEnv(name)
		if !isSet && !hasFallback {
			return value, fmt.Errorf("the variable %s is not set; set it, or give a default as in ${%[1]s:-value}",
				name)
		}
		e.work += len(value.text)
	}
	if value.text == "" && hasFallback {
		value, err = e.expand(fallback, s)
		if err != nil {
			return value, err
		}
	}
	if value.text == "" && s.url {
		return value, fmt.Errorf("${%s} is empty, which would make this the URL of another place; give it a value",
			name)
	}
	return value, nil
}

func (e *expander) paramNames() (names []string) {
	for name := range e.params {
		names = append(names, name)
	}
	return names
}
