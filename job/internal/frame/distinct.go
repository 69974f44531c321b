package frame

import (
	"bytes"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// firstOccurrences returns some columns with NULLs in each row that repeats an earlier one of its partition. That is
// all that DISTINCT does to a frame which starts with its partition. It takes one bit of memory for each row.
func firstOccurrences(p *Partitions, args paged.Columns) (paged.Columns, error) {
	words := int(p.Rows/64 + 1)
	if err := p.Account.Reserve(8 * words); err != nil {
		return nil, err
	}
	defer p.Account.Release(8 * words)
	isFirst := make([]uint64, words)
	var previous []byte
	err := sortByValue(p, args, func(b *column.Batch) error {
		const positionBytes = 9 // at the end of a key
		for row, position := range column.Values[int64](b.Columns[0]) {
			key := b.Columns[2].Bytes(row)
			if key = key[:len(key)-positionBytes]; !bytes.Equal(key, previous) {
				isFirst[position/64] |= 1 << (position % 64)
				previous = append(previous[:0], key...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var firsts paged.Columns
	for _, arg := range args {
		firsts = append(firsts, p.Cache.NewVector(arg.Type))
	}
	position := 0
	return firsts, args.Scan(new(column.Batch), 0, p.Rows, func(b *column.Batch) error {
		for _, v := range b.Columns {
			nulls := v.NullFlags()
			for row := range nulls {
				nulls[row] = nulls[row] || isFirst[(position+row)/64]>>((position+row)%64)&1 == 0
			}
		}
		position += b.Rows
		return firsts.Append(b.Columns)
	})
}

// sortByValue emits the rows' positions in the order of their partitions, values and positions.
func sortByValue(p *Partitions, args paged.Columns, emit column.Emit) error {
	layout := shuffle.Layout{Payload: []column.Type{bigint}, Ordered: true}
	sorter, placed := p.NewSort(layout), column.NewBatch(layout.Types())
	defer sorter.Close()
	var partitions stretches
	partitions.start(p.Starts)
	numbers, orders, first := column.NewVector(bigint), make([]column.Order, len(args)+2), int64(0)
	err := args.Scan(new(column.Batch), 0, p.Rows, func(b *column.Batch) error {
		if err := partitions.advance(first, b.Rows); err != nil {
			return err
		}
		placed.Reset()
		placed.Rows = b.Rows
		copy(column.Resize[int64](numbers, b.Rows), partitions.numbers)
		positions := column.Extend[int64](placed.Columns[0], b.Rows)
		for row := range positions {
			positions[row] = first + int64(row)
		}
		first += int64(b.Rows)
		clear(column.Extend[uint32](placed.Columns[1], b.Rows))
		terms := slices.Concat([]*column.Vector{numbers}, b.Columns, placed.Columns[:1])
		column.AppendOrderKeys(placed.Columns[2], terms, orders, b.Rows)
		return sorter.Add(placed)
	})
	if err != nil {
		return err
	}
	return sorter.Drain(emit)
}
