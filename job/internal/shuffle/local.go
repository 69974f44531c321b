package shuffle

import (
	"context"
	"errors"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// LocalSort sorts rows for the goroutine that has them: in memory if they fit, and otherwise through spilled runs.
type LocalSort struct{ sorter *Sorter }

// NewLocalSort opens an account in a pool, under a name for errors.
func NewLocalSort(ctx context.Context, spill Destination, layout Layout, pool *memory.Pool, name string) *LocalSort {
	const mostBytes = 64 << 20 // Sorting is faster in a small buffer.
	return &LocalSort{NewSorter(ctx, spill, layout, pool.Account(name, mostBytes), 0)}
}

// Add takes a batch in the layout.
func (l *LocalSort) Add(b *column.Batch) error { return l.sorter.Add(b) }

// Drain emits the rows in order, with their positions, and is then empty.
func (l *LocalSort) Drain(emit column.Emit) error {
	s := l.sorter
	if len(s.summary.Runs) > 0 {
		return l.drainRuns(emit)
	}
	s.account.OnPressure(nil)
	defer s.account.OnPressure(s.release)
	defer s.buffer.Reset()
	return emitSorted(&s.rows, s.layout, s.buffer, s.piece, column.BatchBytes/2, emit)
}

func (l *LocalSort) drainRuns(emit column.Emit) error {
	s := l.sorter
	written, err := s.Close()
	if err != nil {
		return err
	}
	s.summary = Summary{}
	to := s.writer.Destination
	reader, err := NewSource(to.Store, s.layout, 0).Read(s.ctx, written.Runs, Range{}, Share{}, s.account,
		s.account.Share(), to)
	if err != nil {
		return err
	}
	s.account.OnPressure(nil)
	defer s.account.OnPressure(s.release)
	err = reader.inOrder(column.BatchBytes/2, emit)
	reader.Close()
	for _, run := range written.Runs {
		err = errors.Join(err, to.Store.Delete(s.ctx, run.URL))
	}
	return err
}

// Close gives up the memory.
func (l *LocalSort) Close() { l.sorter.account.Close() }

// Order returns the numbers of some rows in the order of their groups, and then of their keys as AppendOrderKeys makes
// them. Equal rows keep their order.
func Order(groups []uint32, keys *column.Vector) []uint32 {
	hashes := &column.Vector{Type: column.Uint32.Type(), Len: len(groups), Data: column.Cast[byte](groups)}
	rows := &column.Batch{Rows: len(groups), Columns: []*column.Vector{hashes, keys}}
	return new(rowSorter).sort(Layout{Ordered: true}, rows)
}
