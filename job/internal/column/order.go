package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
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

// CompareRows orders row i of a and row j of b, which have one Sortable type. A NULL follows all else, at any depth,
// and a list follows its own prefixes.
func CompareRows(a *Vector, i int, b *Vector, j int) int {
	switch aNull, bNull := a.IsNull(i), b.IsNull(j); {
	case aNull && bNull:
		return 0
	case aNull:
		return 1
	case bNull:
		return -1
	case !a.Type.Kind.IsNested():
		return Compare(a.Type, a.Raw(i), b.Raw(j))
	}
	a, i = a.resolve(i)
	b, j = b.resolve(j)
	aCount, bCount := a.partCount(i), b.partCount(j)
	for part := range min(aCount, bCount) {
		aChild, aRow := a.part(i, part)
		bChild, bRow := b.part(j, part)
		if order := CompareRows(aChild, aRow, bChild, bRow); order != 0 {
			return order
		}
	}
	return cmp.Compare(aCount, bCount)
}

// AppendOrderKeys adds to dst, for each row, bytes that compare as the row does under orders. No key is a prefix of
// another, so the keys of further terms can follow it.
func AppendOrderKeys(dst *Vector, terms []*Vector, orders []Order, rows int) {
	if !slices.ContainsFunc(terms, func(v *Vector) bool { return v.Type.Width() == 0 || v.encoding != Flat }) {
		appendFixedKeys(dst, terms, orders, rows)
		return
	}
	for row := range rows {
		key := dst.Data
		for i, v := range terms {
			key = appendTerm(key, v, row, orders[i])
		}
		dst.Data = key
		dst.EndValue()
	}
}

// A term of a key starts with one of these. Only that of a value goes on.
const nullFirst, present, nullLast = 0, 1, 2

// appendFixedKeys is AppendOrderKeys for flat terms of fixed width, a column at a time.
func appendFixedKeys(dst *Vector, terms []*Vector, orders []Order, rows int) {
	dst.Offsets = lengthen(dst.Offsets, rows)
	// Each of these starts as the length of its key, then is its start, and moves to its end as the terms are written.
	ends, whole := dst.Offsets[dst.Len+1:], 0
	for _, v := range terms {
		whole += 1 + orderedWidth(v.Type)
	}
	for row := range ends {
		ends[row] = uint32(whole)
	}
	for _, v := range terms {
		width := uint32(orderedWidth(v.Type))
		for row, null := range Cast[uint8](v.Nulls[:min(rows, len(v.Nulls))]) {
			ends[row] -= width * uint32(null)
		}
	}
	size := uint32(len(dst.Data))
	for row, length := range ends {
		ends[row], size = size, size+length
	}
	dst.Data = lengthen(dst.Data, int(size)-len(dst.Data))
	for i, v := range terms {
		putTerms(dst.Data, ends, v, orders[i])
	}
	dst.added(rows)
}

func orderedWidth(t Type) int {
	if t.Kind.IsFloat() {
		return 8
	}
	return t.Width()
}

// putTerms writes each row's term at a position, which it moves past the term.
func putTerms(keys []byte, positions []uint32, v *Vector, order Order) {
	var flipped uint64
	if order.Descending {
		flipped = math.MaxUint64
	}
	isSigned, width := !v.Type.Kind.IsFloat() && !v.Type.Kind.IsUnsigned(), v.Type.Width()
	for row, at := range positions {
		switch {
		case v.IsNull(row) || !isSigned || width == 2 || v.Type.Kind == Interval:
			positions[row] = uint32(len(appendTerm(keys[:at], v, row, order)))
		case width == 8:
			keys[at], positions[row] = present, at+9
			binary.BigEndian.PutUint64(keys[at+1:], binary.LittleEndian.Uint64(v.Data[8*row:])^1<<63^flipped)
		case width == 16:
			keys[at], positions[row] = present, at+17
			binary.BigEndian.PutUint64(keys[at+1:], binary.LittleEndian.Uint64(v.Data[16*row+8:])^1<<63^flipped)
			binary.BigEndian.PutUint64(keys[at+9:], binary.LittleEndian.Uint64(v.Data[16*row:])^flipped)
		case width == 1:
			keys[at], keys[at+1], positions[row] = present, v.Data[row]^1<<7^uint8(flipped), at+2
		default:
			keys[at], positions[row] = present, at+5
			binary.BigEndian.PutUint32(keys[at+1:], binary.LittleEndian.Uint32(v.Data[4*row:])^1<<31^uint32(flipped))
		}
	}
}

func appendTerm(key []byte, v *Vector, row int, order Order) []byte {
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
