package exec

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// absent is the number of a key that is not in the index.
const absent = math.MaxUint32

// keyIndex numbers distinct keys from 0. It is the hash table of both joins and aggregates. NULL is a key like any
// other.
//
// A slot holds the lower half of a key's hash above its number plus one. (The upper half chose the window, so within
// one it hardly varies.) A lookup trusts that half while it probes, and then checks all its rows a column at a time.
type keyIndex struct {
	keys  *column.Batch
	slots []uint64
}

func newKeyIndex(types []column.Type) *keyIndex {
	return &keyIndex{keys: column.NewBatch(types), slots: make([]uint64, 16)}
}

// reset empties the index, and leaves it as many slots as it has just needed.
func (x *keyIndex) reset() {
	x.slots = x.slots[:min(len(x.slots), 4*x.keys.Rows+16)]
	clear(x.slots)
	x.keys.Reset()
}

func (x *keyIndex) size() int { return x.keys.Size() + 8*len(x.slots) }

func home(tag uint64, slots int) int { return int(tag * uint64(slots) >> 32) }

// makeRoom keeps at most two in three slots full.
func (x *keyIndex) makeRoom(keys int) {
	if keys*3/2 < len(x.slots) {
		return
	}
	old := x.slots
	x.slots = make([]uint64, max(keys*3/2+1, 2*len(old)))
	for _, slot := range old {
		if slot != 0 {
			at := home(slot>>32, len(x.slots))
			for x.slots[at] != 0 {
				at = x.after(at)
			}
			x.slots[at] = slot
		}
	}
}

func (x *keyIndex) after(at int) int {
	if at++; at == len(x.slots) {
		return 0
	}
	return at
}

// lookup is one goroutine's scratch memory for using indexes.
type lookup struct {
	hasher                                     column.Hasher
	first                                      []uint64
	numbers, fresh, rows, candidates, suspects []uint32
}

// start hashes the keys and fetches each one's first slot. That loop has no branch, so its cache misses overlap.
func (l *lookup) start(x *keyIndex, keys *column.Batch) []uint64 {
	hashes := l.hasher.Hash(keys.Columns, keys.Rows)
	l.first, l.numbers = column.Sized(l.first, keys.Rows), column.Sized(l.numbers, keys.Rows)
	slots, first := x.slots, l.first[:len(hashes)]
	for row, hash := range hashes {
		first[row] = slots[home(hash&math.MaxUint32, len(slots))]
	}
	l.rows, l.candidates = column.Sized(l.rows, keys.Rows), column.Sized(l.candidates, keys.Rows)
	return hashes
}

// find returns the number of each row's key, or absent. The result is valid until the next call.
func (l *lookup) find(x *keyIndex, keys *column.Batch) []uint32 {
	hashes := l.start(x, keys)
	found := 0
	for row, hash := range hashes {
		tag, slot := hash&math.MaxUint32, l.first[row]
		for at := home(tag, len(x.slots)); slot>>32 != tag && slot != 0; slot = x.slots[at] {
			at = x.after(at)
		}
		number := uint32(slot) - 1
		l.numbers[row], l.rows[found], l.candidates[found] = number, uint32(row), number
		if slot != 0 {
			found++
		}
	}
	for _, row := range l.check(x, keys, found) {
		l.numbers[row], _ = x.search(keys, int(row), hashes[row])
	}
	return l.numbers
}

// insert is find that adds the absent keys.
func (l *lookup) insert(x *keyIndex, keys *column.Batch) []uint32 {
	x.makeRoom(x.keys.Rows + keys.Rows)
	hashes := l.start(x, keys)
	found := 0
	l.fresh = l.fresh[:0]
	for row, hash := range hashes {
		tag := hash & math.MaxUint32
		at := home(tag, len(x.slots))
		for x.slots[at]>>32 != tag && x.slots[at] != 0 {
			at = x.after(at)
		}
		if slot := x.slots[at]; slot != 0 {
			l.numbers[row], l.rows[found], l.candidates[found] = uint32(slot)-1, uint32(row), uint32(slot)-1
			found++
			continue
		}
		l.numbers[row] = uint32(x.keys.Rows + len(l.fresh))
		x.slots[at] = tag<<32 | uint64(l.numbers[row]+1)
		l.fresh = append(l.fresh, uint32(row))
	}
	x.keys.AppendRows(keys, l.fresh)
	for _, row := range l.check(x, keys, found) {
		number, at := x.search(keys, int(row), hashes[row])
		if number == absent {
			number = uint32(x.keys.Rows)
			x.slots[at] = hashes[row]<<32 | uint64(number+1)
			x.keys.AppendRange(keys, int(row), int(row)+1)
		}
		l.numbers[row] = number
	}
	return l.numbers
}

// check returns the rows whose candidates may hold other keys.
func (l *lookup) check(x *keyIndex, keys *column.Batch, found int) []uint32 {
	l.suspects = l.suspects[:0]
	for i, v := range keys.Columns {
		l.suspects = column.AppendUnequal(l.suspects, v, l.rows[:found], x.keys.Columns[i], l.candidates[:found])
	}
	slices.Sort(l.suspects)
	return slices.Compact(l.suspects)
}

// search looks one row up exactly, and returns its number or absent, and the slot where the search ended.
func (x *keyIndex) search(keys *column.Batch, row int, hash uint64) (number uint32, at int) {
	tag := hash & math.MaxUint32
	for at = home(tag, len(x.slots)); x.slots[at] != 0; at = x.after(at) {
		number = uint32(x.slots[at]) - 1
		equal := x.slots[at]>>32 == tag
		for i, v := range keys.Columns {
			equal = equal && column.Equal(v, row, x.keys.Columns[i], int(number))
		}
		if equal {
			return number, at
		}
	}
	return absent, at
}
