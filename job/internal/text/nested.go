package text

import (
	"bytes"
	"sync"

	"github.com/tenon/tenon/job/internal/column"
)

// A nested value is printed a column at a time: first all the elements or fields, and then each row around its own.

var scratchVectors = sync.Pool{New: func() any { return column.NewVector(column.Text.Type()) }}

// parts is the text of some children of a nested vector.
type parts []*column.Vector

// add prints rows [from, to) of a child.
func (p parts) add(appendAll func(dst, src *column.Vector), child *column.Vector, from, to uint32) parts {
	printed, view := scratchVectors.Get().(*column.Vector), child.View(int(from), int(to))
	printed.Reset()
	appendAll(printed, &view)
	return append(p, printed)
}

func (p parts) release() {
	for _, printed := range p {
		if cap(printed.Data) <= 4*column.BatchBytes {
			scratchVectors.Put(printed)
		}
	}
}

// notation is a way to write nested values.
type notation struct {
	value      func(dst, src *column.Vector) // prints a child, with a word for each NULL
	key        func(dst, src *column.Vector) // likewise a map's keys
	name       func(dst []byte, name string) []byte
	comma      string
	keyEnd     string
	rowsDiffer bool // a struct without names is in round brackets
}

// write appends the rows of a flat, nested vector.
func (n *notation) write(dst, src *column.Vector) {
	switch {
	case src.Len == 0:
	case src.Type.Kind == column.Struct:
		n.writeStructs(dst, src)
	default:
		n.writeLists(dst, src)
	}
	copyNulls(dst, src)
}

func (n *notation) writeStructs(dst, src *column.Vector) {
	isRow, brackets := n.rowsDiffer && src.Type.IsRow(), "{}"
	if isRow {
		brackets = "()"
	}
	fields, labels := make(parts, 0, len(src.Children)), make([][]byte, len(src.Children))
	for i, field := range src.Type.Fields() {
		fields = fields.add(n.value, src.Children[i], 0, uint32(src.Len))
		labels[i] = []byte(n.comma)
		if i == 0 {
			labels[i] = []byte(brackets[:1])
		}
		if !isRow {
			labels[i] = n.name(labels[i], field.Name)
		}
	}
	defer fields.release()
	for row := range src.Len {
		if !src.IsNull(row) {
			for i, field := range fields {
				dst.Data = append(append(dst.Data, labels[i]...), field.Bytes(row)...)
			}
			dst.Data = append(dst.Data, brackets[1])
		}
		dst.EndValue()
	}
}

func (n *notation) writeLists(dst, src *column.Vector) {
	first, last, child := src.Offsets[0], src.Offsets[src.Len], src.Children[0]
	printed, brackets := make(parts, 0, 2), "[]"
	if src.Type.Kind == column.Map {
		printed, brackets = printed.add(n.key, child.Children[0], first, last), "{}"
		child = child.Children[1]
	}
	printed = printed.add(n.value, child, first, last)
	defer printed.release()
	for row := range src.Len {
		if !src.IsNull(row) {
			from, to := int(src.Offsets[row]-first), int(src.Offsets[row+1]-first)
			dst.Data = append(n.appendElements(append(dst.Data, brackets[0]), printed, from, to), brackets[1])
		}
		dst.EndValue()
	}
}

func (n *notation) appendElements(dst []byte, printed parts, from, to int) []byte {
	for at := from; at < to; at++ {
		if at > from {
			dst = append(dst, n.comma...)
		}
		dst = append(dst, printed[0].Bytes(at)...)
		if len(printed) > 1 {
			dst = append(append(dst, n.keyEnd...), printed[1].Bytes(at)...)
		}
	}
	return dst
}

// respell prints src in one way, and then appends each value as spell changes it, and a word for each NULL.
func respell(dst, src *column.Vector, appendAll func(dst, src *column.Vector), null string,
	spell func(dst, value []byte) []byte) {
	printed := src
	if src.Type.Kind != column.Text || src.Type.JSON {
		scratch := make(parts, 0, 1).add(appendAll, src, 0, uint32(src.Len))
		defer scratch.release()
		printed = scratch[0]
	}
	for row := range printed.Len {
		if printed.IsNull(row) {
			dst.Data = append(dst.Data, null...)
		} else {
			dst.Data = spell(dst.Data, printed.Bytes(row))
		}
		dst.EndValue()
	}
}

func appendVerbatim(dst, value []byte) []byte { return append(dst, value...) }

func appendNested(dst, src *column.Vector) {
	n := notation{value: appendPart, key: appendPart, comma: ", ", keyEnd: "=", rowsDiffer: true}
	n.name = func(dst []byte, name string) []byte { return append(appendQuoted(dst, []byte(name)), ": "...) }
	if src.Type.Kind == column.List && src.Type.Element().JSON { // which thereby is JSON itself, but for its NULLs
		n.value = func(dst, src *column.Vector) { respell(dst, src, AppendText, "NULL", appendVerbatim) }
	}
	n.write(dst, src)
}

func appendPart(dst, src *column.Vector) {
	spell := appendQuotedIfNeeded
	if src.Type.Kind.IsNested() || src.Type.Kind.IsNumber() {
		spell = appendVerbatim
	}
	respell(dst, src, AppendText, "NULL", spell)
}

// appendQuotedIfNeeded quotes what could not be read back otherwise.
func appendQuotedIfNeeded(dst, value []byte) []byte {
	if len(value) == 0 || isSpace(value[0]) || isSpace(value[len(value)-1]) ||
		len(value) == 4 && bytes.EqualFold(value, []byte("null")) || bytes.ContainsAny(value, `"'(),:=[]{}`) {
		return appendQuoted(dst, value)
	}
	return append(dst, value...)
}

func appendQuoted(dst, value []byte) []byte {
	dst = append(dst, '\'')
	for _, c := range value {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '\'')
}
