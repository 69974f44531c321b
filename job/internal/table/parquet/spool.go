package parquet

import (
	"io"
	"sync"
)

const blockBytes = 128 << 10

var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// spool holds finished pages until their row group is written. It never moves them, and once it is large it takes its
// memory from a pool, so that writing a file makes little garbage.
type spool struct {
	parts        [][]byte
	size, memory int
}

func (s *spool) add(data []byte) {
	for len(data) > 0 {
		last := len(s.parts) - 1
		if last < 0 || len(s.parts[last]) == cap(s.parts[last]) {
			s.grow(len(data))
			last++
		}
		part := s.parts[last]
		n := copy(part[len(part):cap(part)], data)
		s.parts[last], s.size, data = part[:len(part)+n], s.size+n, data[n:]
	}
}

func (s *spool) grow(need int) {
	var part []byte
	if size := max(need, s.size/4); 2*size < blockBytes {
		part = make([]byte, 0, size)
	} else {
		part = blocks.Get().(*[blockBytes]byte)[:0]
	}
	s.parts, s.memory = append(s.parts, part), s.memory+cap(part)
}

// drain writes the pages and empties the spool.
func (s *spool) drain(w io.Writer) error {
	parts := s.parts
	*s = spool{}
	for _, part := range parts {
		if _, err := w.Write(part); err != nil {
			return err
		}
		if cap(part) == blockBytes {
			blocks.Put((*[blockBytes]byte)(part[:blockBytes]))
		}
	}
	return nil
}
