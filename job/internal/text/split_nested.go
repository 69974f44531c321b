package text

import (
	"bytes"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
)

// Splitter reads lists, structs and maps as DuckDB writes them, one level at a time. It belongs to one goroutine.
type Splitter struct {
	pieces, fields [][]byte
	closers, name  []byte
}

// Split appends a row to a nested vector whose elements, fields, or keys and values are text. It appends nothing, and
// reports false, if s is not such a value.
func (p *Splitter) Split(dst *column.Vector, s []byte) bool {
	s = trim(s)
	switch kind, child := dst.Type.Kind, dst.Children[0]; {
	case kind == column.List && p.cut(s, "[]", ""):
		for _, piece := range p.pieces {
			p.appendPiece(child, piece)
		}
	case kind == column.Map && p.cut(s, "{}", "="):
		for i, piece := range p.pieces {
			p.appendPiece(child.Children[i%2], piece)
			if i%2 == 1 {
				child.EndNested()
			}
		}
	case kind == column.Struct && p.findFields(dst.Type, s):
		for i, piece := range p.fields {
			p.appendPiece(dst.Children[i], piece)
		}
	default:
		return false
	}
	dst.EndNested()
	return true
}

var nullWord = []byte("NULL")

// findFields reads {name: value, ...} or (value, ...).
func (p *Splitter) findFields(t column.Type, s []byte) bool {
	fields := t.Fields()
	p.fields = p.fields[:0]
	for range fields {
		p.fields = append(p.fields, nullWord)
	}
	if p.cut(s, "()", "") {
		return copy(p.fields, p.pieces) == len(p.pieces)
	}
	if !p.cut(s, "{}", ":") {
		return false
	}
	for i := 0; i < len(p.pieces); i += 2 {
		p.name = p.appendUnquoted(p.name[:0], p.pieces[i])
		at := 0
		for at < len(fields) && fields[at].Name != string(p.name) {
			at++
		}
		if at == len(fields) {
			return false
		}
		p.fields[at] = p.pieces[i+1]
	}
	return true
}

// cut finds the items between two brackets. With a keyEnd, each is two pieces.
func (p *Splitter) cut(s []byte, brackets, keyEnd string) bool {
	p.pieces = p.pieces[:0]
	if len(s) < 2 || s[0] != brackets[0] {
		return false
	}
	if s = trim(s[1:]); string(s) == brackets[1:] {
		return true
	}
	for {
		isKey := keyEnd != "" && len(p.pieces)%2 == 0
		end := 0
		for end < len(s) && s[end] != brackets[1] && (isKey && s[end] != keyEnd[0] || !isKey && s[end] != ',') {
			end = p.pass(s, end)
		}
		if end >= len(s) {
			return false
		}
		p.pieces = append(p.pieces, trim(s[:end]))
		if s[end] == brackets[1] {
			return !isKey && end == len(s)-1
		}
		s = s[end+1:]
	}
}

const openers, closers = "[{(", "]})"

func isQuote(c byte) bool { return c == '\'' || c == '"' }

// pass returns the position after a character, an escaped quote, or all that is in quotes or brackets. That is beyond
// the end if one of those is not closed.
func (p *Splitter) pass(s []byte, at int) int {
	p.closers = p.closers[:0]
	for at < len(s) {
		switch c, opener := s[at], strings.IndexByte(openers, s[at]); {
		case c == '\\' && at+1 < len(s) && isQuote(s[at+1]):
			at++
		case isQuote(c):
			for at++; at < len(s) && s[at] != c; at++ {
				if s[at] == '\\' {
					at++
				}
			}
		case opener >= 0:
			p.closers = append(p.closers, closers[opener])
		case len(p.closers) > 0 && c == p.closers[len(p.closers)-1]:
			p.closers = p.closers[:len(p.closers)-1]
		}
		if at++; len(p.closers) == 0 {
			return at
		}
	}
	return len(s) + 1
}

func (p *Splitter) appendPiece(dst *column.Vector, piece []byte) {
	if bytes.EqualFold(piece, nullWord) {
		dst.AppendNulls(1)
		return
	}
	dst.Data = p.appendUnquoted(dst.Data, piece)
	dst.EndValue()
}

// appendUnquoted leaves what is in brackets as it is, for the next level.
func (p *Splitter) appendUnquoted(dst, piece []byte) []byte {
	for len(piece) > 0 {
		part := piece[:min(p.pass(piece, 0), len(piece))]
		piece = piece[len(part):]
		switch {
		case isQuote(part[0]):
			for i := 1; i < len(part)-1; i++ {
				if part[i] == '\\' {
					i++
				}
				dst = append(dst, part[i])
			}
		case part[0] == '\\':
			dst = append(dst, part[len(part)-1])
		default:
			dst = append(dst, part...)
		}
	}
	return dst
}
