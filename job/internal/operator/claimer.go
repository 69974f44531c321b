package operator

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon/tenon/job/internal/column"
)

func (b *TableBuilder) index(goroutines int) {
	t := b.table
	rows := t.rows.Rows
	t.index.keys.Rows, t.index.slots = rows, column.Large[uint64](slotsFor(rows))
	numbers := column.Large[uint32](rows)
	var next atomic.Int64
	take := func() int { return int(next.Add(column.BatchRows)) - column.BatchRows }
	var repeats atomic.Bool
	var indexing sync.WaitGroup
	for range min(goroutines, rows/column.BatchRows+1) {
		indexing.Go(func() {
			var c claimer
			for from := take(); from < rows; from = take() {
				if c.claim(t.index, from, numbers[from:min(from+column.BatchRows, rows)]) {
					repeats.Store(true)
				}
			}
		})
	}
	indexing.Wait()
	if repeats.Load() && !t.keysOnly {
		t.keyOfRow = numbers
	} else if t.index.records != nil {
		t.index.numberByPlaces(goroutines)
	}
}

// numberByPlaces has the slots point at their records, which spares each lookup a miss.
func (x *keyIndex) numberByPlaces(goroutines int) {
	var numbering sync.WaitGroup
	for slots := range slices.Chunk(x.slots, len(x.slots)/goroutines+1) {
		numbering.Go(func() {
			var rows, buffer []uint32
			for block := range slices.Chunk(slots, column.PrefetchRows) {
				rows = column.Sized(rows, len(block))
				for i, slot := range block {
					rows[i] = max(uint32(slot), 1) - 1
				}
				for i, place := range x.records.locate(&buffer, rows) {
					block[i] += (uint64(place) - uint64(rows[i])) * min(block[i], 1)
				}
			}
		})
	}
	numbering.Wait()
	x.records.places = nil
}

// claimer enters rows into an index that holds their keys already, while others do the same.
type claimer struct {
	lookup
	keys column.Batch
}

// claim finds the numbers of the keys of the rows from one on, and reports whether any is that of another row.
func (c *claimer) claim(x *keyIndex, first int, numbers []uint32) (repeats bool) {
	if x.records == nil {
		c.keys.SetView(x.keys, first, first+len(numbers))
	} else {
		x.gatherKeys(&c.keys, x.records.places[first:][:len(numbers)])
	}
	hashes := c.start(&c.keys)
	for from := 0; from < len(numbers); from += len(c.homes) {
		block := c.fetch(x, hashes, from)
		found := c.numbers[from:][:len(block)]
		for i, hash := range block {
			found[i], _ = x.claimFrom(int(c.homes[i]), hash, first+from+i)
		}
		for _, row := range c.check(x, &c.keys, from, found) {
			c.numbers[row] = c.claimExactly(x, hashes[row], first, int(row))
		}
	}
	for i, number := range c.numbers {
		repeats = repeats || number != absent
		numbers[i] = number
		if number == absent {
			numbers[i] = uint32(first + i)
		}
	}
	return repeats
}

// claimFrom puts a row in the first free slot from one on and returns absent, unless it first meets the row's tag.
func (x *keyIndex) claimFrom(at int, hash uint64, row int) (number uint32, _ int) {
	for ; ; at = x.after(at) {
		// A page that is read first and written later would fault twice, so this doesn't look before it tries.
		if atomic.CompareAndSwapUint64(&x.slots[at], 0, hash<<32|uint64(row+1)) {
			return absent, at
		}
		if slot := atomic.LoadUint64(&x.slots[at]); uint32(slot>>32) == uint32(hash) {
			return uint32(slot) - 1, at
		}
	}
}

func (c *claimer) claimExactly(x *keyIndex, hash uint64, first, row int) (number uint32) {
	for at := home(hash&math.MaxUint32, len(x.slots)); ; at = x.after(at) {
		number, at = x.claimFrom(at, hash, first+row)
		if number == absent || c.isKey(x, number, &c.keys, row) {
			return number
		}
	}
}
