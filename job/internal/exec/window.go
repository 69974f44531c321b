package exec

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/frame"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/operator"
	"github.com/tenon/tenon/job/internal/physical"
)

var picks = map[logical.WindowFunction]frame.Pick{
	logical.Lag: frame.Behind, logical.Lead: frame.Ahead,
	logical.NthValue: frame.FromStart, logical.NthLast: frame.FromEnd,
}

func (w *worker) newWindow(n *physical.Window, next operator.Operator) (operator.Operator, error) {
	input := n.Input.Columns()
	spec := operator.WindowSpec{
		Input: logical.Types(input), PartitionBy: positions(input, n.Keys),
		OrderBy: positions(input, logical.SortColumns(n.Order)),
		Output:  positions(slices.Concat(input, n.Results()), n.Out),
	}
	for _, call := range n.Calls {
		each, err := windowCall(call, input)
		if err != nil {
			return nil, err
		}
		spec.Calls = append(spec.Calls, each)
	}
	return operator.NewWindow(w.workspace(), spec, next)
}

func windowCall(call logical.WindowCall, input []logical.Column) (c operator.WindowCall, err error) {
	amount := func(a logical.Amount) frame.Amount {
		return frame.Amount{Column: logical.Position(input, a.Column.ID), Constant: a.Constant}
	}
	f, a := call.Frame, call.Aggregation
	c.Call = frame.Call{
		Frame: frame.Frame{
			Shape: f.Shape, Offsets: [2]frame.Amount{amount(f.Offsets[0]), amount(f.Offsets[1])},
			Key: logical.Position(input, f.Key.Column.ID), Order: f.Key.Order,
		},
		Args: positions(input, call.Args), Pick: picks[call.Function], N: amount(call.N), IgnoreNulls: call.IgnoreNulls,
		OrderBy: positions(input, logical.SortColumns(a.Order)), Orders: orders(a.Order), Distinct: a.Distinct,
	}
	if call.Function == logical.Aggregated {
		c.Function, err = a.Bind()
	} else if c.Pick == 0 {
		c.Ranking = string(call.Function)
	}
	return c, err
}

func orders(keys []logical.SortKey) (all []column.Order) {
	for _, key := range keys {
		all = append(all, key.Order)
	}
	return all
}
