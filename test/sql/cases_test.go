package sql

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/tenon/tenon/job"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata: rows from DuckDB, refusals from tenon")

// entry is a paragraph of a case file. After any # comments, its first line is one of these:
//
//	table NAME COLUMN TYPE, ...     then the rows as CSV. It replaces any table of that name
//	inferred NAME COLUMN TYPE, ...  likewise, but only DuckDB is told the types
//	param NAME VALUE
//	query                           then SQL, a line of ----, and the rows in any order
//	ordered                         likewise, in that order
//	refused                         then SQL, a line of ----, and the first line of the error
//
// Where DuckDB refuses a query or gets it wrong, the SQL goes on with the line inDuckDB and a query of the same
// meaning.
type entry struct {
	line     int
	comments []string
	head     string
	body     string
	answer   []string
}

const inDuckDB = "\n-- in DuckDB:\n"

func readEntries(t *testing.T, path string) []*entry {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	var entries []*entry
	line := 1
	for paragraph := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n\n") {
		e, lines := &entry{line: line}, strings.Split(paragraph, "\n")
		line += len(lines) + 1
		for strings.HasPrefix(lines[0], "#") {
			e.comments, lines = append(e.comments, lines[0]), lines[1:]
		}
		if i := slices.Index(lines, "----"); i >= 0 {
			lines, e.answer = lines[:i], lines[i+1:]
		}
		e.head, e.body = lines[0], strings.Join(lines[1:], "\n")
		entries = append(entries, e)
	}
	return entries
}

func writeEntries(t *testing.T, path string, entries []*entry) {
	t.Helper()
	var paragraphs []string
	for _, e := range entries {
		lines := append(slices.Clone(e.comments), e.head)
		if e.body != "" {
			lines = append(lines, e.body)
		}
		if e.answer != nil {
			lines = append(append(lines, "----"), e.answer...)
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
	}
	check(t, os.WriteFile(path, []byte(strings.Join(paragraphs, "\n\n")+"\n"), 0o644))
}

// fixture is what the entries of a file have defined so far, for each engine.
type fixture struct {
	tables map[string]job.Table
	views  map[string]string // DuckDB's query for each table
	params map[string]string
}

// newFixture starts with the table floats, whose NaNs differ in ways that text can't show.
func newFixture(t *testing.T) *fixture {
	type row struct {
		X float64 `parquet:"x"`
	}
	path := filepath.Join(t.TempDir(), "floats.parquet")
	check(t, parquet.WriteFile(path, []row{
		{math.Copysign(0, -1)}, {0}, {0}, {math.Float64frombits(0x7FF8000000000000)},
		{math.Float64frombits(0xFFF8000000000001)},
	}))
	return &fixture{
		tables: map[string]job.Table{"floats": {URL: []string{path}}},
		views:  map[string]string{"floats": "FROM " + quoted(path)},
		params: map[string]string{},
	}
}

func (f *fixture) addTable(t *testing.T, definition, rows string, declared bool) {
	name, columns, _ := strings.Cut(definition, " ")
	var names, pairs []string
	types := map[string]string{}
	for c := range strings.SplitSeq(columns, ", ") {
		split := strings.LastIndex(c, " ")
		columnName, columnType := c[:split], c[split+1:]
		names, pairs = append(names, columnName), append(pairs, quoted(columnName)+": "+quoted(columnType))
		if declared {
			types[columnName] = columnType
		}
	}
	path := filepath.Join(t.TempDir(), name+".csv")
	check(t, os.WriteFile(path, []byte(strings.TrimSpace(strings.Join(names, ",")+"\n"+rows)+"\n"), 0o644))
	f.tables[name] = job.Table{
		URL: []string{path}, Types: types, Header: new(true), Delimiter: ",", Nulls: []string{null},
	}
	f.views[name] = fmt.Sprintf(
		`FROM read_csv(%s, auto_detect = false, header = true, escape = '"', nullstr = '%s', columns = {%s})`,
		quoted(path), null, strings.Join(pairs, ", "))
}

// answerOf formats records as a case file has them.
func answerOf(records [][]string, ordered bool) []string {
	var lines []string
	for _, record := range records {
		lines = append(lines, strings.Join(record, " | "))
	}
	if !ordered {
		slices.Sort(lines[1:])
	}
	return lines
}

func (f *fixture) askDuckDB(t *testing.T, e *entry) []string {
	dir, script, query := t.TempDir(), "", strings.TrimSuffix(e.body, ";")
	if _, own, found := strings.Cut(query, inDuckDB); found {
		query = own
	}
	for name, view := range f.views {
		script += fmt.Sprintf("CREATE TABLE %s AS %s;\n", name, view)
	}
	for name, value := range f.params {
		query = strings.ReplaceAll(query, "$"+name, quoted(value))
	}
	if problems := runDuckDB(t, dir, script+copyToCSV(query, "want.csv")); problems != "" {
		t.Fatalf("DuckDB: %s", problems)
	}
	records, err := readCSV(filepath.Join(dir, "want.csv"))
	check(t, err)
	return answerOf(records, e.head == "ordered")
}

func (f *fixture) askTenon(t *testing.T, e *entry, tuning job.Tuning) []string {
	query, _, _ := strings.Cut(e.body, inDuckDB)
	spec := job.Spec{Tables: maps.Clone(f.tables), Params: f.params, Query: query, Tuning: tuning}
	folder, err := runTenon(t, spec, job.Output{Format: "csv", NullAs: null}, t.TempDir())
	if e.head == "refused" {
		if _, statErr := os.Stat(folder + "_SUCCESS"); !errors.Is(err, job.ErrInvalid) || statErr == nil {
			t.Fatalf("%s\nwant a refusal and no output, got %v", e.body, err)
		}
		first, _, _ := strings.Cut(err.Error(), "\n")
		return []string{first}
	}
	if err != nil {
		t.Fatalf("%s\n%+v: %v", e.body, tuning, err)
	}
	files, err := filepath.Glob(folder + "part-*")
	check(t, err)
	var all [][]string
	for _, file := range files {
		records, err := readCSV(file)
		check(t, err)
		if len(records) == 0 {
			t.Fatalf("%s\n%+v: %s has no header", e.body, tuning, file)
		}
		all = append(all, records[min(len(all), 1):]...)
	}
	if all == nil {
		t.Fatalf("%s\n%+v: no file was written", e.body, tuning)
	}
	return answerOf(all, e.head == "ordered")
}

func (f *fixture) runCase(t *testing.T, e *entry) {
	switch {
	case *update && e.head == "refused":
		e.answer = f.askTenon(t, e, job.Tuning{})
	case *update:
		e.answer = f.askDuckDB(t, e)
	}
	for i, join := range strategies {
		for _, size := range []int64{0, []int64{200, 40, 100, 70}[i]} {
			tuning := job.Tuning{Join: join, SplitSize: size, PartitionSize: size}
			if diff := cmp.Diff(e.answer, f.askTenon(t, e, tuning)); diff != "" {
				t.Fatalf("%s\n%+v (-want +got):\n%s", e.body, tuning, diff)
			}
			if e.head == "refused" {
				return
			}
		}
	}
}

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	check(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			f, entries := newFixture(t), readEntries(t, path)
			for _, e := range entries {
				switch kind, rest, _ := strings.Cut(e.head, " "); kind {
				case "table", "inferred":
					f.addTable(t, rest, e.body, kind == "table")
				case "param":
					name, value, _ := strings.Cut(rest, " ")
					f.params[name] = value
				case "query", "ordered", "refused":
					t.Run(fmt.Sprintf("line %d", e.line), func(t *testing.T) { f.runCase(t, e) })
				default:
					t.Fatalf("line %d: unknown entry %q", e.line, e.head)
				}
			}
			if *update {
				writeEntries(t, path, entries)
			}
		})
	}
}
