package shuffle

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// SortBytesPerRow is the memory that sorting needs beside the rows.
const SortBytesPerRow = 16

// rowSorter orders a batch's rows by position. It sorts words that hold 32 bits of the position above the row's
// number, and settles ties with the next 32 bits of the key that differ.
type rowSorter struct {
	words, scratch []uint64
	places         [fetchRows]uint32
}

// sort returns the numbers of the rows in order, valid until the next call.
func (s *rowSorter) sort(layout Layout, b *column.Batch) []uint32 {
	if room := b.Rows * 17 / 16; cap(s.words) < b.Rows {
		s.words, s.scratch = column.Large[uint64](room), column.Large[uint64](room)
	}
	s.words, s.scratch = s.words[:b.Rows], s.scratch[:b.Rows]
	for row, hash := range layout.hashes(b) {
		s.words[row] = uint64(hash)<<32 | uint64(row)
	}
	s.sortWords(s.words)
	if layout.Ordered {
		s.sortTies(s.words, b.Columns[len(layout.Payload)+1], 0)
	}
	rows := column.Cast[uint32](s.scratch)[:b.Rows]
	for i, word := range s.words {
		rows[i] = uint32(word)
	}
	return rows
}

// sortTies sorts each stretch of words with one upper half, whose keys are known to agree up to depth.
func (s *rowSorter) sortTies(words []uint64, keys *column.Vector, depth int) {
	fetched := 0
	if len(words) <= fetchRows { // The caller has just read these keys.
		fetched = len(words)
	}
	for start, end := 0, 1; start < len(words); start, end = end, end+1 {
		for end < len(words) && words[end]>>32 == words[start]>>32 {
			end++
		}
		if end == start+1 {
			continue
		}
		if end > fetched {
			fetched = start + s.fetch(words[start:], keys, depth)
		}
		s.sortByKey(words[start:end], keys, depth)
	}
}

const fetchRows = 256

// fetch starts to load the keys of the first few words, and returns how many those are.
func (s *rowSorter) fetch(words []uint64, keys *column.Vector, depth int) int {
	places := s.places[:min(len(words), fetchRows)]
	for i := range places {
		places[i] = uint32(words[i])
	}
	column.Prefetch(keys.Offsets, places)
	for i, row := range places {
		places[i] = keys.Offsets[row] + uint32(depth)
	}
	column.Prefetch(keys.Data, places)
	return len(places)
}

func (s *rowSorter) sortByKey(words []uint64, keys *column.Vector, depth int) {
	common := keys.Bytes(int(uint32(words[0])))
	whole := len(common)
	isLong := len(words) > fetchRows
	for i, word := range words {
		if len(common) == depth {
			break
		}
		if isLong && i%fetchRows == 0 {
			s.fetch(words[i:], keys, depth)
		}
		common = common[:agreeing(common, keys.Bytes(int(uint32(word))), depth)]
	}
	if len(common) == whole { // No key is a prefix of another, so they are all equal.
		return
	}
	depth = len(common)
	for i, word := range words {
		if isLong && i%fetchRows == 0 {
			s.fetch(words[i:], keys, depth)
		}
		next := keys.Bytes(int(uint32(word)))[depth:]
		if len(next) < 4 {
			var padded [4]byte
			copy(padded[:], next)
			next = padded[:]
		}
		words[i] = uint64(binary.BigEndian.Uint32(next))<<32 | word&(1<<32-1)
	}
	s.sortWords(words)
	s.sortTies(words, keys, depth+4)
}

// agreeing returns up to where two keys agree that do so up to depth.
func agreeing(a, b []byte, depth int) int {
	end := min(len(a), len(b))
	for ; depth+8 <= end; depth += 8 {
		if differ := binary.LittleEndian.Uint64(a[depth:]) ^ binary.LittleEndian.Uint64(b[depth:]); differ != 0 {
			return depth + bits.TrailingZeros64(differ)/8
		}
	}
	for depth < end && a[depth] == b[depth] {
		depth++
	}
	return min(depth, len(a))
}

// sortWords sorts by the upper half, least significant digit first.
func (s *rowSorter) sortWords(words []uint64) {
	const digitBits, digits, mask = 11, 3, 1<<11 - 1
	if len(words) < 384 {
		slices.Sort(words)
		return
	}
	var counts [digits][mask + 1]uint32
	for _, word := range words {
		counts[0][word>>32&mask]++
		counts[1][word>>(32+digitBits)&mask]++
		counts[2][word>>(32+2*digitBits)]++
	}
	from, to := words, s.scratch[:len(words)]
	for digit := range counts {
		shift, next := uint(32+digit*digitBits)&63, &counts[digit]
		if int(next[from[0]>>shift&mask]) == len(words) {
			continue
		}
		start := uint32(0)
		for i, count := range next {
			next[i] = start
			start += count
		}
		for _, word := range from {
			bucket := word >> shift & mask
			to[next[bucket]] = word
			next[bucket]++
		}
		from, to = to, from
	}
	if &from[0] != &words[0] {
		copy(words, from)
	}
}
