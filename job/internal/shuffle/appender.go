package shuffle

import (
	"context"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// Appender writes rows as they come, all at one position. It belongs to one goroutine.
type Appender struct {
	ctx      context.Context
	account  *memory.Account
	writer   *runWriter
	runBytes int

	buffer  *column.Batch
	inRun   int // bytes
	summary Summary
}

// NewAppender returns an Appender that starts a new run after so many bytes.
func NewAppender(ctx context.Context, to Destination, layout Layout, account *memory.Account, runBytes int) *Appender {
	return &Appender{
		ctx: ctx, account: account, writer: newRunWriter(to, layout), runBytes: runBytes,
		buffer: column.NewBatch(layout.Types()), summary: Summary{Sizes: make([]int64, len(layout.Types()))},
	}
}

// Add takes a batch in the Appender's layout, whose hashes are 0.
func (a *Appender) Add(b *column.Batch) error {
	b = b.Flat()
	size, limit := b.Size(), a.writer.BatchBytes
	if err := a.account.Hold(writtenCopies * (size + limit)); err != nil {
		return err
	}
	if a.buffer.Rows == 0 && size >= limit/2 && size <= 2*limit {
		return a.write(b)
	}
	step := max(b.Rows*limit/size/2, 1)
	for from := 0; from < b.Rows; from += step {
		a.buffer.AppendRange(b, from, min(from+step, b.Rows))
		if a.buffer.Size() >= limit*3/4 {
			if err := a.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Appender) flush() error {
	if a.buffer.Rows == 0 {
		return nil
	}
	defer a.buffer.Reset()
	return a.write(a.buffer)
}

func (a *Appender) write(b *column.Batch) error {
	if err := a.writer.write(a.ctx, b); err != nil {
		return err
	}
	a.summary.Rows += int64(b.Rows)
	for i, v := range b.Columns {
		a.summary.Sizes[i], a.inRun = a.summary.Sizes[i]+int64(v.Size()), a.inRun+v.Size()
	}
	if a.inRun < a.runBytes {
		return nil
	}
	return a.endRun()
}

func (a *Appender) endRun() error {
	runs, err := a.writer.release()
	a.summary.Runs, a.inRun = append(a.summary.Runs, runs...), 0
	return err
}

// Close ends the last run, and describes all that were written.
func (a *Appender) Close() (Summary, error) {
	if err := a.flush(); err != nil {
		return Summary{}, err
	}
	if err := a.endRun(); err != nil {
		return Summary{}, err
	}
	return a.summary, a.writer.closing.Wait()
}

// Discard ends whatever is under way. It must be called, and does nothing after a Close that succeeded.
func (a *Appender) Discard() { a.writer.discard() }
