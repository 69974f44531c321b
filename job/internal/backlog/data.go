package backlog

import (
	"context"
	"io"
	"strings"

	"github.com/tenon/tenon/storage"
)

// blockBytes is the size of all but an object's last block, so that it grows without being copied.
const blockBytes = 64 << 10

// dataBytes returns how much of a Store's bytes may be data. The rest is kept for records.
func dataBytes(bytes int) int { return bytes - bytes/8 }

// Write implements storage.Store.
func (s *Store) Write(ctx context.Context, url string, memory int) (storage.Writer, error) {
	w := &writer{ctx: ctx, store: s, memory: memory, held: &object{url: url, isData: true}}
	if s.Holding() && strings.HasPrefix(url, s.options.Data) {
		return w, nil
	}
	err := w.overflow()
	return w.direct, err
}

// reserve reports whether more data may be held. A negative number gives bytes back.
func (s *Store) reserve(bytes int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes > 0 && (s.ended || s.bytes+bytes > dataBytes(s.options.Bytes)) {
		return false
	}
	s.bytes += bytes
	return true
}

// writer gathers an object in memory, until it doesn't fit.
type writer struct {
	ctx    context.Context
	store  *Store
	memory int
	held   *object
	direct storage.Writer
	err    error
}

func (w *writer) Write(p []byte) (int, error) {
	if w.err == nil && w.direct == nil && !w.store.reserve(len(p)) {
		w.err = w.overflow()
	}
	switch {
	case w.err != nil:
		return 0, w.err
	case w.direct != nil:
		return w.direct.Write(p)
	}
	w.held.append(p)
	return len(p), w.ctx.Err()
}

// overflow sends what is held to the store, where the rest will follow it.
func (w *writer) overflow() (err error) {
	defer w.release()
	if err := w.store.Started(w.ctx); err != nil {
		return err
	}
	w.direct, err = w.held.copyTo(w.ctx, w.store.Store, w.memory)
	return err
}

func (w *writer) release() {
	w.store.reserve(-w.held.size)
	w.held = new(object)
}

func (w *writer) Close() error {
	if w.err == nil && w.direct == nil {
		if w.store.holdData(w.held) {
			w.held = new(object)
			return nil
		}
		w.err = w.overflow()
	}
	if w.err != nil {
		return w.err
	}
	return w.direct.Close()
}

func (w *writer) Discard() {
	w.release()
	if w.direct != nil {
		w.direct.Discard()
	}
}

func (s *Store) holdData(o *object) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.add(o)
	}
	return !s.ended
}

func (o *object) append(p []byte) {
	for len(p) > 0 {
		if o.size == 0 { // Most objects are small, so the first block grows as it must.
			o.blocks = [][]byte{nil}
		} else if o.size%blockBytes == 0 {
			o.blocks = append(o.blocks, make([]byte, 0, blockBytes))
		}
		last, count := &o.blocks[len(o.blocks)-1], min(len(p), blockBytes-o.size%blockBytes)
		*last, p, o.size = append(*last, p[:count]...), p[count:], o.size+count
	}
}

// copyTo returns a writer that has been given the object's bytes.
func (o *object) copyTo(ctx context.Context, store storage.Store, memory int) (storage.Writer, error) {
	w, err := store.Write(ctx, o.url, memory)
	if err != nil {
		return nil, err
	}
	for _, block := range o.blocks {
		if _, err := w.Write(block); err != nil {
			w.Discard()
			return nil, err
		}
	}
	return w, nil
}

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, stored storage.Object) (storage.Reader, error) {
	s.mu.Lock()
	held := s.objects[stored.URL]
	s.mu.Unlock()
	if held == nil || !held.isData {
		return s.Store.Open(ctx, stored)
	}
	return reader{ctx, held}, nil
}

type reader struct {
	ctx context.Context
	*object
}

func (r reader) ReadAt(p []byte, offset int64) (n int, err error) {
	for at := int(offset); n < len(p); at = int(offset) + n {
		if at >= r.size {
			return n, io.EOF
		}
		n += copy(p[n:], r.blocks[at/blockBytes][at%blockBytes:])
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return n, nil
}

func (reader) Close() error { return nil }
