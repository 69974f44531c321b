package textfile

import (
	"bytes"
	"math"
	"strconv"
)

// A DOUBLE tells apart all numbers of SureDigits digits, and needs no more than fullDigits to be printed exactly.
const (
	SureDigits = 15
	fullDigits = 17
)

// KeepsDigits reports whether f, printed, gives back the digits that it was read from. More than fullDigits pass only
// with an exponent, which is how programs dump a float; without one they are an amount that must stay exact.
func KeepsDigits(f float64, number []byte) bool {
	var wanted, printed, got [40]byte
	digits, hasExponent := significant(wanted[:0], number)
	switch {
	case len(digits) == 0 || len(digits) <= SureDigits && math.Abs(f) > 1e-300:
		return true
	case len(digits) > fullDigits && !hasExponent || len(digits) > 2*fullDigits:
		return false
	}
	for _, precision := range [...]int{-1, len(digits) - 1} {
		again, _ := significant(got[:0], strconv.AppendFloat(printed[:0], f, 'e', precision, 64))
		if bytes.Equal(again, digits) {
			return true
		}
	}
	return false
}

// significant appends a number's digits from the first to the last that is not zero.
func significant(dst, number []byte) (digits []byte, hasExponent bool) {
	for _, c := range number {
		hasExponent = c|0x20 == 'e'
		if hasExponent {
			break
		}
		if c-'0' <= 9 && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	for len(dst) > 0 && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst, hasExponent
}
