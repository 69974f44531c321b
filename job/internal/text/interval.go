package text

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
)

// Unit is a unit of time, under its usual name.
type Unit struct {
	Name string
	Span column.Span // has one part that is not zero
}

var units = func() map[string]Unit {
	byName := map[string]Unit{}
	for names, span := range map[string]column.Span{
		"millennium millennia millenniums mil mils": {Months: 12000},
		"century centuries cent c":                  {Months: 1200},
		"decade decades dec decs":                   {Months: 120},
		"year years yr yrs y":                       {Months: 12},
		"quarter quarters":                          {Months: 3},
		"month months mon mons":                     {Months: 1},
		"week weeks w weekofyear":                   {Days: 7},
		"day days d dayofmonth":                     {Days: 1},
		"hour hours hr hrs h":                       {Micros: MicrosPerHour},
		"minute minutes min mins m":                 {Micros: MicrosPerMinute},
		"second seconds sec secs s":                 {Micros: MicrosPerSecond},
		"millisecond milliseconds ms msec msecs":    {Micros: 1000},
		"microsecond microseconds us usec usecs":    {Micros: 1},
	} {
		aliases := strings.Fields(names)
		for _, alias := range aliases {
			byName[alias] = Unit{Name: aliases[0], Span: span}
		}
	}
	return byName
}()

// ParseUnit reads a unit such as "days" or "MS".
func ParseUnit(name string) (Unit, bool) {
	unit, ok := units[strings.ToLower(name)]
	return unit, ok
}

// ParseInterval reads text such as "1 year 2.5 days 03:04:05" or "3 hours ago".
func ParseInterval(b []byte) (column.Span, bool) {
	c := cursor{rest: trim(b)}
	c.take('@')
	b, ago := bytes.CutSuffix(c.rest, []byte(" ago"))
	c.rest = trimLeft(b)
	c.require(len(c.rest) > 0)
	var months, days, micros int64
	for len(c.rest) > 0 && !c.failed {
		sign := int64(1)
		if c.take('-') != ago {
			sign = -1
		}
		m, d, us := c.intervalTerm()
		sum, _ := column.Int128Of(micros).Add(column.Int128Of(sign * us))
		months, days, micros = months+sign*m, days+sign*d, int64(sum.Lo)
		c.require(months == int64(int32(months)) && days == int64(int32(days)) && sum == column.Int128Of(micros))
		c.rest = trimLeft(c.rest)
	}
	return column.Span{Months: int32(months), Days: int32(days), Micros: micros}, !c.failed
}

// intervalTerm reads a clock, or an amount and its unit. As in DuckDB, a fraction goes to the next smaller part.
func (c *cursor) intervalTerm() (months, days, micros int64) {
	if _, after := cutDigits(c.rest); len(after) > 0 && after[0] == ':' {
		seconds, nanos := c.clock(9)
		return 0, 0, seconds*MicrosPerSecond + int64(nanos/1000)
	}
	whole, fraction := int64(c.number(1, 18)), 0.0
	if c.take('.') {
		fraction = float64(c.nanos(0, 6)) / 1e9
		_, c.rest = cutDigits(c.rest)
	}
	c.rest = trimLeft(c.rest)
	letters := 0
	for letters < len(c.rest) && c.rest[letters]|0x20-'a' < 26 {
		letters++
	}
	unit, ok := ParseUnit(string(c.rest[:letters]))
	if len(c.rest) == 0 {
		unit, ok = units["second"], true
	}
	c.rest = c.rest[letters:]
	size := int64(unit.Span.Months+unit.Span.Days) + unit.Span.Micros
	c.require(ok && whole < math.MaxInt64/size)
	spilled, left := math.Modf(fraction * float64(size))
	amount := whole*size + int64(spilled)
	switch {
	case unit.Span.Months >= 12:
		return amount, 0, 0
	case unit.Span.Months > 0:
		return amount, int64(left * 30), 0
	case unit.Span.Days > 0:
		return 0, amount, int64(math.Round(left * MicrosPerDay))
	}
	return 0, 0, amount + int64(math.Round(left))
}

func appendInterval(dst []byte, span column.Span) []byte {
	start := len(dst)
	names := [...]string{" year", " month", " day"}
	for i, count := range [...]int32{span.Months / 12, span.Months % 12, span.Days} {
		if count == 0 {
			continue
		}
		dst = append(strconv.AppendInt(dst, int64(count), 10), names[i]...)
		if count != 1 && count != -1 {
			dst = append(dst, 's')
		}
		dst = append(dst, ' ')
	}
	if span.Micros == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return appendTime(dst, span.Micros)
}
