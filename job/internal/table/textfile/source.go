// Package textfile is what the formats of text share: fetching, decompressing and decoding a file, cutting it into
// spans, accounting for bad rows, and writing lines in chunks.
package textfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/fileformat"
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

// SourceOf returns the bytes of an open file.
func SourceOf(file fileformat.File) Source {
	return Source{ReaderAt: file.ReaderAt, Size: file.Size, Remote: file.IsRemote()}
}

// Unwrapped returns an error as it is to leave a format: the store's as the store gave it.
func Unwrapped(err error) error {
	if stored, ok := errors.AsType[readError](err); ok {
		return stored.error
	}
	return err
}

// ReadFull reads all of p.
func (s Source) ReadFull(p []byte, at int64) error {
	n, err := s.ReadAt(p, at)
	if n == len(p) {
		return nil
	}
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
		return readError{
			fault.Invalidf("the file ends at byte %d, but was listed with %d: run the job again once it is whole",
				at+int64(n), s.Size),
		}
	}
	return readError{fmt.Errorf("read text: %w", err)}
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
	memory      Reservation // of those and of the pending ones
}

type fetch struct {
	buffer, unread []byte
	err            error
	done           chan struct{}
}

func (f *fetcher) open(source Source, from, to int64, bytes int) {
	f.source, f.at, f.planned = source, from, min(to, source.Size)
	f.rangeSize = int64(min(max(bytes/(fetchesAhead+1), minFetch), maxFetch))
}

func (f *fetcher) Read(p []byte) (int, error) {
	if len(f.pending) == 0 && f.at >= f.source.Size {
		return 0, io.EOF
	}
	if !f.source.Remote {
		p = p[:min(int64(len(p)), f.source.Size-f.at)]
		if err := f.source.ReadFull(p, f.at); err != nil {
			return 0, err
		}
		f.at += int64(len(p))
		return len(p), nil
	}
	for len(f.pending) < fetchesAhead && f.at < f.planned {
		if err := f.request(f.planned - f.at); err != nil {
			return 0, err
		}
	}
	if len(f.pending) == 0 {
		if err := f.request(max(minFetch, f.at-f.planned)); err != nil {
			return 0, err
		}
	}
	next := f.pending[0]
	<-next.done
	if next.err != nil {
		return 0, next.err
	}
	n := copy(p, next.unread)
	next.unread = next.unread[n:]
	if len(next.unread) == 0 {
		f.free, f.pending = append(f.free, next.buffer), f.pending[1:]
	}
	return n, nil
}

func (f *fetcher) request(size int64) error {
	var buffer []byte
	if last := len(f.free) - 1; last >= 0 {
		buffer, f.free = f.free[last], f.free[:last]
	}
	length := int(min(size, f.rangeSize, f.source.Size-f.at))
	if length > cap(buffer) {
		if err := f.memory.Grow(f.memory.bytes + length - cap(buffer)); err != nil {
			return readError{err}
		}
		buffer = make([]byte, length)
	}
	buffer = buffer[:length]
	next := &fetch{buffer: buffer, unread: buffer, done: make(chan struct{})}
	go func(source Source, at int64) {
		defer close(next.done)
		next.err = source.ReadFull(buffer, at)
	}(f.source, f.at)
	f.at += int64(len(buffer))
	f.pending = append(f.pending, next)
	return nil
}

// close waits for the requests in flight, as they write to buffers that the next file will use.
func (f *fetcher) close() {
	for _, next := range f.pending {
		<-next.done
		f.free = append(f.free, next.buffer)
	}
	f.pending = nil
}

// Reservation is the part of an account that one of a reader's buffers has.
type Reservation struct {
	Account *memory.Account
	bytes   int
}

// Grow is called before the buffer comes to take total bytes.
func (r *Reservation) Grow(total int) error {
	if total <= r.bytes {
		return nil
	}
	if err := r.Account.Reserve(total - r.bytes); err != nil {
		return err
	}
	r.bytes = total
	return nil
}

// Shrink gives back what exceeds total bytes.
func (r *Reservation) Shrink(total int) {
	total = min(total, r.bytes)
	r.Account.Release(r.bytes - total)
	r.bytes = total
}

// Release gives it all back.
func (r *Reservation) Release() { r.Shrink(0) }

// StreamError classifies the error of a reader that may decompress.
func StreamError(err error) error {
	if stored, ok := errors.AsType[readError](err); ok {
		return stored
	}
	if errors.Is(err, memory.ErrExhausted) {
		return fmt.Errorf("decompress: %w", err)
	}
	return fault.Invalidf("the compressed data is cut off or damaged (%w): write or copy the file again", err)
}
