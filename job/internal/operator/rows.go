package operator

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

type filter struct {
	streaming
	predicate *expr.Predicate
	kept      *selector
}

// NewFilter passes on some columns of the rows that meet a predicate, as a selection.
func NewFilter(predicate *expr.Predicate, output []int, next Operator) Operator {
	return &filter{streaming{next}, predicate, newSelector(output)}
}

func (f *filter) Push(b *column.Batch) error {
	rows, err := f.predicate.Select(b)
	if err != nil || len(rows) == 0 {
		return err
	}
	return f.next.Push(f.kept.subset(b, rows))
}

type project struct {
	streaming
	lists     []Projection
	out       column.Batch
	constants []column.Vector
}

// Projection makes one row of each row.
type Projection struct {
	Program *expr.Program
	// Constants is empty, or has for each column nil, or its one value. The program gives the other columns.
	Constants []*column.Dictionary
}

// NewProject makes of each row one row for each projection.
func NewProject(lists []Projection, next Operator) Operator {
	return &project{streaming: streaming{next}, lists: lists}
}

func (p *project) Push(b *column.Batch) error {
	for _, list := range p.lists {
		projected, err := list.Program.Eval(b)
		if err != nil {
			return err
		}
		if len(list.Constants) > 0 {
			projected = p.withConstants(projected, list.Constants)
		}
		if err := p.next.Push(projected); err != nil {
			return err
		}
	}
	return nil
}

func (p *project) withConstants(computed *column.Batch, constants []*column.Dictionary) *column.Batch {
	p.out.Rows, p.out.Columns, p.constants = computed.Rows, p.out.Columns[:0], column.Sized(p.constants, len(constants))
	rest := computed.Columns
	for i, value := range constants {
		if value == nil {
			p.out.Columns, rest = append(p.out.Columns, rest[0]), rest[1:]
			continue
		}
		p.constants[i].SetDictionary(value, column.Zeros(computed.Rows), nil)
		p.out.Columns = append(p.out.Columns, &p.constants[i])
	}
	return &p.out
}

type limit struct {
	streaming
	skip, left int64
	kept       *picker
	view       column.Batch
}

// NewLimit skips offset rows, and passes on some columns of the next count, or if that is negative, of all the rest.
func NewLimit(count, offset int64, output []int, next Operator) Operator {
	return &limit{streaming: streaming{next}, skip: offset, left: count, kept: newPicker(output)}
}

func (l *limit) Push(b *column.Batch) error {
	from := min(l.skip, int64(b.Rows))
	count := int64(b.Rows) - from
	l.skip -= from
	if l.left >= 0 {
		count = min(count, l.left)
		l.left -= count
	}
	if count > 0 {
		l.view.SetView(l.kept.pick(b), int(from), int(from+count))
		if err := l.next.Push(&l.view); err != nil {
			return err
		}
	}
	if l.left != 0 {
		return nil
	}
	if err := l.next.Finish(); err != nil {
		return err
	}
	return ErrDone
}
