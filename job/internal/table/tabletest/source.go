package tabletest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/kinds"
)

func (h *harness) definition() table.Definition {
	d := table.Definition{
		Name: "t", URLs: []string{h.place.URL}, Format: h.Format, Types: map[string]string{},
		Options: options(map[string]string{"table": h.place.Table}),
	}
	for _, field := range h.fields {
		if h.Untyped {
			d.Types[field.Name] = field.Type.String()
		}
	}
	return d
}

// open returns the table as a driver that resumes a run has it.
func (h *harness) open() *table.Table {
	h.Helper()
	opened, err := kinds.Open(h.Context(), h.access, h.definition())
	h.must(err)
	opened = recorded(h, opened)
	h.must(kinds.Reopen(h.access, opened))
	return opened
}

// newScanner returns a scanner as a task has it, and what ends it.
func (h *harness) newScanner(t *table.Table, fields []int, bounds []column.Bound) (_ table.Scanner, end func()) {
	h.Helper()
	snapshot, release, err := t.Snapshot(h.Context())
	h.must(err)
	reader, err := kinds.NewReader(h.access, recorded(h, snapshot))
	h.must(err)
	scanner, err := reader.NewScanner(fields, bounds, newAccount())
	h.must(err)
	return scanner, func() { scanner.Close(); release() }
}

// scan reads the splits in a random order, and again as the source's verdicts demand.
func (h *harness) scan(t *table.Table, fields []int, bounds []column.Bound, size int64) []row {
	h.Helper()
	splits := recorded(h, t.Splits(fields, bounds, size))
	reports, rows := make([]table.Report, len(splits)), make([][]row, len(splits))
	scanner, end := h.newScanner(t, fields, bounds)
	defer func() { end() }()
	pending := h.random.Perm(len(splits))
	for range len(splits) + 2 {
		for _, i := range pending {
			reports[i], rows[i] = h.scanSplit(scanner, splits[i], fields)
		}
		verdict, err := t.Source.Judge(t.Schema, splits, recorded(h, reports))
		h.must(err)
		if len(verdict.Widen)+len(verdict.BadRows) > 0 {
			h.Fatalf("the verdict on its own rows is %+v", verdict)
		}
		if len(verdict.Redo) == 0 && slices.ContainsFunc(reports, table.Report.Failed) {
			h.Fatal("the source accepts a scan that stopped")
		}
		if len(verdict.Redo) == 0 {
			return slices.Concat(rows...)
		}
		if verdict.Expired != nil {
			end()
			scanner, end = h.newScanner(t, fields, bounds)
		}
		pending = slices.Sorted(maps.Keys(verdict.Redo))
		for _, i := range pending {
			splits[i] = recorded(h, verdict.Redo[i])
		}
	}
	h.Fatal("the source never accepts its splits")
	return nil
}

func (h *harness) scanSplit(scanner table.Scanner, split table.Split, fields []int) (table.Report, []row) {
	h.Helper()
	var rows []row
	report, err := scanner.Scan(h.Context(), split, func(b *column.Batch) error {
		if len(b.Columns) != len(fields) || b.Rows > column.BatchRows {
			return fmt.Errorf("a batch has %d columns of %d, and %d rows", len(b.Columns), len(fields), b.Rows)
		}
		batch := make([]row, b.Rows)
		for i, v := range b.Columns {
			if want := h.fields[fields[i]].Type; v.Type != want || v.Len != b.Rows {
				return fmt.Errorf("column %d has %d of %s, want %d of %s", i, v.Len, v.Type, b.Rows, want)
			}
			for at, value := range columntest.Read(v.Flat()) {
				batch[at] = append(batch[at], value)
			}
		}
		rows = append(rows, batch...)
		return nil
	})
	h.must(err)
	if !report.Ran || !report.Failed() && report.Rows != int64(len(rows)) {
		h.Fatalf("the report is %+v, after %d rows", report, len(rows))
	}
	return report, rows
}

func testRoundTrip(h *harness) {
	rows := h.newRows(1500)
	nulls := h.newRows(1)
	for field := range h.Types {
		nulls[0][1+field] = column.Scalar{Null: true}
	}
	h.write("", rows[:1], rows[1:], nulls)
	h.hasOwnColumns()
	h.holds("read back", rows, nulls)

	t := h.open()
	if t.Rows <= 0 || t.Bytes <= 0 {
		h.Errorf("the table is estimated at %d rows and %d bytes", t.Rows, t.Bytes)
	}
	for field, c := range t.Columns {
		known := column.Bound{Min: c.Stats.Least, Max: c.Stats.Greatest}
		for _, r := range rows {
			if value := r[field]; !value.Null && known.Excludes(c.Type, value, value) {
				h.Fatalf("row %d is outside the statistics of column %d", r.id(), field)
			}
		}
	}
}

func (h *harness) hasOwnColumns() {
	h.Helper()
	got := h.open().Columns
	if !slices.EqualFunc(got, h.fields, func(c table.Column, f column.Field) bool { return c.Field == f }) {
		h.Fatalf("the columns are %v, want %v", got, h.fields)
	}
}

func testNoRows(h *harness) {
	h.write("", nil, nil)
	if !h.Headless {
		h.hasOwnColumns()
	}
	h.holds("read back")
}

func testSplits(h *harness) {
	rows := h.newRows(200)
	h.write("", slices.Collect(slices.Chunk(rows, 80))...)
	t := h.open()
	for _, size := range []int64{37, t.Bytes / 50, t.Bytes / 7, t.Bytes / 2, t.Bytes, math.MaxInt64} {
		h.equal(fmt.Sprintf("splits of %d bytes", size), h.scan(t, h.allFields(), nil, size), rows)
		if !reflect.DeepEqual(t.Splits(nil, nil, size), t.Splits(nil, nil, size)) {
			h.Errorf("splits of %d bytes differ from one call to the next", size)
		}
	}
}

// testLongValue has splits that lie wholly within one value, where nothing can tell them so.
func testLongValue(h *harness) {
	rows := h.newRows(5)
	text := 1 + slices.Index(h.Types, column.Text.Type())
	rows[2][text] = column.Scalar{Data: bytes.Repeat([]byte("a line\n"), 20_000)}
	h.write("", rows)
	h.equal("read in splits", h.scan(h.open(), h.allFields(), nil, 5000), rows)
}

func testPushdown(h *harness) {
	rows := h.newRows(200)
	h.write("", slices.Collect(slices.Chunk(rows, 50))...)
	t := h.open()
	if got := h.scan(t, nil, nil, t.Bytes/3); len(got) != len(rows) {
		h.Errorf("a scan of no columns gives %d rows of %d", len(got), len(rows))
	}
	for range 40 {
		fields := []int{0}
		for range h.random.IntN(4) {
			fields = append(fields, h.random.IntN(len(h.fields)))
		}
		bounds := h.randomBounds(rows, fields)
		isOutside := func(r row) bool {
			return slices.ContainsFunc(bounds, func(b column.Bound) bool {
				value := r[b.Column]
				return value.Null || b.Excludes(h.fields[fields[b.Column]].Type, value, value)
			})
		}
		want := make([]row, len(rows))
		for i, r := range rows {
			for _, field := range fields {
				want[i] = append(want[i], r[field])
			}
		}
		got := h.scan(t, fields, bounds, t.Bytes/int64(1+h.random.IntN(20)))
		h.equal(fmt.Sprintf("columns %v within %s", fields, table.Encode(bounds)),
			slices.DeleteFunc(got, isOutside), slices.DeleteFunc(want, isOutside))
	}
}

// randomBounds ends at values that occur, as it is there that a source errs.
func (h *harness) randomBounds(rows []row, fields []int) (bounds []column.Bound) {
	for at, field := range fields {
		t := h.fields[field].Type
		a, b := rows[h.random.IntN(len(rows))][field], rows[h.random.IntN(len(rows))][field]
		if a.Null || b.Null || !t.IsKey() || t.Kind.IsNested() {
			continue
		}
		if column.Compare(t, a.Data, b.Data) > 0 {
			a, b = b, a
		}
		choices := []column.Bound{{Min: &a, Max: &b}, {Min: &a, Max: &a}, {Min: &a}, {Max: &b}}
		if choice := h.random.IntN(len(choices) + 1); choice < len(choices) {
			choices[choice].Column = at
			bounds = append(bounds, choices[choice])
		}
	}
	return bounds
}

// testEmitError is what a LIMIT relies on.
func testEmitError(h *harness) {
	h.write("", h.newRows(10))
	t, enough := h.open(), errors.New("enough rows")
	scanner, end := h.newScanner(t, h.allFields(), nil)
	defer end()
	split := t.Splits(h.allFields(), nil, math.MaxInt64)[0]
	report, err := scanner.Scan(h.Context(), split, func(*column.Batch) error { return enough })
	if !errors.Is(err, enough) || fault.IsInvalid(err) || report.Failed() {
		h.Errorf("the scan gives %+v, %v", report, err)
	}
}

func testPinning(h *harness) {
	old := h.newRows(10)
	h.write("", old)
	t := h.open()
	change, err := t.Source.Changes(h.Context(), h.definition())
	if change != "" || err != nil {
		h.Errorf("the change to an unchanged table is %q, %v", change, err)
	}
	h.write("append", h.newRows(10))
	if !t.Capabilities.ReadOnce {
		h.equal("pinned before an append", h.scan(t, h.allFields(), nil, math.MaxInt64), old)
	}
}
