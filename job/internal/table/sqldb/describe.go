package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/text"
)

// Source is a table or a query, as a job gives it.
type Source struct {
	Table       string            `json:"table,omitempty"`
	Query       string            `json:"query,omitempty"`
	SplitBy     string            `json:"splitBy,omitempty"`
	Connections int               `json:"connections,omitempty"`
	Types       map[string]string `json:"types,omitempty"`
}

// Relation is a Source that has been looked at.
type Relation struct {
	Fields     []column.Field `json:"fields"`
	Unreadable []string       `json:"unreadable"` // for each field, why it can't be read, or ""
	Rows       int64          `json:"rows"`       // an estimate
	Sizes      []int64        `json:"sizes"`      // for each field, an estimate of the whole column's bytes in memory
	Readers    int            `json:"readers"`    // the most scans at once, besides Pin's; 1 means a single Range
	Warnings   []string       `json:"warnings,omitempty"`

	From    string   `json:"from"` // what to select from
	Origins []origin `json:"origins"`
	Split   *split   `json:"split,omitempty"`
	Pinned  bool     `json:"pinned,omitempty"` // the scans share a snapshot
}

// origin is the column that a field comes from.
type origin struct {
	TypeName string      `json:"typeName"`
	Type     column.Type `json:"type"`             // its own, which the field's may override
	Parsed   bool        `json:"parsed,omitempty"` // its values are read from their text
	Opaque   bool        `json:"opaque,omitempty"` // they don't compare as the field's do
	Length   int         `json:"length,omitempty"` // of the longest, as declared or else as sampled; 0 if unknown
}

// unknownRows stands in for an estimate. It is large enough that no join expects to hold the table in memory.
const unknownRows = 10_000_000

// finalSemicolon matches what ends a statement in a script, but can't stand in a subquery.
var finalSemicolon = lazy.Regexp(`;[;\s]*(--[^\n'"]*\s*)*$`)

// Describe finds a source's columns and size, and the way to split it.
func Describe(ctx context.Context, url string, source Source) (*Relation, error) {
	s, err := connect(ctx, url, toRead)
	if err != nil {
		return nil, err
	}
	defer s.close()
	r := &Relation{Readers: 1}
	table, columns, err := r.locate(ctx, s, source)
	if err != nil {
		return nil, err
	}
	loose, err := r.setTypes(columns, source.Types)
	if err != nil {
		return nil, err
	}
	if err := r.inferTypes(ctx, s, loose); err != nil {
		return nil, fmt.Errorf("sample the rows: %w", err)
	}
	known, err := s.statistics(ctx, s, table, r.From)
	if err != nil {
		return nil, fmt.Errorf("look up the size: %w", err)
	}
	r.Rows = cmp.Or(known.rows, unknownRows)
	if sampling := s.fetching(url, r.Origins, sampleFetchBytes); table != nil && sampling != url {
		s.close()
		if s, err = connect(ctx, sampling, toRead); err != nil {
			return nil, err
		}
		defer s.close()
	}
	if err := r.estimateSizes(ctx, s, table != nil); err != nil {
		return nil, fmt.Errorf("sample the rows: %w", err)
	}
	if err := r.planSplit(ctx, s, source, known); err != nil {
		return nil, err
	}
	return r, nil
}

// locate sets From, and returns the columns. The table is nil for a query.
func (r *Relation) locate(ctx context.Context, s *session, source Source) (*tableName, []Column, error) {
	if source.Table == "" {
		r.From = "(\n" + finalSemicolon().ReplaceAllString(source.Query, "") + "\n) q"
		columns, err := s.resultColumns(ctx, r.From)
		if err != nil {
			return nil, nil, fmt.Errorf("run its query: %w", err)
		}
		return nil, columns, nil
	}
	names, err := s.spellings(source.Table)
	var columns []Column
	for _, name := range names {
		r.From = s.name(name)
		columns, err = s.resultColumns(ctx, r.From)
		if err == nil {
			return &name, columns, nil
		} else if s.classify(err) != noTable {
			break
		}
	}
	return nil, nil, fmt.Errorf("read %s: %w", source.Table, err)
}

func (s *session) resultColumns(ctx context.Context, from string) (columns []Column, err error) {
	if err := s.checkText(ctx, s, from); err != nil {
		return nil, err
	}
	var types []*sql.ColumnType
	err = s.read(ctx, "SELECT * FROM "+from+" WHERE 1 = 0", nil, func(rows *sql.Rows) (err error) {
		types, err = rows.ColumnTypes()
		return err
	})
	for _, t := range types {
		if slices.Contains(namesOf(columns), t.Name()) {
			return nil, fault.Invalidf("two columns are named %q; give one another name with AS", t.Name())
		}
		d := s.declaration(t)
		c := s.describe(d)
		c.Name, c.Declared = t.Name(), d.name
		if length, ok := t.Length(); ok && length <= math.MaxInt32 {
			c.Length = int(length)
		}
		columns = append(columns, c)
	}
	return columns, err
}

// setTypes sets the fields, and returns those whose type only their values can tell.
func (r *Relation) setTypes(columns []Column, types map[string]string) (loose []int, err error) {
	names := namesOf(columns)
	given := map[int]column.Type{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		i := findName(names, name)
		if i < 0 {
			return nil, fault.Invalidf("types names the column %q, which it doesn't have%s",
				name, fault.Suggest(name, names))
		}
		given[i], err = text.ParseType(types[name])
		if err == nil {
			err = table.CheckScalar(given[i])
		}
		if err != nil {
			return nil, fmt.Errorf("types.%s: %w", name, err)
		}
	}
	r.Unreadable = make([]string, len(columns))
	for i, c := range columns {
		t, isGiven := given[i]
		if !isGiven {
			t = c.Type
		}
		switch {
		case isGiven:
		case c.Declared == unreadableType:
			r.Unreadable[i] = "has a type that can't be read; convert it to text in the table's query"
		case c.Wide || t.Kind == column.Null:
			loose = append(loose, i)
		}
		parsed := t != c.Type && (t.Kind != column.Decimal || c.Type.Kind != column.Decimal)
		r.Fields = append(r.Fields, column.Field{Name: c.Name, Type: t})
		r.Origins = append(r.Origins, origin{
			TypeName: c.Declared, Type: c.Type, Parsed: parsed, Opaque: c.Opaque || parsed, Length: c.Length,
		})
	}
	return loose, nil
}

// unreadableType is the name that a dialect's declaration gives a type which its driver can't decode.
const unreadableType = "unreadable"
