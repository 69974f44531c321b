package frame

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// rowSort sorts columns of some types, and spills if it must.
type rowSort struct {
	*shuffle.LocalSort
	hashes, keys *column.Vector
	placed       column.Batch
}

func (p *Partitions) newRowSort(types ...column.Type) *rowSort {
	return &rowSort{
		LocalSort: p.NewSort(shuffle.Layout{Payload: types, Ordered: true}),
		hashes:    column.NewVector(column.Uint32.Type()), keys: column.NewVector(column.Binary.Type()),
	}
}

// add takes some rows, and the terms that they are sorted by. Drain gives their keys as a last column.
func (s *rowSort) add(columns, terms []*column.Vector, orders []column.Order) error {
	rows := columns[0].Len
	clear(column.Resize[uint32](s.hashes, rows))
	s.keys.Reset()
	column.AppendOrderKeys(s.keys, terms, orders, rows)
	s.placed.Rows, s.placed.Columns = rows, append(append(s.placed.Columns[:0], columns...), s.hashes, s.keys)
	return s.Add(&s.placed)
}

// counting fills a vector with so many numbers, from first on.
func counting(v *column.Vector, first int64, count int) *column.Vector {
	numbers := column.Resize[int64](v, count)
	for row := range numbers {
		numbers[row] = first + int64(row)
	}
	return v
}

// positionBytes is what a row's position adds to the end of its key in sortByValue.
const positionBytes = 9

// sortByValue emits each row's position and some columns, in the order of the partitions, those columns and positions.
func sortByValue(p *Partitions, values paged.Columns, orders []column.Order, emit column.Emit) error {
	types := []column.Type{bigint}
	for _, v := range values {
		types = append(types, v.Type)
	}
	sorter := p.newRowSort(types...)
	defer sorter.Close()
	var partitions stretches
	partitions.start(p.Starts)
	numbers, positions, first := column.NewVector(bigint), column.NewVector(bigint), int64(0)
	orders = slices.Concat([]column.Order{{}}, orders, []column.Order{{}})
	err := values.Scan(new(column.Batch), 0, p.Rows, func(b *column.Batch) error {
		if err := partitions.advance(first, b.Rows); err != nil {
			return err
		}
		copy(column.Resize[int64](numbers, b.Rows), partitions.numbers)
		own := []*column.Vector{counting(positions, first, b.Rows)}
		first += int64(b.Rows)
		return sorter.add(slices.Concat(own, b.Columns), slices.Concat([]*column.Vector{numbers}, b.Columns, own),
			orders)
	})
	if err != nil {
		return err
	}
	return sorter.Drain(emit)
}
