// Package plantest runs tests of plans that are kept as text files.
//
// A file has cases, with an empty line between two. A case has comment lines that start with #, lines that start with
// "set" for the test to read, a query, a line ---- and the expected text. After "set outputs branches", each branch
// of a UNION ALL is an output. With the flag -update, a test rewrites the expected texts.
package plantest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/sql"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/text"
)

var update = flag.Bool("update", false, "rewrite the plans that the files in testdata expect")

// Case is a query that is bound to Tables.
type Case struct {
	Plan     *logical.Plan
	Settings map[string]string
}

// Run compares each case of each file in testdata with the text that describe gives.
func Run(t *testing.T, describe func(*testing.T, Case) string) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no files of cases", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			cases := strings.Split(strings.TrimSpace(string(data)), "\n\n")
			for i, paragraph := range cases {
				input, want, _ := strings.Cut(paragraph, "\n----\n")
				got := strings.TrimSpace(describe(t, parse(t, input)))
				cases[i] = input + "\n----\n" + got
				if got != want && !*update {
					t.Errorf("%s\ngives\n%s\nand not\n%s", input, got, want)
				}
			}
			if !*update {
				return
			}
			if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func parse(t *testing.T, input string) Case {
	c, query := Case{Settings: map[string]string{}}, ""
	for line := range strings.Lines(input) {
		if setting, ok := strings.CutPrefix(strings.TrimSpace(line), "set "); ok {
			name, value, _ := strings.Cut(setting, " ")
			c.Settings[name] = value
		} else if !strings.HasPrefix(line, "#") {
			query += line
		}
	}
	catalog := map[string][]sql.Column{}
	for name, t := range Tables() {
		for _, c := range t.Columns {
			catalog[name] = append(catalog[name], sql.Column{Field: c.Field})
		}
	}
	statement, err := sql.Parse(query)
	if err != nil {
		t.Fatal(err)
	}
	bound, err := statement.Bind(catalog, nil, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	c.Plan = bound.Plan
	if c.Settings["outputs"] == "branches" {
		splitUnion(c.Plan)
	}
	return c
}

// splitUnion makes an output of each branch of a UNION ALL.
func splitUnion(plan *logical.Plan) {
	whole := plan.Outputs[0]
	plan.Outputs = nil
	for i, branch := range whole.Root.Inputs() {
		output := logical.Output{Name: fmt.Sprint("out", i+1), Root: logical.Tree{Node: branch}, Fields: whole.Fields}
		plan.Outputs = append(plan.Outputs, output)
	}
}

// Tables returns those of a shop. The columns name and note are text, and the others BIGINT.
// The table accounts is in a database, and clicks has nested columns.
func Tables() table.Tables {
	tables := table.Tables{}
	add := func(name string, rows int64, columns string) *table.Table {
		t := &table.Table{Schema: table.Schema{Name: name}, Rows: rows}
		for _, name := range strings.Fields(columns) {
			c := table.Column{Field: column.Field{Name: name, Type: column.Int64.Type()}}
			if name == "name" || name == "note" {
				c.Type = column.Text.Type()
			}
			if name == "country" {
				c.Stats.Distinct = 200
			}
			c.Stats.Bytes = rows * table.ValueBytes(c.Type)
			t.Columns, t.Bytes = append(t.Columns, c), t.Bytes+c.Stats.Bytes
		}
		t.Source, tables[name] = evenSource{bytes: t.Bytes}, t
		return t
	}
	add("events", 200_000_000_000, "customer day")
	add("items", 400_000_000, "order_id product quantity")
	add("orders", 100_000_000, "id customer day amount note")
	add("customers", 50_000_000, "id country name")
	add("countries", 200, "id name")
	add("accounts", 1_000_000, "id owner balance").Capabilities = table.Capabilities{Connections: 3, ReadOnce: true}
	clicks := add("clicks", 1_000_000, "id page items")
	clicks.Columns[1].Type, _ = text.ParseType("STRUCT(url TEXT, title TEXT, device STRUCT(os TEXT, model TEXT))")
	clicks.Columns[2].Type, _ = text.ParseType("STRUCT(sku TEXT, price DOUBLE)[]")
	return tables
}

// evenSource can be split anywhere, and does nothing else.
type evenSource struct {
	table.Source
	bytes int64
}

func (s evenSource) Splits(_ table.Scan, size int64) (splits []table.Split) {
	for left := s.bytes; left > 0; left -= size {
		splits = append(splits, table.Split{Bytes: min(left, size)})
	}
	return splits
}
