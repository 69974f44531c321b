package shuffle

import (
	"context"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/storage"
)

// A partition is about as large as a core's cache, but with many runs it grows, so that each still gives a slice worth
// the cost of finding it.
const (
	partitionBytes       = 1 << 20
	partitionBytesPerRun = 24 << 10
)

// Reader reads one range of a shuffle. It belongs to one goroutine.
type Reader struct {
	ctx     context.Context
	layout  Layout
	bounds  Range
	cursors []*cursor
	rows    int64
	bytes   int64

	account  *memory.Account
	reserved int
	store    storage.Store
	spilled  []string // runs that were merged for this reader alone

	gathered *column.Batch
}

// ChunkBytes returns how much one request fetches of each of some runs. Each has room for two such and a batch.
func ChunkBytes(bytes, runs, batchBytes int) int {
	const mostBytes = 8 << 20
	return min((bytes/runs-batchBytes)/2*8/9, mostBytes)
}

func (s *Source) open(
	ctx context.Context, extents []extent, bounds Range, account *memory.Account, bytes int,
) (*Reader, error) {
	r := &Reader{
		ctx: ctx, layout: s.layout, bounds: bounds, account: account, store: s.store,
		gathered: column.NewBatch(s.layout.Payload),
	}
	const ownBatches = 3 // gathered, and a partition and its piece if they are sorted
	if err := r.reserve(ownBatches * s.vectorBytes); err != nil {
		return nil, err
	}
	for _, e := range extents {
		chunkBytes := ChunkBytes(bytes, len(extents), e.entries[len(e.entries)/2].size)
		if err := r.reserve(e.cursorBytes(chunkBytes)); err != nil {
			r.Close()
			return nil, err
		}
		c, err := openCursor(ctx, s.store, e, s.layout, chunkBytes)
		if err != nil {
			r.Close()
			return nil, err
		}
		last := e.entries[len(e.entries)-1]
		r.bytes += last.offset + int64(last.stored) - e.entries[0].offset
		c.from = bounds.From
		r.cursors = append(r.cursors, c)
	}
	return r, nil
}

func (r *Reader) reserve(bytes int) error {
	if err := r.account.Reserve(bytes); err != nil {
		return err
	}
	r.reserved += bytes
	return nil
}

// Close releases the runs and the memory.
func (r *Reader) Close() {
	for _, c := range r.cursors {
		c.close()
	}
	if len(r.spilled) > 0 {
		_ = r.store.Delete(r.ctx, r.spilled...) // Whatever remains goes with the spill folder.
	}
	r.account.Release(r.reserved)
	r.cursors, r.spilled, r.reserved = nil, nil, 0
}

// Rows returns how many rows have been read.
func (r *Reader) Rows() int64 { return r.rows }

// Bytes returns the stored size of the batches that were opened.
func (r *Reader) Bytes() int64 { return r.bytes }

// Partitions cuts the range that some fresh readers share, and returns where each partition ends. Apart from the rows
// at its very first position, a partition exceeds the intended size by at most a batch of each run.
func Partitions(readers ...*Reader) []*Position {
	var entries []*entry
	runs, bounds := 0, readers[0].bounds
	for _, r := range readers {
		runs += len(r.cursors)
		for _, c := range r.cursors {
			for i := range c.entries {
				entries = append(entries, &c.entries[i])
			}
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return a.first.Compare(b.first) })
	var ends []*Position
	start, size := bounds.From, 0
	for _, e := range entries {
		if size >= max(partitionBytes, runs*partitionBytesPerRun) && start.before(&e.first) {
			ends, start, size = append(ends, &e.first), e.first, 0
		}
		size += e.size
	}
	return append(ends, bounds.To)
}

// collect moves the unread rows before limit to into, and calls full whenever that holds a batch of the given bytes.
func (r *Reader) collect(limit *Position, into *column.Batch, bytes int, full column.Emit) error {
	into.Reset()
	take := func(b *column.Batch, from, to int) error {
		r.rows += int64(to - from)
		for from < to {
			count := min(to-from, column.BatchRows-into.Rows)
			into.AppendRange(b, from, from+count)
			from += count
			if into.Rows == column.BatchRows || into.Size() >= bytes {
				if err := full(into); err != nil {
					return err
				}
				into.Reset()
			}
		}
		return r.ctx.Err()
	}
	for _, c := range r.cursors {
		if err := c.advance(limit, take); err != nil {
			return err
		}
	}
	if into.Rows == 0 {
		return nil
	}
	return full(into)
}

// Until emits, in no order, the payload of the unread rows before limit, which is the end of a partition.
func (r *Reader) Until(limit *Position, emit column.Emit) error {
	return r.collect(limit, r.gathered, column.BatchBytes/2, emit)
}

// Sorted emits the payload of the whole range, in order.
func (r *Reader) Sorted(emit column.Emit) error {
	return r.inOrder(column.BatchBytes/2, r.layout.payloadOnly(emit))
}

// WriteRun writes the whole range as one run, or none if it is empty. The Summary has no sizes or samples.
func (r *Reader) WriteRun(to Destination) (Summary, error) {
	writer := newRunWriter(to, r.layout)
	defer writer.discard()
	if err := r.inOrder(to.BatchBytes, func(b *column.Batch) error { return writer.write(r.ctx, b) }); err != nil {
		return Summary{}, err
	}
	writer.run.Within = new(r.bounds)
	runs, err := writer.finish()
	return Summary{Runs: runs, Rows: r.rows}, err
}

// inOrder sorts one partition at a time. The rows at a partition's first position can be any number, but as they are
// all equal they need no sorting, and pass straight through.
func (r *Reader) inOrder(batchBytes int, emit column.Emit) error {
	partition, piece := column.NewBatch(r.layout.Types()), column.NewBatch(r.layout.Types())
	largest := 0
	hold := func(b *column.Batch) error {
		if growth := footprint(partition) + footprint(b) - largest; growth > 0 {
			if err := r.reserve(growth); err != nil {
				return err
			}
			largest += growth
		}
		partition.AppendRange(b, 0, b.Rows)
		return nil
	}
	var sorter rowSorter
	start := &r.bounds.From
	for _, end := range Partitions(r) {
		if !start.before(end) { // an empty range
			return nil
		}
		if err := r.collect(start.successor(), piece, batchBytes, emit); err != nil {
			return err
		}
		partition.Reset()
		if err := r.collect(end, piece, batchBytes, hold); err != nil {
			return err
		}
		if err := emitSorted(&sorter, r.layout, partition, piece, batchBytes, emit); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// emitSorted emits the rows of a batch in order, gathered into piece.
func emitSorted(s *rowSorter, layout Layout, all, piece *column.Batch, batchBytes int, emit column.Emit) error {
	widest := all.WidestRow()
	for rows := s.sort(layout, all); len(rows) > 0; rows = rows[piece.Rows:] {
		count := min(len(rows), column.BatchRows, max(1, batchBytes*all.Rows/all.Size()))
		piece.Gather(all, rows[:all.FitRows(rows[:count], widest, 3*batchBytes)])
		if err := emit(piece); err != nil {
			return err
		}
	}
	return nil
}
