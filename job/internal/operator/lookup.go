package operator

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// lookup is one goroutine's scratch memory for using indexes. It takes a block of rows at a time, whose slots it
// prefetches. The keys that it is given are flat.
type lookup struct {
	hasher                   column.Hasher
	numbers, fresh, suspects []uint32
	tags                     []uint64
	fetched                  column.Batch
	places, inOrder          []uint32
	homes, rows, candidates  [column.PrefetchRows]uint32
}

func (l *lookup) start(keys *column.Batch) []uint64 {
	l.numbers = column.Sized(l.numbers, keys.Rows)
	return l.hasher.Hash(keys.Columns, keys.Rows)
}

// fetch returns the hashes of the block that starts at a row, and prefetches their first slots.
func (l *lookup) fetch(x *keyIndex, hashes []uint64, from int) []uint64 {
	hashes = hashes[from:min(from+len(l.homes), len(hashes))]
	homes, slots := l.homes[:len(hashes)], len(x.slots)
	for i, hash := range hashes {
		homes[i] = uint32(home(hash&math.MaxUint32, slots))
	}
	column.Prefetch(x.slots, homes)
	return hashes
}

// find returns the number of each row's key, or absent. The result is valid until the next call.
func (l *lookup) find(x *keyIndex, keys *column.Batch) []uint32 {
	hashes := l.start(keys)
	for from := 0; from < keys.Rows; from += len(l.homes) {
		block := l.fetch(x, hashes, from)
		numbers := l.numbers[from:][:len(block)]
		findTags(numbers, x.slots, block, l.homes[:])
		for _, row := range l.check(x, keys, from, numbers) {
			l.numbers[row], _ = l.search(x, keys, int(row), hashes[row])
		}
	}
	return l.numbers
}

//go:noinline
func findTags(numbers []uint32, slots, hashes []uint64, homes []uint32) {
	numbers, homes = numbers[:len(hashes)], homes[:len(hashes)]
	for i, hash := range hashes {
		at := int(homes[i])
		slot := slots[at]
		for uint32(slot>>32) != uint32(hash) && slot != 0 {
			at++
			if at == len(slots) {
				at = 0
			}
			slot = slots[at]
		}
		numbers[i] = uint32(slot) - 1
	}
}

// insert is find that adds the absent keys.
func (l *lookup) insert(x *keyIndex, keys *column.Batch) []uint32 {
	x.makeRoom(x.keys.Rows + keys.Rows)
	if x.codes > 0 {
		return l.insertCodes(x, keys)
	}
	hashes := l.start(keys)
	for from := 0; from < keys.Rows; from += len(l.homes) {
		block := l.fetch(x, hashes, from)
		numbers, known := l.numbers[from:][:len(block)], uint32(x.keys.Rows)
		insertTags(numbers, x.slots, block, l.homes[:], known)
		if l.appendFresh(x, keys, from, numbers) == len(block) {
			continue
		}
		for _, row := range l.check(x, keys, from, numbers) {
			number, at := l.search(x, keys, int(row), hashes[row])
			if number == absent {
				number = uint32(x.keys.Rows)
				x.slots[at] = hashes[row]<<32 | uint64(number+1)
				x.keys.AppendRange(keys, int(row), int(row)+1)
			}
			l.numbers[row] = number
		}
	}
	return l.numbers
}

// appendFresh adds the keys of a block's rows that are the first with a new number, and returns how many those are.
func (l *lookup) appendFresh(x *keyIndex, keys *column.Batch, from int, numbers []uint32) int {
	l.fresh = column.Sized(l.fresh, len(numbers))
	fresh, known, count := l.fresh, uint32(x.keys.Rows), uint32(0)
	for i, number := range numbers {
		*column.At(fresh, int(count)) = uint32(from + i)
		count += uint32((uint64(number^(known+count)) - 1) >> 63)
	}
	x.keys.AppendRows(keys, fresh[:count])
	return int(count)
}

// insertTags is findTags that gives the absent tags the numbers from next on.
//
//go:noinline
func insertTags(numbers []uint32, slots, hashes []uint64, homes []uint32, next uint32) {
	numbers, homes = numbers[:len(hashes)], homes[:len(hashes)]
	for i, hash := range hashes {
		at := int(homes[i])
		slot := slots[at]
		for uint32(slot>>32) != uint32(hash) && slot != 0 {
			at++
			if at == len(slots) {
				at = 0
			}
			slot = slots[at]
		}
		if slot == 0 {
			next++
			slot = hash<<32 | uint64(next)
			slots[at] = slot
		}
		numbers[i] = uint32(slot) - 1
	}
}

// check returns the rows of a block whose numbers may be those of other keys.
func (l *lookup) check(x *keyIndex, keys *column.Batch, from int, numbers []uint32) []uint32 {
	found := uint64(0)
	for i, number := range numbers {
		l.rows[found%column.PrefetchRows], l.candidates[found%column.PrefetchRows] = uint32(from+i), number
		found += (uint64(number) - absent) >> 63 // without a branch, which would be a guess
	}
	l.suspects = l.suspects[:0]
	if found == 0 {
		return nil
	}
	stored, at := l.keysOf(x, l.candidates[:found])
	for i, v := range keys.Columns {
		l.suspects = column.AppendUnequal(l.suspects, v, l.rows[:found], stored.Columns[i], at)
	}
	slices.Sort(l.suspects)
	return slices.Compact(l.suspects)
}

// search looks one row up exactly, and returns its number or absent, and the slot where the search ended.
func (l *lookup) search(x *keyIndex, keys *column.Batch, row int, hash uint64) (number uint32, at int) {
	tag := hash & math.MaxUint32
	for at = home(tag, len(x.slots)); x.slots[at] != 0; at = x.after(at) {
		if number = uint32(x.slots[at]) - 1; x.slots[at]>>32 == tag && l.isKey(x, number, keys, row) {
			return number, at
		}
	}
	return absent, at
}

// isKey reports whether a row has the key of some number.
func (l *lookup) isKey(x *keyIndex, number uint32, keys *column.Batch, row int) bool {
	l.candidates[0] = number
	stored, at := l.keysOf(x, l.candidates[:1])
	for i, v := range keys.Columns {
		if !column.Equal(v, row, stored.Columns[i], int(at[0])) {
			return false
		}
	}
	return true
}

// keysOf returns a batch that has the keys of some numbers, and their rows in it.
func (l *lookup) keysOf(x *keyIndex, numbers []uint32) (*column.Batch, []uint32) {
	if x.records == nil {
		return x.keys, numbers
	}
	places := x.records.locate(&l.places, numbers)
	x.records.prefetch(places)
	x.gatherKeys(&l.fetched, places)
	if len(l.inOrder) < len(numbers) {
		l.inOrder = column.Ascending(l.inOrder, len(l.candidates))
	}
	return &l.fetched, l.inOrder[:len(numbers)]
}

func (x *keyIndex) gatherKeys(into *column.Batch, places []uint32) {
	for _, v := range x.keys.Columns[len(into.Columns):] {
		into.Columns = append(into.Columns, column.NewVector(v.Type))
	}
	into.Rows = len(places)
	for field, v := range into.Columns {
		x.records.gather(v, field, places)
	}
}
