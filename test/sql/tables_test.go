package sql

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job"
)

// class is a family of types whose values the generator treats alike.
type class int

const (
	whole class = iota
	decimal
	double // always a multiple of a small power of two, so that a sum doesn't depend on its order
	text
	moment
	boolean
	list    // of INTEGER
	record  // of recordType
	mapping // from VARCHAR to INTEGER
	classes
)

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

type tableColumn struct {
	name, sqlType string
	class         class
	value         func(row int) string // as SQL
}

type table struct {
	name    string
	columns []tableColumn
	rows    int
	format  string
	files   int
}

var words = []string{
	"", "a", "A", "ab", "b", "a b", "née", "x,y", `q"r`, "it's", "a long value that shares its start 1",
	"a long value that shares its start 2",
}

// newTables makes tables whose columns have the same names, and types that differ. The first is tiny.
func newTables(d dice) []table {
	sizes := []int{pick(d, 0, 1, 3), 4 + d.IntN(12), 10 + d.IntN(40), 20 + d.IntN(100), pick(d, 0, 200, 600, 3000)}
	var tables []table
	for i, rows := range sizes {
		t := table{
			name: "t" + strconv.Itoa(i), columns: newColumns(d), rows: rows,
			format: pick(d, "parquet", "csv"), files: 1 + d.IntN(3),
		}
		if t.format == "parquet" {
			t.columns = slices.Insert(t.columns, len(t.columns)-1, nestedColumns(d)...)
		}
		tables = append(tables, t)
	}
	return tables
}

func newColumns(d dice) []tableColumn {
	// draw makes a column's source of numbers below n, of which one may be far commoner than the rest.
	draw := func(n int) func() int {
		n = pick(d, min(n, 3), min(n, 10), n)
		hot, heat := d.IntN(n), pick(d, 0, 0, 70)
		return func() int {
			if d.chance(heat) {
				return hot
			}
			return d.IntN(n)
		}
	}
	newColumn := func(name string, c class, sqlType string, n int, spell func(int) string) tableColumn {
		next, nulls := draw(n), pick(d, 0, 0, 0, 10, 10, 10, 10, 40, 40, 100)
		return tableColumn{name, sqlType, c, func(int) string {
			if d.chance(nulls) {
				return null
			}
			return spell(next())
		}}
	}
	key := pick(d,
		tableColumn{class: whole, sqlType: pick(d, "INTEGER", "BIGINT")},
		tableColumn{
			class: whole, sqlType: pick(d, "TINYINT", "SMALLINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"),
		},
		pick(d, tableColumn{class: decimal, sqlType: "DECIMAL(9,2)"},
			tableColumn{class: decimal, sqlType: "DECIMAL(20,0)"},
			tableColumn{class: double, sqlType: "DOUBLE"}, tableColumn{class: double, sqlType: "FLOAT"}))
	return []tableColumn{
		{"id", "INTEGER", whole, strconv.Itoa},
		newColumn("k", key.class, key.sqlType, 60, strconv.Itoa),
		newColumn("n", whole, pick(d, "INTEGER", "BIGINT"), 200, func(i int) string { return strconv.Itoa(i - 2) }),
		newColumn("m", decimal, pick(d, "DECIMAL(9,2)", "DECIMAL(15,2)", "DECIMAL(24,3)"), 900, func(i int) string {
			return fmt.Sprintf("%.2f", float64(i-2)*0.35)
		}),
		newColumn("x", double, "DOUBLE", 80, func(i int) string {
			if i == 7 {
				return "'nan'::DOUBLE"
			}
			return fmt.Sprintf("%.2f::DOUBLE", float64(i-2)/4)
		}),
		newColumn("s", text, "VARCHAR", len(words), func(i int) string { return quoted(words[i]) }),
		newColumn("d", moment, pick(d, "DATE", "DATE", "TIMESTAMP"), 90, func(i int) string {
			return fmt.Sprintf("TIMESTAMP '2023-12-30' + INTERVAL %d HOUR", 12*i)
		}),
		newColumn("b", boolean, "BOOLEAN", 2, func(i int) string { return strconv.FormatBool(i == 1) }),
	}
}

// create returns the statements by which DuckDB makes the table and writes its files.
func (t table) create() string {
	var script strings.Builder
	var definitions, rows []string
	for _, c := range t.columns {
		definitions = append(definitions, c.name+" "+c.sqlType)
	}
	fmt.Fprintf(&script, "CREATE TABLE %s (%s);\n", t.name, strings.Join(definitions, ", "))
	for row := range t.rows {
		var values []string
		for _, c := range t.columns {
			values = append(values, c.value(row))
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	if rows != nil {
		fmt.Fprintf(&script, "INSERT INTO %s VALUES %s;\n", t.name, strings.Join(rows, ", "))
	}
	for file := range t.files {
		fmt.Fprintf(&script, "COPY (FROM %s WHERE id * %d // %d = %d) TO '%[1]s-%[4]d.%s';\n",
			t.name, t.files, max(t.rows, 1), file, t.format)
	}
	return script.String()
}

func (t table) spec(dir string) job.Table {
	spec := job.Table{URL: []string{filepath.Join(dir, t.name+"-*."+t.format)}}
	if t.format == "csv" {
		spec.Header, spec.Types = new(true), map[string]string{}
		for _, c := range t.columns {
			spec.Types[c.name] = c.sqlType
		}
	}
	return spec
}
