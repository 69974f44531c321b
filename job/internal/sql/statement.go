// Package sql parses a SELECT and binds it to tables, giving a plan.Query that means what the text means in DuckDB.
//
// The text goes through four steps. The lexer and the grammar make a syntax tree. The resolver turns its expressions
// into terms and finds what each name in FROM stands for. The binder then types the terms, and lowers each SELECT to
// the few operators and functions that package plan knows. It leaves all optimising to that package.
package sql

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/plan"
)

// Column is a column of a table.
type Column struct {
	column.Field
	Inferred bool // a CSV column whose type was only guessed
}

// Statement is a parsed query. It may be bound any number of times, also at once.
type Statement struct {
	text   string
	query  *query
	tables []string
}

// Parse checks a query's syntax. Its errors, like Bind's, are faults that show the place in the query.
func Parse(query string) (*Statement, error) {
	s := &Statement{text: query}
	if err := catch(query, s.parse); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Statement) parse() {
	if len(s.text) > maxLength {
		panic(refuse(0, "the query is longer than %d bytes; put long lists in a table", maxLength))
	}
	if !utf8.ValidString(s.text) {
		panic(refuse(strings.IndexRune(s.text, utf8.RuneError), "the query is not valid UTF-8"))
	}
	parsed, err := parser().ParseString("", s.text)
	if err != nil {
		at := 0
		if located, ok := errors.AsType[participle.Error](err); ok {
			at = located.Position().Offset
		}
		panic(syntaxError(s.text, at))
	}
	var r resolver
	r.query(parsed.Query)
	s.query, s.tables = parsed.Query, r.tables
}

// Tables returns the names of the tables that the query reads, each once, as first written.
func (s *Statement) Tables() []string { return slices.Clone(s.tables) }

// Bind resolves names in any letter case, and leaves the map's own spelling in each plan.Scan. asText gives, by table,
// the positions of the inferred columns that met text and so were bound as VARCHAR.
func (s *Statement) Bind(tables map[string][]Column, params map[string]string) (q *plan.Query, asText map[string][]int, err error) {
	retyped := map[origin]bool{}
	for {
		before := len(retyped)
		err = catch(s.text, func() { q = newBinder(s.text, tables, params, retyped).root(s.query) })
		if len(retyped) == before {
			break
		}
	}
	if err != nil {
		return nil, nil, err
	}
	asText = map[string][]int{}
	for o := range retyped {
		asText[o.table] = append(asText[o.table], o.position)
	}
	for _, positions := range asText {
		slices.Sort(positions)
	}
	return q, asText, nil
}
