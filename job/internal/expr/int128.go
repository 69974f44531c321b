package expr

import (
	"math/bits"

	"github.com/tenon/tenon/job/internal/column"
)

type int128 = column.Int128

func wide(n int64) int128 { return column.Int128Of(n) }

func fitsWord(n int128) bool { return n.Hi == int64(n.Lo)>>63 }

func magnitude(n int128) int128 { return negatedIf(n.Hi < 0, n) }

func negatedIf(negative bool, n int128) int128 {
	if negative {
		return n.Neg()
	}
	return n
}

func product(a, b int64) int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int128{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}

func subtract(a, b int128) (int128, bool) { return a.Add(b.Neg()) }

func multiply(a, b int128) (int128, bool) {
	if fitsWord(a) && fitsWord(b) {
		return product(int64(a.Lo), int64(b.Lo)), true
	}
	large, small := magnitude(a), magnitude(b)
	if small.Hi != 0 {
		large, small = small, large
	}
	carry, lo := bits.Mul64(large.Lo, small.Lo)
	spill, hi := bits.Mul64(uint64(large.Hi), small.Lo)
	hi, more := bits.Add64(hi, carry, 0)
	return negatedIf(a.Hi^b.Hi < 0, int128{Lo: lo, Hi: int64(hi)}), uint64(small.Hi)|spill|more|hi>>63 == 0
}

// divide truncates, so the remainder has a's sign. b is not zero.
func divide(a, b int128) (quotient, remainder int128) {
	n, by := magnitude(a), magnitude(b)
	switch {
	case n.Hi == 0 && by.Hi == 0:
		quotient.Lo, remainder.Lo = n.Lo/by.Lo, n.Lo%by.Lo
	case by.Hi == 0:
		quotient.Hi = int64(uint64(n.Hi) / by.Lo)
		quotient.Lo, remainder.Lo = bits.Div64(uint64(n.Hi)%by.Lo, n.Lo, by.Lo)
	default:
		// Dividing by the divisor's top 64 bits gives the quotient, or one more.
		shift := uint(bits.Len64(uint64(by.Hi)))
		estimate, _ := bits.Div64(uint64(n.Hi)>>shift, uint64(n.Hi)<<(64-shift)|n.Lo>>shift,
			uint64(by.Hi)<<(64-shift)|by.Lo>>shift)
		quotient.Lo = max(estimate, 1) - 1
		covered, _ := multiply(quotient, by)
		remainder, _ = subtract(n, covered)
		if !remainder.Less(by) {
			quotient.Lo++
			remainder, _ = subtract(remainder, by)
		}
	}
	return negatedIf(a.Hi^b.Hi < 0, quotient), negatedIf(a.Hi < 0, remainder)
}

// rounding tells what to add to a truncated quotient, given the remainder and the positive divisor.
type rounding func(remainder, by int128) int64

func sign(n int128) int64 { return n.Hi>>63 | int64(bit(n != int128{})) }

func towardZero(_, _ int128) int64       { return 0 }
func downward(remainder, _ int128) int64 { return min(sign(remainder), 0) }
func upward(remainder, _ int128) int64   { return max(sign(remainder), 0) }

func halfAway(remainder, by int128) int64 {
	if rest, _ := subtract(by, magnitude(remainder)); magnitude(remainder).Less(rest) {
		return 0
	}
	return sign(remainder)
}

func dropDigits(n int128, digits int, round rounding) int128 {
	if digits > column.MaxPrecision {
		return int128{}
	}
	by := column.PowerOfTen(digits)
	quotient, remainder := divide(n, by)
	quotient, _ = quotient.Add(wide(round(remainder, by)))
	return quotient
}
