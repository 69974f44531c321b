package frame

import (
	"bytes"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
)

// firstOccurrences returns some columns with NULLs in each row that repeats an earlier one of its partition. That is
// all that DISTINCT does to a frame which starts with its partition. It takes one bit of memory for each row.
func firstOccurrences(p *Partitions, args paged.Columns) (paged.Columns, error) {
	words := int(p.Rows/64 + 1)
	if err := p.Account.Reserve(8 * words); err != nil {
		return nil, err
	}
	isFirst := make([]uint64, words)
	var previous []byte
	err := sortByValue(p, args, make([]column.Order, len(args)), func(b *column.Batch) error {
		for row, position := range column.Values[int64](b.Columns[0]) {
			key := b.Columns[len(b.Columns)-1].Bytes(row)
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
