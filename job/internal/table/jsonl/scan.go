package jsonl

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// report is what the scan of a span found.
type report struct {
	textfile.Findings
	// Misfits has, by position in the table, the shapes of the wanted values in rows that need a wider type.
	Misfits map[int]*shape `json:"misfits,omitempty"`
	// Late has the keys of records that are no columns.
	Late shape `json:"late,omitzero"`
}

// scanner is the fileformat.Scanner of JSON Lines.
type scanner struct {
	options
	columns []table.Column
	account *memory.Account
	feed    *feed
	builder *builder

	emit    column.Emit
	report  report
	learner learner
	shapes  textfile.Reservation
}

// NewScanner implements fileformat.Format.
func (Format) NewScanner(settings table.Opaque, scan table.Scan, account *memory.Account,
	_ *spill.Folder) (fileformat.Scanner, error) {
	o, err := table.Decode[options](settings)
	if err != nil {
		return nil, err
	}
	s := &scanner{options: o, columns: scan.Columns, account: account, shapes: textfile.Reservation{Account: account}}
	s.feed, err = newFeed(o, account)
	return s, err
}

// Scan puts bad rows, late fields, values that need a wider type and a fault from emit into the report. After a late
// field or such a value, nothing more is emitted.
func (s *scanner) Scan(file fileformat.File, state table.Opaque, project fileformat.Project) (table.Report, error) {
	p, err := table.Decode[part](state)
	if err != nil {
		return table.Report{}, err
	}
	// Any record may have any key, so all files have the same columns.
	has := func(position int) bool { return !s.columns[position].Partition }
	positions, emit, err := project(has)
	if err == nil && s.builder == nil {
		s.builder, err = newBuilder(s.columns, positions, s.account)
	}
	if err != nil {
		s.builder = nil
		return table.Report{}, err
	}
	s.emit, s.report, s.learner = emit, report{}, learner{}
	defer s.feed.close()
	defer s.builder.reset()
	err = s.scan(textfile.SourceOf(file), p)
	s.report.Lines = s.feed.line
	err = s.report.Conclude(err)
	r := s.report
	return table.Report{Rows: r.Rows, BadRows: r.BadRows, Stopped: r.Stopped, State: table.Encode(r)}, err
}

func (s *scanner) scan(source textfile.Source, p part) error {
	if err := s.feed.open(source, p); err != nil {
		return err
	}
	for {
		line, err := s.feed.next()
		if err != nil {
			return err
		}
		if line == nil {
			return s.flush()
		}
		isLong := len(line) > longRecord
		err = s.scanLine(line)
		if err == nil && isLong { // The consumer of its row may need the memory.
			s.builder.data = nil
			err = s.feed.shrink()
		}
		if err != nil {
			return err
		}
	}
}

func (s *scanner) scanLine(line []byte) (err error) {
	if reason := checkEncoding(line, s.feed.Packing); reason != "" {
		return s.reject(line, reason)
	}
	for len(line) > 0 && err == nil {
		if s.builder.isFull() || len(line) > column.BatchBytes/2 && s.builder.used > column.BatchBytes/8 {
			if err := s.flush(); err != nil {
				return err
			}
		}
		next, ok := s.builder.add(line)
		switch {
		case !ok:
			next, err = s.refuse(line)
		case s.builder.hasLate:
			err = s.learn(line, false)
		}
		line = line[next:]
	}
	return err
}

// refuse deals with a record that the builder didn't take, and returns where its line goes on.
func (s *scanner) refuse(line []byte) (next int, err error) {
	next, reason := checkRecord(line)
	switch o := s.builder.obstacle; {
	case reason != "":
	case o.err != nil:
		return next, o.err
	case o.node.inferred && !o.repeated:
		return next, s.learn(line, true)
	default:
		reason = o.explain(line)
	}
	return next, s.reject(line[:next], reason)
}

func (s *scanner) reject(record []byte, reason string) error {
	s.report.Lines = s.feed.line
	return s.report.Reject(record, reason, s.MaxBadRows)
}

// learn reports the late fields of a valid record, and if it is a misfit, its inferred values.
func (s *scanner) learn(record []byte, isMisfit bool) error {
	l, r := &s.learner, &s.report
	for quoted, value := range jsontext.Members(record) {
		key := l.unquote(quoted)
		switch m := s.builder.root.byKey[string(key)]; {
		case m == nil:
			l.observe(&l.field(&r.Late, key).shape, value, 0)
		case isMisfit && m.node != nil && m.node.inferred:
			l.observe(r.misfitsOf(m.position), value, 0)
		}
		if err := l.check(); err != nil {
			r.Late, r.Misfits = shape{}, nil
			return err
		}
	}
	return s.shapes.Grow(keyBytes * l.keys)
}

func (r *report) misfitsOf(position int) *shape {
	if r.Misfits == nil {
		r.Misfits = map[int]*shape{}
	}
	if r.Misfits[position] == nil {
		r.Misfits[position] = new(shape)
	}
	return r.Misfits[position]
}

func (s *scanner) flush() error {
	defer s.builder.reset()
	if s.builder.batch.Rows == 0 || s.report.Misfits != nil || s.report.Late.Fields != nil {
		return nil
	}
	s.report.Rows += int64(s.builder.batch.Rows)
	return textfile.Emit(s.emit, s.builder.finish())
}
