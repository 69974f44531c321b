package jsontext

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have an escape of one letter, and those letters. The slash is only read.
const (
	shortChars   = "\"\\\b\f\n\r\t/"
	shortLetters = `"\bfnrt/`
)

// unescape reads the escape that text starts with. Its size is 0 if it is not valid.
func unescape(text []byte) (char rune, size int) {
	if i := strings.IndexByte(shortLetters, Peek(text, 1)); i >= 0 {
		return rune(shortChars[i]), 2
	}
	char = codeUnit(text)
	switch {
	case char < 0:
		return 0, 0
	case !utf16.IsSurrogate(char):
		return char, unitSize
	}
	if char = utf16.DecodeRune(char, codeUnit(text[unitSize:])); char == utf8.RuneError {
		return 0, 0
	}
	return char, 2 * unitSize
}

const unitSize = len(`\u0000`)

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) (unit rune) {
	if len(text) < unitSize || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:unitSize] {
		switch letter := c | 0x20 - 'a'; {
		case c-'0' <= 9:
			unit = unit<<4 | rune(c-'0')
		case letter < 6:
			unit = unit<<4 | rune(letter+10)
		default:
			return -1
		}
	}
	return unit
}

// AppendUnquoted appends the text of a valid string, which is given with its quotes.
func AppendUnquoted(dst, quoted []byte) []byte {
	for rest := quoted[1 : len(quoted)-1]; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			return append(dst, rest...)
		}
		char, size := unescape(rest[at:])
		dst, rest = utf8.AppendRune(append(dst, rest[:at]...), char), rest[at+max(size, 1):]
	}
}

// AppendQuoted appends text as a string, with no more escapes than it needs.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	start := 0
	for at, c := range text {
		if isSpecial(c) {
			dst, start = appendEscape(append(dst, text[start:at]...), c), at+1
		}
	}
	return append(append(dst, text[start:]...), '"')
}

func appendEscape(dst []byte, c byte) []byte {
	if i := strings.IndexByte(shortChars, c); i >= 0 {
		return append(dst, '\\', shortLetters[i])
	}
	const hex = "0123456789ABCDEF"
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}

// AppendCompact appends a valid value without white space, commas before closing brackets, or needless escapes. Numbers
// keep their spelling.
func AppendCompact(dst, value []byte) []byte {
	for at := SkipSpace(value, 0); at < len(value); at = SkipSpace(value, at) {
		c := value[at]
		if c == '"' {
			end, escaped, _ := SkipString(value, at)
			if escaped {
				dst = appendRequoted(dst, value[at:end])
			} else {
				dst = append(dst, value[at:end]...)
			}
			at = end
			continue
		}
		at++
		if c == ',' {
			if next := Peek(value, SkipSpace(value, at)); next == '}' || next == ']' {
				continue
			}
		}
		dst = append(dst, c)
	}
	return dst
}

func appendRequoted(dst, quoted []byte) []byte {
	for {
		at := bytes.IndexByte(quoted, '\\')
		if at < 0 {
			return append(dst, quoted...)
		}
		char, size := unescape(quoted[at:])
		dst, quoted = append(dst, quoted[:at]...), quoted[at+max(size, 1):]
		if char < utf8.RuneSelf && isSpecial(byte(char)) {
			dst = appendEscape(dst, byte(char))
		} else {
			dst = utf8.AppendRune(dst, char)
		}
	}
}
