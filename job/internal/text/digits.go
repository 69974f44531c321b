package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
)

var powersOfTen = func() (powers [20]uint64) {
	for i := range powers {
		powers[i] = column.PowerOfTen(i).Lo
	}
	return powers
}()

const asciiZeros = 0x3030303030303030

// eightDigits spreads the digits of n < 1e8 over a word's bytes, the first digit lowest, by dividing all the word's
// halves and then all its quarters at once.
func eightDigits(n uint64) uint64 {
	high := n / 10000
	fours := high | (n-high*10000)<<32
	high = fours * 10486 >> 20 & 0x7F0000007F
	twos := high | (fours-high*100)<<16
	high = twos * 103 >> 10 & 0x000F000F000F000F
	return high | (twos-high*10)<<8
}

// appendPadded appends n with zeros before it, if it has fewer than width digits. The width is at least 1.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if n >= 1e8 || width > 8 {
		dst = appendPadded(dst, n/1e8, max(width-8, 1))
		return binary.LittleEndian.AppendUint64(dst, eightDigits(n%1e8)|asciiZeros)
	}
	digits := eightDigits(n)
	skip := min(bits.TrailingZeros64(digits)/8, 8-width)
	dst = binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(skip*8&63))
	return dst[:len(dst)-skip]
}

func appendSign(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, '-'), uint64(-n)
	}
	return dst, uint64(n)
}

// appendDecimal writes no zero before the point of a type that has no room for a digit there, as DuckDB does.
func appendDecimal(dst []byte, n int64, precision, scale int) []byte {
	dst, magnitude := appendSign(dst, n)
	return insertPoint(appendPadded(dst, magnitude, min(scale+1, precision)), scale)
}

func appendLongDecimal(dst []byte, n column.Int128, precision, scale int) []byte {
	const lowDigits = 19
	if n == column.Int128Of(int64(n.Lo)) {
		return appendDecimal(dst, int64(n.Lo), precision, scale)
	}
	if n.Hi < 0 {
		dst, n = append(dst, '-'), n.Neg()
	}
	high, low := bits.Div64(uint64(n.Hi), n.Lo, powersOfTen[lowDigits])
	if width := min(scale+1, precision) - lowDigits; high > 0 || width > 0 {
		dst = appendPadded(dst, high, max(width, 1))
	}
	return insertPoint(appendPadded(dst, low, lowDigits), scale)
}

func insertPoint(dst []byte, scale int) []byte {
	if scale == 0 {
		return dst
	}
	dst = append(dst, 0)
	tail := dst[len(dst)-scale-1:]
	for i := len(tail) - 1; i > 0; i-- {
		tail[i] = tail[i-1]
	}
	tail[0] = '.'
	return dst
}

func appendFloat[T float32 | float64](dst []byte, value T, bits int) []byte {
	f, magnitude := float64(value), max(value, -value)
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case magnitude >= 1e16 || magnitude < 1e-4 && f != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if !slices.Contains(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}
