package exec

import (
	"errors"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/plan"
)

// picker chooses columns of batches without copying them.
type picker struct {
	positions []int
	picked    column.Batch
}

func newPicker(from, wanted []plan.Column) *picker {
	p := &picker{picked: column.Batch{Columns: make([]*column.Vector, len(wanted))}}
	for _, c := range wanted {
		p.positions = append(p.positions, plan.Position(from, c.ID))
	}
	return p
}

func (p *picker) pick(b *column.Batch) *column.Batch {
	p.picked.Rows = b.Rows
	for i, at := range p.positions {
		p.picked.Columns[i] = b.Columns[at]
	}
	return &p.picked
}

// selector gathers rows of batches.
type selector struct {
	*picker
	gathered *column.Batch
}

func newSelector(from, wanted []plan.Column) selector {
	return selector{newPicker(from, wanted), column.NewBatch(plan.Types(wanted))}
}

// subset returns some rows, which ascend. If they are all the rows, nothing is copied.
func (s selector) subset(b *column.Batch, rows []uint32) *column.Batch {
	if len(rows) == b.Rows {
		return s.pick(b)
	}
	return s.gather(b, rows)
}

func (s selector) gather(b *column.Batch, rows []uint32) *column.Batch {
	s.gathered.Gather(s.pick(b), rows)
	return s.gathered
}

func filter(n *plan.Node, input operator) (operator, error) {
	predicate, err := expr.CompilePredicate(n.Condition, plan.IDs(n.Inputs[0].Columns))
	kept := newSelector(n.Inputs[0].Columns, n.Columns)
	return func(emit column.Emit) error {
		return input(func(b *column.Batch) error {
			rows, err := predicate.Select(b)
			if err != nil || len(rows) == 0 {
				return err
			}
			return emit(kept.subset(b, rows))
		})
	}, err
}

func project(n *plan.Node, input operator) (operator, error) {
	programs := make([]*expr.Program, len(n.Lists))
	for i, list := range n.Lists {
		var err error
		if programs[i], err = expr.Compile(list, plan.IDs(n.Inputs[0].Columns)); err != nil {
			return nil, err
		}
	}
	return func(emit column.Emit) error {
		return input(func(b *column.Batch) error {
			for _, program := range programs {
				projected, err := program.Eval(b)
				if err != nil {
					return err
				}
				if err := emit(projected); err != nil {
					return err
				}
			}
			return nil
		})
	}, nil
}

func limit(n *plan.Node, input operator) operator {
	kept := newPicker(n.Inputs[0].Columns, n.Columns)
	return func(emit column.Emit) error {
		enough := errors.New("limit reached") // its own, as limits may be stacked
		skip, left := n.Offset, n.Count
		var view column.Batch
		err := input(func(b *column.Batch) error {
			from := min(skip, int64(b.Rows))
			count := int64(b.Rows) - from
			if skip -= from; left >= 0 {
				count = min(count, left)
				left -= count
			}
			if count > 0 {
				view.SetView(kept.pick(b), int(from), int(from+count))
				if err := emit(&view); err != nil {
					return err
				}
			}
			if left == 0 {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	}
}

// allRows returns 0, 1, ... count-1 in buffer's memory.
func allRows(buffer []uint32, count int) []uint32 {
	buffer = column.Sized(buffer, count)
	for i := range buffer {
		buffer[i] = uint32(i)
	}
	return buffer
}
