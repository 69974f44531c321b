package csv

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
)

// Column is a column to read from one file.
type Column struct {
	column.Field
	Position int  // among the fields of a record
	Inferred bool // a value that doesn't fit asks for a wider type, and is no bad row
	Order    DateOrder
}

// converter appends one column of some records to a vector.
type converter struct {
	*reader
	Column
	rows    []record
	vector  *column.Vector
	misfits []int // the rows whose value the type can't hold
	spare   []uint32
	blob    []byte
}

func (c *converter) convert(col Column, rows []record, v *column.Vector) {
	c.Column, c.rows, c.vector, c.misfits = col, rows, v, c.misfits[:0]
	switch kind := col.Type.Kind; {
	case kind == column.Text:
		c.texts()
	case kind == column.Null:
		v.AppendNulls(len(rows))
		for i, row := range rows {
			if value, quoted := c.value(row, c.Position); quoted || !c.isNull(value) {
				c.misfits = append(c.misfits, i)
			}
		}
	case kind.IsInteger():
		c.integers()
	case kind == column.Boolean:
		parseAll(c, c.boolean)
	case kind == column.Float32:
		parseAll(c, c.float32)
	case kind == column.Float64:
		parseAll(c, c.float64)
	case kind == column.Decimal && col.Type.Width() == 8:
		parseAll(c, c.shortDecimal)
	case kind == column.Decimal:
		parseAll(c, c.decimal)
	case kind == column.Date:
		parseAll(c, c.date)
	case kind == column.Time && col.Inferred:
		parseAll(c, parseClock)
	case kind == column.Time:
		parseAll(c, parseTime)
	case kind == column.Interval:
		parseAll(c, text.ParseInterval)
	case kind == column.Binary:
		c.blobs()
	default:
		parseAll(c, c.timestamp)
	}
}

func parseAll[T column.Fixed](c *converter, parse func([]byte) (T, bool)) {
	out := column.Extend[T](c.vector, len(c.rows))
	for i := range out {
		if value, ok := c.present(i); ok {
			out[i], ok = parse(value)
			if !ok {
				c.misfits = append(c.misfits, i)
			}
		}
	}
}

// present returns the value of a row that the vector already has a slot for, or else makes it NULL.
func (c *converter) present(i int) ([]byte, bool) {
	value, quoted := c.value(c.rows[i], c.Position)
	value = trimSpaces(value)
	if (len(value) == 0 || !isDigit(value[0]) || c.numericNulls) && c.isAbsent(value, quoted, c.Inferred) {
		c.setNull(i)
		return nil, false
	}
	return value, true
}

func (c *converter) setNull(i int) { c.vector.NullFlags()[c.vector.Len-len(c.rows)+i] = true }

func (c *converter) boolean(value []byte) (bool, bool) {
	b, ok := text.ParseBool(value)
	return b, ok && (!c.Inferred || isBoolean(value))
}

func (c *converter) float32(value []byte) (float32, bool) {
	f, ok := text.ParseFloat(c.ungrouped(value), 32)
	return float32(f), ok
}

func (c *converter) float64(value []byte) (float64, bool) {
	if f, ok := shortFraction(value, c.point); ok {
		return f, true
	}
	if !c.Inferred {
		return text.ParseFloat(c.ungrouped(value), 64)
	}
	f, class := c.number(value)
	return f, class&floats != 0
}

// shortFraction reads the commonest numbers, such as -12.50, in one pass.
func shortFraction(value []byte, point byte) (float64, bool) {
	digits := unsigned(value)
	if len(digits) == 0 || len(digits) > textfile.SureDigits ||
		digits[0] == '0' && len(digits) > 1 && digits[1] != point {
		return 0, false
	}
	n, decimals := int64(0), 0
	for i, c := range digits {
		switch {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c != point || decimals != 0 || i == len(digits)-1:
			return 0, false
		default:
			decimals = len(digits) - 1 - i
		}
	}
	f := float64(n) / math.Pow10(decimals) // both are exact, so the quotient is rounded correctly
	if len(digits) < len(value) {
		f = -f
	}
	return f, true
}

func (c *converter) decimal(value []byte) (column.Int128, bool) {
	n, exact, ok := text.ParseDecimal(c.ungrouped(value), int(c.Type.Precision), int(c.Type.Scale))
	return n, ok && exact
}

func (c *converter) shortDecimal(value []byte) (int64, bool) {
	n, ok := c.decimal(value)
	return int64(n.Lo), ok
}

func parseTime(value []byte) (int64, bool) {
	if micros, ok := text.ParseTime(value); ok {
		return micros, true
	}
	return parseClock(value)
}

func (c *converter) date(value []byte) (int32, bool) {
	if len(value) == len("2006-01-02") && value[4] == '-' && value[7] == '-' && isDigit(value[0]) &&
		c.dateFormat == nil {
		return text.ParseDate(value)
	}
	m, ok := c.fittingMoment(value)
	days, seconds := text.FloorDiv(m.Seconds, secondsPerDay)
	return int32(days), ok && seconds == 0 && m.Nanos == 0
}

func (c *converter) timestamp(value []byte) (int64, bool) {
	m, fits := c.fittingMoment(value)
	n, ok := m.Value(c.Type.Kind)
	return n, fits && ok
}

func (c *converter) fittingMoment(value []byte) (text.Moment, bool) {
	m, class := c.moment(value, c.Order)
	kind := c.Type.Kind
	if !c.Order.fits(class) {
		return m, false
	}
	if !c.Inferred {
		return m, m.Offset == 0 || kind == column.TimestampTZ
	}
	return m, class&seenCode == 0 && m.HasZone == (kind == column.TimestampTZ) &&
		(!m.HasTime || kind != column.Date) && (class&seenNanos == 0 || kind == column.TimestampNS)
}

// textRoom returns a size that the column's values don't exceed.
func (c *converter) textRoom() int {
	// That of the records costs no pass over them, but every column would come to hold so much.
	last := c.rows[len(c.rows)-1]
	if all := int(c.starts[last.first+last.fields]) - c.start(c.rows[0]); all*c.layout.Width <= column.BatchBytes {
		return all
	}
	room := 0
	for _, row := range c.rows {
		room += len(c.raw(row, c.Position))
	}
	return room
}

func (c *converter) texts() {
	v := c.vector
	at := len(v.Data)
	data := slices.Grow(v.Data, c.textRoom()+slack)
	data = data[:cap(data)]
	v.Offsets = slices.Grow(v.Offsets, len(c.rows))[:v.Len+1+len(c.rows)]
	ends := v.Offsets[v.Len+1:]
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, len(c.rows))...)
	}
	v.Len += len(c.rows)
	plain := !c.hasQuotes && !c.hasEscapes && !c.layout.Padded && !c.layout.BackslashN
	nullLengths := c.nullLengths()
	for i, row := range c.rows {
		value, quoted := c.raw(row, c.Position), false
		if !plain {
			value, quoted = c.value(row, c.Position)
		}
		switch {
		case nullLengths&lengthBit(len(value)) != 0 && !quoted && c.isNull(value):
			c.setNull(i)
		case len(value) <= 16 && cap(value) >= 16:
			*(*[16]byte)(data[at:]) = [16]byte(value[:16])
			at += len(value)
		default:
			at += copy(data[at:], value)
		}
		ends[i] = uint32(at)
	}
	v.Data = data[:at]
}

func (c *converter) blobs() {
	for i, row := range c.rows {
		value, quoted := c.value(row, c.Position)
		if !quoted && c.isNull(value) {
			c.vector.AppendNulls(1)
			continue
		}
		var ok bool
		c.blob, ok = text.ParseBlob(c.blob[:0], value)
		if !ok {
			c.misfits = append(c.misfits, i)
		}
		c.vector.AppendBytes(c.blob)
	}
}

// explain says why a row's value doesn't fit a declared type.
func (c *converter) explain(row record) string {
	class, kind := c.evidence(row, c.Position), c.Type.Kind
	value, _ := c.value(row, c.Position)
	remedy := "correct it, or change `types` or `nulls`"
	switch formats := guessFormats(trimSpaces(value)); {
	case kind.IsNumber() && class == seenCommaFraction:
		remedy = "set `decimal: \",\"` if that comma is a decimal mark"
	case kind != column.Date && (kind < column.Timestamp || kind > column.TimestampTZ):
	case class&seenZoned != 0:
		remedy = "make it TIMESTAMPTZ in `types`"
	case class&seenTimestamp != 0 && kind == column.Date:
		remedy = "make it TIMESTAMP in `types`"
	case formats != nil:
		remedy = adviseFormat(formats)
	}
	return fmt.Sprintf("column %q: %q is not an exact %s: %s", c.Name, textfile.Excerpt(value, 60), c.Type, remedy)
}
