package jsonl

import (
	"bytes"
	"io"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

const (
	readSize = 256 << 10
	// longRecord is the length from which a record's memory is worth giving back.
	longRecord = 2 << 20
	// longestToken is how far before the end of some text a fault may lie that more text would mend.
	longestToken = len(`\ud83d\ude00`)
)

// flaw is a fault in a file's text, after which no record can be found.
type flaw struct{ error }

func (f flaw) Unwrap() error { return f.error }

func flawf(format string, args ...any) error { return flaw{fault.Invalidf(format, args...)} }

// feed cuts a span into lines, or a free-form file into values.
type feed struct {
	stream *textfile.Stream
	memory textfile.Reservation
	buffer []byte
	window
}

// window is where a feed is in its file.
type window struct {
	part
	r        io.Reader
	readSize int
	offset   int64 // of buffer[0]
	at       int   // in the buffer: the first byte that is not yet consumed
	ended    bool
	inArray  bool

	line, nextLine int64 // how many of the span's lines precede the last text, and the next
}

func newFeed(o options, account *memory.Account) (*feed, error) {
	encoding, err := textfile.FindEncoding(o.Encoding)
	return &feed{stream: textfile.NewStream(encoding, account), memory: textfile.Reservation{Account: account}}, err
}

func (f *feed) position() int64 { return f.offset + int64(f.at) }

// open goes to the first record of a part.
func (f *feed) open(source textfile.Source, p part) error {
	const usualLine = 16 << 10
	from, size := p.Span.From, int64(readSize)
	if p.Span.Guess {
		from-- // which ends a line if one starts at From
	}
	end := min(p.Span.To, source.Size)
	if p.Splittable() {
		size = min(end-from+usualLine, size)
	}
	r, err := f.stream.Open(source, p.Packing, from, end+size)
	f.buffer, f.window = f.buffer[:0], window{part: p, r: r, readSize: int(size), offset: from}
	for err == nil && p.Span.Guess && !f.ended && f.position() < p.Span.To {
		err = f.more()
		if at := bytes.IndexByte(f.buffer, '\n'); at >= 0 {
			f.at = at + 1
			break
		}
		f.at = len(f.buffer)
	}
	return err
}

// close lets go of the file.
func (f *feed) close() {
	f.stream.Close()
	f.r = nil
	if cap(f.buffer) > longRecord {
		f.buffer = nil
		f.memory.Release()
	}
}

// more drops what is consumed, and reads on.
func (f *feed) more() error {
	rest := len(f.buffer) - f.at
	if rest > maxRecord {
		return flawf("a record is longer than the limit of %d MiB: write smaller ones, each on a line", maxRecord>>20)
	}
	full := rest + f.readSize
	if f.FreeForm { // whose record is checked from its start each time
		full += rest / 2
	}
	full = min(full, maxRecord+1)
	if full > cap(f.buffer) {
		if err := f.resize(min(full+max(rest/2, f.readSize/8), maxRecord+1)); err != nil {
			return err
		}
	}
	if f.at > 0 {
		f.buffer, f.offset, f.at = append(f.buffer[:0], f.buffer[f.at:]...), f.position(), 0
	}
	for len(f.buffer) < full && !f.ended {
		n, err := f.r.Read(f.buffer[len(f.buffer):full])
		f.buffer, f.ended = f.buffer[:len(f.buffer)+n], err == io.EOF
		if err != nil && !f.ended {
			return textfile.StreamError(err)
		}
	}
	return nil
}

// resize moves what is not yet consumed to a new buffer.
func (f *feed) resize(capacity int) error {
	if err := f.memory.Grow(cap(f.buffer) + capacity); err != nil {
		return err
	}
	f.buffer, f.offset, f.at = append(make([]byte, 0, capacity), f.buffer[f.at:]...), f.position(), 0
	f.memory.Shrink(capacity)
	return nil
}

// shrink lets go of the memory of a long record that has passed.
func (f *feed) shrink() error { return f.resize(len(f.buffer) - f.at + f.readSize) }

// next returns text that starts with a record, or with what should be one. It returns nil at the end of the span.
func (f *feed) next() ([]byte, error) {
	if f.FreeForm {
		return f.nextValue()
	}
	for searched := 0; ; {
		f.line = f.nextLine
		rest := f.buffer[f.at:]
		if f.position() >= f.Span.To || f.ended && len(rest) == 0 {
			return nil, nil
		}
		length := bytes.IndexByte(rest[searched:], '\n')
		switch {
		case length >= 0:
			rest, f.at = rest[:searched+length], f.at+1
		case !f.ended:
			searched = len(rest)
			if err := f.more(); err != nil {
				return nil, err
			}
			continue
		}
		f.at, f.nextLine, searched = f.at+len(rest), f.nextLine+1, 0
		if start := skipGap(rest, 0); start < len(rest) {
			return bytes.TrimSuffix(rest[start:], []byte{'\r'}), nil
		}
	}
}

// nextValue fails at the first fault of syntax, as nothing then tells where the next record starts.
func (f *feed) nextValue() ([]byte, error) {
	for {
		f.consume(skipGap(f.buffer, f.at))
		f.line = f.nextLine
		start := f.at
		if c := jsontext.Peek(f.buffer, start); c == '[' && !f.inArray || c == ']' && f.inArray {
			f.at, f.inArray = start+1, !f.inArray
			continue
		}
		switch end, ok := jsontext.Skip(f.buffer, start, 0); {
		case !f.ended && end+longestToken >= len(f.buffer):
			if err := f.more(); err != nil {
				return nil, err
			}
		case ok:
			f.consume(end)
			return f.buffer[start:end], nil
		case start < len(f.buffer):
			f.consume(end)
			f.line = f.nextLine
			return nil, flawf("%s; no row can be skipped in a file that is one array or is indented",
				explainSyntax(f.buffer[start:], end-start))
		case f.inArray:
			return nil, flawf("the array is never closed: the file may be cut off")
		default:
			return nil, nil
		}
	}
}

func (f *feed) consume(to int) {
	f.nextLine += int64(bytes.Count(f.buffer[f.at:to], []byte{'\n'}))
	f.at = to
}
