package sqldb

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/text"
)

// goesAsJSON reports whether a database is sent a type's values as the text of JSON.
func goesAsJSON(t column.Type) bool { return t.Kind.IsNested() || t.JSON }

// storedFields returns a result's fields as a database gets them.
func storedFields(fields []column.Field) []column.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if goesAsJSON(field.Type) {
			fields[i].Type = column.Text.Type()
		}
	}
	return fields
}

// jsonColumns gives batches the types of storedFields.
type jsonColumns struct {
	batch column.Batch
	texts map[int]*column.Vector
}

// convert returns a batch that is valid until the next call.
func (c *jsonColumns) convert(b *column.Batch) *column.Batch {
	if c.texts == nil {
		c.texts = map[int]*column.Vector{}
		for i, v := range b.Columns {
			if goesAsJSON(v.Type) {
				c.texts[i] = column.NewVector(column.Text.Type())
			}
		}
	}
	c.batch.Rows, c.batch.Columns = b.Rows, append(c.batch.Columns[:0], b.Columns...)
	for i, converted := range c.texts {
		converted.Reset()
		text.AppendJSON(converted, b.Columns[i])
		c.batch.Columns[i] = converted
	}
	return &c.batch
}
