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
			if room -= len(dst.Data); room <= 0 {
				break
			}
		}
		if err := c.advance(); err != nil {
			return err
		}
		start, count, definitions := dst.Len, min(rows-dst.Len, c.pageLeft), &c.definitions
		var err error
		switch {
		case c.leaf.maxDefinition == 0:
			err = c.readValues(dst, count, room)
		case len(definitions.ready) == 0 && definitions.decoder.run(1) >= min(count, levelBlock):
			err = c.readValues(dst, min(count, definitions.decoder.repeats), room)
			definitions.decoder.repeats -= dst.Len - start
		default:
			err = c.readNullable(dst, count, room)
		}
		if err != nil {
			return err
		}
		c.pageLeft -= dst.Len - start
	}
	return nil
}

// readNullable appends some of the next count rows.
func (c *chunkReader) readNullable(dst *column.Vector, count, limit int) error {
	if err := c.definitions.load(c.pageLeft, 1); err != nil {
		return err
	}
	present := c.definitions.ready[:min(count, len(c.definitions.ready))]
	start, values := dst.Len, 0
	for _, level := range present {
		values += int(level)
	}
	if values > 0 {
		if err := c.readValues(dst, values, limit); err != nil {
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
