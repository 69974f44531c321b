package column

import (
	"slices"
	"unsafe"
)

// Whoever makes batches for an operator keeps them to about this size, so that they stay in the CPU's cache and an
// operator's scratch memory is bounded. A single row may be larger.
const (
	BatchRows  = 4096
	BatchBytes = 1 << 20
)

// Batch is some rows, as one vector for each column. It may have rows and no columns.
type Batch struct {
	Rows    int
	Columns []*Vector // each has Rows rows, in any Encoding

	flat *Batch
}

// Emit receives batches. A batch is read-only, and valid only until the call returns.
type Emit func(*Batch) error

// NewBatch returns an empty batch.
func NewBatch(types []Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(types))}
	for i, t := range types {
		b.Columns[i] = NewVector(t)
	}
	return b
}

// Reset empties b and keeps its buffers.
func (b *Batch) Reset() {
	b.Rows = 0
	for _, v := range b.Columns {
		v.Reset()
	}
}

// SetNulls replaces b's rows with count rows of NULLs, and returns b.
func (b *Batch) SetNulls(count int) *Batch {
	b.Reset()
	b.Rows = count
	for _, v := range b.Columns {
		v.AppendNulls(count)
	}
	return b
}

// AppendRange adds rows [from, to) of src.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	b.Rows += to - from
	for i, v := range b.Columns {
		v.AppendRange(src.Columns[i], from, to)
	}
}

// AppendRows adds the given rows of src, in that order.
func (b *Batch) AppendRows(src *Batch, rows []uint32) {
	b.Rows += len(rows)
	for i, v := range b.Columns {
		v.AppendRows(src.Columns[i], rows)
	}
}

// Gather replaces b's rows with the given rows of src.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	b.Reset()
	b.AppendRows(src, rows)
}

// SetView makes b a view of rows [from, to) of src. From then on b is good only for views and selections.
func (b *Batch) SetView(src *Batch, from, to int) {
	b.Rows, b.Columns = to-from, resizeVectors(b.Columns, len(src.Columns))
	for i, v := range src.Columns {
		b.Columns[i].setView(v, from, to)
	}
}

// SetSelection makes b the given rows of another batch, in that order, and copies no value. b is valid as long as src
// and rows are. From then on it is good only for views and selections.
func (b *Batch) SetSelection(src *Batch, rows []uint32) {
	b.Rows, b.Columns = len(rows), resizeVectors(b.Columns, len(src.Columns))
	for i, v := range src.Columns {
		var indices []uint32
		if like := src.withSameIndices(i); like >= 0 {
			indices = b.Columns[like].Indices()
		}
		b.Columns[i].setSelection(v, rows, indices)
	}
}

// withSameIndices returns one of the last few columns before an encoded one that shares its indices, as those of one
// side of a join do, or -1.
func (b *Batch) withSameIndices(i int) int {
	const mostTried = 16
	if v := b.Columns[i]; v.encoding > Constant {
		for at := i - 1; at >= max(i-mostTried, 0); at-- {
			if other := b.Columns[at]; other.encoding > Constant &&
				unsafe.SliceData(other.Indices()) == unsafe.SliceData(v.Indices()) {
				return at
			}
		}
	}
	return -1
}

// Flat returns b if all its columns are flat, and otherwise a read-only batch of their flat copies, which is valid
// as long as b is.
func (b *Batch) Flat() *Batch {
	if !slices.ContainsFunc(b.Columns, func(v *Vector) bool { return v.encoding != Flat }) {
		return b
	}
	if b.flat == nil {
		b.flat = new(Batch)
	}
	b.flat.Rows, b.flat.Columns = b.Rows, Sized(b.flat.Columns, len(b.Columns))
	for i, v := range b.Columns {
		b.flat.Columns[i] = v.Flat()
	}
	return b.flat
}
