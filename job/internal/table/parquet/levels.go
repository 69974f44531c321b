package parquet

import (
	"math/bits"

	"github.com/tenon/tenon/job/internal/column"
)

// levels is a page's repetition or definition levels. A nested column loads them as numbers, and a flat one as flags.
type levels struct {
	encoded []byte
	decoder hybridDecoder
	buffer  []uint32
	// Those that are decoded, and not yet consumed.
	ready []uint32
	nulls []bool
}

const levelBlock = 1024

func (l *levels) reset(encoded []byte, greatest uint32, m *meter) (err error) {
	l.encoded, err = grow(m, l.encoded[:0], len(encoded))
	copy(l.encoded, encoded)
	l.decoder.reset(l.encoded, bits.Len32(greatest))
	l.ready, l.nulls = nil, nil
	return err
}

func (l *levels) memory() int { return cap(l.encoded) + 4*cap(l.buffer) }

func errBadLevels() error { return damaged("a page's levels do not fit the schema") }

// load makes some levels ready, of the given number that are left.
func (l *levels) load(left int, greatest uint32) error {
	if len(l.ready) > 0 {
		return nil
	}
	l.buffer = column.Sized(l.buffer, min(left, levelBlock))
	l.ready = l.buffer
	if greatest == 0 {
		clear(l.ready)
		return nil
	}
	if err := l.decoder.read(l.ready); err != nil {
		return err
	}
	if !allBelow(l.ready, greatest+1) {
		return errBadLevels()
	}
	return nil
}

// loadNulls makes the flags of up to count rows ready, unless some are.
func (l *levels) loadNulls(count int) error {
	if len(l.nulls) > 0 {
		return nil
	}
	count = min(count, 4*levelBlock)
	l.buffer = column.Sized(l.buffer, (count+3)/4)
	l.nulls = column.Cast[bool](l.buffer)[:count]
	greatest, err := l.decoder.readFlags(l.nulls, true)
	if err == nil && greatest > 1 {
		return errBadLevels()
	}
	return err
}
