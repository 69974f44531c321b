package jsonl

import (
	"errors"
	"fmt"
	"math"

	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// sample is what some records tell of a file. Its rows and bytes are estimates for all of it, once it is taken.
type sample struct {
	learner
	declared map[string]string // the types of columns whose values needn't be looked at
	layout   layout
	records  shape

	rows, bytes int64
	fault       error // the first bad row, which a table without good ones fails with
}

const (
	headSize  = 16 << 10 // the least that is read of a file
	firstRows = 64
)

// take samples about size bytes, or if that is 0, just the first rows.
func (s *sample) take(source textfile.Source, o options, size int, account *memory.Account) error {
	f, err := newFeed(o, account)
	if err != nil {
		return err
	}
	defer f.memory.Release()
	defer f.stream.Release()
	total, err := s.read(f, source, int64(size))
	if err != nil {
		return textfile.Unwrapped(err)
	}
	scale := float64(total) / float64(max(s.bytes, 1))
	s.rows, s.unquoted = int64(math.Round(float64(s.rows)*scale)), nil
	for _, field := range s.records.Fields {
		field.bytes = int64(float64(field.bytes) * scale)
	}
	return account.Reserve(keyBytes * s.keys)
}

// read returns about how much text the file has.
func (s *sample) read(f *feed, source textfile.Source, size int64) (total int64, err error) {
	if err := f.recognise(source, max(int(size)/2, headSize)); err != nil {
		return 0, err
	}
	s.layout = f.layout
	isSpread := !s.layout.isReadWhole() && source.Size > size && size > 0
	if isSpread {
		size /= 2
	}
	isAll, err := s.observeUntil(f, func() bool { return s.bytes >= size && (size > 0 || s.rows >= firstRows) })
	switch {
	case err != nil || isAll:
		return s.bytes, err
	case s.layout.Compression != "":
		return f.stream.TextSize(f.offset + int64(len(f.buffer))), nil
	case !isSpread:
		return source.Size, nil
	}
	// A late widening repeats the job, so it is worth a look at other places too.
	from, length := f.position(), size/textfile.SamplePlaces
	for place := range int64(textfile.SamplePlaces) {
		to := from + (source.Size-from)*(place+1)/textfile.SamplePlaces
		span := textfile.Span{From: max(to-length, from), To: to, Guess: true}
		f.stream.Close()
		if err := f.open(source, part{s.layout, span}); err != nil {
			return 0, err
		}
		if _, err := s.observeUntil(f, func() bool { return false }); err != nil {
			return 0, err
		}
	}
	return source.Size, nil
}

// observeUntil reports whether it came to the end of the feed. It leaves the file's faults to the scan.
func (s *sample) observeUntil(f *feed, hasEnough func() bool) (isAll bool, _ error) {
	const mostBytes = 4 << 20 // if the rows are long, or bad
	for start, before := f.position(), s.bytes; !hasEnough() && s.bytes-before < mostBytes; {
		line, err := f.next()
		s.bytes = before + f.position() - start
		if _, isFlaw := errors.AsType[flaw](err); isFlaw {
			s.note(f.line, err.Error())
			return false, nil
		}
		if line == nil {
			return true, err
		}
		if reason := s.observeLine(line); reason != "" {
			s.note(f.line, reason)
		}
		if err := s.check(); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s *sample) note(line int64, reason string) {
	if s.fault == nil {
		s.fault = fmt.Errorf("line %d: %s", line+1, reason)
	}
}

// observeLine says what is wrong with the line, if anything.
func (s *sample) observeLine(line []byte) (reason string) {
	for reason = checkEncoding(line, s.layout.Packing); reason == "" && len(line) > 0; {
		var next int
		if next, reason = checkRecord(line); reason == "" {
			s.observeRecord(line)
		}
		line = line[next:]
	}
	return reason
}

func (s *sample) observeRecord(record []byte) {
	s.rows++
	for key, value := range jsontext.Members(record) {
		if s.keys > maxKeys {
			return
		}
		f := s.field(&s.records, s.unquote(key))
		if f.bytes == 0 && s.declared[f.Key] != "" {
			f.Seen = seenOther
		}
		f.bytes += int64(len(value))
		s.observe(&f.shape, value, 0)
	}
}
