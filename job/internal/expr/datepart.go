package expr

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

// part is something that date_part extracts. Each is also a function of its own name.
type part struct {
	ofDate  func(days int64) int64
	ofClock func(micros int64) int64 // if ofDate is nil
	ofSpan  func(s column.Span) int64
}

func yearOf(days int64) int64 {
	year, _, _ := text.Civil(days)
	return int64(year)
}

func monthOf(days int64) int64 {
	_, month, _ := text.Civil(days)
	return int64(month)
}

func dayOf(days int64) int64 {
	_, _, day := text.Civil(days)
	return int64(day)
}

func daysSinceMonday(days int64) int64 {
	_, since := text.FloorDiv(days+3, 7)
	return since
}

func dayOfYear(days int64) int64 { return days - text.Days(int(yearOf(days)), 1, 1) + 1 }

// thursdayOf returns the day that decides to which year an ISO week belongs.
func thursdayOf(days int64) int64 { return days - daysSinceMonday(days) + 3 }

func weekOf(days int64) int64 { return (dayOfYear(thursdayOf(days)) + 6) / 7 }

func yearWeek(days int64) int64 {
	year := yearOf(thursdayOf(days))
	if year > 0 {
		return year*100 + weekOf(days)
	}
	return year*100 - weekOf(days)
}

// eraPart counts centuries or millennia, of which there is no zeroth.
func eraPart(years int64) part {
	return part{ofSpan: monthsPer(12 * years), ofDate: func(days int64) int64 {
		year := yearOf(days)
		if year > 0 {
			return (year-1)/years + 1
		}
		return year/years - 1
	}}
}

func monthsPer(unit int64) func(column.Span) int64 {
	return func(s column.Span) int64 { return int64(s.Months) / unit }
}

func clockPart(of func(micros int64) int64) part {
	return part{ofClock: of, ofSpan: func(s column.Span) int64 { return of(s.Micros) }}
}

var parts = map[string]part{
	"millennium": eraPart(1000),
	"century":    eraPart(100),
	"decade":     {ofDate: func(days int64) int64 { return yearOf(days) / 10 }, ofSpan: monthsPer(120)},
	"year":       {ofDate: yearOf, ofSpan: monthsPer(12)},
	"quarter": {
		ofDate: func(days int64) int64 { return (monthOf(days) + 2) / 3 },
		ofSpan: func(s column.Span) int64 { return int64(s.Months%12/3 + 1) },
	},
	"month":       {ofDate: monthOf, ofSpan: func(s column.Span) int64 { return int64(s.Months % 12) }},
	"day":         {ofDate: dayOf, ofSpan: func(s column.Span) int64 { return int64(s.Days) }},
	"dayofyear":   {ofDate: dayOfYear},
	"dayofweek":   {ofDate: func(days int64) int64 { return daysSinceMonday(days + 1) }},
	"isodow":      {ofDate: func(days int64) int64 { return daysSinceMonday(days) + 1 }},
	"isoyear":     {ofDate: func(days int64) int64 { return yearOf(thursdayOf(days)) }},
	"week":        {ofDate: weekOf},
	"yearweek":    {ofDate: yearWeek},
	"hour":        clockPart(func(micros int64) int64 { return micros / text.MicrosPerHour }),
	"minute":      clockPart(func(micros int64) int64 { return micros % text.MicrosPerHour / text.MicrosPerMinute }),
	"second":      clockPart(func(micros int64) int64 { return micros % text.MicrosPerMinute / text.MicrosPerSecond }),
	"millisecond": clockPart(func(micros int64) int64 { return micros % text.MicrosPerMinute / 1000 }),
	"microsecond": clockPart(func(micros int64) int64 { return micros % text.MicrosPerMinute }),
}

func bindDatePart(args []*Expr) (*Expr, error) {
	given, err := setting(args[0], "the part of a date")
	if err != nil {
		return nil, err
	}
	name := strings.ToLower(given)
	if unit, ok := text.ParseUnit(name); ok {
		name = unit.Name
	}
	name = cmp.Or(map[string]string{"dow": "dayofweek", "doy": "dayofyear"}[name], aliases[name], name)
	if slices.Contains([]string{"era", "julian", "timezone", "timezone_hour", "timezone_minute"}, name) {
		return nil, fault.Invalidf("the part %q of a date is not supported", given)
	}
	if _, ok := parts[name]; !ok && name != "epoch" {
		return nil, fault.Invalidf("unknown part of a date %q%s", given,
			fault.Suggest(given, slices.Collect(maps.Keys(parts))))
	}
	return Call(name, args[1])
}

// asTemporal leaves no TIMESTAMP_NS and nothing untyped.
func asTemporal(e *Expr) *Expr {
	if e.isUntyped() || e.Type.Kind == column.TimestampNS {
		return convert(e, timestamp)
	}
	return e
}

func (p part) bind(args []*Expr) (*Expr, error) {
	e := asTemporal(args[0])
	kind := e.Type.Kind
	if isInstant(kind) || kind == column.Time && p.ofClock != nil || kind == column.Interval && p.ofSpan != nil {
		return typed(bigint, e), nil
	}
	return nil, nil
}

func (p part) kernel(e *Expr) (kernel, error) {
	switch kind := e.Args[0].Type.Kind; {
	case kind == column.Interval:
		return unary(yieldsNull, func(s column.Span) (int64, bool) { return p.ofSpan(s), true }), nil
	case kind == column.Time:
		return unary(yieldsNull, func(micros int64) (int64, bool) { return p.ofClock(micros), true }), nil
	case p.ofDate == nil:
		return ofInstant(kind, func(_, micros int64) int64 { return p.ofClock(micros) }), nil
	default:
		return ofDays(kind, p.ofDate), nil
	}
}

// ofInstant applies f to the days and the time of day of each date or timestamp. An infinite one gives NULL.
func ofInstant[R column.Fixed](kind column.Kind, f func(days, micros int64) R) kernel {
	if kind == column.Date {
		return unary(yieldsNull, func(days int32) (R, bool) { return f(int64(days), 0), !isInfiniteDate(days) })
	}
	return func(c *call) error {
		out := results[R](c)
		for row, t := range argument[int64](c, 0) {
			if isInfinite(t) {
				c.setNull(row)
			} else {
				out[row] = f(text.FloorDiv(t, text.MicrosPerDay))
			}
		}
		return nil
	}
}

// rememberedDays is how many days in a row ofDays can remember the results for.
const rememberedDays = 1 << 12

// ofDays is ofInstant for a part of the date. As days repeat, it remembers results, which all fit in 32 bits.
func ofDays(kind column.Kind, f func(days int64) int64) kernel {
	type result struct{ days, part int32 }
	var known *[rememberedDays]result
	var days []int32
	plainly := ofInstant(kind, func(days, _ int64) int64 { return f(days) })
	return func(c *call) error {
		if known == nil && c.rows < blockRows {
			return plainly(c)
		}
		if known == nil {
			known = new([rememberedDays]result)
			known[0].days = 1 // Like all the others, it now holds a day that doesn't belong there.
		}
		if kind == column.Date {
			days = argument[int32](c, 0)
		} else {
			days = daysOf(column.Sized(days, c.rows), argument[int64](c, 0))
		}
		out := results[int64](c)[:len(days)]
		for row, day := range days {
			slot := &known[day&(rememberedDays-1)]
			if slot.days != day {
				if isInfiniteDate(day) {
					c.setNull(row)
					continue
				}
				*slot = result{day, int32(f(int64(day)))}
			}
			out[row] = int64(slot.part)
		}
		return nil
	}
}

func daysOf(days []int32, timestamps []int64) []int32 {
	for row, t := range timestamps {
		day, _ := text.FloorDiv(t, text.MicrosPerDay)
		days[row] = int32(day)
		if isInfinite(t) {
			days[row] = text.InfiniteDate
		}
	}
	return days
}

func bindEpoch(args []*Expr) (*Expr, error) {
	if e := asTemporal(args[0]); isTemporal(e.Type.Kind) {
		return typed(double, e), nil
	}
	return nil, nil
}

func epochKernel(e *Expr) (kernel, error) {
	const secondsPerDay, secondsPerYear = 86400, 365.25 * 86400
	switch e.Args[0].Type {
	case interval:
		return unary(yieldsNull, func(s column.Span) (float64, bool) {
			days := int64(s.Months%12)*daysPerMonth + int64(s.Days)
			seconds := int64(s.Months/12)*secondsPerYear + days*secondsPerDay
			return float64(seconds) + float64(s.Micros)/text.MicrosPerSecond, true
		}), nil
	case date:
		return ofInstant(column.Date, func(days, _ int64) float64 { return float64(days * secondsPerDay) }), nil
	}
	return unary(yieldsNull, func(t int64) (float64, bool) {
		return float64(t) / text.MicrosPerSecond, !isInfinite(t)
	}), nil
}
