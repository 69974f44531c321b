package column

import (
	"math"
	"math/bits"
)

// Int128Of widens an int64.
func Int128Of(n int64) Int128 { return Int128{Lo: uint64(n), Hi: n >> 63} }

// Add returns a+b, and whether that fits in 128 bits.
func (a Int128) Add(b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{Lo: lo, Hi: hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int128{Lo: lo, Hi: -a.Hi - int64(borrow)}
}

// Less reports whether a < b.
func (a Int128) Less(b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Float returns about the nearest DOUBLE.
func (a Int128) Float() float64 {
	switch a.Hi {
	case int64(a.Lo) >> 63:
		return float64(int64(a.Lo))
	case -1:
		return -float64(^a.Lo) - 1
	}
	return float64(a.Lo) + float64(a.Hi)*(1<<64)
}

// Int128OfFloat converts a whole number, and reports whether it fits.
func Int128OfFloat(f float64) (Int128, bool) {
	size := math.Abs(f)
	if size < 1<<63 {
		return Int128Of(int64(f)), true
	}
	n := Int128{Lo: uint64(math.Mod(size, 1<<64)), Hi: int64(size / (1 << 64))}
	if f < 0 {
		n = n.Neg()
	}
	return n, size < 1<<127
}

// Fits reports whether a has at most the given number of decimal digits.
func (a Int128) Fits(digits int) bool {
	return a.Less(powersOfTen[digits]) && powersOfTen[digits].Neg().Less(a)
}

// PowerOfTen returns 10^exponent, for exponents up to MaxPrecision.
func PowerOfTen(exponent int) Int128 { return powersOfTen[exponent] }

var powersOfTen = func() (powers [MaxPrecision + 1]Int128) {
	powers[0].Lo = 1
	for i := 1; i < len(powers); i++ {
		carry, lo := bits.Mul64(powers[i-1].Lo, 10)
		powers[i] = Int128{Lo: lo, Hi: powers[i-1].Hi*10 + int64(carry)}
	}
	return powers
}()
