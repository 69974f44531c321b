package operator

import "github.com/tenon/tenon/job/internal/column"

// picker chooses columns of batches without copying them.
type picker struct {
	positions []int
	picked    column.Batch
}

func newPicker(positions []int) *picker {
	return &picker{positions: positions, picked: column.Batch{Columns: make([]*column.Vector, len(positions))}}
}

func (p *picker) pick(b *column.Batch) *column.Batch {
	p.picked.Rows = b.Rows
	for i, at := range p.positions {
		p.picked.Columns[i] = b.Columns[at]
	}
	return &p.picked
}

// selector chooses columns and rows of batches without copying them.
type selector struct {
	*picker
	selected column.Batch
}

func newSelector(positions []int) *selector { return &selector{picker: newPicker(positions)} }

// subset returns some rows, which ascend.
func (s *selector) subset(b *column.Batch, rows []uint32) *column.Batch {
	if len(rows) == b.Rows {
		return s.pick(b)
	}
	return s.selection(b, rows)
}

// selection returns any rows, in any order.
func (s *selector) selection(b *column.Batch, rows []uint32) *column.Batch {
	s.selected.SetSelection(s.pick(b), rows)
	return &s.selected
}

func typesAt(types []column.Type, positions []int) []column.Type {
	picked := make([]column.Type, len(positions))
	for i, at := range positions {
		picked[i] = types[at]
	}
	return picked
}

// sideBySide makes into the columns of b, and then some more.
func sideBySide(into, b *column.Batch, more ...*column.Vector) *column.Batch {
	into.Rows = b.Rows
	into.Columns = append(append(into.Columns[:0], b.Columns...), more...)
	return into
}

// inSlices passes on a batch in views of at most so many rows.
func inSlices(b *column.Batch, rows int, view *column.Batch, emit column.Emit) error {
	if b.Rows > 0 && b.Rows <= rows {
		return emit(b)
	}
	for from := 0; from < b.Rows; from += rows {
		view.SetView(b, from, min(from+rows, b.Rows))
		if err := emit(view); err != nil {
			return err
		}
	}
	return nil
}

// rowsIn returns how many rows of a size make a batch of some bytes.
func rowsIn(bytes, rowBytes int) int { return min(max(bytes/max(rowBytes, 1), 1), column.BatchRows) }
