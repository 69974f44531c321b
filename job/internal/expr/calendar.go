package expr

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

func unitOf(e *Expr) (column.Span, error) {
	name, err := setting(e, "the unit of time")
	unit, ok := text.ParseUnit(name)
	if err == nil && !ok {
		err = fault.Invalidf("unknown unit of time %q; use one such as 'year', 'month', 'week', 'day' or 'hour'", name)
	}
	return unit.Span, err
}

// monthNumber counts months from the start of the year 0, in whole units. Like DuckDB, it takes years before that
// toward it.
func monthNumber(days int64, unit int32) int64 {
	year, month, _ := text.Civil(days)
	if unit >= 12 {
		return int64(year) / int64(unit/12)
	}
	return (int64(year)*12 + int64(month-1)/int64(unit)*int64(unit)) / int64(unit)
}

func bindDateTrunc(args []*Expr) (*Expr, error) {
	t := timestampFor(args[1])
	return signature(args, t, varchar, t), nil
}

func dateTruncKernel(e *Expr) (kernel, error) {
	unit, err := unitOf(e.Args[0])
	truncate := func(t int64) (int64, bool) {
		days, micros := text.FloorDiv(t, text.MicrosPerDay)
		switch {
		case isInfinite(t):
			return t, true
		case unit.Micros > 0:
			return joinDay(days, micros-micros%unit.Micros)
		case unit.Days == 7:
			days -= daysSinceMonday(days)
		case unit.Months > 0:
			year, month := text.FloorDiv(monthNumber(days, unit.Months)*int64(unit.Months), 12)
			days = text.Days(int(year), int(month)+1, 1)
		}
		return joinDay(days, 0)
	}
	return func(c *call) error {
		values := argument[int64](c, 1)
		return eachRow(c, outOfRange, func(row int) (int64, bool) { return truncate(values[row]) })
	}, err
}

func bindDateDiff(args []*Expr) (*Expr, error) {
	return signature(args, bigint, varchar, timestampFor(args...)), nil
}

// dateDiffKernel counts the boundaries between two instants, but whole weeks.
func dateDiffKernel(e *Expr) (kernel, error) {
	unit, err := unitOf(e.Args[0])
	number := func(t int64) int64 {
		n, _ := text.FloorDiv(t, cmp.Or(unit.Micros, text.MicrosPerDay))
		if unit.Months > 0 {
			return monthNumber(n, unit.Months)
		}
		return n
	}
	return func(c *call) error {
		from, to := argument[int64](c, 1), argument[int64](c, 2)
		return eachRow(c, outOfRange, func(row int) (int64, bool) {
			if isInfinite(from[row]) || isInfinite(to[row]) {
				c.setNull(row)
			}
			difference, _ := subtract(wide(number(to[row])), wide(number(from[row])))
			return int64(difference.Lo) / int64(max(unit.Days, 1)), fitsWord(difference)
		})
	}, err
}

func makeDate(c *call) error {
	years, months, days := argument[int64](c, 0), argument[int64](c, 1), argument[int64](c, 2)
	return eachRow(c, "is not a date", func(row int) (int32, bool) {
		return text.MakeDate(int(years[row]), int(months[row]), int(days[row]))
	})
}

func bindLastDay(args []*Expr) (*Expr, error) {
	if e := asTemporal(args[0]); isInstant(e.Type.Kind) {
		return typed(date, convert(e, date)), nil
	}
	return nil, nil
}

func lastDay(c *call) error {
	dates := argument[int32](c, 0)
	return eachRow(c, outOfRange, func(row int) (int32, bool) {
		if isInfiniteDate(dates[row]) {
			c.setNull(row)
		}
		year, month, _ := text.Civil(int64(dates[row]))
		return text.MakeDate(year, month, text.MonthLength(year, month))
	})
}

func toTimestamp(seconds float64) (int64, bool) {
	micros := math.RoundToEven(seconds * text.MicrosPerSecond)
	return int64(micros), math.Abs(micros) < 1<<63
}

// bindEpochMillis takes milliseconds to a timestamp, or a timestamp to milliseconds.
func bindEpochMillis(args []*Expr) (*Expr, error) {
	if isInstant(args[0].Type.Kind) {
		return signature(args, bigint, timestamp), nil
	}
	return signature(args, timestamp, bigint), nil
}

func epochMillisKernel(e *Expr) (kernel, error) {
	if e.Type == bigint {
		return unary(yieldsNull, func(t int64) (int64, bool) { return t / 1000, !isInfinite(t) }), nil
	}
	return unary(outOfRange, func(millis int64) (int64, bool) { return asTimestamp(product(millis, 1000)) }), nil
}

func formatOf(e *Expr) (*text.Format, error) {
	format, err := setting(e, "the format")
	if err != nil {
		return nil, err
	}
	return text.CompileFormat(format)
}

// bindStrftime takes the format first or last.
func bindStrftime(args []*Expr) (*Expr, error) {
	if isInstant(args[1].Type.Kind) {
		slices.Reverse(args)
	}
	t := timestamp
	if isTimestamp(args[0].Type.Kind) {
		t = args[0].Type
	}
	return signature(args, varchar, t, varchar), nil
}

func strftimeKernel(e *Expr) (kernel, error) {
	format, err := formatOf(e.Args[1])
	return func(c *call) error {
		values, kind, room := argument[int64](c, 0), c.args[0].Type.Kind, c.room()
		return eachText(c, tooMuchText, func(dst []byte, row int) ([]byte, bool) {
			switch values[row] {
			case text.InfiniteTimestamp:
				return append(dst, "infinity"...), true
			case -text.InfiniteTimestamp:
				return append(dst, "-infinity"...), true
			}
			dst = format.Append(dst, text.MomentOf(values[row], kind))
			return dst, len(dst) <= room
		})
	}, err
}

func bindStrptime(args []*Expr) (*Expr, error) {
	if args[1].isNull() {
		return NullOf(timestamp), nil
	}
	format, err := formatOf(args[1])
	if err != nil {
		return nil, err
	}
	if !format.CanParse() {
		return nil, fault.Invalidf("numbers of weeks (%%U, %%W, %%V and %%G) cannot be parsed")
	}
	return signature(args, format.Kind().Type(), varchar), nil
}

func strptimeKernel(reason string) func(*Expr) (kernel, error) {
	return func(e *Expr) (kernel, error) {
		format, err := formatOf(e.Args[1])
		return func(c *call) error {
			return eachRow(c, reason, func(row int) (int64, bool) {
				m, ok := format.Parse(c.bytes(0, row))
				t, inRange := m.Value(e.Type.Kind)
				return t, ok && inRange
			})
		}, err
	}
}
