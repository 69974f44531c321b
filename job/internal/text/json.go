package text

import (
	"math"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/jsontext"
)

// maxFloatDigits is the precision up to which DuckDB writes a decimal to JSON as a float.
const maxFloatDigits = 15

// AppendJSON appends src's rows to a Text vector, as to_json writes them: on one line, and without spaces. NULLs stay
// NULL, but those within a value are null. As in DuckDB, floats may be NaN, Infinity or -Infinity, which JSON lacks.
func AppendJSON(dst, src *column.Vector) {
	src = src.Flat()
	switch t := src.Type; {
	case t.Kind.IsNested():
		n := notation{value: appendJSONPart, key: appendJSONStrings, comma: ",", keyEnd: ":"}
		n.name = func(dst []byte, name string) []byte {
			return append(jsontext.AppendQuoted(dst, []byte(name)), ':')
		}
		n.write(dst, src)
	case t.Kind == column.Float32:
		appendValues(dst, src, func(b []byte, f float32) []byte { return AppendJSONFloat(b, float64(f)) })
	case t.Kind == column.Float64:
		appendValues(dst, src, AppendJSONFloat)
	case t.Kind == column.Decimal && t.Precision <= maxFloatDigits:
		unit := math.Pow10(int(t.Scale))
		appendValues(dst, src, func(b []byte, n int64) []byte { return AppendJSONFloat(b, float64(n)/unit) })
	case t.Kind == column.Decimal && t.Precision == t.Scale:
		respell(dst, src, AppendText, "", appendWithLeadingZero)
		copyNulls(dst, src)
	case t.Kind <= column.Decimal:
		AppendText(dst, src)
	case t.JSON:
		respell(dst, src, AppendText, "", jsontext.AppendCompact)
		copyNulls(dst, src)
	default:
		respell(dst, src, AppendText, "", jsontext.AppendQuoted)
		copyNulls(dst, src)
	}
}

func appendJSONPart(dst, src *column.Vector) {
	switch {
	case len(src.Nulls) == 0 && src.Type.Kind != column.Null:
		AppendJSON(dst, src)
	case src.Type == column.Text.Type():
		appendJSONStrings(dst, src)
	default:
		respell(dst, src, AppendJSON, "null", appendVerbatim)
	}
}

func appendJSONStrings(dst, src *column.Vector) {
	respell(dst, src, AppendText, "null", jsontext.AppendQuoted)
}

// appendWithLeadingZero mends .5, which is no JSON.
func appendWithLeadingZero(dst, number []byte) []byte {
	if number[0] == '-' {
		dst, number = append(dst, '-'), number[1:]
	}
	if number[0] == '.' {
		dst = append(dst, '0')
	}
	return append(dst, number...)
}

// AppendJSONFloat writes the shortest number that is f, always with a point or an exponent.
func AppendJSONFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return trimExponent(strconv.AppendFloat(dst, f, 'e', -1, 64))
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// trimExponent turns the e+30 at the end of a number into e30, and e-07 into e-7.
func trimExponent(b []byte) []byte {
	sign := len(b) - 3
	if b[sign] != '+' && b[sign] != '-' {
		sign--
	}
	if b[sign] == '+' {
		return append(b[:sign], b[sign+1:]...)
	}
	if b[sign+1] == '0' {
		return append(b[:sign+1], b[sign+2:]...)
	}
	return b
}
