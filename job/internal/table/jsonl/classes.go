package jsonl

import (
	"bytes"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
)

// classes is a set of the sorts of value that were seen in one place. The place's type is a function of that set, so
// it doesn't depend on the order in which the values were met, or on who met them.
type classes uint16

const (
	seenBoolean classes = 1 << iota
	seenInteger
	seenHugeInteger // one that a DOUBLE would round
	seenLongInteger // beyond BIGINT, and within HUGEINT
	seenFraction
	seenTime
	seenDate
	seenTimestamp
	seenZoned
	seenNanos
	seenFarYear // beyond the range of TIMESTAMP_NS
	seenString
	seenArray
	seenObject
	seenOther // what only JSON keeps, such as a number with more digits than any type

	integers = seenInteger | seenHugeInteger | seenLongInteger
	floats   = seenInteger | seenFraction
	moments  = seenDate | seenTimestamp | seenZoned | seenNanos | seenFarYear
	texts    = seenTime | moments | seenString
)

// plainTypes are those that are inferred and not nested, narrowest first. Each has the classes that it holds, and the
// least that lead to it.
var plainTypes = []struct {
	column.Type
	holds, implies classes
}{
	{column.Null.Type(), 0, 0},
	{column.Boolean.Type(), seenBoolean, seenBoolean},
	{column.Int64.Type(), seenInteger | seenHugeInteger, seenInteger},
	{column.DecimalType(column.MaxPrecision, 0), integers, seenLongInteger},
	{column.Float64.Type(), floats, seenFraction},
	{column.Time.Type(), seenTime, seenTime},
	{column.Date.Type(), seenDate | seenFarYear, seenDate},
	{column.Timestamp.Type(), seenDate | seenTimestamp | seenFarYear, seenTimestamp},
	{column.TimestampNS.Type(), seenDate | seenTimestamp | seenNanos, seenTimestamp | seenNanos},
	{column.TimestampTZ.Type(), seenZoned | seenFarYear, seenZoned},
	{column.Text.Type(), texts, seenString},
}

// plainType returns the narrowest type that keeps every value as it is.
func (c classes) plainType() column.Type {
	for _, t := range plainTypes {
		if c&^t.holds == 0 {
			return t.Type
		}
	}
	return column.JSONType()
}

// classesOf returns those that an inferred type holds, and the least that lead to it.
func classesOf(t column.Type) (holds, implies classes) {
	for _, plain := range plainTypes {
		if plain.Type == t {
			return plain.holds, plain.implies
		}
	}
	return 0, seenOther
}

// classifyNumber takes a valid number, and returns it too if its class is among floats.
func classifyNumber(number []byte) (float64, classes) {
	digits := bytes.TrimPrefix(number, []byte{'-'})
	f, ok := text.ParseFloat(number, 64)
	isInteger := true
	for _, c := range digits {
		isInteger = isInteger && c-'0' <= 9
	}
	switch {
	case !ok:
		return 0, seenOther
	case isInteger && len(digits) <= textfile.SureDigits:
		return f, seenInteger
	case isInteger:
		return f, classifyLongInteger(number, len(digits))
	case len(digits) <= textfile.SureDigits && math.Abs(f) > 1e-300 || textfile.KeepsDigits(f, digits):
		return f, seenFraction
	}
	return 0, seenOther
}

func classifyLongInteger(number []byte, digits int) classes {
	switch n, ok := text.ParseInt(number); {
	case digits > column.MaxPrecision:
		return seenOther
	case !ok:
		return seenLongInteger
	case n > 1<<53 || n < -1<<53:
		return seenHugeInteger
	}
	return seenInteger
}

// classifyString takes a string's text, and returns it too if its class is among moments. Only ISO's spellings count.
func classifyString(s []byte) (m text.Moment, class classes) {
	const date, clock, longestClock = len("2006-01-02"), len("15:04:05"), len("15:04:05.000000")
	if len(s) < clock || s[0]-'0' > 9 || s[len(s)-1] <= ' ' {
		return m, seenString
	}
	if s[2] == ':' && s[5] == ':' && len(s) <= longestClock {
		if _, ok := text.ParseTime(s); ok {
			return m, seenTime
		}
	}
	if len(s) < date || s[4] != '-' || s[7] != '-' || hasTenDecimals(s) {
		return m, seenString
	}
	m, ok := text.ParseTimestamp(s)
	switch {
	case !ok:
		return m, seenString
	case m.HasZone:
		class = seenZoned
	case m.HasTime:
		class = seenTimestamp
	default:
		class = seenDate
	}
	if m.Nanos%1000 != 0 {
		class |= seenNanos
	}
	if _, ok := m.Value(column.TimestampNS); !ok {
		class |= seenFarYear
	}
	return m, class
}

// hasTenDecimals reports whether a timestamp has digits that no type keeps.
func hasTenDecimals(s []byte) bool {
	if len(s) <= len("2006-01-02T15:04:05Z") {
		return false
	}
	_, fraction, _ := bytes.Cut(s, []byte{'.'})
	return len(fraction) >= 10 && !slices.ContainsFunc(fraction[:10], func(c byte) bool { return c-'0' > 9 })
}
