package expr

import (
	"github.com/tenon/tenon/job/internal/column"
)

// sievedEntriesPerRow is how many entries a sieve tests in the time that it takes to fetch one row's value.
const sievedEntriesPerRow = 8

// truthTable is the filter of a condition on one column, which it tests once for each entry of a dictionary. As a
// dictionaryNode does, it goes row by row until that pays, and goes on that way if any entry fails.
type truthTable struct {
	rowByRow      filter
	position      int
	entriesPerRow int
	use           dictionaryUse

	known      bool
	passing    rowSet // of the dictionary's entries
	nullPasses bool

	entries  column.Batch
	nullRows rowSet
}

// onEntries wraps the filter of a term on one column in a truthTable, unless it reads no values.
func onEntries(f filter, term *Expr, position int) filter {
	if (term.Op == OpIsNull || term.Op == OpIsNotNull) && term.Args[0].Op == OpColumn {
		return f
	}
	t := &truthTable{rowByRow: f, position: position, entriesPerRow: 1}
	if _, _, ok := boundsOf(term); ok {
		t.entriesPerRow = sievedEntriesPerRow
	}
	return t.keep
}

func (t *truthTable) keep(b *column.Batch, rows rowSet) error {
	v := b.Columns[t.position]
	d := v.Dictionary()
	if d == nil {
		return t.rowByRow(b, rows)
	}
	t.known = t.known && d == t.use.source
	if t.use.startsToPay(d, rows.count()*t.entriesPerRow) {
		t.known = t.testEntries(d.Values)
	}
	if !t.known {
		return t.rowByRow(b, rows)
	}
	t.nullRows = t.nullRows[:0]
	if t.nullPasses && len(v.Nulls) > 0 {
		keepWithin(t.nullRows.assign(rows), flags(v.Nulls), 1, 0)
	}
	rows.removeNulls(v)
	keepMembers(rows, v.Indices(), t.passing)
	rows.add(t.nullRows)
	return nil
}

func (t *truthTable) testEntries(entries *column.Vector) bool {
	if entries.Len/8 > maxEntryResultsBytes {
		return false
	}
	null := column.NewVector(entries.Type)
	null.AppendNulls(1)
	if !t.test(null, t.passing.fill(1)) {
		return false
	}
	t.nullPasses = !t.passing.isEmpty()
	t.passing.fill(entries.Len)
	step := entriesAtOnce(entries) / blockRows * blockRows
	for from := 0; from < entries.Len; from += step {
		to := min(from+step, entries.Len)
		if step == 0 || !t.test(new(entries.View(from, to)), t.passing[from/blockRows:blocksOf(to)]) {
			return false
		}
	}
	return true
}

func (t *truthTable) test(values *column.Vector, rows rowSet) bool {
	t.entries.Rows, t.entries.Columns = values.Len, column.Sized(t.entries.Columns, t.position+1)
	t.entries.Columns[t.position] = values
	return t.rowByRow(&t.entries, rows) == nil
}
