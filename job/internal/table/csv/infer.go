package csv

import "github.com/tenon/tenon/job/internal/column"

// Evidence is the set of the classes of value seen in a column. A column's type is a function of that set alone, so
// it doesn't depend on the order in which the values were met, or on who met them.
type Evidence uint32

const (
	seenBlank Evidence = 1 << iota // NULL among values of another class, and text among its own: NA, or ""
	seenBoolean
	seenInteger
	seenHugeInteger // one that a DOUBLE would round
	seenFraction
	seenThousands // 1.200 between semicolons, which come with decimal commas, where the decimal mark is not given
	seenNonFinite
	seenCommaFraction // 12,5 where the decimal mark is not given
	seenCode          // digits that no number keeps as they are, such as 0042
	seenTime
	seenDate
	seenTimestamp
	seenZoned
	seenNanos
	seenFarYear    // beyond the range of TIMESTAMP_NS
	seenPunctuated // a date that is no integer, as 20240131 is
	seenDayFirst
	seenMonthFirst
	seenEitherFirst
	seenMeridiem // AM or PM after a date
	seenText

	integers  = seenInteger | seenHugeInteger
	floats    = seenInteger | seenFraction | seenThousands | seenNonFinite
	orders    = seenDayFirst | seenMonthFirst | seenEitherFirst
	calendars = seenDate | seenTimestamp | seenZoned
	moments   = calendars | seenNanos | seenFarYear | seenPunctuated | seenMeridiem | orders
)

// DateOrder says how a column writes the dates that end in their year.
type DateOrder uint8

const (
	unknownOrder DateOrder = iota
	dayFirst
	monthFirst
)

func (o DateOrder) evidence() Evidence {
	return [...]Evidence{dayFirst: seenDayFirst, monthFirst: seenMonthFirst}[o]
}

// Order returns the order of day and month that the values prove, if they do.
func (e Evidence) Order() DateOrder {
	switch e & (seenDayFirst | seenMonthFirst) {
	case seenDayFirst:
		return dayFirst
	case seenMonthFirst:
		return monthFirst
	}
	return unknownOrder
}

// Type returns the narrowest type that keeps every value as it is.
func (e Evidence) Type() column.Type {
	if e == 0 {
		return column.Null.Type()
	}
	e &^= seenBlank
	if e&(integers|floats) != 0 && e&seenPunctuated == 0 {
		e &^= moments // they only happened to fit a format such as %Y%m%d
	}
	kind := column.Text
	switch {
	case e == 0, e == seenNonFinite:
	case e == seenBoolean:
		kind = column.Boolean
	case e == seenTime:
		kind = column.Time
	case e&^integers == 0:
		kind = column.Int64
	case e&^floats == 0, e&^(seenInteger|seenThousands|seenCommaFraction) == 0:
		kind = column.Float64
	case e&^moments == 0:
		kind = e.momentKind()
	}
	return kind.Type()
}

func (e Evidence) momentKind() column.Kind {
	has := func(all Evidence) bool { return e&all == all }
	switch {
	case has(seenDayFirst | seenMonthFirst), has(seenNanos | seenFarYear), has(seenNanos | seenZoned):
		return column.Text
	case has(seenMeridiem) && e&orders == seenEitherFirst:
		return column.Text // which a query may pass on, but not sort
	case e&calendars == seenZoned:
		return column.TimestampTZ
	case has(seenZoned):
		return column.Text // the other values' zone is unknown
	case has(seenNanos):
		return column.TimestampNS
	case has(seenTimestamp):
		return column.Timestamp
	}
	return column.Date
}

// isAmbiguous reports whether values can't be read as e.Type() without a setting.
func (e Evidence) isAmbiguous() bool {
	return e.Type().Kind != column.Text &&
		(e&seenCommaFraction != 0 || e&(seenThousands|seenFraction) == seenThousands || e&orders == seenEitherFirst)
}

// implied is the least evidence that gives each inferred type.
var implied = map[column.Kind]Evidence{
	column.Boolean:     seenBoolean,
	column.Int64:       seenInteger,
	column.Float64:     seenFraction,
	column.Time:        seenTime,
	column.Date:        seenPunctuated | seenDate,
	column.Timestamp:   seenPunctuated | seenTimestamp,
	column.TimestampNS: seenPunctuated | seenTimestamp | seenNanos,
	column.TimestampTZ: seenPunctuated | seenZoned,
	column.Text:        seenText,
}

// Widen returns the type for a column some of whose values didn't fit. It is always wider than from, and VARCHAR
// fits everything, so widening ends. Values that would need a setting stay text.
func Widen(from column.Type, order DateOrder, misfits Evidence) column.Type {
	all := implied[from.Kind] | order.evidence() | misfits
	to := all.Type()
	if to == from || all.isAmbiguous() || order == unknownOrder && misfits&orders != 0 {
		return column.Text.Type()
	}
	return to
}
