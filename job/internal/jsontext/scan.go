// Package jsontext finds its way through JSON text in place, and allocates nothing.
//
// It takes what DuckDB takes: the standard, a comma before a closing bracket, and NaN and Infinity. Half a surrogate
// pair is refused. That the text is UTF-8 is for the caller to check.
//
// A function that passes over something returns the position after it, or else that of the fault and false.
package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// MaxDepth is how many arrays and objects may be open at once.
const MaxDepth = 1000

// SkipSpace returns the first position from at on that is not white space.
func SkipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && spaces>>data[at]&1 != 0 {
		at++
	}
	return at
}

const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'

// Peek returns the byte at a position, or 0 at the end.
func Peek(data []byte, at int) byte {
	if uint(at) < uint(len(data)) {
		return data[at]
	}
	return 0
}

// Valid reports whether data is one value, perhaps with white space around it.
func Valid(data []byte) bool {
	end, ok := Skip(data, SkipSpace(data, 0), 0)
	return ok && SkipSpace(data, end) == len(data)
}

// Skip checks and passes the value that starts at a position, within depth arrays and objects.
func Skip(data []byte, at, depth int) (end int, ok bool) {
	switch Peek(data, at) {
	case '"':
		end, _, ok = SkipString(data, at)
		return end, ok
	case '{':
		return skipObject(data, at, depth+1)
	case '[':
		return skipArray(data, at, depth+1)
	case 't':
		return skipWord(data, at, "true")
	case 'f':
		return skipWord(data, at, "false")
	case 'n':
		if end, ok = skipWord(data, at, "null"); ok {
			return end, true
		}
	}
	return SkipNumber(data, at)
}

func skipWord(data []byte, at int, word string) (int, bool) {
	if len(data)-at >= len(word) && string(data[at:at+len(word)]) == word {
		return at + len(word), true
	}
	return at, false
}

func skipObject(data []byte, at, depth int) (_ int, ok bool) {
	if depth > MaxDepth {
		return at, false
	}
	for at = SkipSpace(data, at+1); Peek(data, at) == '"'; at = SkipSpace(data, at+1) {
		if at, _, ok = SkipString(data, at); !ok {
			return at, false
		}
		if at = SkipSpace(data, at); Peek(data, at) != ':' {
			return at, false
		}
		if at = SkipSpace(data, at+1); Peek(data, at) == '"' {
			at, _, ok = SkipString(data, at)
		} else {
			at, ok = Skip(data, at, depth)
		}
		if !ok {
			return at, false
		}
		if at = SkipSpace(data, at); Peek(data, at) != ',' {
			break
		}
	}
	return Pass(data, at, '}')
}

func skipArray(data []byte, at, depth int) (_ int, ok bool) {
	if depth > MaxDepth {
		return at, false
	}
	for at = SkipSpace(data, at+1); Peek(data, at) != ']'; at = SkipSpace(data, at+1) {
		if at, ok = Skip(data, at, depth); !ok {
			return at, false
		}
		if at = SkipSpace(data, at); Peek(data, at) != ',' {
			break
		}
	}
	return Pass(data, at, ']')
}

// Pass passes a sign that must stand at a position.
func Pass(data []byte, at int, sign byte) (end int, ok bool) {
	if Peek(data, at) == sign {
		return at + 1, true
	}
	return at, false
}

// SkipString passes the string whose opening quote is at a position, and reports whether it has escapes.
func SkipString(data []byte, at int) (end int, escaped, ok bool) {
	for at++; ; escaped = true {
		for ; at+8 <= len(data); at += 8 {
			if found := specials(binary.LittleEndian.Uint64(data[at : at+8])); found != 0 {
				at += bits.TrailingZeros64(found) / 8
				break
			}
		}
		for at < len(data) && !isSpecial(data[at]) {
			at++
		}
		switch Peek(data, at) {
		case '"':
			return at + 1, escaped, true
		case '\\':
			if _, size := unescape(data[at:]); size > 0 {
				at += size
				continue
			}
		}
		return at, escaped, false
	}
}

// isSpecial reports whether a string must escape a byte.
func isSpecial(c byte) bool { return c == '"' || c == '\\' || c < ' ' }

// specials sets the high bit of the first special byte of a word, and of none before it.
func specials(word uint64) uint64 {
	const each = 0x0101010101010101
	// With its second bit flipped, the quote follows the control characters.
	return (((word ^ 2*each) - 0x21*each) | ((word ^ '\\'*each) - each)) &^ word & (0x80 * each)
}

// SkipNumber passes a number.
func SkipNumber(data []byte, at int) (end int, ok bool) {
	if Peek(data, at) == '-' {
		at++
	}
	if Peek(data, at) == '0' {
		end = at + 1
	} else if end = skipDigits(data, at); end == at {
		return skipNonFinite(data, at)
	}
	if Peek(data, end) == '.' {
		if at, end = end+1, skipDigits(data, end+1); end == at {
			return at, false
		}
	}
	if Peek(data, end)|0x20 != 'e' {
		return end, true
	}
	at = end + 1
	if sign := Peek(data, at); sign == '+' || sign == '-' {
		at++
	}
	end = skipDigits(data, at)
	return end, end > at
}

func skipDigits(data []byte, at int) int {
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}

var nonFinite = [][]byte{[]byte("infinity"), []byte("inf"), []byte("nan")}

func skipNonFinite(data []byte, at int) (int, bool) {
	for _, word := range nonFinite {
		if end := at + len(word); end <= len(data) && bytes.EqualFold(data[at:end], word) {
			return end, true
		}
	}
	return at, false
}
