package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// variety is what footers tell of how many different values a column has. It is only for guesses, so it trusts them.
type variety struct {
	chunks int
	// counted is the sum of the chunks' own counts. It is infinite if one has none, as are the bounds of integers.
	counted, least, greatest float64
}

func varietyOf(l leaf, chunk *chunkMetadata) variety {
	stats := &chunk.Statistics
	if stats.Nulls.V == chunk.Levels {
		return variety{}
	}
	v := variety{chunks: 1, counted: math.Inf(1), least: math.Inf(-1), greatest: math.Inf(1)}
	if stats.Distinct > 0 {
		v.counted = float64(stats.Distinct)
	}
	low, high := stats.Min, stats.Max
	if low == nil {
		low, high = stats.SignedMin, stats.SignedMax
	}
	switch order := binary.LittleEndian; {
	case l.Physical == format.Int32 && len(low) == 4 && len(high) == 4:
		v.least, v.greatest = float64(int32(order.Uint32(low))), float64(int32(order.Uint32(high)))
	case l.Physical == format.Int64 && len(low) == 8 && len(high) == 8:
		v.least, v.greatest = float64(int64(order.Uint64(low))), float64(int64(order.Uint64(high)))
	}
	return v
}

func (v variety) with(other variety) variety {
	switch {
	case v.chunks == 0:
		return other
	case other.chunks == 0:
		return v
	}
	return variety{
		v.chunks + other.chunks, v.counted + other.counted, min(v.least, other.least), max(v.greatest, other.greatest),
	}
}

// distinct returns about the most different values that so many rows can have, or 0 if nothing tells.
func (v variety) distinct(rows int64) int64 {
	most := v.counted
	if v.least <= v.greatest { // Unsigned values may seem not to be.
		most = min(most, v.greatest-v.least+1)
	}
	if v.chunks == 0 || math.IsInf(most, 1) {
		return 0
	}
	return int64(min(most, float64(rows)))
}
