package operator

import (
	"slices"
	"sync"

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
