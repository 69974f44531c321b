package expr

import (
	"bytes"
	endian "encoding/binary"

	"github.com/tenon/tenon/job/internal/column"
)

// wordAt returns the eight bytes from a position on, with zeros for those beyond the end.
func wordAt(data []byte, at uint32) uint64 {
	if int(at)+8 <= len(data) {
		return endian.LittleEndian.Uint64(data[at:])
	}
	var padded [8]byte
	copy(padded[:], data[min(int(at), len(data)):])
	return endian.LittleEndian.Uint64(padded[:])
}

// firstBytes masks some bytes of a word, or all.
func firstBytes(count uint32) uint64 { return 1<<(8*uint64(count)) - 1 }

// matchStarts tells which rows start with a constant, and have at most some more bytes. It compares a word of each
// without a branch, and the rest only where that matches.
func matchStarts(results []bool, v *column.Vector, prefix []byte, most uint32) {
	out, length := flags(results), uint32(len(prefix))
	data, starts, ends := v.Data, v.Offsets[:len(out)], v.Offsets[1:][:len(out)]
	head, mask := wordAt(prefix, 0), firstBytes(length)
	for row, start := range starts {
		var word uint64
		if int(start)+8 <= len(data) {
			word = endian.LittleEndian.Uint64(data[start:])
		} else {
			word = wordAt(data, start)
		}
		out[row] = bit(uint64(ends[row]-start)-uint64(length) <= uint64(most)) & bit(word&mask == head)
	}
	if length > 8 {
		for row, matches := range results {
			results[row] = matches && bytes.HasPrefix(data[starts[row]:], prefix)
		}
	}
}

// maxShortText is the most bytes that fit in a key beside their length.
const maxShortText = 15

// shortKey is equal for equal values. For short ones, the reverse holds too.
func shortKey(data []byte, start, length uint32) int128 {
	var head, tail uint64
	if int(start)+16 <= len(data) {
		head, tail = endian.LittleEndian.Uint64(data[start:]), endian.LittleEndian.Uint64(data[start+8:])
	} else {
		head, tail = wordAt(data, start), wordAt(data, start+8)
	}
	tail &= firstBytes(min(max(length, 8), maxShortText) - 8)
	return int128{Lo: head & firstBytes(length), Hi: int64(tail | uint64(min(length, 255))<<56)}
}

func newTextSet(members *column.Vector) func(found []bool, v *column.Vector) {
	keys, long := make([]int128, members.Len), map[string]bool{}
	for row := range keys {
		member := members.Bytes(row)
		keys[row] = shortKey(member, 0, uint32(len(member)))
		if len(member) > maxShortText {
			long[string(member)] = true
		}
	}
	set := newKeySet(keys)
	return func(found []bool, v *column.Vector) {
		for row := range found {
			at := min(row, v.Len-1)
			start, length := v.Offsets[at], v.Offsets[at+1]-v.Offsets[at]
			found[row] = set.filled[set.slot(shortKey(v.Data, start, length))]
			if length > maxShortText && found[row] {
				found[row] = long[string(v.Bytes(at))]
			}
		}
	}
}
