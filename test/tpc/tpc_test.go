package main

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var scale = flag.Float64("scale", 0.1, "of the tables")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryQueryGivesDuckDBsRows(t *testing.T) {
	tenon := filepath.Join(t.TempDir(), "tenon")
	build := exec.Command("go", "-C", "../..", "build", "-o", tenon, "./cmd/tenon")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build tenon: %v\n%s", err, output)
	}
	for suite, count := range map[string]int{"tpch": 22, "tpcds": 99} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			db, err := connect()
			check(t, err)
			s := suiteRun{db: db, tenon: tenon, dir: t.TempDir()}
			queries, err := generate(db, suite, s.dir, *scale)
			check(t, err)
			withRows := 0
			for i, query := range queries {
				t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) { withRows += min(s.compare(t, i, query), 1) })
			}
			if len(queries) != count || withRows < count*3/4 {
				t.Errorf("%d of %d queries gave rows, of the %d that there should be", withRows, len(queries), count)
			}
		})
	}
}

type suiteRun struct {
	db         connection
	tenon, dir string
}

// compare returns how many rows the query gives.
func (s suiteRun) compare(t *testing.T, index int, query string) int {
	want := s.answer(t, strings.TrimRight(query, "; \n"))
	for _, settings := range [][]string{nil, {"--set=resources.memory=128Mi", "--set=tuning.join=sort-merge"}} {
		out := t.TempDir()
		run := exec.Command(s.tenon, append([]string{"run", jobPath(s.dir, index), "--set=work=" + out + "/work"},
			settings...)...)
		run.Env = append(os.Environ(), "DATA="+s.dir, "OUT="+out+"/rows", "TENON_PROGRESS=none",
			"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1")
		if output, err := run.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", settings, err, output)
		}
		got := s.answer(t, "FROM "+quoted(out+"/rows/*.parquet"))
		if !slices.Equal(got.columns, want.columns) || len(got.rows) != len(want.rows) {
			t.Fatalf("%v: got %d rows of %q, want %d of %q", settings, len(got.rows), got.columns, len(want.rows),
				want.columns)
		}
		for i, row := range got.rows {
			if !want.has(i, row) {
				t.Fatalf("%v: row %d is %q, want %q", settings, i, row, want.rows[i])
			}
		}
	}
	return len(want.rows)
}

type answer struct {
	columns []string // each a name and a type
	rows    [][]string
}

// answer sorts the rows, by floats last.
func (s suiteRun) answer(t *testing.T, query string) (a answer) {
	t.Helper()
	_, err := s.db.texts("CREATE OR REPLACE TEMP TABLE result AS " + query)
	check(t, err)
	a.columns, err = s.db.texts(
		"SELECT column_name || ' ' || replace(column_type, 'HUGEINT', 'DECIMAL(38,0)') FROM (DESCRIBE result)")
	check(t, err)
	var exact, floats []string
	for i := range a.columns {
		if a.isFloat(i) {
			floats = append(floats, strconv.Itoa(i+1))
		} else {
			exact = append(exact, strconv.Itoa(i+1))
		}
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	_, err = s.db.texts(fmt.Sprintf("COPY (FROM result ORDER BY %s) TO %s (HEADER false, NULLSTR 'NULL')",
		strings.Join(append(exact, floats...), ", "), quoted(path)))
	check(t, err)
	text, err := os.ReadFile(path)
	check(t, err)
	a.rows, err = csv.NewReader(strings.NewReader(string(text))).ReadAll()
	check(t, err)
	return a
}

func (a answer) isFloat(column int) bool { return strings.HasSuffix(a.columns[column], " DOUBLE") }

// has compares floats to nine digits.
func (a answer) has(index int, row []string) bool {
	for i, want := range a.rows[index] {
		x, _ := strconv.ParseFloat(want, 64)
		y, _ := strconv.ParseFloat(row[i], 64)
		if isNear := a.isFloat(i) && math.Abs(x-y) < 1e-9*math.Abs(x); row[i] != want && !isNear {
			return false
		}
	}
	return true
}
