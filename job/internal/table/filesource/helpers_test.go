package filesource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/jsonl"
	"github.com/tenon/tenon/job/internal/table/parquet"
	"github.com/tenon/tenon/job/internal/text"
	"github.com/tenon/tenon/storage"
)

// null is how a NULL is shown in a row.
const null = "∅"

var testKind = Kind{Formats: fileformat.Formats{csv.Format{}, parquet.Format{}, jsonl.Format{}}}

// access is made anew each time, as a store keeps the endpoint that it first finds in the environment.
func access() table.Access {
	return table.Access{Store: storage.New(), Memory: memory.NewPool(1 << 30)}
}

// definition is a table.Definition whose options can still be changed.
type definition struct {
	Name  string
	URLs  []string
	Types map[string]string
	CSV   csv.ReadOptions
}

func open(ctx context.Context, d definition) (*table.Table, error) {
	options := table.Encode(d.CSV)
	return testKind.Open(ctx, access(), table.Definition{Name: d.Name, URLs: d.URLs, Types: d.Types, Options: options})
}

func newScanner(t testing.TB, of *table.Table, fields []int, bounds []column.Bound, bytes int) (table.Scanner, error) {
	snapshot, _, err := of.Snapshot(t.Context())
	if err != nil {
		return nil, err
	}
	account := memory.NewPool(1<<30).Account("the scan", bytes)
	return table.NewReader(testKind, access(), throughJSON(t, snapshot)).NewScanner(fields, bounds, account)
}

// scanOnce scans the first column of a split.
func scanOnce(ctx context.Context, t testing.TB, of *table.Table, split table.Split,
	emitErr error) (table.Report, error) {
	scanner, err := newScanner(t, of, []int{0}, nil, 16<<20)
	if err != nil {
		t.Fatal(err)
	}
	defer scanner.Close()
	return scanner.Scan(ctx, split, func(*column.Batch) error { return emitErr })
}

// outcome is all that a reader of a table can observe.
type outcome struct {
	Columns   string   // such as "id BIGINT, name VARCHAR"
	Rows      []string // the values as text, joined by |
	ShortRows int64
	BadRows   []table.BadRow
	Error     string
}

// writeFiles makes a folder of files, given by path and content, and returns its URL.
func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
			os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return folder + "/"
}

func throughJSON[T any](t testing.TB, value T) (again T) {
	t.Helper()
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &again)
	}
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func showRows(b *column.Batch) []string {
	rows := make([]string, b.Rows)
	for i, v := range b.Columns {
		spelled := column.NewVector(column.Text.Type())
		text.AppendText(spelled, v)
		for row := range rows {
			if i > 0 {
				rows[row] += "|"
			}
			if v.IsNull(row) {
				rows[row] += null
			} else {
				rows[row] += string(spelled.Bytes(row))
			}
		}
	}
	return rows
}

func allFields(opened *table.Table) []int {
	fields := make([]int, len(opened.Columns))
	for i := range fields {
		fields[i] = i
	}
	return fields
}

// query reads a table as a run does: it scans, judges, redoes and widens until the rows stand.
type query struct {
	definition
	fields    []int // nil: all
	bounds    []column.Bound
	splitSize int64

	redone, widened int
}

func (q *query) run(t testing.TB) outcome {
	t.Helper()
	result, err := q.read(t)
	if err != nil {
		if !fault.IsInvalid(err) {
			t.Fatalf("not a fault of the data: %v", err)
		}
		return outcome{Error: err.Error()}
	}
	return result
}

func (q *query) read(t testing.TB) (outcome, error) {
	q.Name = "t"
	opened, err := open(context.Background(), q.definition)
	if err != nil {
		return outcome{}, err
	}
	for {
		result, widen, err := q.scan(t, throughJSON(t, opened))
		if len(widen) == 0 {
			return result, err
		}
		q.widened++
		for position, to := range widen {
			before := opened.Columns[position].Type
			opened.Retype(position, to)
			if opened.Columns[position].Type == before {
				t.Fatalf("widening %s to %s changed nothing", before, to)
			}
		}
	}
}

func (q *query) scan(t testing.TB, opened *table.Table) (outcome, map[int]column.Type, error) {
	if err := opened.Reopen(testKind, access()); err != nil {
		t.Fatal(err)
	}
	fields := q.fields
	if fields == nil {
		fields = allFields(opened)
	}
	splits := throughJSON(t, opened.Splits(fields, q.bounds, q.splitSize))
	scanner, err := newScanner(t, opened, fields, q.bounds, 1<<20)
	if err != nil {
		return outcome{}, nil, err
	}
	defer scanner.Close()
	reports, rows := make([]table.Report, len(splits)), make([][]string, len(splits))
	verdict := table.Verdict{Redo: map[int]table.Split{}}
	for i, split := range splits {
		verdict.Redo[i] = split
	}
	for round := 0; len(verdict.Redo) > 0; round++ {
		if round > len(splits) {
			t.Fatal("the splits never chain")
		}
		for i, split := range verdict.Redo {
			splits[i], rows[i] = split, nil
			report, err := scanner.Scan(context.Background(), split, func(b *column.Batch) error {
				if b.Rows > column.BatchRows || b.Rows > 1 && b.Size() > column.BatchBytes*9/8 {
					t.Errorf("a batch has %d rows and %d bytes", b.Rows, b.Size())
				}
				rows[i] = append(rows[i], showRows(b.Flat())...)
				return nil
			})
			if err != nil {
				return outcome{}, nil, err
			}
			reports[i] = report
		}
		verdict, err = opened.Source.Judge(opened.Schema, splits, throughJSON(t, reports))
		if err != nil || verdict.Widen != nil {
			return outcome{}, verdict.Widen, err
		}
		q.redone += len(verdict.Redo)
	}
	result := outcome{BadRows: verdict.BadRows}
	var columns []string
	for _, field := range fields {
		columns = append(columns, fmt.Sprint(opened.Columns[field].Name, " ", opened.Columns[field].Type))
	}
	result.Columns = strings.Join(columns, ", ")
	for i, report := range reports {
		if report.Rows != int64(len(rows[i])) {
			t.Errorf("split %d reports %d rows and emitted %d", i, report.Rows, len(rows[i]))
		}
		result.Rows = append(result.Rows, rows[i]...)
		result.ShortRows += report.ShortRows
	}
	return result, nil, nil
}

// readEveryWay reads a table unsplit and at each split size, and demands one outcome.
func readEveryWay(t testing.TB, d definition, sizes ...int64) outcome {
	t.Helper()
	whole := (&query{definition: d, splitSize: math.MaxInt64}).run(t)
	for _, size := range sizes {
		if diff := cmp.Diff(whole, (&query{definition: d, splitSize: size}).run(t)); diff != "" {
			t.Fatalf("splits of %d bytes (-unsplit +split):\n%s", size, diff)
		}
	}
	return whole
}

func sizesUpTo(limit int) []int64 {
	sizes := make([]int64, limit)
	for i := range sizes {
		sizes[i] = int64(i + 1)
	}
	return sizes
}

// check compares outcomes. The wanted Error is pieces of the message, joined by "...".
func check(t testing.TB, got, want outcome) {
	t.Helper()
	if want.Error != "" {
		for piece := range strings.SplitSeq(want.Error, "...") {
			if !strings.Contains(got.Error, piece) {
				t.Fatalf("got %+v, want an error with %q", got, piece)
			}
		}
		return
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func rowsOf(columns string, rows ...string) outcome { return outcome{Columns: columns, Rows: rows} }
func errorOf(pieces string) outcome                 { return outcome{Error: pieces} }
