package operator

import "github.com/tenon/tenon/job/internal/column"

// screen is a Bloom filter of the tags of an index. It is a sixth of the slots' size, and is tested without a branch,
// so it rules a key out sooner.
type screen []uint32

func newScreen(x *keyIndex) screen {
	s := make(screen, x.keys.Rows/2+1)
	for _, slot := range x.slots {
		if slot != 0 {
			at, bits := s.locate(uint32(slot >> 32))
			s[at] |= bits
		}
	}
	return s
}

func (s screen) locate(tag uint32) (at int, bits uint32) {
	return home(uint64(tag), len(s)), 1<<(tag%32) | 1<<(tag/32%32)
}

// pass returns, in buffer's memory, the rows whose hashes may be in the index.
func (s screen) pass(buffer []uint32, hashes []uint64) []uint32 {
	rows, count := column.Sized(buffer, len(hashes)), 0
	for row, hash := range hashes {
		at, bits := s.locate(uint32(hash))
		*column.At(rows, count) = uint32(row)
		count += int((uint64(bits&^*column.At(s, at)) - 1) >> 63)
	}
	return rows[:count]
}

// finder looks keys up in a join's table, through its screen for as long as few of them are there.
type finder struct {
	lookup
	isSelective bool
	rows, all   []uint32
	passed      column.Batch
}

// find returns the number of each row's key, or absent. The result is valid until the next call.
func (f *finder) find(t *JoinTable, keys *column.Batch) []uint32 {
	switch {
	case t.dense != nil:
		f.all = t.dense.find(f.all, keys.Columns[0])
		return f.all
	case t.screen == nil:
		return f.lookup.find(t.index, keys)
	case !f.isSelective:
		numbers, missing := f.lookup.find(t.index, keys), 0
		for _, number := range numbers {
			missing += int((uint64(number) + 1) >> 32)
		}
		f.isSelective = missing > keys.Rows*3/4
		return numbers
	}
	f.rows = t.screen().pass(f.rows, f.hasher.Hash(keys.Columns, keys.Rows))
	f.isSelective, f.all = len(f.rows) < keys.Rows/2, column.Sized(f.all, keys.Rows)
	for row := range f.all {
		f.all[row] = absent
	}
	f.passed.SetSelection(keys, f.rows)
	for i, number := range f.lookup.find(t.index, f.passed.Flat()) {
		f.all[f.rows[i]] = number
	}
	return f.all
}
