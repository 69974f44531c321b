package csv

import (
	"encoding/binary"
	"strconv"
	"sync"

	"github.com/tenon/tenon/job/internal/column"
)

// Integers in [leastSmall, groupLimit) are looked up. Larger ones are those followed by groups of four digits.
const (
	leastSmall = -999
	groupLimit = 10_000
)

type digitTables struct {
	small  [groupLimit - leastSmall]uint64 // the text, and its length in the top byte
	groups [groupLimit]uint32              // with leading zeros
}

var sharedDigits = sync.OnceValue(func() *digitTables {
	t := new(digitTables)
	for i := range t.small {
		var text [8]byte
		text[7] = byte(len(strconv.AppendInt(text[:0], int64(i+leastSmall), 10)))
		t.small[i] = binary.LittleEndian.Uint64(text[:])
	}
	for n := range uint32(groupLimit) {
		t.groups[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24 | 0x30303030
	}
	return t
})

// fillIntegers sets every stride-th cell, to anything for a NULL. It gives up at a value too long for a cell.
func fillIntegers[T int32 | int64](cells []cell, stride int, values []T, nulls []bool, separator byte) bool {
	t := sharedDigits()
	for row := fillSmall(cells, stride, values, t, uint64(separator)); row < len(values); row++ {
		c, fits := t.largeCell(int64(values[row]), uint64(separator))
		if !fits && (len(nulls) == 0 || !nulls[row]) {
			return false
		}
		cells[row*stride] = c
	}
	return true
}

// fillSmall returns how many values it set before the first that is not small.
func fillSmall[T int32 | int64](cells []cell, stride int, values []T, t *digitTables, separator uint64) int {
	at := 0
	for row, value := range values {
		i := uint64(int64(value) - leastSmall)
		if i >= uint64(len(t.small)) {
			return row
		}
		text := t.small[i]
		cells[at] = cell{uint64(uint32(text)) | separator<<(text>>53&63), text + 1<<56}
		at += stride
	}
	return len(values)
}

// largeCell makes the cell of a value of up to twelve digits.
func (t *digitTables) largeCell(value int64, separator uint64) (c cell, fits bool) {
	const limit = groupLimit * groupLimit * groupLimit
	if value >= limit || value <= -limit {
		return c, false
	}
	// The separator and the groups that follow the leading digits, which keep the sign.
	c, length := cell{lo: separator}, uint64(1)
	for value >= groupLimit || value <= -groupLimit {
		high := value / groupLimit
		group := value - high*groupLimit
		c, length, value = c.prepend(uint64(t.groups[max(group, -group)]), 4), length+4, high
	}
	text := t.small[max(value, -value)-leastSmall]
	c, length = c.prepend(uint64(uint32(text)), text>>56), length+text>>56
	if value < 0 {
		c, length = c.prepend('-', 1), length+1
	}
	c.hi |= length << 56
	return c, true
}

// prepend puts one to seven bytes before a cell's.
func (c cell) prepend(text, length uint64) cell {
	return cell{c.lo<<(length*8&63) | text, c.hi<<(length*8&63) | c.lo>>((64-length*8)&63)}
}

// fillNulls doesn't branch, as NULLs come at random.
func fillNulls(cells []cell, stride int, nulls []bool, null cell) {
	at := 0
	for _, flag := range column.Cast[uint8](nulls) {
		c, mask := &cells[at], -uint64(flag)
		c.lo ^= (c.lo ^ null.lo) & mask
		c.hi ^= (c.hi ^ null.hi) & mask
		at += stride
	}
}
