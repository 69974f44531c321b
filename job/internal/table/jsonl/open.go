package jsonl

import (
	"context"
	"fmt"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Open implements fileformat.Format.
func (Format) Open(ctx context.Context, o *fileformat.Opener) (fileformat.Contents, error) {
	settings, err := decodeOptions(o.Options)
	if err != nil {
		return nil, fmt.Errorf("table %q: %w", o.Name, err)
	}
	read := func(i int, file fileformat.File, account *memory.Account) (*sample, error) {
		s := &sample{declared: o.Types}
		return s, s.take(textfile.SourceOf(file), settings, textfile.SampleSize(i, len(o.Files)), account)
	}
	c := &contents{Options: settings, Files: make([]layout, len(o.Files))}
	var all sample
	err = fileformat.ReadFiles(ctx, o, 0, len(o.Files), read, func(i int, s *sample) error {
		c.Files[i], o.Table.Rows = s.layout, o.Table.Rows+s.rows
		if all.fault == nil && s.fault != nil {
			all.fault = fault.Invalidf("table %q: %s, %w", o.Name, o.Files[i].URL, s.fault)
		}
		all.mergeRecords(&all.records, &s.records)
		return all.check()
	})
	if err != nil {
		return nil, err
	}
	if len(all.records.Fields) == 0 && len(o.Types) == 0 && all.fault != nil {
		return nil, all.fault
	}
	addColumns(o, &all.records)
	return c, nil
}

func addColumns(o *fileformat.Opener, records *shape) {
	t := o.Table
	for i, f := range records.inferFields() {
		position := o.Position(f.Name)
		c := &t.Columns[position]
		c.Type, c.Inferred, c.Stats.Bytes = f.Type, true, t.Rows*int64(f.Type.Width())
		if f.Type.Width() == 0 {
			c.Stats.Bytes = records.Fields[i].bytes + 4*t.Rows
		}
	}
}
