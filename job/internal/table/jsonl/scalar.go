package jsonl

import (
	"encoding/binary"
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/text"
)

// scalar appends a value to a node that is neither text nor nested. A declared type also reads what a string spells.
func (b *builder) scalar(n *node, at int) (end int, ok bool) {
	v, c := n.v, jsontext.Peek(b.data, at)
	if v.Type.Kind == column.Int64 {
		if value, end, ok := shortInteger(b.data, at); ok {
			appendWord(v, uint64(value))
			return end, true
		}
	}
	var value []byte
	switch c {
	case '[', '{':
		return at, false
	case '"':
		value, end, ok = b.string(at)
	default:
		end, ok = jsontext.Skip(b.data, at, 0)
		value = b.data[at:end]
	}
	switch {
	case !ok:
		return end, false
	case !n.inferred:
		return end, (v.Type.Width() > 0 || b.take(len(value))) && appendParsed(v, value)
	case c == '"':
		return end, appendInferredString(n, value)
	case c == 't' || c == 'f':
		return end, n.holds == seenBoolean && put(v, c == 't', true)
	}
	f, class := classifyNumber(value)
	if class&^n.holds == 0 && v.Type.Kind == column.Float64 {
		appendWord(v, math.Float64bits(f))
		return end, true
	}
	return end, class&^n.holds == 0 && appendParsed(v, value)
}

func appendInferredString(n *node, value []byte) bool {
	m, class := classifyString(value)
	switch kind := n.v.Type.Kind; {
	case class&^n.holds != 0:
		return false
	case kind == column.Time:
		return appendParsed(n.v, value)
	}
	return appendMoment(n.v, m)
}

// shortInteger reads the commonest numbers in one pass.
func shortInteger(data []byte, at int) (n int64, end int, ok bool) {
	start := at
	if jsontext.Peek(data, at) == '-' {
		start++
	}
	for end = start; end < len(data) && data[end]-'0' <= 9; end++ {
		n = n*10 + int64(data[end]-'0')
	}
	if start > at {
		n = -n
	}
	digits, next := end-start, jsontext.Peek(data, end)
	return n, end, (digits == 1 || digits > 1 && digits <= column.MaxShortPrecision && data[start] != '0') &&
		next != '.' && next|0x20 != 'e'
}

// appendWord is put for eight bytes.
func appendWord(v *column.Vector, word uint64) {
	v.Data = binary.NativeEndian.AppendUint64(v.Data, word)
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
	v.Len++
}

// put appends a value if it is ok.
func put[T column.Fixed](v *column.Vector, value T, ok bool) bool {
	if ok {
		column.Extend[T](v, 1)[0] = value
	}
	return ok
}

// appendParsed appends what some text spells, if the vector's type holds that exactly.
func appendParsed(v *column.Vector, value []byte) bool {
	switch kind := v.Type.Kind; kind {
	case column.Null:
		return false
	case column.Boolean:
		b, ok := text.ParseBool(value)
		return put(v, b, ok)
	case column.Float32:
		f, ok := text.ParseFloat(value, 32)
		return put(v, float32(f), ok)
	case column.Float64:
		f, ok := text.ParseFloat(value, 64)
		return put(v, f, ok)
	case column.Decimal:
		n, exact, ok := text.ParseDecimal(value, int(v.Type.Precision), int(v.Type.Scale))
		if v.Type.Precision <= column.MaxShortPrecision {
			return put(v, int64(n.Lo), ok && exact)
		}
		return put(v, n, ok && exact)
	case column.Time:
		micros, ok := text.ParseTime(value)
		return put(v, micros, ok)
	case column.Interval:
		span, ok := text.ParseInterval(value)
		return put(v, span, ok)
	case column.Binary:
		data, ok := text.ParseBlob(v.Data, value)
		if ok {
			v.Data = data
			v.EndValue()
		}
		return ok
	case column.Date, column.Timestamp, column.TimestampNS, column.TimestampTZ:
		m, ok := text.ParseTimestamp(value)
		return ok && (m.Offset == 0 || kind == column.TimestampTZ) && appendMoment(v, m)
	}
	n, exact, ok := text.ParseDecimal(value, column.MaxPrecision, 0)
	return ok && exact && appendInteger(v, n)
}

func appendInteger(v *column.Vector, n column.Int128) bool {
	bits, signed := 8*v.Type.Width(), int64(n.Lo)
	fits := n.Hi == 0 && n.Lo>>bits == 0
	if v.Type.Kind.IsSigned() {
		fits = signed>>(bits-1) == n.Hi && signed>>63 == n.Hi
	}
	switch bits {
	case 8:
		return put(v, uint8(n.Lo), fits)
	case 16:
		return put(v, uint16(n.Lo), fits)
	case 32:
		return put(v, uint32(n.Lo), fits)
	}
	return put(v, n.Lo, fits)
}

func appendMoment(v *column.Vector, m text.Moment) bool {
	if v.Type.Kind == column.Date {
		days, seconds := text.FloorDiv(m.Seconds, 24*60*60)
		return put(v, int32(days), seconds == 0 && m.Nanos == 0)
	}
	n, ok := m.Value(v.Type.Kind)
	if ok {
		appendWord(v, uint64(n))
	}
	return ok
}
