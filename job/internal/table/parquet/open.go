package parquet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
)

// footerSummary is the little of a footer that a table keeps.
type footerSummary struct {
	fields    []column.Field
	groups    []groupSize
	sizes     []int64
	varieties []variety
}

// typeSource is a type that a column has, and the first file in which it does.
type typeSource struct {
	column.Type
	url string
}

// Open implements fileformat.Format.
func (Format) Open(ctx context.Context, o *fileformat.Opener) (fileformat.Contents, error) {
	if others, err := table.Without(o.Options); others != nil || err != nil {
		return nil, fault.Invalidf("table %q is Parquet, but has settings for CSV: remove them", o.Name)
	}
	t, c := o.Table, &contents{Groups: make([][]groupSize, len(o.Files))}
	var types [][]typeSource // by position in the table
	var varieties []variety
	read := func(_ int, file fileformat.File, account *memory.Account) (footerSummary, error) {
		// Hadoop leaves an empty object under the name of each folder.
		if file.Size == 0 && traits.NameOf(file.URL) == "" {
			return footerSummary{}, nil
		}
		return summariseFooter(file, account)
	}
	err := fileformat.ReadFiles(ctx, o, 0, len(o.Files), read, func(index int, footer footerSummary) error {
		c.Groups[index] = footer.groups
		for _, group := range footer.groups {
			t.Rows += group.Rows
		}
		for i, name := range table.FieldNames(footer.fields) {
			position, stored := o.Position(name), footer.fields[i].Type
			if position == len(types) {
				types, varieties = append(types, nil), append(varieties, variety{})
			}
			varieties[position] = varieties[position].with(footer.varieties[i])
			t.Columns[position].Stats.Bytes += footer.sizes[i]
			if !slices.ContainsFunc(types[position], func(s typeSource) bool { return s.Type == stored }) {
				types[position] = append(types[position], typeSource{stored, o.Files[index].URL})
			}
		}
		return nil
	})
	for i, sources := range types {
		united := &t.Columns[i]
		united.Type, united.Unreadable = uniteTypes(sources)
		varieties[i].describe(&united.Stats, t.Rows)
		united.MaybeText = united.Type.Kind == column.Binary
		united.Stats.Bytes = max(united.Stats.Bytes, t.Rows*int64(united.Type.Width()))
	}
	return c, err
}

// summariseFooter leaves the summary's memory reserved.
func summariseFooter(file fileformat.File, account *memory.Account) (footerSummary, error) {
	footer, err := readFooter(file.ReaderAt, file.Size, account, footerUse{local: !file.IsRemote()})
	if err != nil {
		return footerSummary{}, err
	}
	summary := footerSummary{footer.Fields, make([]groupSize, len(footer.Groups)), footer.Sizes, footer.varieties}
	for i, group := range footer.Groups {
		summary.groups[i] = groupSize{Rows: group.Rows, Bytes: group.Stored}
	}
	footer.Close()
	bytes := len(summary.groups) * int(unsafe.Sizeof(groupSize{}))
	for _, field := range summary.fields {
		bytes += 2*int(unsafe.Sizeof(field)) + int(unsafe.Sizeof(variety{})) + len(field.Name)
	}
	return summary, account.Reserve(bytes)
}

// uniteTypes returns the type that holds all of some others, whatever their order, or why there is none.
func uniteTypes(sources []typeSource) (united column.Type, conflict string) {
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

// howToUnite names a type that each of some others converts to.
func howToUnite(sources []typeSource) string {
	isNested := func(s typeSource) bool { return s.Kind.IsNested() }
	isUndated := func(s typeSource) bool {
		isTimestamp := s.Kind >= column.Timestamp && s.Kind <= column.TimestampTZ
		return s.Kind != column.Null && s.Kind != column.Date && !isTimestamp
	}
	switch {
	case slices.ContainsFunc(sources, isNested):
		return "leave it out of the query, or read those files as two tables"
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
