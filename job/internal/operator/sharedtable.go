package operator

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon/tenon/job/internal/column"
)

// TableBuilder makes a broadcast table on many goroutines. They first put all rows in place, and then index them.
// A key's number is then that of one of its rows.
type TableBuilder struct {
	table *JoinTable
	// A batch passes the columns in turn, and holds each one's lock until it has the next one's. So all columns get the
	// batches in one order, and several are filled at once.
	columns []*column.Vector
	sources []int // of each in the input
	locks   []sync.Mutex
}

// NewTableBuilder has buffers of just the size for so many rows, whose columns take the given bytes. The caller
// reserves its memory. With bounds, less than 2^32 apart, the one key is an integer within them, and never NULL.
func NewTableBuilder(spec JoinSpec, rows int, sizes []int64, bounds *Bounds) *TableBuilder {
	t := newJoinTable(spec)
	if bounds == nil && !spec.Refers && spec.Ranges == nil {
		if b := newRecordBuilder(t, spec.Table.Types, rows, sizes); b != nil {
			return b
		}
	}
	b := &TableBuilder{table: t, columns: slices.Clone(t.rows.Columns), sources: slices.Clone(t.held.positions)}
	if bounds != nil {
		t.dense = newDenseIndex(*bounds)
		if !t.keysOnly {
			t.keyOfRow = column.Large[uint32](rows)[:0]
		}
	}
	for i, at := range t.keys.positions {
		if held := slices.Index(b.sources, at); held >= 0 {
			t.index.keys.Columns[i] = b.columns[held]
		} else if bounds == nil {
			b.columns, b.sources = append(b.columns, t.index.keys.Columns[i]), append(b.sources, at)
		}
	}
	for i, v := range b.columns {
		if rows > 0 {
			v.Reserve(rows, int(sizes[b.sources[i]])-4*rows)
		}
	}
	b.locks = make([]sync.Mutex, len(b.columns)+1)
	return b
}

// newRecordBuilder returns nil unless the table is far larger than the cache, and has several columns.
func newRecordBuilder(t *JoinTable, types []column.Type, rows int, sizes []int64) *TableBuilder {
	const leastBytes = 16 << 20
	b, fields := &TableBuilder{table: t, sources: slices.Clone(t.keys.positions)}, []int(nil)
	for _, at := range t.held.positions {
		if !slices.Contains(b.sources, at) {
			b.sources = append(b.sources, at)
		}
		fields = append(fields, slices.Index(b.sources, at))
	}
	var bytes int64
	for _, at := range b.sources {
		if rows > 0 {
			bytes += sizes[at]
		}
	}
	if types = typesAt(types, b.sources); bytes < leastBytes || len(types) < 2 || !suitsRecords(types, rows, bytes) {
		return nil
	}
	t.index.records, t.fields = newRecords(types, rows, bytes), fields
	t.rows.Rows = rows
	return b
}

// Add takes a batch of the table's input, from any goroutine.
func (b *TableBuilder) Add(rows *column.Batch) {
	t := b.table
	if r := t.index.records; r != nil {
		r.add(newPicker(b.sources).pick(rows).Flat().Columns, rows.Rows)
		return
	}
	b.locks[0].Lock()
	t.rows.Rows += rows.Rows
	if t.dense != nil {
		t.keyOfRow = t.dense.add(t.keyOfRow, rows.Columns[t.keys.positions[0]].Flat())
		if t.keysOnly {
			t.keyOfRow = t.keyOfRow[:0]
		}
	}
	for i, v := range b.columns {
		b.locks[i+1].Lock()
		b.locks[i].Unlock()
		v.AppendRange(rows.Columns[b.sources[i]], 0, rows.Rows)
	}
	b.locks[len(b.columns)].Unlock()
}

// Finish returns the table, once every Add has returned.
func (b *TableBuilder) Finish(goroutines int) *JoinTable {
	t := b.table
	t.dictionaries = make([]*column.Dictionary, len(t.rows.Columns))
	for i, v := range t.rows.Columns {
		if v.Len > 0 && !v.Type.Kind.IsNested() {
			t.dictionaries[i] = &column.Dictionary{Values: v}
		}
	}
	if t.dense == nil {
		b.index(goroutines)
		t.screen = sync.OnceValue(func() screen { return newScreen(t.index) })
		t.Finish()
		return t
	}
	t.dense.finish(t.keyOfRow)
	if len(t.keyOfRow) > t.dense.keys {
		t.finish(t.dense.keys)
		return t
	}
	if !slices.IsSorted(t.keyOfRow) {
		t.members = column.Large[uint32](len(t.keyOfRow))
		for row, key := range t.keyOfRow {
			t.members[key] = uint32(row)
		}
	}
	t.keyOfRow = nil
	t.Finish()
	return t
}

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
