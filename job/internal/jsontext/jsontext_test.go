package jsontext

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var texts = map[string]bool{
	`{}`: true, ` [ ] `: true, `{"a" : [1, -0, 2.5e-3, true, false, null], "b": {"": "x"}}`: true,
	`"a long string with \"quotes\", \\, \/, \u00e9, \u0001 and \ud83d\ude00 in it"`: true, `"é! #[]"`: true,
	`[1,]`: true, `{"a":1 , }`: true, `[NaN,-Infinity,inf,nan]`: true,
	strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth): true,

	``: false, `[,]`: false, `{,}`: false, `[1,,]`: false, `[1 2]`: false, `{"a"}`: false, `{"a":}`: false,
	`{a:1}`: false, `{"a":1 "b":2}`: false, `[1}`: false, `01`: false, `1.`: false, `.5`: false, `+1`: false,
	`1e`: false, `-`: false, `tru`: false, `nul`: false, `True`: false, `1 2`: false, `"a`: false, `"\x"`: false,
	`"\u12g4"`: false, `"\ud800"`: false, `"\udc00\ud800"`: false, "\"a tab:\t and more\"": false, "\x00": false,
	strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1): false,
}

func TestValid(t *testing.T) {
	for text, want := range texts {
		if Valid([]byte(text)) != want {
			t.Errorf("%.60q: want %t", text, want)
		}
	}
}

func TestCompact(t *testing.T) {
	got := AppendCompact(nil, []byte(` { "a b" : [ 1.50, "\u00e9\/\u000a\u001f\"", ], "c":",]" ,} `))
	if want := `{"a b":[1.50,"é/\n\u001F\""],"c":",]"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// decode builds what encoding/json does, from this package's parts.
func decode(value []byte) any {
	switch value[0] {
	case '{':
		object := map[string]any{}
		for key, member := range Members(value) {
			object[string(AppendUnquoted(nil, key))] = decode(member)
		}
		return object
	case '[':
		array := []any{}
		for element := range Elements(value) {
			array = append(array, decode(element))
		}
		return array
	case '"':
		return string(AppendUnquoted(nil, value))
	}
	if word, found := map[string]any{"true": true, "false": false, "null": nil}[string(value)]; found {
		return word
	}
	return json.Number(value)
}

var (
	surrogate   = regexp.MustCompile(`(?i)\\ud[89a-f]`)
	tokens      = regexp.MustCompile(`"(\\.|[^"\\])*"|(?i:infinity|inf|nan)|[\[{,]\s*,|,\s*[\]}]`)
	nonFiniteRE = regexp.MustCompile(`(?i)inf|nan`)
)

// standard removes this package's extensions from text.
func standard(data []byte) []byte {
	return tokens.ReplaceAllFunc(data, func(token []byte) []byte {
		switch last := token[len(token)-1]; last {
		case '"', ',':
			return token
		case ']', '}':
			return token[1:]
		}
		return []byte("0 ")
	})
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	for text := range texts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		valid := Valid(data)
		if !utf8.Valid(data) {
			return
		}
		var text string
		if err := json.Unmarshal(AppendQuoted(nil, data), &text); err != nil || text != string(data) {
			t.Fatalf("quoted and read again, it is %q: %v", text, err)
		}
		switch {
		case valid && !json.Valid(standard(data)):
			t.Fatal("it is taken for valid")
		case !valid && json.Valid(data) && !surrogate.Match(data) && len(data) < 2*MaxDepth:
			t.Fatal("it is refused")
		case !valid || !json.Valid(data) && nonFiniteRE.Match(data):
			return
		}
		for _, spelling := range [][]byte{standard(data), AppendCompact(nil, data)} {
			var want any
			decoder := json.NewDecoder(bytes.NewReader(spelling))
			decoder.UseNumber()
			err := decoder.Decode(&want)
			if got := decode(bytes.TrimSpace(data)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, but %s is %v: %v", got, spelling, want, err)
			}
		}
	})
}
