package expr

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/text"
)

func printing(appendAll func(dst, src *column.Vector)) kernel {
	return func(c *call) error {
		for c.out.Len < c.rows { // more than once for a constant string
			appendAll(c.out, c.args[0])
		}
		return nil
	}
}

func parsing[T column.Fixed](parse func([]byte) (T, bool)) kernel {
	return func(c *call) error {
		return eachRow(c, doesNotConvert, func(row int) (T, bool) { return parse(c.bytes(0, row)) })
	}
}

// parseKernel casts text. A cast takes more spellings than the parsers of the text package do.
func parseKernel(to column.Type) kernel {
	switch kind := to.Kind; kind {
	case column.Boolean:
		return parsing(text.ParseBool)
	case column.Float32:
		return parsing(floatParser[float32](32))
	case column.Float64:
		return parsing(floatParser[float64](64))
	case column.Date:
		return parsing(parseDate)
	case column.Time:
		return parsing(timeParser())
	case column.Timestamp, column.TimestampNS, column.TimestampTZ:
		return parsing(func(b []byte) (int64, bool) { return parseTimestamp(b, kind) })
	case column.Interval:
		return parsing(text.ParseInterval)
	case column.Binary:
		return func(c *call) error {
			return eachText(c, doesNotConvert, func(dst []byte, row int) ([]byte, bool) {
				return text.ParseBlob(dst, c.bytes(0, row))
			})
		}
	}
	var out wideBuffer
	var scratch []byte
	return func(c *call) error {
		return out.eachExact(c, doesNotConvert, func(row int) (int128, bool) {
			b := c.bytes(0, row)
			if n, _, ok := text.ParseDecimal(b, column.MaxPrecision, int(to.Scale)); ok {
				return n, true
			}
			scratch = withoutSeparators(scratch[:0], b)
			if n, ok := parseRadix(scratch); ok {
				return int128{Lo: n}, to.Kind.IsInteger()
			}
			n, _, ok := text.ParseDecimal(scratch, column.MaxPrecision, int(to.Scale))
			return n, ok
		})
	}
}

// withoutSeparators appends b without the underscores between its digits.
func withoutSeparators(dst, b []byte) []byte {
	for i, char := range b {
		if char != '_' || i == 0 || i == len(b)-1 || b[i-1]-'0' > 9 || b[i+1]-'0' > 9 {
			dst = append(dst, char)
		}
	}
	return dst
}

// parseRadix reads 0x1F or 0b101.
func parseRadix(b []byte) (uint64, bool) {
	b = bytes.TrimSpace(b)
	if len(b) < 3 || b[0] != '0' || strings.IndexByte("xXbB", b[1]) < 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b), 0, 64)
	return n, err == nil
}

func floatParser[T float](size int) func([]byte) (T, bool) {
	var scratch []byte
	return func(b []byte) (T, bool) {
		f, ok := text.ParseFloat(b, size)
		if !ok {
			scratch = withoutSeparators(scratch[:0], b)
			f, ok = text.ParseFloat(scratch, size)
		}
		return T(f), ok
	}
}

// parseWord reads the names of instants, as a multiple of infinity.
func parseWord(b []byte) (int64, bool) {
	b = bytes.TrimSpace(b)
	if f, ok := text.ParseFloat(b, 64); ok && math.IsInf(f, 0) {
		return int64(math.Copysign(1, f)), true
	}
	return 0, bytes.EqualFold(b, []byte("epoch"))
}

func parseDate(b []byte) (int32, bool) {
	if days, ok := text.ParseDate(b); ok {
		return days, true
	}
	if space := bytes.LastIndexAny(b[:max(bytes.IndexByte(b, ':'), 0)], " T"); space > 0 {
		_, isTimestamp := text.ParseTimestamp(b)
		days, ok := text.ParseDate(b[:space])
		return days, ok && isTimestamp
	}
	multiple, ok := parseWord(b)
	return int32(multiple) * text.InfiniteDate, ok
}

// timeParser takes the time of day from a timestamp too, and ignores an offset.
func timeParser() func([]byte) (int64, bool) {
	dated := []byte("1970-01-01 ")
	prefix := len(dated)
	return func(b []byte) (int64, bool) {
		if micros, ok := text.ParseTime(b); ok {
			return micros, true
		}
		m, ok := text.ParseTimestamp(b)
		if !ok {
			dated = append(dated[:prefix], b...)
			m, ok = text.ParseTimestamp(dated)
			ok = ok && m.HasTime
		}
		t, inRange := m.Value(column.Timestamp)
		_, micros := text.FloorDiv(t, text.MicrosPerDay)
		return micros, ok && inRange
	}
}

func parseTimestamp(b []byte, kind column.Kind) (int64, bool) {
	if m, ok := text.ParseTimestamp(b); ok {
		return m.Value(kind)
	}
	multiple, ok := parseWord(b)
	return multiple * text.InfiniteTimestamp, ok
}
