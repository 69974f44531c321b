package paged

import "github.com/tenon/tenon/job/internal/column"

// Columns are Vectors of one length.
type Columns []*Vector

// NewColumns returns an empty Vector for each type.
func (c *Cache) NewColumns(types []column.Type) Columns {
	columns := make(Columns, len(types))
	for i, t := range types {
		columns[i] = c.NewVector(t)
	}
	return columns
}

// Pick returns the columns at some positions.
func (cs Columns) Pick(positions []int) Columns {
	picked := make(Columns, len(positions))
	for i, at := range positions {
		picked[i] = cs[at]
	}
	return picked
}

// Widest returns a size that no row exceeds.
func (cs Columns) Widest() (size int) {
	for _, v := range cs {
		size += v.Widest
	}
	return size
}

// Step returns how many rows of some Vectors make a batch. It is a small one, as its users hold several copies.
func Step(vectors ...*Vector) int {
	return min(max(column.BatchBytes/4/(Columns(vectors).Widest()+1), 1), column.BatchRows)
}

// Append adds a value to each column for each row of the vectors.
func (cs Columns) Append(vectors []*column.Vector) error {
	for i, v := range cs {
		if err := v.Append(vectors[i]); err != nil {
			return err
		}
	}
	return nil
}

func (cs Columns) shape(b *column.Batch, rows int) {
	for len(b.Columns) < len(cs) {
		b.Columns = append(b.Columns, new(column.Vector))
	}
	b.Rows, b.Columns = rows, b.Columns[:len(cs)]
}

// Read replaces the contents of a batch with the rows in [from, to).
func (cs Columns) Read(into *column.Batch, from, to int64) error {
	cs.shape(into, int(to-from))
	for i, v := range cs {
		if err := v.Read(into.Columns[i], from, to); err != nil {
			return err
		}
	}
	return nil
}

// Gather replaces the contents of a batch with the rows at some positions.
func (cs Columns) Gather(into *column.Batch, positions []int64) error {
	cs.shape(into, len(positions))
	for i, v := range cs {
		if err := v.Gather(into.Columns[i], positions); err != nil {
			return err
		}
	}
	return nil
}

// Scan emits the rows in [from, to), a batch at a time, in the memory of a batch that it is lent.
func (cs Columns) Scan(buffer *column.Batch, from, to int64, emit column.Emit) error {
	for step := int64(Step(cs...)); from < to; from += step {
		if err := cs.Read(buffer, from, min(from+step, to)); err != nil {
			return err
		}
		if err := emit(buffer); err != nil {
			return err
		}
	}
	return nil
}
