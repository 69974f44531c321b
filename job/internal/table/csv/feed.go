package csv

import (
	"bytes"
	"errors"
	"io"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// slack is the capacity that a feed keeps beyond its text, so that a short field can be loaded at a fixed size.
const slack = 32

// textCopies is how often a long record may be in memory at once.
const textCopies = 3

var (
	errLongRecord = fault.Invalidf("a record is longer than the limit of %d MiB: look for a quote that is never closed",
		maxRecord>>20)
	errOpenQuote  = fault.Invalidf("a quote is never closed: the file may be cut off")
	errOpenEscape = fault.Invalidf("the last line end is escaped: the file may be cut off")
)

// feed holds a window of a stream, and shows it in whole lines. It gives a last line without an end one.
type feed struct {
	r        io.Reader
	readSize int
	buffer   []byte
	offset   int64 // of buffer[0] in the stream
	from, to int   // the whole lines that are not yet consumed
	ended    bool
	grown    bool // lines has become long, and is not yet indexed
	// memory is that of the buffer and of what is made of it: unescaped values, and a batch. fields is the index's.
	memory, fields textfile.Reservation
}

func (f *feed) open(r io.Reader, offset int64, readSize int) {
	*f = feed{r: r, readSize: readSize, buffer: f.buffer[:0], offset: offset, memory: f.memory, fields: f.fields}
}

func (f *feed) lines() []byte   { return f.buffer[f.from:f.to] }
func (f *feed) position() int64 { return f.offset + int64(f.from) }
func (f *feed) consume(n int)   { f.from += n }

// more makes lines longer, and reports false at the end of the stream.
func (f *feed) more() (bool, error) {
	f.buffer = f.buffer[:copy(f.buffer, f.buffer[f.from:])]
	f.offset, f.from, f.to = f.position(), 0, f.to-f.from
	for before := f.to; f.to == before; {
		if f.ended {
			return false, nil
		}
		if len(f.buffer) > maxRecord+len("\r\n") {
			return false, errLongRecord
		}
		searched := max(len(f.buffer)-len("\r\r"), f.to)
		if err := f.read(min(max(f.readSize, len(f.buffer)), maxRecord+blockSize-len(f.buffer))); err != nil {
			return false, err
		}
		for at := len(f.buffer) - 1; at >= searched; at-- {
			// CRs at the very end may be the start of a longer line end.
			rest := f.buffer[at:]
			if isLineEnd(rest[0]) && string(rest) != "\r" && string(rest) != "\r\r" {
				f.to = at + 1
				break
			}
		}
	}
	f.grown = f.to > 4*readSize
	return true, nil
}

func (f *feed) read(size int) error {
	full := len(f.buffer) + size
	if cap(f.buffer) < full+1+slack {
		capacity := full + min(size/8, tileSize) + 1 + slack
		if err := f.memory.Grow(textCopies * capacity); err != nil {
			return err
		}
		f.buffer = append(make([]byte, 0, capacity), f.buffer...)
	}
	for len(f.buffer) < full {
		n, err := f.r.Read(f.buffer[len(f.buffer):full])
		f.buffer = f.buffer[:len(f.buffer)+n]
		if err == io.EOF {
			f.ended = true
			if last := len(f.buffer) - 1; last >= 0 && f.buffer[last] != '\n' {
				f.buffer = append(f.buffer, '\n')
			}
			return nil
		}
		if err != nil {
			return textfile.StreamError(err)
		}
	}
	return nil
}

// skipLine consumes a line whatever quotes it holds. It returns the line with its end, or nil at the end of the stream.
func (f *feed) skipLine() ([]byte, error) {
	if f.from == f.to {
		if ok, err := f.more(); !ok {
			return nil, err
		}
	}
	line := f.lines()[:firstLine(f.lines())]
	f.consume(len(line))
	return line, nil
}

// next indexes one or more records, and reports false at the end of the stream. It consumes nothing.
func (f *feed) next(x *index) (bool, error) {
	for {
		if err := f.makeRoomForFields(x.layout.Delimiter); err != nil {
			return false, err
		}
		x.scan(f.lines(), 1, false)
		if len(x.records) > 0 {
			if len(x.text(x.records[0])) > maxRecord {
				return false, errLongRecord
			}
			return true, nil
		}
		if ok, err := f.more(); !ok {
			if err == nil && f.from < f.to {
				err = x.openRecordError()
			}
			return false, err
		}
	}
}

// makeRoomForFields reserves the index of a long record, which grows by append. Others take a tile or so.
func (f *feed) makeRoomForFields(delimiter string) error {
	if !f.grown {
		return nil
	}
	f.grown = false
	const bytesPerField = 9
	return f.fields.Grow(bytesPerField * bytes.Count(f.lines(), []byte(delimiter)))
}

// openRecordError says why the last record of a stream has no end.
func (x *index) openRecordError() error {
	if x.inside == 0 {
		return errOpenEscape
	}
	return errOpenQuote
}

// isUnbounded reports whether an error is that of a record whose end wasn't found.
func isUnbounded(err error) bool {
	return errors.Is(err, errLongRecord) || errors.Is(err, errOpenQuote) || errors.Is(err, errOpenEscape)
}
