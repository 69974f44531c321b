package operator

import (
	"context"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// LoopSpec describes a recursion whose step makes at most one row of each row, and holds back none.
type LoopSpec struct {
	Types []column.Type
	// Step makes the operators of the step, and returns the first.
	Step func(last Operator) (Operator, error)
	// TooMany is the error for a step that finds rows more than Rounds times.
	Rounds  int
	TooMany error
}

type loop struct {
	streaming
	LoopSpec
	ctx         context.Context
	account     *memory.Account
	step        Operator
	rows, found *column.Batch
}

// NewLoop passes on each batch, then what the step makes of it, and so on until that is nothing.
func NewLoop(ctx context.Context, spec LoopSpec, account *memory.Account, next Operator) (_ Operator, err error) {
	l := &loop{
		streaming: streaming{next}, LoopSpec: spec, ctx: ctx, account: account,
		rows: column.NewBatch(spec.Types), found: column.NewBatch(spec.Types),
	}
	l.step, err = spec.Step(loopEnd{l})
	return l, err
}

func (l *loop) Push(b *column.Batch) error {
	for round := 0; b.Rows > 0; round++ {
		if round > l.Rounds {
			return l.TooMany
		}
		if err := l.next.Push(b); err != nil {
			return err
		}
		l.found.Reset()
		if err := l.step.Push(b); err != nil {
			return err
		}
		l.rows, l.found = l.found, l.rows
		b = l.rows
	}
	return nil
}

// loopEnd takes the rows of the step.
type loopEnd struct{ *loop }

func (e loopEnd) Push(b *column.Batch) error {
	const batches = 2
	if err := e.account.Hold(batches * growthFactor * (e.found.Size() + b.Size())); err != nil {
		return err
	}
	e.found.AppendRange(b, 0, b.Rows)
	return e.ctx.Err()
}
