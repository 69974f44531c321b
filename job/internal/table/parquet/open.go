package parquet

import (
	"context"
	"slices"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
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
