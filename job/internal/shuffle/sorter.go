package shuffle

import (
	"context"
	"math/rand/v2"

	"github.com/tenon/tenon/job/internal/column"
)

// Sorter buffers rows, and writes a run each time its memory is full. It belongs to one goroutine.
type Sorter struct {
	layout Layout
	memory int
	keep   int64
	writer *runWriter

	buffer, piece *column.Batch
	reserved      int // the memory that buffer was last sized for
	rows          rowSorter
	cutoff        *Position // rows from here on can't be among the first keep
	wanted        []uint32
	summary       Summary
}

// NewSorter returns a Sorter of at most 1 GiB. If keep is positive, only the first keep rows of the whole shuffle will be read, and
// the Sorter may drop any others.
func NewSorter(to Destination, layout Layout, memory int, keep int64) *Sorter {
	return &Sorter{
		layout: layout, memory: memory, keep: keep, writer: newRunWriter(to, layout),
		buffer: column.NewBatch(layout.Types()), piece: column.NewBatch(layout.Types()),
	}
}

// Add takes a batch in the Sorter's layout.
func (s *Sorter) Add(ctx context.Context, b *column.Batch) error {
	if s.buffer.Rows > 0 && !s.makeRoom(b) {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	if s.cutoff == nil {
		s.buffer.AppendRange(b, 0, b.Rows)
		return nil
	}
	s.wanted = s.wanted[:0]
	for row := range b.Rows {
		if s.layout.position(b, row).before(s.cutoff) {
			s.wanted = append(s.wanted, uint32(row))
		}
	}
	s.buffer.AppendRows(b, s.wanted)
	return nil
}

func footprint(b *column.Batch) int { return b.Size() + b.Rows*SortBytesPerRow }

// makeRoom reports whether b fits. The buffer grows in a few large steps, each column in proportion, because growing
// by doubling would need twice the memory.
func (s *Sorter) makeRoom(b *column.Batch) bool {
	needed := footprint(s.buffer) + footprint(b)
	switch {
	case needed > s.memory:
		return false
	case needed < column.BatchBytes || s.hasCapacity(b):
		return true
	case s.reserved == s.memory:
		if needed < s.memory/2 { // The columns' proportions have changed.
			s.reserved = 0
		}
		return false
	}
	if s.reserved = 8 * needed; s.reserved > s.memory/4 {
		s.reserved = s.memory
	}
	scale := float64(s.reserved) / float64(needed)
	for i, v := range s.buffer.Columns {
		v.Reserve(int(scale*float64(v.Len+b.Rows)), int(scale*float64(valueBytes(v)+valueBytes(b.Columns[i]))))
	}
	return true
}

func valueBytes(v *column.Vector) int {
	if v.Type.Width() > 0 {
		return len(v.Data)
	}
	return int(v.Offsets[v.Len] - v.Offsets[0])
}

func (s *Sorter) hasCapacity(b *column.Batch) bool {
	for i, v := range s.buffer.Columns {
		if len(v.Data)+valueBytes(b.Columns[i]) > cap(v.Data) {
			return false
		}
	}
	return true
}

func (s *Sorter) flush(ctx context.Context) error {
	if s.buffer.Rows == 0 {
		return nil
	}
	rows := s.rows.sort(s.layout, s.buffer)
	if s.keep > 0 && int64(len(rows)) >= s.keep {
		rows = rows[:s.keep]
		last := s.layout.position(s.buffer, int(rows[len(rows)-1])).clone()
		s.cutoff = &last
	}
	written, err := s.write(ctx, rows)
	if err != nil {
		return err
	}
	written.Samples = s.sample(rows, written.Bytes())
	s.summary.Add(written)
	if len(s.summary.Samples) > 16*samplesPerRun {
		s.summary.Thin(4 * samplesPerRun)
	}
	if s.reserved == 0 {
		s.buffer = column.NewBatch(s.layout.Types())
	}
	s.buffer.Reset()
	return nil
}

func (s *Sorter) write(ctx context.Context, rows []uint32) (Summary, error) {
	written := Summary{Rows: int64(len(rows)), Sizes: make([]int64, len(s.buffer.Columns))}
	batchRows := max(1, s.writer.BatchBytes*s.buffer.Rows/s.buffer.Size())
	widest := s.buffer.WidestRow()
	// A first batch of random length keeps the batches of like runs from all ending at the same hashes, which would
	// make windows uneven.
	for count := 1 + rand.IntN(batchRows); len(rows) > 0; count = batchRows {
		count = s.buffer.FitRows(rows[:min(count, len(rows))], widest, 3*s.writer.BatchBytes)
		s.piece.Gather(s.buffer, rows[:count])
		if err := s.writer.write(ctx, s.piece); err != nil {
			return written, err
		}
		for i, v := range s.piece.Columns {
			written.Sizes[i] += int64(v.Size())
		}
		rows = rows[count:]
	}
	var err error
	written.Runs, err = s.writer.release()
	return written, err
}

func (s *Sorter) sample(rows []uint32, bytes int64) []Sample {
	samples := make([]Sample, min(len(rows), samplesPerRun))
	start := rand.IntN(len(rows))
	for i := range samples {
		p := s.layout.position(s.buffer, int(rows[(start+i*len(rows))/len(samples)]))
		p.Key = p.Key[:min(len(p.Key), sampleKeyLen)]
		samples[i] = Sample{Position: p.clone(), Bytes: float64(bytes) / float64(len(samples))}
	}
	return samples
}

// Close writes the last run, and describes all that were written.
func (s *Sorter) Close(ctx context.Context) (Summary, error) {
	if err := s.flush(ctx); err != nil {
		return Summary{}, err
	}
	return s.summary, s.writer.closing.Wait()
}

// Discard ends whatever is under way. It must be called, and does nothing after a Close that succeeded.
func (s *Sorter) Discard() { s.writer.discard() }
