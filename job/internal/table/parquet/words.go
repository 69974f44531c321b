package parquet

import "slices"

// wordBlock is how many values the kernels of this file take at once. Portable loops do the rest.
const wordBlock = 16

// inBlocks returns how many of count values are for a kernel.
func inBlocks(count int) int {
	if !hasAVX2 {
		return 0
	}
	return count &^ (wordBlock - 1)
}

func allBelow(values []uint32, limit uint32) bool {
	n := inBlocks(len(values))
	return (n == 0 || greatestAVX2(values[:n]) < limit) &&
		!slices.ContainsFunc(values[n:], func(value uint32) bool { return value >= limit })
}

// allWithin reports whether no value's magnitude is above greatest.
func allWithin(values []int64, greatest int64) bool {
	n := inBlocks(len(values))
	return (n == 0 || withinAVX2(values[:n], greatest)) &&
		!slices.ContainsFunc(values[n:], func(value int64) bool { return uint64(value+greatest) > uint64(2*greatest) })
}

func signExtend(dst []int64, src []int32) {
	n := inBlocks(len(src))
	if n > 0 {
		signExtendAVX2(dst[:n], src)
	}
	for i, value := range src[n:] {
		dst[n+i] = int64(value)
	}
}
