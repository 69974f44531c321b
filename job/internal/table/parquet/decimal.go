package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

func decimalConversion(n *node) conversion {
	isInteger := n.Physical == format.Int32 || n.Physical == format.Int64
	if n.Precision > column.MaxPrecision && !isInteger {
		return conversion{to: column.Float64.Type(), convert: decimalsToFloats(n.Scale)}
	}
	c := conversion{
		to: column.DecimalType(int(min(n.Precision, column.MaxPrecision)), int(min(n.Scale, column.MaxPrecision))),
	}
	switch {
	case n.Physical == format.FixedLenByteArray && n.Length <= 8 && n.Precision <= column.MaxShortPrecision:
		c.convert = convertShortDecimalBytes
	case !isInteger:
		c.convert = convertDecimalBytes
	case n.Precision > column.MaxShortPrecision && n.Physical == format.Int32:
		c.convert = toLongDecimals[int32]
	case n.Precision > column.MaxShortPrecision:
		c.convert = toLongDecimals[int64]
	case n.Physical == format.Int32:
		c.convert, c.check = widenDecimals, checkShortDecimals
	default:
		c.check = checkShortDecimals
	}
	return c
}

func tooManyDigits(t column.Type) error {
	return damaged("a value has more digits than its type, %s", t)
}

func checkShortDecimals(v *column.Vector) error { return checkDigits(column.Values[int64](v), v.Type) }

func checkDigits(values []int64, t column.Type) error {
	if !allWithin(values, int64(column.PowerOfTen(int(t.Precision)).Lo-1)) {
		return tooManyDigits(t)
	}
	return nil
}

func widenDecimals(dst, src *column.Vector) error {
	signExtend(column.Extend[int64](dst, src.Len), column.Values[int32](src))
	return nil
}

func toLongDecimals[T int32 | int64](dst, src *column.Vector) error {
	out := column.Extend[column.Int128](dst, src.Len)
	for i, value := range column.Values[T](src) {
		out[i] = column.Int128Of(int64(value))
	}
	return nil
}

// convertShortDecimalBytes takes values that all have one length, of up to 8 bytes, as Arrow writes them.
func convertShortDecimalBytes(dst, src *column.Vector) error {
	out := column.Extend[int64](dst, src.Len)
	if len(out) == 0 {
		return nil
	}
	data, length := src.Data[src.Offsets[0]:], len(src.Bytes(0))
	// All but the last few are the start of a whole word.
	whole, shift := min(len(out), max(len(data)-8+length, 0)/length), uint(64-8*length)%64
	from := base(data)
	for i := range out[:whole] {
		out[i] = int64(bits.ReverseBytes64(*at[uint64](from, i*length))) >> shift
	}
	for i := whole; i < len(out); i++ {
		value, _ := parseBigEndian(src.Bytes(i))
		out[i] = int64(value.Lo)
	}
	return checkDigits(out, dst.Type)
}

func convertDecimalBytes(dst, src *column.Vector) error {
	var short []uint64
	var long []column.Int128
	if dst.Type.Precision > column.MaxShortPrecision {
		long = column.Extend[column.Int128](dst, src.Len)
	} else {
		short = column.Extend[uint64](dst, src.Len)
	}
	limit := column.PowerOfTen(int(dst.Type.Precision))
	negativeLimit := limit.Neg()
	for i := range src.Len {
		value, ok := parseBigEndian(src.Bytes(i))
		switch {
		case !ok || !value.Less(limit) || !negativeLimit.Less(value):
			return tooManyDigits(dst.Type)
		case long != nil:
			long[i] = value
		default:
			short[i] = value.Lo
		}
	}
	return nil
}

// parseBigEndian reads a two's complement integer of any length, and reports whether it fits.
func parseBigEndian(b []byte) (column.Int128, bool) {
	if n := len(b); n >= 8 && n <= 16 {
		high := int64(binary.BigEndian.Uint64(b)) >> (128 - 8*n)
		return column.Int128{Hi: high, Lo: binary.BigEndian.Uint64(b[n-8:])}, true
	}
	var value column.Int128
	if len(b) > 0 && b[0] >= 0x80 {
		value = column.Int128Of(-1)
	}
	for _, next := range b {
		if value.Hi<<8>>8 != value.Hi {
			return value, false
		}
		value = column.Int128{Hi: value.Hi<<8 | int64(value.Lo>>56), Lo: value.Lo<<8 | uint64(next)}
	}
	return value, true
}

func decimalsToFloats(scale int32) func(dst, src *column.Vector) error {
	return func(dst, src *column.Vector) error {
		out := column.Extend[float64](dst, src.Len)
		for i := range out {
			digits := src.Bytes(i)
			value := 0.0
			if len(digits) > 0 && digits[0] >= 0x80 {
				value = -1
			}
			for _, next := range digits {
				value = value*256 + float64(next)
			}
			out[i] = value / math.Pow10(int(scale))
		}
		return nil
	}
}
