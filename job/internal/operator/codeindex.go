package operator

import "github.com/tenon/tenon/job/internal/column"

// An index whose keys are codes of 32 bits never compares them, as a tag then tells all. Once its slots would be as
// large as a table with a place for every code, it becomes that table.

// becomeDirect does so, if so many slots would be as large.
func (x *keyIndex) becomeDirect(slots int) bool {
	if x.codes == 0 || x.codes > 2*uint64(slots) {
		return false
	}
	x.slots, x.direct = make([]uint64, leastSlots), column.Large[uint32](int(x.codes))
	column.Touch(x.direct)
	for number, code := range column.Values[uint32](x.keys.Columns[0]) {
		x.direct[code] = uint32(number) + 1
	}
	return true
}

// insertCodes is insert for such an index.
func (l *lookup) insertCodes(x *keyIndex, keys *column.Batch) []uint32 {
	l.numbers = column.Sized(l.numbers, keys.Rows)
	all := column.Values[uint32](keys.Columns[0])
	for from := 0; from < keys.Rows; from += len(l.homes) {
		codes := all[from:min(from+len(l.homes), len(all))]
		numbers, known := l.numbers[from:][:len(codes)], uint32(x.keys.Rows)
		if x.direct != nil {
			column.Prefetch(x.direct, codes)
			insertDirectly(numbers, x.direct, codes, known)
		} else {
			l.tags = column.Sized(l.tags, len(codes))
			for i, code := range codes {
				l.tags[i] = uint64(scramble(code))
			}
			insertTags(numbers, x.slots, l.fetch(x, l.tags, 0), l.homes[:], known)
		}
		l.appendFresh(x, keys, from, numbers)
	}
	return l.numbers
}

// scramble gives no two codes the same result.
func scramble(code uint32) uint32 {
	code *= 0x9E3779B1
	return (code ^ code>>15) * 0x85EBCA6B
}

func insertDirectly(numbers, direct, codes []uint32, next uint32) {
	for i, code := range codes[:len(numbers)] {
		number := direct[code]
		isNew := uint32((uint64(number) - 1) >> 63)
		next += isNew
		number |= next & -isNew
		direct[code], numbers[i] = number, number-1
	}
}
