package csv

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Report is what a scan found. It is true only if Start is where the span before this one ended.
type Report struct {
	Start             int64 `json:"start"` // of the first record
	End               int64 `json:"end"`   // where the first record of a later span starts; unknown if the scan stopped
	textfile.Findings       // Lines are those between the two

	ShortRows int64            `json:"-"`
	Misfits   map[int]Evidence `json:"misfits,omitempty"` // values that need a wider type, by position in the record
	Oddities  Oddities         `json:"oddities,omitempty"`
}

const (
	readSize = 256 << 10
	// columnBytes is about what a column takes beside its values, when it is scanned or inspected.
	columnBytes = 512
)

// Scanner reads spans on one goroutine, and reuses its buffers.
type Scanner struct {
	reader
	converter    converter
	columnMemory textfile.Reservation
	stream       *textfile.Stream
	feed         feed

	columns   []Column
	emit      column.Emit
	report    Report
	batch     *column.Batch
	batchRows int
	rejected  []rejection // of the current tile
}

// NewScanner returns a scanner that reserves what it holds from an account.
func NewScanner(d *Dialect, account *memory.Account) *Scanner {
	s := &Scanner{reader: reader{Dialect: d}, stream: textfile.NewStream(d.encoding, account)}
	s.batch = column.NewBatch(nil)
	s.converter.reader = &s.reader
	none := textfile.Reservation{Account: account}
	s.columnMemory, s.feed.memory, s.feed.fields = none, none, none
	return s
}

// Scan emits the given columns of a span. What is wrong with the text goes into the report, and so does a
// fault.Invalid from emit, as a wrong guess can cause both. Once a value needs a wider type, nothing more is emitted.
func (s *Scanner) Scan(source textfile.Source, layout Layout, span textfile.Span, columns []Column,
	emit column.Emit) (Report, error) {
	if err := s.columnMemory.Grow(2*column.BatchBytes + columnBytes*len(columns)); err != nil {
		return Report{}, err
	}
	s.prepare(layout, columns, emit)
	defer s.stream.Close()
	err := s.report.Conclude(s.scan(source, span))
	s.feed.r = nil
	return s.report, err
}

func (s *Scanner) prepare(layout Layout, columns []Column, emit column.Emit) {
	s.use(layout)
	s.columns, s.emit, s.report = columns, emit, Report{Start: -1}
	types, width := make([]column.Type, len(columns)), 1
	for i, c := range columns {
		types[i] = c.Type
		width += cmp.Or(c.Type.Width(), 4) + 1
	}
	if !slices.EqualFunc(types, s.batch.Columns, func(t column.Type, v *column.Vector) bool { return t == v.Type }) {
		s.batch = column.NewBatch(types)
	}
	s.batch.Reset()
	s.batchRows = min(column.BatchRows, max(1, column.BatchBytes/2/width))
}

func (s *Scanner) scan(source textfile.Source, span textfile.Span) error {
	if !s.layout.Splittable() {
		span.To = math.MaxInt64
	}
	if err := s.seek(source, span); err != nil {
		return err
	}
	end := func() int64 {
		if s.layout.Splittable() {
			return min(s.feed.position(), source.Size) // the feed may have added a line end
		}
		return s.feed.position()
	}
	s.report.Start = end()
	for s.feed.position() < span.To {
		ok, err := s.feed.next(&s.index)
		if err != nil {
			return s.withRemedy(err, s.feed.lines())
		}
		if !ok {
			break
		}
		s.cutAt(span.To - s.feed.position())
		if err := s.scanTile(); err != nil {
			return err
		}
		s.feed.consume(s.end)
	}
	s.report.End = end()
	return s.flush()
}

// seek opens the feed at the span's first record.
func (s *Scanner) seek(source textfile.Source, span textfile.Span) error {
	from := span.From
	if span.Guess {
		from-- // which ends a line if a record starts at From
	}
	size := readSize
	if s.layout.Splittable() {
		size = int(min(max(span.To-from, 0)+tileSize, readSize, max(source.Size-from, 0)+1))
	}
	r, err := s.stream.Open(source, s.layout.Packing, from, min(span.To, source.Size)+readSize+tileSize)
	if err != nil {
		return err
	}
	s.feed.open(r, from, size)
	if !span.Guess {
		return nil
	}
	for {
		line, err := s.feed.skipLine()
		if line == nil {
			return err
		}
		if s.layout.endsRecord(line) {
			s.feed.consume(s.guessStart(s.feed.lines()))
			return nil
		}
	}
}

// cutAt drops the indexed records that start at or after limit.
func (x *index) cutAt(limit int64) {
	for n := len(x.records); n > 0 && int64(x.start(x.records[n-1])) >= limit; n-- {
		x.end, x.records = x.start(x.records[n-1]), x.records[:n-1]
	}
}

func (s *Scanner) scanTile() error {
	s.rejected = s.rejected[:0]
	s.report.Oddities |= s.noticeQuotes()
	rows := s.sift()
	if s.textSize()+s.end > column.BatchBytes/2 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	for len(rows) > 0 {
		count := min(len(rows), s.batchRows-s.batch.Rows)
		s.add(rows[:count])
		rows = rows[count:]
		if s.batch.Rows == s.batchRows {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return s.countLinesAndFaults()
}

func (s *Scanner) textSize() int {
	size := 0
	for _, v := range s.batch.Columns {
		if v.Type.Width() == 0 {
			size += len(v.Data)
		}
	}
	return size
}

// add converts records into the batch, except those with a value that a declared type can't hold.
func (s *Scanner) add(rows []record) {
	var bad map[record]bool
	for i, c := range s.columns {
		s.converter.convert(c, rows, s.batch.Columns[i])
		for _, misfit := range s.converter.misfits {
			switch row := rows[misfit]; {
			case c.Inferred:
				if s.report.Misfits == nil {
					s.report.Misfits = map[int]Evidence{}
				}
				s.report.Misfits[c.Position] |= s.evidence(row, c.Position)
			case !bad[row]:
				if bad == nil {
					bad = map[record]bool{}
				}
				bad[row] = true
				s.rejected = append(s.rejected, rejection{row, s.converter.explain(row)})
			}
		}
	}
	if bad != nil {
		for _, v := range s.batch.Columns {
			*v = v.View(0, s.batch.Rows)
			if v.Type.Width() == 0 {
				v.Data = v.Data[:v.Offsets[v.Len]]
			}
		}
		rows = slices.DeleteFunc(rows, func(row record) bool { return bad[row] })
		if len(rows) > 0 {
			s.add(rows)
		}
		return
	}
	s.batch.Rows += len(rows)
	s.report.Rows += int64(len(rows))
	for _, row := range rows {
		if int(row.fields) < s.layout.Width {
			s.report.ShortRows++
		}
	}
}

func (s *Scanner) flush() error {
	defer s.resetBatch()
	if s.batch.Rows == 0 || s.report.Misfits != nil {
		return nil
	}
	return textfile.Emit(s.emit, s.batch)
}

// resetBatch lets go of the columns' memory once they have kept much of it from long values in earlier rows.
func (s *Scanner) resetBatch() {
	unused := 0
	for _, v := range s.batch.Columns {
		unused += cap(v.Data) - len(v.Data)
	}
	if unused > 2*column.BatchBytes+s.textSize() {
		for _, v := range s.batch.Columns {
			v.Data = nil
		}
	}
	s.batch.Reset()
}
