package csv

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// Source is the stored bytes of a file.
type Source struct {
	io.ReaderAt
	Size   int64
	Remote bool // each read is a request, so reads should be few, large and overlapped
}

// readError is the store's error, told apart from the file's own faults after passing through a decompressor. It hides
// its cause, which may be an io.EOF of the network and so pass for the end of the file.
type readError struct{ error }

func (s Source) readFull(p []byte, at int64) error {
	n, err := s.ReadAt(p, at)
	if n == len(p) {
		return nil
	}
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
		return readError{fault.Invalidf("the file ends at byte %d, but was listed with %d: run the job again once it is whole", at+int64(n), s.Size)}
	}
	return readError{fmt.Errorf("read csv: %w", err)}
}

const (
	fetchesAhead = 3
	minFetch     = 64 << 10
	maxFetch     = 8 << 20
)

// fetcher reads a source from an offset to its end. From a remote one it requests the ranges up to planned ahead of
// their use, and those after it, which only the last record of a span needs, on demand.
type fetcher struct {
	source      Source
	at, planned int64
	rangeSize   int64
	pending     []*fetch
	free        [][]byte
}

type fetch struct {
	buffer, unread []byte
	err            error
	done           chan struct{}
}

func (f *fetcher) open(source Source, from, to int64, memory int) {
	f.source, f.at, f.planned = source, from, min(to, source.Size)
	f.rangeSize = int64(min(max(memory/(fetchesAhead+1), minFetch), maxFetch))
}

func (f *fetcher) Read(p []byte) (int, error) {
	if len(f.pending) == 0 && f.at >= f.source.Size {
		return 0, io.EOF
	}
	if !f.source.Remote {
		p = p[:min(int64(len(p)), f.source.Size-f.at)]
		if err := f.source.readFull(p, f.at); err != nil {
			return 0, err
		}
		f.at += int64(len(p))
		return len(p), nil
	}
	for len(f.pending) < fetchesAhead && f.at < f.planned {
		f.request(f.planned - f.at)
	}
	if len(f.pending) == 0 {
		f.request(max(minFetch, f.at-f.planned))
	}
	next := f.pending[0]
	if <-next.done; next.err != nil {
		return 0, next.err
	}
	n := copy(p, next.unread)
	if next.unread = next.unread[n:]; len(next.unread) == 0 {
		f.free, f.pending = append(f.free, next.buffer), f.pending[1:]
	}
	return n, nil
}

func (f *fetcher) request(size int64) {
	var buffer []byte
	if last := len(f.free) - 1; last >= 0 {
		buffer, f.free = f.free[last], f.free[:last]
	}
	buffer = column.Sized(buffer, int(min(size, f.rangeSize, f.source.Size-f.at)))
	next := &fetch{buffer: buffer, unread: buffer, done: make(chan struct{})}
	go func(source Source, at int64) {
		defer close(next.done)
		next.err = source.readFull(buffer, at)
	}(f.source, f.at)
	f.at += int64(len(buffer))
	f.pending = append(f.pending, next)
}

// close waits for the requests in flight, as they write to buffers that the next file will use.
func (f *fetcher) close() {
	for _, next := range f.pending {
		<-next.done
		f.free = append(f.free, next.buffer)
	}
	f.pending = nil
}

// magicSize is enough of a file to recognise its compression.
const magicSize = 10

func recogniseCompression(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		return "zstd"
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) >= magicSize:
		if block := string(head[4:magicSize]); block == "1AY&SY" || block == "\x17rE8P\x90" {
			return "bzip2"
		}
	}
	return ""
}

// maxZstdWindow is what zstd's own program decodes without being asked for more.
const maxZstdWindow = 128 << 20

// decompress needs no closing: none of its readers starts a goroutine.
func decompress(r io.Reader, compression string) (io.Reader, error) {
	if compression == "" {
		return r, nil
	}
	buffered := bufio.NewReaderSize(r, 16<<10)
	switch compression {
	case "gzip":
		return gzip.NewReader(buffered)
	case "zstd":
		return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	return bzip2.NewReader(buffered), nil
}

// transcode gives UTF-8, with U+FFFD in place of bytes that the encoding doesn't have.
func (d *Dialect) transcode(r io.Reader) io.Reader {
	fallback := d.encoding
	if fallback == nil {
		fallback = encoding.Nop
	}
	return transform.NewReader(r, unicode.BOMOverride(fallback.NewDecoder()))
}

// streamError classifies the error of a reader that may decompress.
func streamError(err error) error {
	if stored, ok := errors.AsType[readError](err); ok {
		return stored
	}
	return fault.Invalidf("the compressed data is cut off or damaged (%w): write or copy the file again", err)
}
