package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// wordCoder compresses 8-byte numbers, whose high bytes tend to be those of a recent one. It writes a literal and a
// copy for each, which a search would come to as well, but without its mispredicted branches.
type wordCoder struct {
	skip int  // bytes before the first word, which moves the constant low bytes of floats to the top of the word before
	low  uint // bits that are left out when looking for a similar word
}

func fitWordCoder(scratch, sample []byte) wordCoder {
	sample = sample[:min(len(sample), 4096)]
	var varying uint64
	for i := 8; i+8 <= len(sample); i += 8 {
		varying |= binary.LittleEndian.Uint64(sample[i:]) ^ binary.LittleEndian.Uint64(sample)
	}
	var best wordCoder
	least := 0
	for low := uint(0); low < 32; low += 8 {
		coder := wordCoder{skip: bits.TrailingZeros64(varying) / 8 % 8, low: low}
		if size := len(coder.append(scratch[:0], sample)); least == 0 || size < least {
			best, least = coder, size
		}
	}
	return best
}

// append needs at least 16 bytes.
func (c wordCoder) append(dst, src []byte) []byte {
	dst = appendLiteral(dst, src[:c.skip+8])
	src = src[c.skip:]
	start, whole := len(dst), len(src)&^7
	dst = lengthen(dst, whole+whole/8)
	return appendLiteral(dst[:start+codeWords(dst[start:], src[:whole], c.low)], src[whole:])
}

// wordElements has, for each number of low bytes in which a word differs from an earlier one, the first byte of the
// literal of those bytes, its size, and the first byte of the copy of the others.
var wordElements = [8]struct{ literal, size, copy, _ uint8 }{
	{0, 0, 4<<2 | snappyCopy1, 0},
	{0 << 2, 2, 3<<2 | snappyCopy1, 0},
	{1 << 2, 3, 2<<2 | snappyCopy1, 0},
	{2 << 2, 4, 1<<2 | snappyCopy1, 0},
	{3 << 2, 5, 0<<2 | snappyCopy1, 0},
}

// codeWords codes all of src's words but the first, and returns the length. dst has 9 bytes for each, and slack.
func codeWords(dst, src []byte, low uint) int {
	var recent [1024]uint8 // by hash, the position of a word, modulo the 256 that a short copy reaches
	to, from, high := base(dst), base(src), ^uint64(0)<<low
	for i, count := 1, len(src)/8; i < count; i++ {
		word := *at[uint64](from, 8*i)
		near := word ^ *at[uint64](from, 8*i-8)
		if near == 0 {
			run := 1
			for run < snappyMaxCopy/8 && i+run < count && *at[uint64](from, 8*(i+run)) == word {
				run++
			}
			to, i = putCopy(to, 8*run, 8), i+run-1
			continue
		}
		slot := &recent[word&high*golden>>54]
		back := max(int(uint8(i)-*slot), 1)
		*slot = uint8(i)
		difference := word ^ *at[uint64](from, 8*(i-back))
		// Without a branch, which would be a guess: take the word before instead, if it is nearer.
		_, nearer := bits.Sub64(near, difference, 0)
		difference, back = difference^(difference^near)&-nearer, back^(back^1)&-int(nearer)
		if difference>>32 != 0 {
			*at[uint8](to, 0), *at[uint64](to, 1) = (8-1)<<2|snappyLiteral, word
			to = unsafe.Add(to, 9)
			continue
		}
		elements := &wordElements[bits.Len64(difference<<7|1)>>3&7]
		*at[uint64](to, 0) = word<<8 | uint64(elements.literal)
		to = unsafe.Add(to, elements.size)
		*at[uint16](to, 0) = uint16(back<<11|back&0xE0) | uint16(elements.copy)
		to = unsafe.Add(to, 2)
	}
	return int(uintptr(to) - uintptr(base(dst)))
}

// putCopy writes a copy of 4 to 64 bytes, and returns where it ends.
func putCopy(to unsafe.Pointer, length, distance int) unsafe.Pointer {
	short := (distance - 2048) & (length - 12) >> 63
	long := (length-1)<<2 | snappyCopy2
	*at[uint32](to, 0) = uint32(distance<<8 | long ^ (long^((length-4)<<2|distance>>8<<5|snappyCopy1))&short)
	return unsafe.Add(to, 3+short)
}

// appendByValues compresses PLAIN byte arrays by copying the start of each, length included, from a recent one that
// starts alike. For identifiers and hashes, that is all that a search would find.
func appendByValues(dst, src []byte) []byte {
	var recent [1024]uint16 // by hash, a position modulo the distance that a copy reaches
	dst = slices.Grow(dst, len(src)+len(src)/4+2*slack)
	coded := 0
	for s := 0; s+snappyMaxCopy <= len(src); {
		head := *at[uint64](base(src), s)
		next := s + 4 + int(uint32(head))
		slot := &recent[head<<24*golden>>54]
		distance := int(uint16(s) - *slot)
		*slot = uint16(s)
		if length := min(commonPrefix(base(src), s, s-distance), next-s); length >= 4 && distance > 0 {
			to := unsafe.Add(base(dst), len(dst))
			if literal := s - coded; uint(literal-1) < shortValue {
				*at[uint8](to, 0) = uint8(literal-1)<<2 | snappyLiteral
				copyShort(unsafe.Add(to, 1), unsafe.Add(base(src), coded))
				to = unsafe.Add(to, 1+literal)
			} else {
				to = unsafe.Add(base(dst), len(appendLiteral(dst, src[coded:s])))
			}
			dst, coded = dst[:uintptr(putCopy(to, length, distance))-uintptr(base(dst))], s+length
		}
		s = next
	}
	return appendLiteral(dst, src[coded:])
}

// commonPrefix compares up to snappyMaxCopy bytes at two positions.
func commonPrefix(data unsafe.Pointer, a, b int) int {
	for length := 0; length < snappyMaxCopy; length += 8 {
		if difference := *at[uint64](data, a+length) ^ *at[uint64](data, b+length); difference != 0 {
			return length + bits.TrailingZeros64(difference)>>3
		}
	}
	return snappyMaxCopy
}
