package jsonl

import (
	"slices"
	"sync"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
)

// NewEncoding implements fileformat.Format.
func (Format) NewEncoding(o fileformat.Output) (fileformat.Encoding, error) {
	if others, err := table.Without(o.Options, "compression"); others != nil || err != nil {
		return nil, fault.Invalidf("output %s is JSON Lines, but has settings for CSV: remove them", o.URL)
	}
	fields := slices.Clone(o.Fields)
	for i, name := range table.FieldNames(fields) {
		fields[i].Name = name
	}
	r := records{column.StructOf(fields...)}
	return textfile.Lines{Append: r.appendLines, Room: r.room, Compression: o.Compression}, nil
}

// records writes rows as structs of a type.
type records struct{ column.Type }

func (r records) of(b *column.Batch) *column.Vector {
	return &column.Vector{Type: r.Type, Len: b.Rows, Children: b.Columns}
}

// Thousands of encoders may be open, and only a few at work.
var spellings = sync.Pool{New: func() any { return column.NewVector(column.Text.Type()) }}

func (r records) appendLines(dst []byte, b *column.Batch) []byte {
	spelled := spellings.Get().(*column.Vector)
	spelled.Reset()
	text.AppendJSON(spelled, r.of(b))
	dst = slices.Grow(dst, len(spelled.Data)+b.Rows)
	for row := range b.Rows {
		dst = append(append(dst, spelled.Bytes(row)...), '\n')
	}
	if cap(spelled.Data) <= 4*column.BatchBytes {
		spellings.Put(spelled)
	}
	return dst
}

// room allows for values that are longer as text, and for a copy of them as fields, as objects and as lines.
func (r records) room(b *column.Batch, size int) int {
	return 3 * (2*size + textfile.NameBytes(r.of(b.Flat())))
}

// HasRows implements fileformat.Format.
func (Format) HasRows(file fileformat.File, _ table.Opaque) (bool, error) {
	return textfile.HasRows(file, false)
}
