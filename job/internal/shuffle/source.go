package shuffle

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/storage"
)

const (
	indexReaders  = 32
	maxOpenRuns   = 400 // each may hold a file descriptor
	maxChunkBytes = 8 << 20
)

// Source is the runs of one shuffle. It is safe for concurrent use, and reads each run's index once.
type Source struct {
	store  storage.Store
	layout Layout
	runs   []Run

	mu      sync.Mutex
	indexes [][]entry
}

// NewSource returns a Source without reading anything.
func NewSource(store storage.Store, layout Layout, runs []Run) *Source {
	return &Source{store: store, layout: layout, runs: runs, indexes: make([][]entry, len(runs))}
}

// Runs returns how many runs there are.
func (s *Source) Runs() int { return len(s.runs) }

// Subset returns a Source of the runs in [from, to).
func (s *Source) Subset(from, to int) *Source { return NewSource(s.store, s.layout, s.runs[from:to]) }

// extents returns the batches that may hold rows of a range.
func (s *Source) extents(ctx context.Context, r Range) ([]extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(indexReaders)
	var touched []int
	for i, run := range s.runs {
		if run.LastHash < r.From.Hash || !(Position{Hash: run.FirstHash}).before(r.To) {
			continue
		}
		touched = append(touched, i)
		if s.indexes[i] == nil {
			group.Go(func() (err error) {
				if s.indexes[i], err = readIndex(ctx, s.store, run); err != nil {
					return fmt.Errorf("read index of run %s: %w", run.URL, err)
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var extents []extent
	for _, i := range touched {
		index := s.indexes[i]
		start := sort.Search(len(index), func(j int) bool { return !index[j].first.before(&r.From) })
		end := sort.Search(len(index), func(j int) bool { return !index[j].first.before(r.To) })
		if start = max(start-1, 0); start < end {
			extents = append(extents, extent{s.runs[i], index[start:end]})
		}
	}
	return extents, nil
}

// of returns the share's part of the batches.
func (s Share) of(extents []extent) []extent {
	if s.Of == 0 {
		return extents
	}
	total := 0
	for _, e := range extents {
		total += len(e.entries)
	}
	from, to := total*s.Index/s.Of, total*(s.Index+1)/s.Of
	var part []extent
	for _, e := range extents {
		if start, end := max(from, 0), min(to, len(e.entries)); start < end {
			part = append(part, extent{e.run, e.entries[start:end]})
		}
		from, to = from-len(e.entries), to-len(e.entries)
	}
	return part
}

// Read opens a share of a range within memory. If its runs are too many for that, it first merges them into fewer,
// which it writes to spill.
func (s *Source) Read(ctx context.Context, r Range, share Share, memory int, spill Destination) (*Reader, error) {
	extents, err := s.extents(ctx, r)
	if err != nil {
		return nil, err
	}
	extents = share.of(extents)
	for {
		if len(extents) <= fanIn(extents, memory, s.layout.Ordered) {
			return s.open(ctx, extents, r, memory)
		}
		// The last pass merges no more runs than it must.
		count := fanIn(extents, memory, true)
		count = min(count, len(extents)-fanIn(extents, memory, s.layout.Ordered)+1)
		reader, err := s.open(ctx, extents[:count], r, memory)
		if err != nil {
			return nil, err
		}
		merged, err := reader.WriteRun(spill)
		reader.Close()
		if err != nil {
			return nil, err
		}
		longer, err := NewSource(spill.Store, s.layout, merged.Runs).extents(ctx, r)
		if err != nil {
			return nil, err
		}
		extents = append(extents[count:], longer...)
	}
}

// cursorBytes returns the least memory that reading an extent takes.
func (e extent) cursorBytes() int {
	size, stored := 0, 0
	for _, batch := range e.entries {
		size, stored = max(size, batch.size), max(stored, batch.stored)
	}
	if storage.IsRemote(e.run.URL) {
		return size + 2*stored
	}
	return size
}

// fanIn returns how many of the extents, from the first on, can be read at once: never less than two.
func fanIn(extents []extent, memory int, sorting bool) int {
	if sorting { // The window that is being sorted can be as large as the cursors' batches.
		memory /= 2
	}
	for i, e := range extents {
		if memory -= e.cursorBytes(); memory < 0 || i == maxOpenRuns {
			return max(i, 2)
		}
	}
	return len(extents)
}

// ReadAll emits every row's payload, in no order, with a few runs open at a time.
func (s *Source) ReadAll(ctx context.Context, memory int, emit column.Emit) error {
	extents, err := s.extents(ctx, Range{})
	if err != nil {
		return err
	}
	var missing int64
	for _, run := range s.runs {
		missing += run.Rows
	}
	for few := range slices.Chunk(extents, 4) {
		reader, err := s.open(ctx, few, Range{}, memory)
		if err != nil {
			return err
		}
		err = reader.Until(nil, emit)
		reader.Close()
		if err != nil {
			return err
		}
		missing -= reader.Rows()
	}
	if missing != 0 {
		return fmt.Errorf("read runs: %d rows fewer than were written", missing)
	}
	return nil
}
