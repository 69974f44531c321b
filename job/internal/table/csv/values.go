package csv

import (
	"bytes"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
)

// reader reads the values of indexed records in a dialect, on one goroutine.
type reader struct {
	*Dialect
	index
	respelled []byte
}

func (r *reader) use(layout Layout) {
	r.layout, r.index.quote, r.gap = layout, r.Dialect.quote, uint32(len(layout.Delimiter)-1)
	if layout.Unquoted {
		r.index.quote = noQuote
	}
}

// isNull reports whether an unquoted value is NULL in a column of any type.
func (d *Dialect) isNull(value []byte) bool {
	for _, null := range d.options.Nulls {
		if string(value) == null {
			return true
		}
	}
	return len(value) == 0
}

// nullLengths has the lengthBit of each value that isNull accepts, which spares most values the comparisons.
func (d *Dialect) nullLengths() uint64 {
	lengths := lengthBit(0)
	for _, null := range d.options.Nulls {
		lengths |= lengthBit(len(null))
	}
	return lengths
}

func lengthBit(length int) uint64 { return 1 << (length & 63) }

// isUsualNull reports whether an unquoted value is one that people write for a missing number.
func isUsualNull(value string) bool {
	return value == "NA" || value == "N/A" || value == "NULL" || value == `\N`
}

// isAbsent reports whether a value without spaces around it is NULL in a column that is not text.
func (r *reader) isAbsent(value []byte, quoted, inferred bool) bool {
	bare := !quoted || r.layout.AllQuoted
	return bare && isUsualNull(string(value)) && (!inferred || !r.chosenNulls) || r.isNull(value)
}

// evidence returns the class of one field's value.
func (r *reader) evidence(row record, field int) Evidence {
	value, quoted := r.value(row, field)
	if !quoted && r.isNull(value) {
		return 0
	}
	value = trimSpaces(value)
	if r.isAbsent(value, quoted, true) {
		return seenBlank
	}
	if isBoolean(value) {
		return seenBoolean
	}
	_, asNumber := r.number(value)
	if asNumber != seenText && r.dateFormat == nil && r.timestampFormat == nil {
		return asNumber
	}
	if _, asMoment := r.moment(value, unknownOrder); asMoment != seenText {
		if asNumber&integers == 0 {
			asMoment |= seenPunctuated
		}
		return asMoment
	}
	if _, ok := parseClock(value); ok {
		return seenTime
	}
	return asNumber
}

func isBoolean(value []byte) bool {
	return len(value) == 4 && bytes.EqualFold(value, []byte("true")) ||
		len(value) == 5 && bytes.EqualFold(value, []byte("false"))
}

func leadingDigits(b []byte) int {
	n := 0
	for n < len(b) && isDigit(b[n]) {
		n++
	}
	return n
}

func unsigned(value []byte) []byte {
	if len(value) > 0 && value[0] == '-' {
		return value[1:]
	}
	return value
}

// isInteger reports whether a value is spelled as an integer is printed.
func isInteger(value []byte) bool {
	digits := unsigned(value)
	return len(digits) > 0 && leadingDigits(digits) == len(digits) && (digits[0] != '0' || len(digits) == 1)
}

// withPoint respells a number that has a decimal comma. One with a point, which may separate thousands, is refused.
func (r *reader) withPoint(value []byte) []byte {
	if r.point == '.' {
		return value
	}
	if bytes.IndexByte(value, '.') >= 0 {
		return nil
	}
	r.respelled = append(r.respelled[:0], value...)
	if at := bytes.IndexByte(value, ','); at >= 0 {
		r.respelled[at] = '.'
	}
	return r.respelled
}

// ungrouped is withPoint for a column that is declared a number, so that 1.234,5 can't be an address or a version.
func (r *reader) ungrouped(value []byte) []byte {
	if r.point == '.' {
		return value
	}
	whole, fraction, _ := bytes.Cut(value, []byte{','})
	if bytes.IndexByte(whole, '.') < 0 || !isGrouped(unsigned(whole)) {
		return r.withPoint(value)
	}
	r.respelled = slices.DeleteFunc(append(r.respelled[:0], whole...), func(c byte) bool { return c == '.' })
	r.respelled = append(append(r.respelled, '.'), fraction...)
	return r.respelled
}

// isGrouped reports whether digits could be an integer with points between its thousands.
func isGrouped(digits []byte) bool {
	first := leadingDigits(digits)
	if first == 0 || first > 3 || first == len(digits) || digits[0] == '0' {
		return false
	}
	for digits = digits[first:]; len(digits) > 0; digits = digits[4:] {
		if digits[0] != '.' || leadingDigits(digits[1:]) != 3 {
			return false
		}
	}
	return true
}

// number classifies a value as a number, and returns it if its class is among floats.
func (r *reader) number(value []byte) (float64, Evidence) {
	value = r.withPoint(value)
	digits := unsigned(value)
	whole := leadingDigits(digits)
	f, ok := text.ParseFloat(value, 64)
	switch {
	case !ok && r.options.Decimal == "" && r.layout.Delimiter != "," && isCommaFraction(digits):
		return 0, seenCommaFraction
	case !ok:
		return 0, seenText
	case digits[0] == '+' || whole > 1 && digits[0] == '0':
		return 0, seenCode
	case whole == len(digits):
		return f, classifyInteger(value)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return f, seenNonFinite
	case whole == 0 && digits[0] != '.' || !isDigit(digits[len(digits)-1]):
		return 0, seenText
	case r.layout.Delimiter == ";" && r.options.Decimal == "" && isGrouped(digits):
		return f, seenThousands
	case len(digits) <= textfile.SureDigits && math.Abs(f) > 1e-300 || textfile.KeepsDigits(f, digits):
		return f, seenFraction
	}
	return 0, seenCode
}

func classifyInteger(value []byte) Evidence {
	if len(value) <= textfile.SureDigits {
		return seenInteger
	}
	switch n, ok := text.ParseInt(value); {
	case !ok:
		return seenCode
	case n > 1<<53 || n < -1<<53:
		return seenHugeInteger
	}
	return seenInteger
}

func isCommaFraction(digits []byte) bool {
	whole, fraction, found := bytes.Cut(digits, []byte{','})
	return found && len(whole) > 0 && isDigit(whole[0]) && len(bytes.Trim(whole, "0123456789.")) == 0 &&
		len(fraction) > 0 && leadingDigits(fraction) == len(fraction)
}
