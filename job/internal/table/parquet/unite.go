package parquet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/table"
)

// typeSource is a type that a column has, and the first file in which it does.
type typeSource struct {
	column.Type
	url string
}

// uniteTypes returns the type that holds all of some others, whatever their order, or why there is none.
func uniteTypes(sources []typeSource) (united column.Type, conflict string) {
	if united, ok := uniteNested(sources); ok {
		return united, ""
	}
	// Widest first, so that text takes in types that have nothing else in common.
	slices.SortFunc(sources, func(a, b typeSource) int {
		rank := func(s typeSource) int {
			if s.Kind == column.Text {
				return int(column.Map) + 1
			}
			return int(s.Kind)
		}
		return cmp.Or(rank(b)-rank(a), cmp.Compare(b.Precision, a.Precision), cmp.Compare(b.Scale, a.Scale),
			cmp.Compare(a.String(), b.String()))
	})
	first := sources[0]
	united = first.Type
	for _, next := range sources[1:] {
		wider, ok := widen(united, next.Type)
		if !ok {
			return united, fmt.Sprintf("is %s in %s and a different %s in %s: %s",
				first.Type, first.url, next.Type, next.url, howToUnite(sources))
		}
		united = wider
	}
	return united, ""
}

// uniteNested unites types of one nested kind, part by part. The fields of structs match by name, and come in the
// order in which they first appear.
func uniteNested(sources []typeSource) (_ column.Type, ok bool) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s typeSource) bool { return s.Kind == column.Null })
	if len(sources) < 2 || slices.ContainsFunc(sources, func(s typeSource) bool { return !canUnite(s, sources[0]) }) {
		return column.Type{}, false
	}
	var fields []column.Field
	var parts [][]typeSource
	positions := map[string]int{}
	for _, s := range sources {
		seen := map[string]bool{}
		for _, field := range s.Fields() {
			key := table.NameKey(field.Name)
			if seen[key] {
				return column.Type{}, false
			}
			if _, found := positions[key]; !found {
				positions[key], fields, parts = len(fields), append(fields, field), append(parts, nil)
			}
			part, at := typeSource{field.Type, s.url}, positions[key]
			if !slices.ContainsFunc(parts[at], func(other typeSource) bool { return other.Type == part.Type }) {
				parts[at] = append(parts[at], part)
			}
			seen[key] = true
		}
	}
	for i := range fields {
		var conflict string
		if fields[i].Type, conflict = uniteTypes(parts[i]); conflict != "" {
			return column.Type{}, false
		}
	}
	return nestedOf(sources[0].Kind, fields), true
}

func canUnite(a, b typeSource) bool {
	return a.Kind == b.Kind && a.Kind.IsNested() && !a.Variant && !a.IsRow()
}

// nestedOf returns the type of a kind that has some Fields.
func nestedOf(kind column.Kind, fields []column.Field) column.Type {
	switch first := fields[0].Type; kind {
	case column.List:
		return column.ListOf(first)
	case column.Map:
		return column.MapOf(first.Fields()[0].Type, first.Fields()[1].Type)
	}
	return column.StructOf(fields...)
}

// howToUnite names a type that each of some others converts to.
func howToUnite(sources []typeSource) string {
	isNested := func(s typeSource) bool { return s.Kind.IsNested() }
	isUndated := func(s typeSource) bool {
		isTimestamp := s.Kind >= column.Timestamp && s.Kind <= column.TimestampTZ
		return s.Kind != column.Null && s.Kind != column.Date && !isTimestamp
	}
	switch {
	case slices.ContainsFunc(sources, isNested):
		return "make it JSON in `types`, leave it out of the query, or read those files as two tables"
	case slices.ContainsFunc(sources, isUndated):
		return "make it VARCHAR in `types`"
	}
	return "make it TIMESTAMP in `types`, which has microseconds and is in UTC"
}

func widen(a, b column.Type) (column.Type, bool) {
	switch {
	case b.Kind == column.Null:
		return a, true
	case a.Kind.IsNested() || b.Kind.IsNested():
		return a, false
	case a.Kind == column.Text && b.Kind == column.Binary, a.Kind == column.Binary && b.Kind == column.Text:
		return column.Binary.Type(), true
	case a.Kind == column.Text:
		return a, true
	case a.Kind.IsNumber() != b.Kind.IsNumber():
		return a, false
	case a.Kind.IsFloat() || b.Kind.IsFloat():
		return column.Float64.Type(), true // FLOAT would round an INTEGER
	}
	either, err := expr.Call("coalesce", expr.Column(1, a), expr.Column(2, b))
	if err != nil || either.Type.Scale < max(a.Scale, b.Scale) {
		return a, false
	}
	return either.Type, true
}
