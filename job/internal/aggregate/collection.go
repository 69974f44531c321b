package aggregate

import (
	"errors"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// bindCollection joins lists. The binder gives it a list of each value, as a NULL argument would be left out.
func bindCollection(c Call) (Function, error) {
	if len(c.Args) != 1 || c.Args[0].Kind != column.List {
		return Function{}, errors.New("takes one list")
	}
	t := c.Args[0]
	return Function{
		Args: c.Args, State: c.Args, Result: t, OrderMatters: true, Collects: true,
		New: func() Accumulator {
			return &collection{elements: column.NewVector(t.Element()), results: column.NewVector(t)}
		},
	}, nil
}

// collection keeps the elements of all groups in the order in which they came.
type collection struct {
	elements *column.Vector
	groups   []uint32 // of each element
	lengths  []int    // of each group's list, or -1 while it has none
	rows     []uint32
	results  *column.Vector
}

func (c *collection) Reserve(int) {}

func (c *collection) Grow(groups int) { c.lengths = withoutValues(c.lengths, groups) }

func (c *collection) Update(groups []uint32, args []*column.Vector) {
	lists := args[0].Lists()
	c.rows = c.rows[:0]
	for row, group := range groups {
		if args[0].IsNull(row) {
			continue
		}
		from, to := lists.Span(row)
		c.lengths[group] = max(c.lengths[group], 0) + int(to-from)
		for at := from; at < to; at++ {
			c.rows, c.groups = append(c.rows, at), append(c.groups, group)
		}
	}
	c.elements.AppendRows(lists.Elements, c.rows)
}

func (c *collection) Merge(groups []uint32, state []*column.Vector) { c.Update(groups, state) }

func (c *collection) State() ([]*column.Vector, error) { return resultAsState(c) }

func (c *collection) Finish() (*column.Vector, error) {
	if c.elements.Size() > mostResultBytes {
		return nil, fault.Invalidf("list makes a list of more than 1 GiB")
	}
	v := c.results
	ends := layOut(v, c.lengths)
	c.rows = column.Sized(c.rows, len(c.groups))
	for element, group := range c.groups {
		c.rows[ends[group]] = uint32(element)
		ends[group]++
	}
	v.Children[0].AppendRows(c.elements, c.rows)
	return v, nil
}

func (c *collection) Size() int { return 2*c.elements.Size() + 8*len(c.groups) + 12*len(c.lengths) }

func (c *collection) Reset() {
	c.elements.Reset()
	c.groups, c.lengths = c.groups[:0], c.lengths[:0]
}
