package expr

import (
	"bytes"
	"strconv"

	"github.com/tenon/tenon/job/internal/jsontext"
)

// jsonStep goes from an object or an array to some of its values.
type jsonStep struct {
	inObject, inArray bool
	any               bool // all of them
	key               []byte
	index             int
	fromEnd           bool
}

// jsonPath is a path such as $.a[1], a pointer such as /a/1, or just a key.
type jsonPath struct {
	steps    []jsonStep
	names    []byte // the keys of a pointer, without their escapes
	unquoted []byte
}

// parse keeps parts of the text.
func (p *jsonPath) parse(s []byte) bool {
	p.steps = p.steps[:0]
	switch {
	case len(s) == 0:
	case s[0] == '/':
		p.parsePointer(s[1:])
	case s[0] != '$':
		p.steps = append(p.steps, jsonStep{inObject: true, key: s})
	default:
		for s = s[1:]; len(s) > 0; {
			step, rest, ok := parseStep(s)
			if !ok {
				return false
			}
			p.steps, s = append(p.steps, step), rest
		}
	}
	return true
}

func (p *jsonPath) parsePointer(s []byte) {
	p.names = p.names[:0]
	for part := range bytes.SplitSeq(s, []byte("/")) {
		start := len(p.names)
		for i := 0; i < len(part); i++ {
			char := part[i]
			if next := jsontext.Peek(part, i+1) - '0'; char == '~' && next <= 1 {
				char, i = "~/"[next], i+1
			}
			p.names = append(p.names, char)
		}
		index, isIndex := parseIndex(part)
		p.steps = append(p.steps, jsonStep{inObject: true, key: p.names[start:], inArray: isIndex, index: index})
	}
}

func parseIndex(digits []byte) (int, bool) {
	if jsontext.Peek(digits, 0)-'0' > 9 {
		return 0, false
	}
	index, err := strconv.Atoi(string(digits))
	return index, err == nil
}

func parseStep(s []byte) (step jsonStep, rest []byte, ok bool) {
	switch {
	case bytes.HasPrefix(s, []byte(`."`)):
		step.inObject = true
		step.key, rest, ok = bytes.Cut(s[2:], []byte(`"`))
		return step, rest, ok && !bytes.Contains(step.key, []byte(`\`))
	case s[0] == '.':
		end := 1
		for end < len(s) && s[end] != '.' && s[end] != '[' {
			end++
		}
		key := s[1:end]
		step = jsonStep{inObject: true, key: key, any: string(key) == "*"}
		return step, s[end:], len(key) > 0 && (step.any || key[0] != '*')
	case s[0] != '[':
		return step, nil, false
	}
	inner, rest, closed := bytes.Cut(s[1:], []byte("]"))
	step = jsonStep{inArray: true, any: string(inner) == "*", fromEnd: string(inner) == "#"}
	if step.any || step.fromEnd {
		return step, rest, closed
	}
	digits, isNegative := bytes.CutPrefix(bytes.TrimPrefix(inner, []byte("#")), []byte("-"))
	step.index, ok = parseIndex(digits)
	step.fromEnd = isNegative && step.index > 0
	return step, rest, ok && closed && (isNegative || inner[0] != '#')
}

func (p *jsonPath) setIndex(index int) {
	p.steps = append(p.steps[:0], jsonStep{inArray: true, index: max(index, -index), fromEnd: index < 0})
}

func (p *jsonPath) hasWildcard() bool {
	for _, step := range p.steps {
		if step.any {
			return true
		}
	}
	return false
}

// find appends the values that some steps lead to.
func (p *jsonPath) find(found [][]byte, value []byte, steps []jsonStep) [][]byte {
	switch first := jsontext.Peek(value, 0); {
	case first == 0:
	case len(steps) == 0:
		return append(found, value)
	case first == '{' && steps[0].inObject:
		for key, member := range jsontext.Members(value) {
			if steps[0].any {
				found = p.find(found, member, steps[1:])
			} else if bytes.Equal(unquotedKey(&p.unquoted, key), steps[0].key) {
				return p.find(found, member, steps[1:])
			}
		}
	case first == '[' && steps[0].inArray:
		return p.findInArray(found, value, steps)
	}
	return found
}

func (p *jsonPath) findInArray(found [][]byte, array []byte, steps []jsonStep) [][]byte {
	skipped := steps[0].index
	if steps[0].fromEnd {
		skipped = jsonArrayLength(array) - skipped
	}
	for element := range jsontext.Elements(array) {
		if steps[0].any {
			found = p.find(found, element, steps[1:])
		} else if skipped--; skipped == -1 {
			return p.find(found, element, steps[1:])
		}
	}
	return found
}

// unquotedKey returns the text of a string, in the buffer's memory if it has escapes.
func unquotedKey(buffer *[]byte, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*buffer = jsontext.AppendUnquoted((*buffer)[:0], quoted)
	return *buffer
}

func jsonArrayLength(value []byte) (length int) {
	if value[0] == '[' {
		for range jsontext.Elements(value) {
			length++
		}
	}
	return length
}
