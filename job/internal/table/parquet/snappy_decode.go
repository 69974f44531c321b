package parquet

import (
	"encoding/binary"
	"errors"
)

// A Snappy block is its length, then elements: literals, and copies of earlier output. The low bits of an element's
// first byte say which. The libraries decode only whole blocks, which is why this decoder exists.
const (
	snappyLiteral = 0
	snappyCopy1   = 1 // 4 to 11 bytes, from an 11-bit distance
	snappyCopy2   = 2 // 1 to 64 bytes, from a 16-bit distance
	snappyCopy4   = 3 // the same from a 32-bit distance

	// snappyHistory is how far back the reference encoder reaches. Others, ours too, may reach further, and then
	// the page is decoded again, whole.
	snappyHistory    = 64 << 10
	snappyMaxCopy    = 64
	snappyMaxShort   = 60 // the longest literal whose length is in its first byte
	snappyMaxRatio   = 22
	snappyInputSlack = 1 + snappyMaxCopy
)

type snappyState struct {
	literal int // bytes left of a literal
	stepper stepper
	// Where the elements start, for going back.
	pageLeft int
	crc      uint32
}

var errFarCopy = errors.New("a copy reaches beyond the history")

func (b *body) beginSnappy() error {
	src, err := b.peek(binary.MaxVarintLen32)
	if err != nil {
		return err
	}
	size, n := binary.Uvarint(src)
	if n <= 0 || size != uint64(b.size) || b.size > snappyMaxRatio*b.pageLeft {
		return errCorrupt
	}
	b.consume(n)
	b.snappy = snappyState{stepper: stepper{ofWords: b.ofWords}, pageLeft: b.pageLeft, crc: b.crc}
	return nil
}

func (b *body) decompressSnappy(n int) error {
	err := b.expandSnappy(n)
	if errors.Is(err, errFarCopy) {
		b.read = b.size - b.unread()
		b.rewind(b.snappy.pageLeft, b.snappy.crc)
		b.data, b.left, b.snappy.literal = b.data[:0], b.size, 0
		err = b.expandSnappy(b.size)
	}
	if err == nil && b.left == 0 && b.pageLeft > 0 {
		return errCorrupt
	}
	return err
}

// expandSnappy adds n bytes to data, and more if they end within a copy.
func (b *body) expandSnappy(n int) error {
	d, target := len(b.data), len(b.data)+n
	end := d + b.left
	if err := b.lengthenData(min(n+snappyMaxCopy, b.left)); err != nil {
		return err
	}
	dst := b.data
	b.data = dst[:d]
	for d < target {
		src, err := b.peek(2 * snappyInputSlack)
		if err != nil {
			return err
		}
		var used int
		d, used, err = b.snappy.expand(dst, d, target, end, src, len(src) == b.pageLeft)
		if err != nil {
			return err
		}
		b.consume(used)
	}
	b.data, b.left = dst[:d], end-d
	return nil
}

// expand decodes into dst from position d, until it reaches target or needs more than src. The block ends at end.
func (state *snappyState) expand(dst []byte, d, target, end int, src []byte, last bool) (_, s int, err error) {
	for d < target {
		if state.literal > 0 && s < len(src) {
			n := copy(dst[d:min(d+state.literal, target)], src[s:])
			d, s, state.literal = d+n, s+n, state.literal-n
			continue
		}
		d, s = state.stepper.expand(dst, d, src, s)
		if d >= target || !last && len(src)-s < snappyInputSlack {
			break
		}
		length, distance, size := parseElement(src[s:])
		switch {
		case size == 0 || length > end-d:
			return d, s, errCorrupt
		case distance == 0:
			state.literal = length
		case distance > d:
			return d, s, errFarCopy
		default:
			for from, stop := d-distance, d+length; d < stop; {
				d += copy(dst[d:stop], dst[from:d])
			}
		}
		s += size
	}
	return d, s, nil
}

// parseElement returns a distance of 0 for a literal, and a size of 0 if src doesn't start with an element.
func parseElement(src []byte) (length, distance, size int) {
	var head [8]byte
	copy(head[:], src)
	tag, rest := int(head[0]), int(binary.LittleEndian.Uint32(head[1:]))
	length = tag>>2 + 1
	switch tag & 3 {
	case snappyLiteral:
		size = 1
		if length > snappyMaxShort {
			size += length - snappyMaxShort
			length = rest&(1<<(8*(size-1))-1) + 1
		}
	case snappyCopy1:
		length, distance, size = tag>>2&7+4, tag>>5<<8|rest&0xFF, 2
	case snappyCopy2:
		distance, size = rest&0xFFFF, 3
	case snappyCopy4:
		distance, size = rest, 5
	}
	if size > len(src) || tag&3 != snappyLiteral && distance == 0 {
		return 0, 0, 0
	}
	return length, distance, size
}

// expandCommonPortable decodes the common elements, with copies of a fixed size. It stops at any other, at an invalid
// one, and near the end of either buffer.
func expandCommonPortable(dst []byte, d int, src []byte, s int) (int, int) {
	to, from := base(dst), base(src)
	for d <= len(dst)-snappyMaxCopy && s <= len(src)-snappyInputSlack {
		head := int(*at[uint32](from, s))
		length, distance, size := head>>2&63+1, head>>8&0xFFFF, 3
		switch head & 3 {
		case snappyLiteral:
			if length > snappyMaxShort {
				return d, s
			}
			*at[[16]byte](to, d) = *at[[16]byte](from, s+1)
			if length > 16 {
				*at[[48]byte](to, d+16) = *at[[48]byte](from, s+17)
			}
			d, s = d+length, s+1+length
			continue
		case snappyCopy1:
			length, distance, size = head>>2&7+4, head&0xE0<<3|head>>8&0xFF, 2
		case snappyCopy4:
			distance, size = int(*at[uint32](from, s+1)), 5
		}
		switch {
		case distance > d || distance < min(length, 8):
			return d, s
		case distance >= length && length <= 16:
			*at[[16]byte](to, d) = *at[[16]byte](to, d-distance)
		default:
			for i := d; i < d+length; i += 8 {
				*at[uint64](to, i) = *at[uint64](to, i-distance)
			}
		}
		d, s = d+length, s+size
	}
	return d, s
}
