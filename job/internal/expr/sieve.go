package expr

import (
	"math"
	"math/bits"
	"unsafe"
)

// The sieves remove from a set the rows that fail a test. With AVX2 they test whole blocks, and skip the empty ones.
// Their portable loops, which also take the last block, test only the rows of the set.

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// sieve is the arguments of an AVX2 sieve. Its layout is known to the assembly.
type sieve struct {
	rows        rowSet
	left, right unsafe.Pointer
	low, high   uint64
	flip        uint64 // all ones to keep the rows that fail instead
}

func addressOf[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

func allOnesIf(b bool) uint64 { return -uint64(bit(b)) }

// wholeBlocks returns how many blocks of some rows are left to AVX2.
func wholeBlocks(rows int) int { return rows / blockRows * int(bit(hasAVX2)) }

// keepWhere takes the blocks from a given one on. It is small enough to be inlined with its test.
func keepWhere(s rowSet, from int, holds func(row int) bool) {
	for ; from < len(s); from++ {
		var kept uint64
		for rest := s[from]; rest != 0; rest &= rest - 1 {
			if holds(from*blockRows + bits.TrailingZeros64(rest)) {
				kept |= rest & -rest
			}
		}
		s[from] = kept
	}
}

// keepWithin keeps the values from least to least+span. The range may wrap around, so it suits signed values too.
func keepWithin[T unsigned](s rowSet, values []T, least, span T) {
	blocks := wholeBlocks(len(values))
	if blocks > 0 {
		// Adding the sign bit lets a signed comparison order unsigned numbers.
		sign := ^(^T(0) >> 1)
		args := sieve{rows: s[:blocks], left: addressOf(values), low: uint64(least ^ sign), high: uint64(span ^ sign)}
		args.flip = allOnesIf(true)
		switch unsafe.Sizeof(least) {
		case 1:
			beyond8AVX2(&args)
		case 2:
			beyond16AVX2(&args)
		case 4:
			beyond32AVX2(&args)
		default:
			beyond64AVX2(&args)
		}
	}
	keepWhere(s, blocks, func(row int) bool { return values[row]-least <= span })
}

// keepBetween takes NaN to be outside every range.
func keepBetween(s rowSet, values []float64, least, greatest float64, outside bool) {
	blocks := wholeBlocks(len(values))
	if blocks > 0 {
		betweenAVX2(&sieve{
			rows: s[:blocks], left: addressOf(values), low: math.Float64bits(least), high: math.Float64bits(greatest),
			flip: allOnesIf(outside),
		})
	}
	keepWhere(s, blocks, func(row int) bool {
		return bit(values[row] >= least)&bit(values[row] <= greatest) != bit(outside)
	})
}

// keepCompared compares two columns.
func keepCompared[T int32 | int64](s rowSet, a, b []T, how comparison) {
	if how.swapped {
		a, b = b, a
	}
	blocks := wholeBlocks(len(a))
	if blocks > 0 {
		args := sieve{rows: s[:blocks], left: addressOf(a), right: addressOf(b[:len(a)]), flip: allOnesIf(how.negated)}
		switch narrow := unsafe.Sizeof(a[0]) == 4; {
		case how.ordered && narrow:
			less32AVX2(&args)
		case how.ordered:
			less64AVX2(&args)
		case narrow:
			equal32AVX2(&args)
		default:
			equal64AVX2(&args)
		}
	}
	if how.ordered {
		keepWhere(s, blocks, func(row int) bool { return a[row] < b[row] != how.negated })
	} else {
		keepWhere(s, blocks, func(row int) bool { return a[row] == b[row] != how.negated })
	}
}

// registerBlocks is the size of a set that fits in a vector register.
const registerBlocks = 4

// keepMembers keeps the rows whose indices are in another set, which has a bit for each of them.
func keepMembers(s rowSet, indices []uint32, members rowSet) {
	blocks := wholeBlocks(len(indices))
	args := sieve{rows: s[:blocks], left: addressOf(indices), right: addressOf(members)}
	switch {
	case blocks > 0 && len(members) <= registerBlocks:
		var register [registerBlocks]uint64
		copy(register[:], members)
		args.right = unsafe.Pointer(&register)
		amongFewAVX2(&args)
	case blocks > 0 && s.count() > len(indices)/4:
		amongManyAVX2(&args)
	default:
		blocks = 0
	}
	keepWhere(s, blocks, func(row int) bool { return members.has(indices[row]) != 0 })
}
