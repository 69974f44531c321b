package column

import (
	"encoding/binary"
	"math"
)

// OrderPrefixes returns, in buffer's memory, a number for each row of a flat vector that is not nested. One is less
// than another only if its row comes first in the order.
func OrderPrefixes(buffer []uint64, v *Vector, order Order) []uint64 {
	prefixes := Sized(buffer, v.Len)
	switch width, kind := v.Type.Width(), v.Type.Kind; {
	case width == 8 && !kind.IsFloat() && !kind.IsUnsigned():
		signedPrefixes(prefixes, Values[int64](v))
	case width == 4 && !kind.IsFloat() && !kind.IsUnsigned():
		signedPrefixes(prefixes, Values[int32](v))
	case kind == Float64:
		for row, value := range Values[float64](v) {
			bits := canonicalBits(value)
			prefixes[row] = bits ^ (uint64(int64(bits)>>63) | 1<<63)
		}
	case kind == Decimal:
		for row, value := range Values[Int128](v) {
			prefixes[row] = value.Lo ^ 1<<63
			if value.Hi != int64(value.Lo)>>63 {
				prefixes[row] = ^uint64(value.Hi >> 63)
			}
		}
	default:
		bytePrefixes(prefixes, v)
	}
	if order.Descending {
		for row := range prefixes {
			prefixes[row] ^= math.MaxUint64
		}
	}
	for row, null := range v.Nulls {
		if null && order.NullsFirst {
			prefixes[row] = 0
		} else if null {
			prefixes[row] = math.MaxUint64
		}
	}
	return prefixes
}

func signedPrefixes[T int32 | int64](prefixes []uint64, values []T) {
	for row, value := range values[:len(prefixes)] {
		prefixes[row] = uint64(value) ^ 1<<63
	}
}

func bytePrefixes(prefixes []uint64, v *Vector) {
	for row := range prefixes {
		var first [16]byte
		if v.Type.Width() == 0 {
			copy(first[:8], v.Bytes(row))
		} else {
			appendOrdered(first[:0], v.Type.Kind, v.Raw(row))
		}
		prefixes[row] = binary.BigEndian.Uint64(first[:])
	}
}
