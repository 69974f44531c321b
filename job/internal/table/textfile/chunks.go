package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/job/internal/table/fileformat"
)

// maxChunk keeps a chunk in the CPU's cache until it is written.
const maxChunk = 512 << 10

// Lines is the fileformat.Encoding of a format that writes a line for each row. Each chunk is compressed by itself, as
// a member of gzip or a frame of zstd, so that this is done on all cores.
type Lines struct {
	Preamble []byte
	// Append adds the lines of a flat batch. It is called on many goroutines.
	Append func(dst []byte, b *column.Batch) []byte
	// Room returns the most memory that Append takes for a batch of size bytes.
	Room        func(b *column.Batch, size int) int
	Compression string // one of fileformat.TextCompressions, or ""
}

// compressorBytes is about what the compression of a chunk takes while it lasts.
const compressorBytes = 3 << 20

// NewEncoder implements fileformat.Encoding.
func (l Lines) NewEncoder(memory int) fileformat.Encoder {
	return &encoder{encoding: l, limit: max(1, min(memory/2, maxChunk))}
}

// Needs implements fileformat.Encoding.
func (l Lines) Needs(b *column.Batch, size int) int {
	if l.Compression != "" {
		return l.Room(b, size) + size + compressorBytes
	}
	return l.Room(b, size)
}

// NewWriter implements fileformat.Encoding.
func (l Lines) NewWriter(w io.Writer, _ *spill.Folder) fileformat.Writer {
	return &writer{encoding: l, w: w}
}

type encoder struct {
	encoding Lines
	limit    int
	chunk    []byte
}

func (e *encoder) Append(b *column.Batch) error {
	e.chunk = e.encoding.Append(e.chunk, b.Flat())
	return nil
}

func (e *encoder) Size() int  { return cap(e.chunk) }
func (e *encoder) Full() bool { return len(e.chunk) >= e.limit }

func (e *encoder) Seal() (err error) {
	e.chunk, err = e.encoding.compress(e.chunk)
	return err
}

// compressor is shared, as thousands of encoders may be open, and only a few at work.
type compressor struct {
	gzip *gzip.Writer
	zstd *zstd.Encoder
	out  bytes.Buffer
}

var compressors = sync.Pool{New: func() any { return new(compressor) }}

// compress replaces a chunk in its own memory.
func (l Lines) compress(chunk []byte) (_ []byte, err error) {
	if l.Compression == "" {
		return chunk, nil
	}
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	c.out.Reset()
	if l.Compression == "gzip" {
		if c.gzip == nil {
			c.gzip = gzip.NewWriter(nil)
		}
		c.gzip.Reset(&c.out)
		_, err = c.gzip.Write(chunk)
		err = errors.Join(err, c.gzip.Close())
		return append(chunk[:0], c.out.Bytes()...), err
	}
	if c.zstd == nil {
		c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxChunk),
			zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true), zstd.WithSingleSegment(false))
		if err != nil {
			return nil, err
		}
	}
	c.out.Grow(len(chunk) / 2)
	return append(chunk[:0], c.zstd.EncodeAll(chunk, c.out.AvailableBuffer())...), nil
}

type writer struct {
	encoding Lines
	w        io.Writer
	started  bool
}

func (w *writer) Add(from fileformat.Encoder) error {
	e := from.(*encoder)
	chunk := e.chunk
	e.chunk = e.chunk[:0]
	if cap(chunk) > 4*column.BatchBytes { // after a long row
		e.chunk = nil
	}
	if len(w.encoding.Preamble) > 0 {
		if err := w.Close(); err != nil {
			return err
		}
	}
	return w.write(chunk)
}

// Close writes the preamble, if nothing has been written. An empty one still makes a valid compressed file.
func (w *writer) Close() error {
	if w.started {
		return nil
	}
	preamble, err := w.encoding.compress(slices.Clone(w.encoding.Preamble))
	if err != nil {
		return err
	}
	return w.write(preamble)
}

func (w *writer) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	w.started = true
	if _, err := w.w.Write(data); err != nil {
		return fmt.Errorf("write text: %w", err)
	}
	return nil
}

// HasRows reports whether a file, which may be compressed, has text after its header.
func HasRows(file fileformat.File, hasHeader bool) (bool, error) {
	const longestHeader, mostMemory = 1 << 20, 16 << 20
	if file.Size > longestHeader {
		return true, nil
	}
	stream := NewStream(nil, memory.NewPool(mostMemory).Account("the output", 0))
	defer stream.Release()
	var head []byte
	r, _, _, err := stream.Recognise(SourceOf(file), longestHeader)
	if err == nil {
		head, err = io.ReadAll(io.LimitReader(r, longestHeader))
	}
	if stored, ok := errors.AsType[readError](err); ok {
		return false, stored.error
	}
	rows := head
	if hasHeader {
		_, rows, _ = bytes.Cut(head, []byte("\n"))
	}
	return len(rows) > 0 || len(head) == longestHeader || err != nil, nil
}

// NameBytes returns about what the names of a flat vector's fields take, as text repeats them for every struct.
func NameBytes(v *column.Vector) (bytes int) {
	const signs = 8
	if v.Type.Kind != column.Struct && v.Type.Kind.IsNested() {
		return NameBytes(new(v.Children[0].View(int(v.Offsets[0]), int(v.Offsets[v.Len]))))
	}
	for i, field := range v.Type.Fields() {
		bytes += v.Len*(len(field.Name)+signs) + NameBytes(v.Children[i])
	}
	return bytes
}
