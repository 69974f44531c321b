package aggregate

import (
	"bytes"

	"github.com/tenon/tenon/job/internal/column"
)

// bindCount counts the values that are not NULL, or without an argument, the rows.
func bindCount(c Call) (Function, error) {
	if len(c.Args) > 1 {
		return Function{}, errOneArgument
	}
	count := column.Int64.Type()
	return Function{
		Args: c.Args, State: []column.Type{count}, Result: count,
		New: func() Accumulator { return &counter{newFixedState(false, count)} },
	}, nil
}

type counter struct{ fixedState }

func (c *counter) Update(groups []uint32, args []*column.Vector) {
	counts := column.Values[int64](c.fetch(groups)[0])
	if len(counts) == 1 {
		counts[0] += int64(len(groups))
		if len(args) > 0 {
			counts[0] -= int64(bytes.Count(column.Cast[byte](args[0].Nulls), []byte{1}))
		}
		return
	}
	if len(args) == 0 || len(args[0].Nulls) == 0 {
		for _, group := range groups {
			counts[group]++
		}
		return
	}
	for row, null := range column.Cast[uint8](args[0].Nulls) {
		counts[groups[row]] += int64(null ^ 1)
	}
}

func (c *counter) Merge(groups []uint32, state []*column.Vector) {
	counts := column.Values[int64](c.fetch(groups)[0])
	for row, count := range column.Values[int64](state[0]) {
		counts[groups[row]] += count
	}
}

func (c *counter) Finish() (*column.Vector, error) { return c.columns[0], nil }
