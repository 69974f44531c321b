package column

// Whoever makes batches for an operator keeps them to about this size, so that they stay in the CPU's cache and an
// operator's scratch memory is bounded. A single row may be larger.
const (
	BatchRows  = 4096
	BatchBytes = 1 << 20
)

// Batch is some rows, as one vector for each column. It may have rows and no columns.
type Batch struct {
	Rows    int
	Columns []*Vector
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

// SetView makes b a view of rows [from, to) of src. From then on b is good only for views.
func (b *Batch) SetView(src *Batch, from, to int) {
	b.Rows = to - from
	for len(b.Columns) < len(src.Columns) {
		b.Columns = append(b.Columns, new(Vector))
	}
	b.Columns = b.Columns[:len(src.Columns)]
	for i, v := range src.Columns {
		*b.Columns[i] = v.View(from, to)
	}
}

// Size returns the bytes that the rows take.
func (b *Batch) Size() int {
	size := 0
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}
