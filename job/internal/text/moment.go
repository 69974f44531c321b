package text

// cursor reads text from left to right. After a failure its results mean nothing.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) require(holds bool) { c.failed = c.failed || !holds }
func (c *cursor) finished() bool     { return !c.failed && len(c.rest) == 0 }

func (c *cursor) peek() byte {
	if len(c.rest) == 0 {
		return 0
	}
	return c.rest[0]
}

func (c *cursor) take(char byte) bool {
	if len(c.rest) == 0 || c.rest[0] != char {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) takeWord(word string) bool {
	if len(c.rest) < len(word) || !isWord(c.rest[:len(word)], word) {
		return false
	}
	c.rest = c.rest[len(word):]
	return true
}

// number reads from least to most digits.
func (c *cursor) number(least, most int) int {
	n, count := 0, 0
	for ; count < most && count < len(c.rest) && isDigit(c.rest[count]); count++ {
		n = n*10 + int(c.rest[count]-'0')
	}
	c.rest = c.rest[count:]
	c.require(count >= least)
	return n
}

// nanos reads the digits after a second's point.
func (c *cursor) nanos(least, most int) int {
	before := len(c.rest)
	n := c.number(least, most)
	return n * int(powersOfTen[9-(before-len(c.rest))])
}

func (c *cursor) date() int32 {
	negative := c.take('-')
	year := c.number(1, 7)
	separator := c.peek()
	c.require((separator == '-' || separator == '/' || separator == ' ' || separator == '\\') && c.take(separator))
	month := c.number(1, 2)
	c.require(c.take(separator))
	day := c.number(1, 2)
	if negative {
		year = -year
	} else if len(c.rest) > 1 && c.rest[1] == '(' && c.takeWord(" (bc)") {
		c.require(year > 0)
		year = 1 - year
	}
	days, ok := MakeDate(year, month, day)
	c.require(ok)
	return days
}

// clock reads H:M[:S[.fraction]], where H has up to hourDigits digits.
func (c *cursor) clock(hourDigits int) (seconds int64, nanos int) {
	hour := c.number(1, hourDigits)
	c.require(c.take(':'))
	minute, second := c.number(1, 2), 0
	if c.take(':') {
		second = c.number(1, 2)
		if c.take('.') {
			nanos = c.nanos(0, 9)
			_, c.rest = cutDigits(c.rest)
		}
	}
	c.require(minute < 60 && second < 60)
	return int64(hour)*3600 + int64(minute*60+second), nanos
}

func (c *cursor) timeOfDay() (seconds int64, nanos int) {
	seconds, nanos = c.clock(2)
	c.require(seconds < secondsPerDay || seconds == secondsPerDay && nanos == 0)
	return seconds, nanos
}

// offset reads +HH[[:]MM[:SS]], or the same with a minus.
func (c *cursor) offset() int32 {
	negative := c.take('-')
	c.require(negative || c.take('+'))
	seconds := c.number(2, 2) * 3600
	if c.take(':') || isDigit(c.peek()) {
		seconds += c.number(2, 2) * 60
		if c.take(':') {
			seconds += c.number(2, 2)
		}
	}
	if negative {
		return int32(-seconds)
	}
	return int32(seconds)
}

// ParseDate reads a year, a month and a day, in that order.
func ParseDate(b []byte) (days int32, ok bool) {
	if len(b) == len("2006-01-02") && b[4] == '-' && b[7] == '-' {
		y0, y1, y2, y3, m0, m1, d0, d1 := b[0]-'0', b[1]-'0', b[2]-'0', b[3]-'0', b[5]-'0', b[6]-'0', b[8]-'0', b[9]-'0'
		if max(y0, y1, y2, y3, m0, m1, d0, d1) <= 9 {
			return MakeDate(int(y0)*1000+int(y1)*100+int(y2*10+y3), int(m0*10+m1), int(d0*10+d1))
		}
	}
	c := cursor{rest: trim(b)}
	days = c.date()
	return days, c.finished()
}

// ParseTime reads a time of day from 00:00 to 24:00.
func ParseTime(b []byte) (micros int64, ok bool) {
	c := cursor{rest: trim(b)}
	seconds, nanos := c.timeOfDay()
	return seconds*MicrosPerSecond + int64(nanos/1000), c.finished()
}

// ParseTimestamp reads a date, perhaps with a time of day, which an offset, Z or UTC may follow.
func ParseTimestamp(b []byte) (Moment, bool) {
	c := cursor{rest: trim(b)}
	m := Moment{Seconds: int64(c.date()) * secondsPerDay}
	if len(c.rest) == 0 {
		return m, !c.failed
	}
	c.require(c.take(' ') || c.take('T'))
	c.rest = trimLeft(c.rest)
	seconds, nanos := c.timeOfDay()
	m.Seconds, m.Nanos, m.HasTime, m.HasZone = m.Seconds+seconds, int32(nanos), true, len(c.rest) > 0
	if m.HasZone && !c.take('Z') && !c.takeWord(" utc") {
		m.Offset = c.offset()
	}
	return m, c.finished()
}
