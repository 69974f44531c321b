package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// The slot of a NULL may hold any elements or fields. Whatever can fail on those reaches them through these types.

// fieldReader gives a struct's field, which is NULL wherever the struct is.
type fieldReader struct {
	view  column.Vector
	nulls []bool
}

func (r *fieldReader) read(v *column.Vector, field int) *column.Vector {
	child := v.Children[field]
	if len(v.Nulls) == 0 {
		return child
	}
	r.nulls = append(r.nulls[:0], v.Nulls...)
	for row, null := range child.Nulls {
		r.nulls[row] = r.nulls[row] || null
	}
	r.view = *child
	r.view.Nulls = r.nulls
	return &r.view
}

// elementReader gives the elements of the lists or maps that are not NULL.
type elementReader struct {
	offsets []uint32 // of each row's elements among them, from 0
	view    column.Vector
	copied  *column.Vector
}

// read takes the flags of the rows to leave out, which may be empty.
func (r *elementReader) read(v *column.Vector, nulls []bool) *column.Vector {
	r.offsets = append(slices.Grow(r.offsets[:0], v.Len+1), 0)
	end := uint32(0)
	for row := range v.Len {
		if row >= len(nulls) || !nulls[row] {
			end += v.Offsets[row+1] - v.Offsets[row]
		}
		r.offsets = append(r.offsets, end)
	}
	if first, last := v.Offsets[0], v.Offsets[v.Len]; end == last-first {
		r.view = v.Children[0].View(int(first), int(last))
		return &r.view
	}
	if r.copied == nil {
		r.copied = column.NewVector(v.Type.Element())
	}
	r.copied.Reset()
	for row, null := range nulls {
		if !null {
			r.copied.AppendRange(v.Children[0], int(v.Offsets[row]), int(v.Offsets[row+1]))
		}
	}
	return r.copied
}
