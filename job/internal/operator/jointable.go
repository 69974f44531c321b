package operator

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// JoinTable holds rows of a join's input by key. Once finished it is read-only, and safe for concurrent use.
type JoinTable struct {
	index  *keyIndex
	dense  *denseIndex   // in its place, unless nil
	screen func() screen // nil unless the index never changes
	rows   *column.Batch // the columns that the join returns or tests
	widest int
	fields []int // of each of those in the index's records, if it has any. rows is then empty

	// The rows of key k are members[starts[k]:starts[k+1]]. If no key repeats, starts is empty, and the row is
	// members[k], or if that is empty too, k.
	keyOfRow, starts, members []uint32
	// dictionaries stand for the columns of a table that never changes, so that results can refer to its rows.
	dictionaries []*column.Dictionary

	ranges  []JoinRange
	ordered *rangeIndex // nil without ranges, or if no key has many rows

	keys, held *picker
	keysOnly   bool // only a key's presence matters
	lookup     lookup
	order      []uint32
}

// heldColumns returns the columns of the table's input that a join needs beyond the keys.
func (s JoinSpec) heldColumns() []int {
	var held []int
	for at := range s.Table.Types {
		if both := len(s.Probe.Types) + at; slices.Contains(s.Output, both) || slices.Contains(s.Tested, both) {
			held = append(held, at)
		}
	}
	return held
}

func newJoinTable(spec JoinSpec) *JoinTable {
	types, keys, held := spec.Table.Types, spec.Table.Keys, spec.heldColumns()
	return &JoinTable{
		index: newKeyIndex(typesAt(types, keys)), rows: column.NewBatch(typesAt(types, held)),
		keys: newPicker(keys), held: newPicker(held), keysOnly: !spec.Returns.Pairs && spec.Condition == nil,
		ranges: spec.Ranges,
	}
}

func (t *JoinTable) reset() {
	t.index.reset()
	t.rows.Reset()
	t.keyOfRow, t.starts, t.members, t.ordered = t.keyOfRow[:0], t.starts[:0], t.members[:0], nil
}

func (t *JoinTable) isEmpty() bool { return t.index.keys.Rows == 0 }

// sizeWith returns the most that the table would take with the rows of a batch.
func (t *JoinTable) sizeWith(b *column.Batch) int {
	const duplicateBytes = 12
	added := t.keys.pick(b).Size() + t.held.pick(b).Size() + b.Rows*(slotBytes+duplicateBytes)
	for _, r := range t.ranges {
		values := t.rows.Columns[slices.Index(t.held.positions, r.Table)].Size() + b.Columns[r.Table].Size()
		added += values + rangeBytesPerRow*(t.rows.Rows+b.Rows)
	}
	return t.index.size() + t.rows.Size() + duplicateBytes*len(t.keyOfRow) + added
}

// Add takes a batch of the table's input.
func (t *JoinTable) Add(b *column.Batch) {
	before := t.index.keys.Rows
	numbers := t.lookup.insert(t.index, t.keys.pick(b).Flat())
	switch {
	case t.keysOnly:
	case len(t.keyOfRow) > 0 || t.index.keys.Rows-before < b.Rows:
		if len(t.keyOfRow) == 0 {
			t.keyOfRow = column.Ascending(t.keyOfRow, t.rows.Rows)
		}
		t.keyOfRow = append(t.keyOfRow, numbers...)
		t.rows.AppendRange(t.held.pick(b), 0, b.Rows)
	case slices.IsSorted(numbers):
		t.rows.AppendRange(t.held.pick(b), 0, b.Rows)
	default: // A key whose tag was taken got its number after the others.
		t.order = column.Sized(t.order, b.Rows)
		for row, number := range numbers {
			t.order[int(number)-before] = uint32(row)
		}
		t.rows.AppendRows(t.held.pick(b), t.order)
	}
}

// fit returns how many of some rows, and at least one, can be gathered into so many bytes.
func (t *JoinTable) fit(rows []uint32, bytes int) int {
	r := t.index.records
	if r == nil {
		return t.rows.FitRows(rows, t.widest, bytes)
	}
	if t.widest*len(rows) > bytes {
		for i, row := range rows {
			if bytes -= r.size(row); bytes < 0 {
				return max(i, 1)
			}
		}
	}
	return len(rows)
}

// Finish readies the table for probing.
func (t *JoinTable) Finish() { t.finish(t.index.keys.Rows) }

func (t *JoinTable) finish(keys int) {
	t.widest = t.rows.WidestRow()
	if t.index.records != nil {
		t.widest = t.index.records.widest
	}
	if len(t.keyOfRow) == 0 {
		return
	}
	t.starts, t.members = column.Sized(t.starts, keys+2), column.Sized(t.members, t.rows.Rows)
	clear(t.starts)
	for _, key := range t.keyOfRow {
		t.starts[key+2]++
	}
	needsIndex := len(t.ranges) > 0 && slices.Max(t.starts) > unindexedRows
	for key := 2; key < len(t.starts); key++ {
		t.starts[key] += t.starts[key-1]
	}
	for row, key := range t.keyOfRow {
		t.members[t.starts[key+1]] = uint32(row)
		t.starts[key+1]++
	}
	if needsIndex {
		t.ordered = t.indexRanges()
	}
}
