package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
)

// Order is one term of an ORDER BY.
type Order struct {
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nullsFirst,omitempty"`
}

// Compare orders two values of a type that is not nested, given as they lie in a Vector's Data. NaN equals itself
// and follows every other float, and the zeros are equal.
func Compare(t Type, a, b []byte) int {
	switch signed := !t.Kind.IsFloat() && !t.Kind.IsUnsigned(); {
	case t.Width() == 0:
		return bytes.Compare(a, b)
	case signed && len(a) == 8:
		return cmp.Compare(int64(binary.LittleEndian.Uint64(a)), int64(binary.LittleEndian.Uint64(b)))
	case signed && len(a) == 4:
		return cmp.Compare(int32(binary.LittleEndian.Uint32(a)), int32(binary.LittleEndian.Uint32(b)))
	}
	var left, right [16]byte
	return bytes.Compare(appendOrdered(left[:0], t.Kind, a), appendOrdered(right[:0], t.Kind, b))
}

// AppendOrderKeys adds to dst, for each row, bytes that compare as the row does under orders. No key is a prefix of
// another, so the keys of further terms can follow it.
func AppendOrderKeys(dst *Vector, terms []*Vector, orders []Order, rows int) {
	for row := range rows {
		key := dst.Data
		for i, v := range terms {
			key = appendTerm(key, v, row, orders[i])
		}
		dst.Data = key
		dst.EndValue()
	}
}

func appendTerm(key []byte, v *Vector, row int, order Order) []byte {
	const nullFirst, present, nullLast = 0, 1, 2
	if v.IsNull(row) {
		if order.NullsFirst {
			return append(key, nullFirst)
		}
		return append(key, nullLast)
	}
	key = append(key, present)
	start := len(key)
	switch {
	case v.Type.Kind.IsNested():
		// As in DuckDB, a NULL inside a value follows all else, and a list follows its own prefixes.
		for child, at := range v.parts(row) {
			key = appendTerm(key, child, at, Order{})
		}
		key = append(key, 0)
	case v.Type.Width() == 0:
		key = appendTerminated(key, v.Raw(row))
	default:
		key = appendOrdered(key, v.Type.Kind, v.Raw(row))
	}
	if order.Descending {
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
	}
	return key
}

// appendTerminated ends a value with 00 00, and so writes each 00 within it as 00 FF.
func appendTerminated(key, value []byte) []byte {
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(key, value...), 0, 0)
		}
		key = append(append(key, value[:zero]...), 0, 0xFF)
		value = value[zero+1:]
	}
}

func appendOrdered(key []byte, kind Kind, value []byte) []byte {
	if kind.IsFloat() {
		var bits uint64
		if kind == Float32 {
			bits = canonicalBits(float64(Cast[float32](value)[0]))
		} else {
			bits = canonicalBits(Cast[float64](value)[0])
		}
		return binary.BigEndian.AppendUint64(key, bits^(uint64(int64(bits)>>63)|1<<63))
	}
	start := len(key)
	for i := len(value) - 1; i >= 0; i-- {
		key = append(key, value[i])
	}
	if !kind.IsUnsigned() {
		key[start] ^= 0x80
	}
	return key
}

// canonicalBits gives both zeros one bit pattern, and every NaN another.
func canonicalBits(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return 0x7FF8 << 48
	}
	return math.Float64bits(f)
}
