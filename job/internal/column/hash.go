package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Hasher hashes rows of key columns. The hash has no seed and is the same on every architecture, as the mappers of
// one shuffle must agree on it. Keys that Equal accepts have the same hash.
type Hasher struct {
	hashes, before []uint64
	inner          *Hasher // for child vectors
}

// Hash returns a hash for each row, valid until the next call.
func (h *Hasher) Hash(keys []*Vector, rows int) []uint64 {
	h.hashes = Sized(h.hashes, rows)
	clear(h.hashes)
	for _, v := range keys {
		v = v.Flat()
		if len(v.Nulls) > 0 {
			h.before = append(h.before[:0], h.hashes...)
		}
		if v.Type.Kind.IsNested() {
			h.mixNested(v)
		} else {
			mixColumn(h.hashes, v)
		}
		for i, null := range v.Nulls {
			if null {
				h.hashes[i] = Mix(h.before[i], 0x6E756C6C6B657921)
			}
		}
	}
	return h.hashes
}

func (h *Hasher) mixNested(v *Vector) {
	if h.inner == nil {
		h.inner = new(Hasher)
	}
	if v.Type.Kind == Struct {
		mixWords(h.hashes, h.inner.Hash(v.Children, v.Len))
		return
	}
	first := v.Offsets[0]
	elements := v.Children[0].View(int(first), int(v.Offsets[v.Len]))
	hashes := h.inner.Hash([]*Vector{&elements}, elements.Len)
	for row, hash := range h.hashes {
		start, end := v.Offsets[row]-first, v.Offsets[row+1]-first
		for _, element := range hashes[start:end] {
			hash = Mix(hash, element)
		}
		h.hashes[row] = Mix(hash, uint64(end-start))
	}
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
		mixBytes(hashes, v)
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

func mixBytes(hashes []uint64, v *Vector) {
	data, start := v.Data, v.Offsets[0]
	for i, end := range v.Offsets[1:][:len(hashes)] {
		if length := end - start; length > 16 {
			hashes[i] = Mix(hashes[i], xxh3.Hash(data[start:end]))
		} else {
			lo, hi := shortWords(data[start:], length)
			hashes[i] = Mix(Mix(hashes[i]+uint64(length), lo), hi)
		}
		start = end
	}
}

// shortMasks keeps, of two words, the bytes of a value of each length.
var shortMasks = func() (masks [32][2]uint64) {
	for length := range 17 {
		masks[length] = [2]uint64{1<<(8*min(length, 8)) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// shortWords returns the first length bytes of data, at most 16, padded with zeros.
func shortWords(data []byte, length uint32) (lo, hi uint64) {
	if len(data) < 16 {
		var padded [16]byte
		copy(padded[:], data)
		data = padded[:]
	}
	mask := &shortMasks[length%32]
	return binary.LittleEndian.Uint64(data) & mask[0], binary.LittleEndian.Uint64(data[8:]) & mask[1]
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
func Equal(a *Vector, i int, b *Vector, j int) bool { return CompareRows(a, i, b, j) == 0 }

// AppendUnequal appends to suspects each of aRows that may be distinct from the row of b at the same position of
// bRows. It misses none, but Equal has the last word on those it names. It takes 1 to PrefetchRows rows.
func AppendUnequal(suspects []uint32, a *Vector, aRows []uint32, b *Vector, bRows []uint32) []uint32 {
	if a.Type.Kind.IsNested() {
		for i, row := range aRows {
			if !Equal(a, int(row), b, int(bRows[i])) {
				suspects = append(suspects, row)
			}
		}
		return suspects
	}
	a, b = a.Flat(), b.Flat()
	if len(a.Nulls) > 0 || len(b.Nulls) > 0 {
		for i, row := range aRows {
			if a.IsNull(int(row)) != b.IsNull(int(bRows[i])) {
				suspects = append(suspects, row)
			}
		}
	}
	switch a.Type.Width() {
	case 0:
		return appendUnequalBytes(suspects, a, aRows, b, bRows)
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
	Prefetch(right, bRows)
	for i, row := range aRows {
		if left[row] != right[bRows[i]] {
			suspects = append(suspects, row)
		}
	}
	return suspects
}

func appendUnequalBytes(suspects []uint32, a *Vector, aRows []uint32, b *Vector, bRows []uint32) []uint32 {
	var starts, ends [PrefetchRows]uint32
	Prefetch(b.Offsets, bRows)
	prefetchValues(b.Data, starts[:len(bRows)], int(placeValues(starts[:], ends[:], 0, b.Offsets, bRows)))
	before := uint32(0)
	for i, row := range aRows {
		start, length := a.Offsets[row], a.Offsets[row+1]-a.Offsets[row]
		equal := length == ends[i]-before
		before = ends[i]
		switch {
		case !equal:
		case length > 16 && length <= 48:
			equal = differInThirds(unsafe.Pointer(&a.Data[start]), unsafe.Pointer(&b.Data[starts[i]]), length) == 0
		case length > 16:
			equal = bytes.Equal(a.Data[start:][:length], b.Data[starts[i]:][:length])
		default:
			aLo, aHi := shortWords(a.Data[start:], length)
			bLo, bHi := shortWords(b.Data[starts[i]:], length)
			equal = (aLo^bLo)|(aHi^bHi) == 0
		}
		if !equal {
			suspects = append(suspects, row)
		}
	}
	return suspects
}

// differInThirds compares 16 to 48 bytes, in three pieces that may overlap, with neither a call nor a branch.
func differInThirds(a, b unsafe.Pointer, length uint32) uint64 {
	piece := func(at uint32) uint64 {
		x, y := (*[2]uint64)(unsafe.Add(a, at)), (*[2]uint64)(unsafe.Add(b, at))
		return x[0] ^ y[0] | (x[1] ^ y[1])
	}
	return piece(0) | piece(length/2-8) | piece(length-16)
}
