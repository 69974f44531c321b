package parquet

import (
	"github.com/tenon/tenon/job/internal/column"
)

// valueReader appends some values of the current page: see valueDecoder.
type valueReader func(dst *column.Vector, count, limit int) error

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
		if err := c.readFromPage(dst, rows-dst.Len, room, c.readValues); err != nil {
			return err
		}
	}
	return nil
}

// readIndices is readRows into a vector of Uint32, for as long as the rows refer to a dictionary. It returns that, or
// nil if it read none.
func (c *chunkReader) readIndices(dst *column.Vector, rows int) (*column.Dictionary, error) {
	read := func(dst *column.Vector, count, _ int) error { return c.indices.readIndices(dst, count) }
	for dst.Len < rows {
		if err := c.advance(); err != nil {
			return nil, err
		}
		if !c.hasIndices() || c.indices.shared == nil {
			break
		}
		if err := c.readFromPage(dst, rows-dst.Len, 0, read); err != nil {
			return nil, err
		}
	}
	if dst.Len == 0 {
		return nil, nil
	}
	c.indices.blankNulls(column.Values[uint32](dst), dst.Nulls)
	return c.indices.shared, nil
}

// readFromPage appends some of the next count rows.
func (c *chunkReader) readFromPage(dst *column.Vector, count, limit int, read valueReader) (err error) {
	start, definitions := dst.Len, &c.definitions
	count = min(count, c.pageLeft)
	switch {
	case c.leaf.maxDefinition == 0:
		err = read(dst, count, limit)
	case len(definitions.ready) == 0 && definitions.decoder.run(1) >= min(count, levelBlock):
		err = read(dst, min(count, definitions.decoder.repeats), limit)
		definitions.decoder.repeats -= dst.Len - start
	default:
		err = c.readNullable(dst, count, limit, read)
	}
	c.pageLeft -= dst.Len - start
	return err
}

func (c *chunkReader) readNullable(dst *column.Vector, count, limit int, read valueReader) error {
	if err := c.definitions.load(c.pageLeft, 1); err != nil {
		return err
	}
	present := c.definitions.ready[:min(count, len(c.definitions.ready))]
	start, values := dst.Len, 0
	for _, level := range present {
		values += int(level)
	}
	if values > 0 {
		if err := read(dst, values, limit); err != nil {
			return err
		}
	}
	if got := dst.Len - start; got < values {
		rows := 0
		for values = 0; values < got; rows++ {
			values += int(present[rows])
		}
		present = present[:rows]
	}
	c.definitions.ready = c.definitions.ready[len(present):]
	if values < len(present) {
		spread(dst, values, present)
	}
	return nil
}

// spread moves the last count values of v apart, to the rows where present is 1, and makes the others NULL.
func spread(v *column.Vector, count int, present []uint32) {
	start := v.Len - count
	if v.Type.Width() == 0 {
		extendOffsets(v, len(present)-count)
		offsets := v.Offsets[start:]
		for i := len(present); i > 0; i-- {
			offsets[i] = offsets[count]
			count -= int(present[i-1])
		}
	} else {
		clear(column.Extend[byte](v, len(present)-count))
		switch v.Type.Width() {
		case 1:
			spreadValues(column.Values[uint8](v)[start:], count, present)
		case 2:
			spreadValues(column.Values[uint16](v)[start:], count, present)
		case 4:
			spreadValues(column.Values[uint32](v)[start:], count, present)
		case 8:
			spreadValues(column.Values[uint64](v)[start:], count, present)
		default:
			spreadValues(column.Values[column.Int128](v)[start:], count, present)
		}
	}
	nulls := v.NullFlags()[start:][:len(present)]
	for i, level := range present {
		nulls[i] = level == 0
	}
}

func spreadValues[T column.Fixed](values []T, count int, present []uint32) {
	values = values[:len(present)]
	for i := len(present) - 1; i >= 0; i-- {
		count -= int(present[i])
		values[i] = values[count]
	}
}
