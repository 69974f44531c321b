package parquet

import (
	"github.com/tenon/tenon/job/internal/column"
)

// readRows fills an empty vector with rows of a column that is not nested. If its values vary in length, it stops
// early once they take limit bytes.
func (c *chunkReader) readRows(dst *column.Vector, rows, limit int) error {
	for dst.Len < rows {
		room := limit
		if dst.Type.Width() == 0 {
			room -= len(dst.Data)
		}
		if room <= 0 {
			break
		}
		if err := c.advance(); err != nil {
			return err
		}
		if err := c.readFromPage(dst, rows-dst.Len, room, false); err != nil {
			return err
		}
	}
	return nil
}

// readIndices is readRows into a vector of Uint32, for as long as the rows refer to a dictionary. It returns that, or
// nil if it read none.
func (c *chunkReader) readIndices(dst *column.Vector, rows int) (*column.Dictionary, error) {
	for dst.Len < rows {
		if err := c.advance(); err != nil {
			return nil, err
		}
		if !c.hasIndices() || c.indices.shared == nil {
			break
		}
		if err := c.readFromPage(dst, rows-dst.Len, 0, true); err != nil {
			return nil, err
		}
	}
	if dst.Len == 0 {
		return nil, nil
	}
	return c.indices.shared, nil
}

// readFromPage appends some of the next count rows.
func (c *chunkReader) readFromPage(dst *column.Vector, count, limit int, asIndices bool) (err error) {
	start, definitions := dst.Len, &c.definitions
	count = min(count, c.pageLeft)
	switch {
	case c.leaf.maxDefinition == 0:
		err = c.readPresent(dst, count, limit, asIndices)
	case len(definitions.nulls) == 0 && definitions.decoder.run(1) >= min(count, levelBlock):
		err = c.readPresent(dst, min(count, definitions.decoder.repeats), limit, asIndices)
		definitions.decoder.repeats -= dst.Len - start
	default:
		err = c.readNullable(dst, count, limit, asIndices)
	}
	c.pageLeft -= dst.Len - start
	return err
}

// readPresent appends some values of the current page: see valueDecoder.
func (c *chunkReader) readPresent(dst *column.Vector, count, limit int, asIndices bool) error {
	if asIndices {
		return c.indices.readIndices(dst, count)
	}
	return c.readValues(dst, count, limit)
}

func (c *chunkReader) readNullable(dst *column.Vector, count, limit int, asIndices bool) error {
	if err := c.definitions.loadNulls(count); err != nil {
		return err
	}
	nulls := c.definitions.nulls[:min(count, len(c.definitions.nulls))]
	start, values := dst.Len, len(nulls)-countNulls(nulls)
	if values > 0 {
		if err := c.readPresent(dst, values, limit, asIndices); err != nil {
			return err
		}
	}
	if got := dst.Len - start; got < values {
		flags, rows := column.Cast[byte](nulls), 0
		for values = 0; values < got; rows++ {
			values += int(flags[rows] ^ 1)
		}
		nulls = nulls[:rows]
	}
	c.definitions.nulls = c.definitions.nulls[len(nulls):]
	if values == len(nulls) {
		return nil
	}
	var blank uint32
	if asIndices {
		blank = c.indices.blank()
	}
	spread(dst, values, nulls, blank)
	return nil
}
