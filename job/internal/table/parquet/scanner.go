package parquet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
)

// Scanner reads row groups as batches. It serves one goroutine, and reuses its buffers from file to file.
//
// The columns of a row group are read side by side, a piece of a page at a time. But each needs its dictionary, and
// some codecs and encodings a whole page, which only reading tells. When that outgrows the scanner's share of memory,
// it drops its buffers and takes up the row group again at the row that it had come to, in the next leaner way:
//
//  1. with the smallest steps, and less read ahead;
//  2. through a temporary file, to which it first rewrites the columns one after another: see spillGroup.
//
// So a scan fails only if what one chunk needs, or a few KiB for each column, can't be had at all.
type Scanner struct {
	meter     meter
	folder    *spill.Folder
	mostBytes int   // of the buffers whose size it chooses
	frugal    bool  // it has come to way 1
	spillFrom int64 // the size of the row groups that take way 2

	scan
	buffers
}

// Selection says what to read of a file.
type Selection struct {
	Groups []int // in ascending order
	Fields []int // distinct; without any, batches have only a count of rows
	// Remote has the file get few, large and concurrent reads, all of which have ended when Scan returns.
	Remote bool
	// Excludes, if set, is asked once whether to skip each row group. It must not keep its argument.
	Excludes func(*RowGroup) bool
}

// scan is the state of one call of Scan.
type scan struct {
	Selection
	file     io.ReaderAt
	footer   *Footer
	emit     column.Emit
	metadata *groupReader
	groups   []plannedGroup // that are decoded, and still to be read
	emitted  int64          // rows of the first of those
}

type plannedGroup struct {
	*RowGroup
	decodedBytes, pageBytes int64
}

type buffers struct {
	decompressors decompressors
	prefetcher    prefetcher
	chunks        []*chunkReader // the columns' own come first
	leaves        int            // how many those are
	columns       []scanColumn
	batch         column.Batch
	rewriter      *rewriter
}

const (
	// The limits of how much of a chunk is read, and decompressed, at once. Larger steps would only touch more memory.
	leastStep    = 8 << 10
	greatestStep = 128 << 10
	// mostScanBytes is the memory beyond which larger buffers make a scan no faster.
	mostScanBytes = 48 << 20
)

// NewScanner returns a scanner that reserves its memory from an account.
func NewScanner(account *memory.Account, folder *spill.Folder) *Scanner {
	s := &Scanner{folder: folder, mostBytes: mostScanBytes, spillFrom: math.MaxInt64}
	s.meter.Meter = memory.NewMeter(account, s.memory)
	return s
}

func (s *Scanner) memory() int {
	bytes := s.decompressors.memory() + s.prefetcher.memory() + s.rewriter.memory()
	if s.metadata != nil {
		bytes += s.metadata.memory() + len(s.groups)*s.metadata.leaves*chunkEntryBytes
	}
	for i := range s.columns {
		bytes += s.columns[i].memory()
	}
	for _, idle := range s.chunks[s.leaves:] {
		bytes += idle.memory()
	}
	return bytes
}

// plannedBytes returns the memory to plan buffers for. The rest of the share is for dictionaries and whole pages.
func (s *Scanner) plannedBytes() int {
	switch share := s.meter.Share(); {
	case s.frugal:
		return min(share/4, s.mostBytes)
	case share < s.mostBytes*7/8:
		return share * 3 / 4
	}
	return s.mostBytes
}

func (s *Scanner) dropBuffers() {
	s.buffers = buffers{}
	s.meter.Trim()
}

// Scan emits a selection's rows in order. Columns that are stored with a dictionary keep it, unless they are nested.
//
// Faults in the file are fault.Invalid, and may be found after some of the faulty rows were emitted. The errors of r
// and emit are passed on.
func (s *Scanner) Scan(r io.ReaderAt, f *Footer, selection Selection, emit column.Emit) error {
	wanted := selection.Groups
	if len(wanted) == 0 {
		return nil
	}
	s.scan = scan{Selection: selection, file: r, footer: f, emit: emit}
	defer func() { s.scan = scan{} }()
	s.metadata = f.readGroups(r, s.Fields, wanted[len(wanted)-1], &s.meter)
	for len(wanted) > 0 {
		s.meter.hasFallback = false
		count := min(len(wanted), 1+s.meter.Share()/8/((s.metadata.leaves+1)*chunkEntryBytes))
		for _, index := range wanted[:count] {
			if err := s.planGroup(index); err != nil {
				return err
			}
		}
		if err := s.scanGroups(); err != nil {
			return err
		}
		wanted = wanted[count:]
	}
	return nil
}

// planGroup adds a row group to those that are to be read, unless it is empty or excluded.
func (s *Scanner) planGroup(index int) error {
	group, err := s.metadata.read(index)
	if err != nil || s.Excludes != nil && s.Excludes(group) || group.Rows == 0 {
		return err
	}
	planned := plannedGroup{RowGroup: group}
	for _, field := range s.Fields {
		if err := group.check(field); err != nil {
			return inColumn(s.footer.Fields[field].Name, index, err)
		}
		planned.decodedBytes += group.size(field)
	}
	for i := range group.chunks {
		chunk := &group.chunks[i].Chunk
		planned.pageBytes += min(max(chunk.Bytes, 0), maxGroupRows)
		chunk.Statistics = statistics{}
	}
	s.groups = append(s.groups, planned)
	return nil
}

func inColumn(name string, group int, err error) error {
	return fmt.Errorf("column %q of row group %d: %w", name, group, err)
}

func (s *Scanner) mustSpill(group plannedGroup) bool {
	return group.pageBytes >= s.spillFrom && len(group.chunks) > 1
}

func (s *Scanner) scanGroups() error {
	for len(s.groups) > 0 {
		scan := s.scanDirectly
		if s.mustSpill(s.groups[0]) {
			scan = s.spillGroup
		}
		if err := scan(); !errors.Is(err, errCrowded) {
			if err != nil {
				return err
			}
			continue
		}
		if s.frugal {
			s.spillFrom = s.groups[0].pageBytes / 2
		}
		s.frugal = true
		s.dropBuffers()
	}
	return nil
}

// scanDirectly reads the row groups up to the first that must spill.
func (s *Scanner) scanDirectly() error {
	count := slices.IndexFunc(s.groups, s.mustSpill)
	if count < 0 {
		count = len(s.groups)
	}
	r, planned, leaves := s.file, s.plannedBytes(), s.metadata.leaves
	s.meter.hasFallback = !s.frugal || leaves > 1
	step := min(max(planned/(12*max(leaves, 1)), leastStep), greatestStep)
	if s.Remote {
		extents := make([][]extent, count)
		for i, group := range s.groups[:count] {
			extents[i] = extentsOf(group.chunks)
		}
		r = s.prefetch(extents, planned*3/4)
		defer s.prefetcher.stop()
	}
	for i := range count {
		if err := s.scanGroup(r, s.groups[0].chunks, step); err != nil {
			return err
		}
		s.prefetcher.passed(i)
	}
	return nil
}

func extentsOf(entries []chunkEntry) []extent {
	extents := make([]extent, len(entries))
	for i := range entries {
		chunk := &entries[i].Chunk
		extents[i] = extent{chunk.start(), chunk.start() + chunk.Stored}
	}
	return extents
}

func (s *Scanner) prefetch(extents [][]extent, budget int) io.ReaderAt {
	s.prefetcher.meter = &s.meter
	s.prefetcher.start(s.file, extents, budget)
	return &s.prefetcher
}

func (s *Scanner) newChunkReader() *chunkReader {
	return &chunkReader{body: body{input: input{meter: &s.meter}, decompressors: &s.decompressors}}
}

// openColumns sets up the columns to read some chunks of r.
func (s *Scanner) openColumns(r io.ReaderAt, entries []chunkEntry, step int) error {
	if len(s.columns) != len(s.Fields) {
		s.columns, s.leaves = make([]scanColumn, len(s.Fields)), 0
		s.batch.Columns = make([]*column.Vector, len(s.Fields))
	}
	for len(s.chunks) < len(entries) {
		s.chunks = append(s.chunks, s.newChunkReader())
		s.meter.Count(s.chunks[0].memory())
		if err := s.meter.take(0); err != nil {
			return err
		}
	}
	s.leaves = 0
	for i, field := range s.Fields {
		c := &s.columns[i]
		c.source = &s.footer.sources[field]
		c.chunks, c.emitted = s.chunks[s.leaves:][:len(c.source.leaves)], c.decoded.Len
		if c.source.isNested() {
			c.nested.reset(len(c.chunks))
		} else {
			c.nested = nestedReader{}
		}
		for j, l := range c.source.leaves {
			c.chunks[j].open(r, l, &entries[s.leaves+j].Chunk, step)
		}
		s.leaves += len(c.chunks)
	}
	for i, chunk := range s.chunks[:s.leaves] {
		if err := chunk.body.expect(entries[i].Chunk.Bytes); err != nil {
			return err
		}
	}
	return nil
}

// scanGroup emits the rest of the first planned row group, whose pages are the given chunks of r, and drops it.
func (s *Scanner) scanGroup(r io.ReaderAt, entries []chunkEntry, step int) error {
	if err := s.openColumns(r, entries, step); err != nil {
		return err
	}
	group, batchBytes := s.groups[0], min(max(s.meter.Share()/8, leastStep), column.BatchBytes)
	for done, rowBytes := int64(0), group.decodedBytes/group.Rows; done < group.Rows; {
		rows := min(max(int64(batchBytes)/max(rowBytes, 1), 1), column.BatchRows, group.Rows-done)
		if done < s.emitted {
			rows = min(rows, s.emitted-done)
		}
		var err error
		rowBytes, err = s.fillBatch(group.index, int(rows), batchBytes)
		if err != nil {
			return err
		}
		done += int64(s.batch.Rows)
		if done == group.Rows {
			err = s.closeColumns(group.index)
		}
		if err == nil && done > s.emitted {
			s.emitted, err = done, s.emit(&s.batch)
		}
		if err != nil {
			return err
		}
	}
	s.groups[0], s.groups, s.emitted = plannedGroup{}, s.groups[1:], 0
	return nil
}

// fillBatch reads the given number of rows, or fewer if they prove too large, and returns about the bytes of one.
func (s *Scanner) fillBatch(group, rows, batchBytes int) (rowBytes int64, err error) {
	// The count is a guess from the rows before, so there is some leeway before it is cut.
	room := batchBytes * 5 / 4
	for i := range s.columns {
		c, limit := &s.columns[i], max(room, batchBytes/(4*len(s.columns)), 1)
		if c.emitted == c.decoded.Len {
			if err := s.decode(c, s.footer.Fields[s.Fields[i]].Type, rows, limit); err != nil {
				return 0, inColumn(c.source.Name, group, err)
			}
		}
		count, bytes := c.fit(rows, limit)
		rows, room, rowBytes = count, room-bytes, rowBytes+int64((bytes+count-1)/count)
	}
	for i := range s.columns {
		s.batch.Columns[i] = s.columns[i].emit(rows)
	}
	s.batch.Rows = rows
	return rowBytes, nil
}

// decode also reserves the buffers that are no larger than a batch, which needn't ask before they grow.
func (s *Scanner) decode(c *scanColumn, t column.Type, rows, limit int) error {
	if err := c.decode(t, rows, limit); err != nil {
		return err
	}
	held := c.memory()
	s.meter.Count(max(held-c.counted, 0))
	c.counted = held
	return s.meter.take(0)
}

func (s *Scanner) closeColumns(group int) error {
	for i := range s.columns {
		if err := s.columns[i].close(); err != nil {
			return inColumn(s.columns[i].source.Name, group, err)
		}
	}
	return nil
}
