package exec

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/plan"
)

// aggregator groups rows. A complete one holds a window's groups, which are few, as the window was cut by their keys.
// A combiner emits its groups and starts again whenever its memory is full.
type aggregator struct {
	node         *plan.Node
	keys         *picker
	args         []int
	index        *keyIndex
	lookup       lookup
	accumulators []accumulator

	rows    int // taken since the last flush
	resting int // rows for which the combiner stays small, as a large table did not pay

	all, view column.Batch
}

func aggregate(n *plan.Node, input operator, memory int) operator {
	in := n.Inputs[0].Columns
	a := &aggregator{node: n, keys: newPicker(in, n.Keys), index: newKeyIndex(plan.Types(n.Keys))}
	for _, call := range n.Calls {
		a.args = append(a.args, plan.Position(in, call.Arg))
		a.accumulators = append(a.accumulators, newAccumulator(call))
	}
	limit := min(memory*7/8, 1<<30) // The rest is for the buffers that are outgrown.
	return func(emit column.Emit) error {
		if len(n.Keys) == 0 { // There is one group even without rows.
			a.lookup.insert(a.index, &column.Batch{Rows: 1})
		}
		err := input(func(b *column.Batch) error {
			if a.add(b); n.Strategy == plan.Partial && a.isFull(limit) {
				return a.flush(emit)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return a.flush(emit)
	}
}

func (a *aggregator) add(b *column.Batch) {
	a.rows += b.Rows
	groups := a.lookup.insert(a.index, a.keys.pick(b))
	for i, acc := range a.accumulators {
		var arg *column.Vector
		if a.args[i] >= 0 {
			arg = b.Columns[a.args[i]]
		}
		acc.grow(a.index.keys.Rows)
		acc.prefetch(groups)
		acc.add(groups, arg)
	}
}

func (a *aggregator) isFull(limit int) bool {
	const cacheBytes, restFactor = 512 << 10, 16
	groups := a.index.keys.Rows
	size := a.index.keys.Size() + 12*groups
	for _, acc := range a.accumulators {
		size += acc.size()
	}
	switch {
	case a.resting > 0 && size > cacheBytes:
		a.resting -= a.rows
		return true
	case size > limit || a.index.room > 0 && groups+column.BatchRows > a.index.room:
		if a.rows < groups*4/3 {
			a.resting = restFactor * a.rows
		}
		return true
	case a.index.room == 0 && size > limit/16: // Growing step by step would need twice the memory.
		a.index.reserve(groups * limit / size)
		for _, acc := range a.accumulators {
			acc.reserve(a.index.room)
		}
	}
	return false
}

func (a *aggregator) flush(emit column.Emit) error {
	a.all.Rows = a.index.keys.Rows
	a.all.Columns = append(a.all.Columns[:0], a.index.keys.Columns...)
	for _, acc := range a.accumulators {
		acc.grow(a.all.Rows)
		result, err := acc.result()
		if err != nil {
			return err
		}
		a.all.Columns = append(a.all.Columns, result)
	}
	step := max(min(column.BatchRows, column.BatchBytes*a.all.Rows/(a.all.Size()+1)), 1)
	for from := 0; from < a.all.Rows; from += step {
		a.view.SetView(&a.all, from, min(from+step, a.all.Rows))
		if err := emit(&a.view); err != nil {
			return err
		}
	}
	a.rows = 0
	a.index.reset()
	for _, acc := range a.accumulators {
		acc.reset()
	}
	return nil
}
