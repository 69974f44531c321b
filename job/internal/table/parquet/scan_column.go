package parquet

import (
	"slices"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

// scanColumn is one of the fields being scanned. It may decode more rows than a batch then has room for.
type scanColumn struct {
	source *source
	chunks []*chunkReader
	nested nestedReader

	decoded    column.Vector      // the values, or their indices
	dictionary *column.Dictionary // if they are indices
	emitted    int                // the rows of decoded from here on are for the next batches
	counted    int                // the memory that the meter was last told of

	view, encoded column.Vector
}

func (c *scanColumn) memory() int {
	bytes := int(unsafe.Sizeof(*c)) + capacity(&c.decoded) + c.nested.memory()
	for _, chunk := range c.chunks {
		bytes += chunk.memory()
	}
	return bytes
}

// decode replaces the decoded rows with up to the given number, of not much more than limit bytes.
func (c *scanColumn) decode(t column.Type, rows, limit int) (err error) {
	c.dictionary, c.emitted = nil, 0
	if cap(c.decoded.Data) > column.BatchBytes+2*len(c.decoded.Data) { // a long value has passed
		c.decoded.Data = nil
	}
	if !t.Kind.IsNested() {
		c.decoded.Type = column.Uint32.Type()
		c.decoded.Reset()
		c.dictionary, err = c.chunks[0].readIndices(&c.decoded, rows)
	}
	if c.dictionary != nil || err != nil {
		return err
	}
	c.decoded.Type = t
	c.decoded.Reset()
	if t.Kind.IsNested() {
		return c.nested.readRows(&c.decoded, c.source.layout, c.chunks, rows, limit)
	}
	return c.chunks[0].readRows(&c.decoded, rows, limit)
}

// shortEntry is the length of a dictionary's entries up to which it isn't worth a pass to find a batch's size.
const shortEntry = 32

// fit returns how many of the next rows to emit, and about their bytes when they are flat. That size is what limits a
// batch, as any operator may flatten it.
func (c *scanColumn) fit(rows, limit int) (count, bytes int) {
	rows = min(rows, c.decoded.Len-c.emitted)
	c.view = c.decoded.View(c.emitted, c.emitted+rows)
	if c.dictionary == nil {
		return rows, c.view.Size()
	}
	if width := c.dictionary.Values.Type.Width(); width > 0 {
		return rows, rows*width + len(c.view.Nulls)
	}
	if longest := c.chunks[0].indices.longest; longest <= shortEntry {
		return rows, rows * (longest + 4)
	}
	offsets := c.dictionary.Values.Offsets
	for i, index := range column.Values[uint32](&c.view) {
		if bytes >= limit {
			return i, bytes
		}
		bytes += int(offsets[index+1]-offsets[index]) + 4
	}
	return rows, bytes
}

// emit returns the next rows.
func (c *scanColumn) emit(rows int) *column.Vector {
	c.view = c.decoded.View(c.emitted, c.emitted+rows)
	c.emitted += rows
	if c.dictionary == nil {
		return &c.view
	}
	c.encoded.SetDictionary(c.dictionary, column.Values[uint32](&c.view), c.view.Nulls)
	return &c.encoded
}

// close checks that the column ended where its row group did.
func (c *scanColumn) close() error {
	if c.nested.hasRows() || slices.ContainsFunc(c.chunks, func(c *chunkReader) bool { return !c.exhausted() }) {
		return damaged("the column has more rows than its row group")
	}
	for _, chunk := range c.chunks {
		if err := chunk.endPage(); err != nil {
			return err
		}
	}
	return nil
}
