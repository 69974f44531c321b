package shuffle

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/storage"
)

const (
	indexReaders = 32
	maxOpenFiles = 400
	maxOpenRuns  = 2000 // in S3
)

// Source reads runs of one layout. It is safe for concurrent use, and remembers as many indexes as it has room for.
type Source struct {
	store  storage.Store
	layout Layout

	mu      sync.Mutex
	indexes map[string]index // by the run's URL
	room    int64            // for more indexes
}

// NewSource returns a Source without reading anything.
func NewSource(store storage.Store, layout Layout, indexBytes int64) *Source {
	return &Source{store: store, layout: layout, indexes: map[string]index{}, room: indexBytes}
}

// extents returns the batches that may hold rows of a range.
func (s *Source) extents(ctx context.Context, runs []Run, r Range) ([]extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(indexReaders)
	extents, kept := make([]extent, len(runs)), make([]index, len(runs))
	for i, run := range runs {
		if run.LastHash < r.From.Hash || !(Position{Hash: run.FirstHash}).before(r.To) {
			continue
		}
		if known := s.indexes[run.URL]; known != nil {
			extents[i] = extent{run, known.within(r)}
			continue
		}
		keep := run.Size-run.IndexOffset <= s.room
		if keep {
			s.room -= run.Size - run.IndexOffset
		}
		group.Go(func() error {
			fetched, err := readIndex(ctx, s.store, run)
			if err != nil {
				return fmt.Errorf("read index of run %s: %w", run.URL, err)
			}
			if extents[i] = (extent{run, fetched.within(r)}); keep {
				kept[i] = fetched
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, fetched := range kept {
		if fetched != nil {
			s.indexes[runs[i].URL] = fetched
		}
	}
	return slices.DeleteFunc(extents, func(e extent) bool { return len(e.entries) == 0 }), nil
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
func (s *Source) Read(ctx context.Context, runs []Run, r Range, share Share, memory int, spill Destination) (*Reader, error) {
	extents, err := s.extents(ctx, runs, r)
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
		longer, err := NewSource(spill.Store, s.layout, 0).extents(ctx, merged.Runs, r)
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
	files := 0
	for i, e := range extents {
		if !storage.IsRemote(e.run.URL) {
			files++
		}
		if memory -= e.cursorBytes(); memory < 0 || files > maxOpenFiles || i == maxOpenRuns {
			return max(i, 2)
		}
	}
	return len(extents)
}

// RunsAtOnce returns how many runs ReadAll has open.
func RunsAtOnce(memory int) int { return min(max(memory/(4<<20), 2), 32) }

// ReadAll emits every row's payload, in no order, with a few runs open at a time.
func (s *Source) ReadAll(ctx context.Context, runs []Run, memory int, emit column.Emit) error {
	extents, err := s.extents(ctx, runs, Range{})
	if err != nil {
		return err
	}
	var missing int64
	for _, run := range runs {
		missing += run.Rows
	}
	for few := range slices.Chunk(extents, RunsAtOnce(memory)) {
		reader, err := s.open(ctx, few, Range{}, memory)
		if err != nil {
			return err
		}
		for _, end := range Windows(reader) { // By turns, so that all the runs' requests are under way.
			if err == nil {
				err = reader.Until(end, emit)
			}
		}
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
