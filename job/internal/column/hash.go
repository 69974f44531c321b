package column

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Hasher hashes rows of key columns. The hash has no seed and is the same on every architecture, as the mappers of
// one shuffle must agree on it. Keys that Equal accepts have the same hash.
type Hasher struct {
	hashes, before []uint64
}

// Hash returns a hash for each row, valid until the next call.
func (h *Hasher) Hash(keys []*Vector, rows int) []uint64 {
	h.hashes = Sized(h.hashes, rows)
	clear(h.hashes)
	for _, v := range keys {
		if len(v.Nulls) > 0 {
			h.before = append(h.before[:0], h.hashes...)
		}
		mixColumn(h.hashes, v)
		for i, null := range v.Nulls {
			if null {
				h.hashes[i] = Mix(h.before[i], 0x6E756C6C6B657921)
			}
		}
	}
	return h.hashes
}

// Mix folds one word into a hash. Two rounds are needed for evenly spaced integers to fill both halves of the hash.
func Mix(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word^0x2D358DCCAA6C78A5, 0x9E3779B97F4A7C15)
	hi, lo = bits.Mul64(hi^lo, 0xD6E8FEB86659FD93)
	return hi ^ lo
}

func mixColumn(hashes []uint64, v *Vector) {
	switch width := v.Type.Width(); {
	case v.Type.Kind == Float32:
		mixFloats(hashes, Values[float32](v))
	case v.Type.Kind == Float64:
		mixFloats(hashes, Values[float64](v))
	case width == 0:
		for i := range hashes {
			hashes[i] = Mix(hashes[i], xxh3.Hash(v.Bytes(i)))
		}
	case width == 1:
		mixWords(hashes, Values[uint8](v))
	case width == 2:
		mixWords(hashes, Values[uint16](v))
	case width == 4:
		mixWords(hashes, Values[uint32](v))
	case width == 8:
		mixWords(hashes, Values[uint64](v))
	default:
		for i, value := range Values[Int128](v) {
			hashes[i] = Mix(Mix(hashes[i], value.Lo), uint64(value.Hi))
		}
	}
}

func mixWords[T uint8 | uint16 | uint32 | uint64](hashes []uint64, values []T) {
	hashes = hashes[:len(values)]
	for i, value := range values {
		hashes[i] = Mix(hashes[i], uint64(value))
	}
}

func mixFloats[T float32 | float64](hashes []uint64, values []T) {
	for i, value := range values {
		hashes[i] = Mix(hashes[i], canonicalBits(float64(value)))
	}
}

// Equal reports whether row i of a is not distinct from row j of b: NULL equals NULL, and NaN equals NaN.
func Equal(a *Vector, i int, b *Vector, j int) bool {
	if a.IsNull(i) || b.IsNull(j) {
		return a.IsNull(i) == b.IsNull(j)
	}
	return Compare(a.Type, a.Raw(i), b.Raw(j)) == 0
}

// AppendUnequal appends to suspects each of aRows that may be distinct from the row of b at the same position of
// bRows. It misses none, but Equal has the last word on those it names.
func AppendUnequal(suspects []uint32, a *Vector, aRows []uint32, b *Vector, bRows []uint32) []uint32 {
	if len(a.Nulls) > 0 || len(b.Nulls) > 0 {
		for i, row := range aRows {
			if a.IsNull(int(row)) != b.IsNull(int(bRows[i])) {
				suspects = append(suspects, row)
			}
		}
	}
	switch a.Type.Width() {
	case 0:
		for i, row := range aRows {
			if !bytes.Equal(a.Bytes(int(row)), b.Bytes(int(bRows[i]))) {
				suspects = append(suspects, row)
			}
		}
		return suspects
	case 1:
		return appendUnequal[uint8](suspects, a, aRows, b, bRows)
	case 2:
		return appendUnequal[uint16](suspects, a, aRows, b, bRows)
	case 4:
		return appendUnequal[uint32](suspects, a, aRows, b, bRows)
	case 8:
		return appendUnequal[uint64](suspects, a, aRows, b, bRows)
	default:
		return appendUnequal[Int128](suspects, a, aRows, b, bRows)
	}
}

func appendUnequal[T Fixed](suspects []uint32, a *Vector, aRows []uint32, b *Vector, bRows []uint32) []uint32 {
	left, right := Values[T](a), Values[T](b)
	bRows = bRows[:len(aRows)]
	for i, row := range aRows {
		if left[row] != right[bRows[i]] {
			suspects = append(suspects, row)
		}
	}
	return suspects
}
