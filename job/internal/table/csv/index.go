package csv

import (
	"bytes"
	"math/bits"
	"slices"
)

// tileSize is how much text is indexed at once. Every wanted column then passes over it, so it should fit the
// first-level cache together with its index.
const tileSize = 16 << 10

// record is a row of the file, as a range of index.starts.
type record struct{ first, fields uint32 }

// index finds the records at the start of some text.
//
// A quote opens a quoted field only at the field's start, spaces aside. Anywhere else outside quotes it is a stray,
// and an ordinary character. So the state at a byte depends on all that came before it, and not just on the number of
// quotes.
type index struct {
	delimiter, quote byte
	padded           bool // the spaces that start a field are not part of its value

	data      []byte
	starts    []uint32 // field k is data[starts[k] : starts[k+1]-1]
	records   []record
	end       int      // where the record after the last starts
	malformed []uint32 // the closing quotes that text follows
	strays    int
	hasQuotes bool

	inside    uint64 // all ones within quotes, else zero
	lastClose int
	marks     []marks
	unescaped []byte
}

// scan indexes whole tiles until it has the given number of records, or data runs out. data must end at a line end.
func (x *index) scan(data []byte, records int, insideQuotes bool) {
	x.data, x.starts, x.records, x.malformed = data, append(x.starts[:0], 0), x.records[:0], x.malformed[:0]
	x.strays, x.hasQuotes, x.inside, x.lastClose = 0, false, 0, -2
	if insideQuotes {
		x.inside = ^uint64(0)
	}
	first := 0
	for at := 0; at < len(data) && len(x.records) < records; at += tileSize {
		x.marks = mark(x.marks, data[at:min(at+tileSize, len(data))], x.delimiter, x.quote)
		for i := range x.marks {
			if m := &x.marks[i]; m.quotes|x.inside != 0 {
				x.hasQuotes = true
				outside := ^x.quotedBytes(*m, at+i*blockSize)
				m.separators &= outside
				m.lineEnds &= outside
			}
		}
		first = x.addFields(at, first)
		// A record that is still open needs no more than this to be found bad.
		x.starts = x.starts[:min(len(x.starts), first+maxColumns+3)]
		open, _ := slices.BinarySearch(x.malformed, x.starts[first])
		x.malformed = x.malformed[:min(len(x.malformed), open+1)]
	}
	x.end = int(x.starts[first])
	if x.end > 0 {
		x.end = afterLineEnd(data, x.end-1)
	}
}

// addFields adds the separators in x.marks, and returns the first field of the record that stays open.
func (x *index) addFields(base, first int) int {
	count := len(x.starts)
	starts := slices.Grow(x.starts, (len(x.marks)+1)*blockSize)
	starts = starts[:cap(starts)]
	for _, m := range x.marks {
		next := uint32(base + 1)
		found := bits.OnesCount64(m.separators)
		// Eight at a time, needed or not, is faster than a loop whose length the CPU can't predict.
		for rest, k := m.separators, count; k < count+found; k += 8 {
			out := (*[8]uint32)(starts[k:])
			out[0], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[1], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[2], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[3], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[4], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[5], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[6], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
			out[7], rest = next+uint32(bits.TrailingZeros64(rest)), rest&(rest-1)
		}
		for ends := m.lineEnds; ends != 0; ends &= ends - 1 {
			limit := count + bits.OnesCount64(m.separators&(ends&-ends-1))
			at := base + bits.TrailingZeros64(ends)
			if at == 0 || x.data[at-1] != '\r' || x.data[at] != '\n' {
				x.records = append(x.records, record{uint32(first), uint32(limit - first)})
			}
			first = limit
		}
		count += found
		base += blockSize
	}
	x.starts = starts[:count]
	return first
}

// quotedBytes returns which bytes of the block at base lie within quotes.
func (x *index) quotedBytes(m marks, base int) uint64 {
	inside := prefixParity(m.quotes) ^ x.inside
	opens, closes := m.quotes&inside, m.quotes&^inside
	mayOpen, mayClose := (m.separators|closes)<<1, (m.separators|m.quotes)>>1
	if base == 0 || x.lastClose == base-1 || x.isSeparator(x.data[base-1]) {
		mayOpen |= 1
	}
	if next := base + blockSize; next < len(x.data) && (x.data[next] == x.quote || x.isSeparator(x.data[next])) {
		mayClose |= 1 << 63
	}
	if opens&^mayOpen != 0 || closes&^mayClose != 0 {
		inside = prefixParity(x.realQuotes(m.quotes, base)) ^ x.inside
	} else if closes>>63 != 0 {
		x.lastClose = base + 63
	}
	x.inside = uint64(int64(inside) >> 63)
	return inside
}

// realQuotes judges a block's quotes one by one, and returns those that are not strays.
func (x *index) realQuotes(quotes uint64, base int) uint64 {
	inside := x.inside != 0
	for rest := quotes; rest != 0; rest &= rest - 1 {
		at := base + bits.TrailingZeros64(rest)
		switch {
		case inside:
			inside, x.lastClose = false, at
			if x.data[at+1] != x.quote && !x.onlySpaces(at, 1) {
				x.malformed = append(x.malformed, uint32(at))
			}
		case x.lastClose == at-1 || x.onlySpaces(at, -1):
			inside = true
		default:
			quotes &^= rest & -rest
			x.strays++
		}
	}
	return quotes
}

// onlySpaces reports whether nothing else lies between a byte and the edge of its field, in one direction.
func (x *index) onlySpaces(at, step int) bool {
	for at += step; at >= 0 && !x.isSeparator(x.data[at]); at += step {
		if x.data[at] != ' ' {
			return false
		}
	}
	return true
}

func (x *index) isSeparator(c byte) bool { return c == x.delimiter || isLineEnd(c) }

// prefixParity sets each bit that has an odd number of ones at or below it.
func prefixParity(word uint64) uint64 {
	word ^= word << 1
	word ^= word << 2
	word ^= word << 4
	word ^= word << 8
	word ^= word << 16
	return word ^ word<<32
}

func (x *index) start(r record) int { return int(x.starts[r.first]) }

// text returns a record without its line end.
func (x *index) text(r record) []byte {
	return x.data[x.starts[r.first] : x.starts[r.first+r.fields]-1]
}

// raw returns a field as it is written. Those that a short record lacks are empty.
func (x *index) raw(r record, field int) []byte {
	if field >= int(r.fields) {
		return nil
	}
	k := int(r.first) + field
	return x.data[x.starts[k] : x.starts[k+1]-1]
}

// value returns a field without its quotes. The result is valid until the next call.
func (x *index) value(r record, field int) (value []byte, quoted bool) {
	raw := x.raw(r, field)
	if len(raw) == 0 || raw[0] != x.quote && raw[0] != ' ' {
		return raw, false
	}
	trimmed := trimSpaces(raw)
	if len(trimmed) < 2 || trimmed[0] != x.quote {
		if x.padded {
			raw = bytes.TrimLeft(raw, " ")
		}
		return raw, false
	}
	value = trimmed[1 : len(trimmed)-1]
	at := bytes.IndexByte(value, x.quote)
	if at < 0 {
		return value, true
	}
	x.unescaped = x.unescaped[:0]
	for ; at >= 0; at = bytes.IndexByte(value, x.quote) {
		x.unescaped = append(x.unescaped, value[:at+1]...)
		value = value[min(at+2, len(value)):]
	}
	x.unescaped = append(x.unescaped, value...)
	return x.unescaped, true
}

func (x *index) isBlank(r record) bool { return r.fields == 1 && len(trimSpaces(x.text(r))) == 0 }

// firstMalformed returns where in a record text follows a closing quote, if it does.
func (x *index) firstMalformed(r record) (at int, found bool) {
	i, _ := slices.BinarySearch(x.malformed, x.starts[r.first])
	if i == len(x.malformed) || x.malformed[i] >= x.starts[r.first+r.fields] {
		return 0, false
	}
	return int(x.malformed[i]), true
}

// fieldAt returns the field of a record that holds a byte.
func (x *index) fieldAt(r record, at int) int {
	field, _ := slices.BinarySearch(x.starts[r.first+1:r.first+r.fields], uint32(at+1))
	return field
}

func trimSpaces(b []byte) []byte {
	for len(b) > 0 && b[0] == ' ' {
		b = b[1:]
	}
	for len(b) > 0 && b[len(b)-1] == ' ' {
		b = b[:len(b)-1]
	}
	return b
}

// afterLineEnd returns where the next line starts, given the position of a CR or LF.
func afterLineEnd(data []byte, at int) int {
	if data[at] == '\r' && at+1 < len(data) && data[at+1] == '\n' {
		return at + 2
	}
	return at + 1
}

// firstLine returns the length of the first line, with its end. data must end at a line end.
func firstLine(data []byte) int { return afterLineEnd(data, slices.IndexFunc(data, isLineEnd)) }

func countLines(data []byte) int64 {
	lines := bytes.Count(data, []byte{'\n'})
	for {
		at := bytes.IndexByte(data, '\r')
		if at < 0 {
			return int64(lines)
		}
		if data = data[at+1:]; len(data) == 0 || data[0] != '\n' {
			lines++
		}
	}
}
