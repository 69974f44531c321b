package aggregate

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// bindConcatenation puts the constant between the values. A partial state is the result so far.
func bindConcatenation(c Call) (Function, error) {
	if len(c.Args) != 1 {
		return Function{}, errOneArgument
	}
	text := column.Text.Type()
	types := []column.Type{text}
	return Function{
		Args: types, State: types, Result: text, OrderMatters: true, Collects: true,
		New: func() Accumulator {
			return &concatenation{separator: c.Constant.Data, results: column.NewVector(text)}
		},
	}, nil
}

// concatenation keeps the pieces of all groups' texts in the order in which they came.
type concatenation struct {
	separator []byte
	lengths   []int // of each group's text, or -1 while it has no value
	pieces    []piece
	data      []byte
	results   *column.Vector
}

// piece is a stretch of one group's text, which starts where the piece before it ends.
type piece struct {
	group uint32
	end   int
}

func (c *concatenation) Reserve(int) {}

func (c *concatenation) Grow(groups int) { c.lengths = withoutValues(c.lengths, groups) }

func (c *concatenation) Update(groups []uint32, args []*column.Vector) {
	for row, group := range groups {
		if args[0].IsNull(row) {
			continue
		}
		start := len(c.data)
		if c.lengths[group] >= 0 {
			c.data = append(c.data, c.separator...)
		}
		c.data = append(c.data, args[0].Bytes(row)...)
		c.lengths[group] = max(c.lengths[group], 0) + len(c.data) - start
		if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].group == group {
			c.pieces = c.pieces[:last]
		}
		c.pieces = append(c.pieces, piece{group, len(c.data)})
	}
}

func (c *concatenation) Merge(groups []uint32, state []*column.Vector) { c.Update(groups, state) }

func (c *concatenation) State() ([]*column.Vector, error) { return resultAsState(c) }

func (c *concatenation) Finish() (*column.Vector, error) {
	if len(c.data) > mostResultBytes {
		return nil, fault.Invalidf("string_agg makes a text of more than 1 GiB")
	}
	v := c.results
	ends, start := layOut(v, c.lengths), 0
	v.Data = column.Sized(v.Data, len(c.data))
	for _, p := range c.pieces {
		ends[p.group] += uint32(copy(v.Data[ends[p.group]:], c.data[start:p.end]))
		start = p.end
	}
	return v, nil
}

func (c *concatenation) Size() int { return 2*len(c.data) + 16*len(c.pieces) + 12*len(c.lengths) }

func (c *concatenation) Reset() {
	c.lengths, c.pieces, c.data = c.lengths[:0], c.pieces[:0], c.data[:0]
}
