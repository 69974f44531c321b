package operator

import (
	"math/bits"

	"github.com/tenon/tenon/job/internal/column"
)

// denseIndex numbers the distinct integers within narrow bounds, in ascending order. It needs no hash and no
// comparison, takes two bits for each integer, and is read in order if the probing keys come in order.
type denseIndex struct {
	// A word has a flag for each of 32 integers, below the number of the first that is set. The last flag is never set.
	words []uint64
	least int64
	keys  int
}

// DenseIndexBytes returns the size of the index of a key within some bounds.
func DenseIndexBytes(span uint64) uint64 { return span/4 + 16 }

func newDenseIndex(bounds Bounds) *denseIndex {
	return &denseIndex{words: column.Large[uint64](int((bounds.Greatest-bounds.Least+1)/32 + 1)), least: bounds.Least}
}

// add includes a vector's values, none of them NULL, and appends their distances from the least.
func (x *denseIndex) add(places []uint32, v *column.Vector) []uint32 {
	if v.Type.Width() == 4 {
		return addDense(x, places, column.Values[int32](v))
	}
	return addDense(x, places, column.Values[int64](v))
}

func addDense[T int32 | int64](x *denseIndex, places []uint32, values []T) []uint32 {
	for _, value := range values {
		at := uint32(int64(value) - x.least)
		x.words[at/32] |= 1 << (at % 32)
		places = append(places, at)
	}
	return places
}

// finish numbers the keys, and replaces each place by the number of its key.
func (x *denseIndex) finish(places []uint32) {
	for i, word := range x.words {
		x.words[i] |= uint64(x.keys) << 32
		x.keys += bits.OnesCount64(word)
	}
	for i, at := range places {
		word := x.words[at/32]
		places[i] = uint32(word>>32) + uint32(bits.OnesCount32(uint32(word)&(1<<(at%32)-1)))
	}
}

// find returns, in buffer's memory, the number of each row's key, or absent. It doesn't look at NULL flags.
func (x *denseIndex) find(buffer []uint32, v *column.Vector) []uint32 {
	numbers := column.Sized(buffer, v.Len)
	if v.Type.Width() == 4 {
		findDense(numbers, column.Values[int32](v), x.words, x.least)
	} else {
		findDense(numbers, column.Values[int64](v), x.words, x.least)
	}
	return numbers
}

func findDense[T int32 | int64](numbers []uint32, values []T, words []uint64, least int64) {
	last := uint64(len(words))*32 - 1
	numbers = numbers[:len(values)]
	for row, value := range values {
		at := atMost(uint64(int64(value)-least), last)
		word := *column.At(words, int(at/32))
		upTo := uint32(word) << (^at % 32) // The key's own flag comes to the top.
		numbers[row] = uint32(word>>32) + uint32(bits.OnesCount32(upTo)) - 1 | (upTo>>31 - 1)
	}
}

// atMost is min without a branch, which the compiler keeps where a load depends on the result.
func atMost(value, limit uint64) uint64 {
	excess, isBelow := bits.Sub64(value, limit, 0)
	return limit + excess&-isBelow
}
