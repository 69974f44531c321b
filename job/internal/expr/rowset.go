package expr

import (
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// blockRows is the number of rows in a word of a rowSet.
const blockRows = 64

// rowSet has a bit for each row of a batch. Those beyond the last row are clear.
type rowSet []uint64

func blocksOf(rows int) int { return (rows + blockRows - 1) / blockRows }

// fill makes s all of a batch's rows.
func (s *rowSet) fill(rows int) rowSet {
	all := column.Sized(*s, blocksOf(rows))
	for i := range all {
		all[i] = ^uint64(0)
	}
	if rows%blockRows > 0 {
		all[len(all)-1] >>= blockRows - rows%blockRows
	}
	*s = all
	return all
}

func (s *rowSet) assign(other rowSet) rowSet {
	*s = append((*s)[:0], other...)
	return *s
}

func (s rowSet) has(row uint32) uint64 { return s[row/blockRows] >> (row % blockRows) & 1 }

func (s rowSet) isEmpty() bool {
	return !slices.ContainsFunc(s, func(block uint64) bool { return block != 0 })
}

func (s rowSet) count() (count int) {
	for _, block := range s {
		count += bits.OnesCount64(block)
	}
	return count
}

func (s rowSet) add(other rowSet) {
	for i, block := range other {
		s[i] |= block
	}
}

func (s rowSet) remove(other rowSet) {
	for i, block := range other {
		s[i] &^= block
	}
}

func (s rowSet) removeNulls(v *column.Vector) {
	if len(v.Nulls) > 0 {
		keepWithin(s, flags(v.Nulls), 0, 0)
	}
}

// rowList is memory in which to spell out a rowSet.
type rowList struct {
	rows     []uint32
	sequence sequence
}

// of returns the rows in ascending order, read-only.
func (l *rowList) of(s rowSet, batchRows int) []uint32 {
	const overwritten = 8
	count := s.count()
	if count == batchRows {
		return l.sequence.first(count)
	}
	l.rows = column.Sized(l.rows, count+overwritten)
	if hasAVX2 && count > len(s) {
		listRowsAVX2(l.rows, s, &setBits)
	} else {
		listRows(l.rows, s)
	}
	return l.rows[:count]
}

func listRows(dst []uint32, s rowSet) {
	count := 0
	for i, block := range s {
		for ; block != 0; block &= block - 1 {
			dst[count] = uint32(i*blockRows + bits.TrailingZeros64(block))
			count++
		}
	}
}

// setBits lists the positions of the bits that are set in each byte.
var setBits = func() (positions [256][8]uint8) {
	for b := range positions {
		for i, rest := 0, uint8(b); rest != 0; i, rest = i+1, rest&(rest-1) {
			positions[b][i] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return positions
}()
