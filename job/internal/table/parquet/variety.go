package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table"
)

// variety is what footers tell of a column's values. It is only for guesses, so it trusts them.
type variety struct {
	chunks, nulls int64
	// The sum and the greatest of the chunks' counts of distinct values, which are infinite if one has none.
	counted, mostCounted float64
	unsaturated          bool // in some chunk few values repeat, so others may well have other values

	// The bounds are infinite if a chunk has none. Text counts as the number that its first bytes make.
	least, greatest float64
	widths          float64 // the sum of the chunks' own ranges
	isText, isWhole bool
}

func varietyOf(l leaf, chunk *chunkMetadata) variety {
	stats := &chunk.Statistics
	if stats.Nulls.V == chunk.Levels {
		return variety{nulls: chunk.Levels}
	}
	low, high := stats.Min, stats.Max
	if low == nil {
		low, high = stats.SignedMin, stats.SignedMax
	}
	v := variety{
		chunks: 1, nulls: stats.Nulls.V, counted: countEntries(chunk, (len(low)+len(high))/2),
		least: onLine(l, low, math.Inf(-1)), greatest: onLine(l, high, math.Inf(1)),
		isText: l.conversion.to.Width() == 0, isWhole: l.Physical == format.Int32 || l.Physical == format.Int64,
	}
	if v.least > v.greatest { // Unsigned values may seem so.
		v.least, v.greatest = math.Inf(-1), math.Inf(1)
	}
	v.mostCounted, v.widths, v.unsaturated = v.counted, v.greatest-v.least, 4*v.counted > float64(chunk.Levels)
	return v
}

// countEntries returns a chunk's count of distinct values, or guesses it from the size of a dictionary that is too
// small to have overflowed.
func countEntries(chunk *chunkMetadata, valueBytes int) float64 {
	const mostBytes, compressedShare = 128 << 10, 0.6
	switch bytes := chunk.DataOffset - chunk.start(); {
	case chunk.Statistics.Distinct > 0:
		return float64(chunk.Statistics.Distinct)
	case bytes <= pageHeaderBytes || bytes > mostBytes || valueBytes == 0:
		return math.Inf(1)
	case chunk.Type == format.ByteArray:
		return math.Ceil(float64(bytes-pageHeaderBytes) / float64(valueBytes+4))
	case chunk.Codec == format.Uncompressed:
		return math.Ceil(float64(bytes-pageHeaderBytes) / float64(valueBytes))
	default:
		return math.Ceil(float64(bytes-pageHeaderBytes) / float64(valueBytes) / compressedShare)
	}
}

// onLine returns a bound as a number in the units of the column's type.
func onLine(l leaf, bound []byte, otherwise float64) float64 {
	value, order := math.NaN(), binary.LittleEndian
	switch {
	case l.Physical == format.Int32 && len(bound) == 4:
		value = float64(int32(order.Uint32(bound)))
	case l.Physical == format.Int64 && len(bound) == 8:
		value = float64(int64(order.Uint64(bound)))
	case l.Physical == format.Float && len(bound) == 4:
		value = float64(math.Float32frombits(order.Uint32(bound)))
	case l.Physical == format.Double && len(bound) == 8:
		value = math.Float64frombits(order.Uint64(bound))
	case l.conversion.to.Width() == 0 && bound != nil:
		value = float64(prefixOf(bound))
	}
	if l.Unit != 0 && l.conversion.to.Kind != column.TimestampNS {
		value *= float64(l.Unit) / float64(time.Microsecond)
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return otherwise
	}
	return value
}

func (v variety) with(other variety) variety {
	nulls := v.nulls + other.nulls
	switch {
	case v.chunks == 0:
		v = other
	case other.chunks > 0:
		v.chunks, v.counted, v.widths = v.chunks+other.chunks, v.counted+other.counted, v.widths+other.widths
		v.least, v.greatest = min(v.least, other.least), max(v.greatest, other.greatest)
		v.mostCounted, v.unsaturated = max(v.mostCounted, other.mostCounted), v.unsaturated || other.unsaturated
		v.isText, v.isWhole = v.isText || other.isText, v.isWhole && other.isWhole
	}
	v.nulls = nulls
	return v
}

// describe fills in the guesses about a column of so many rows.
func (v variety) describe(stats *table.Statistics, rows int64) {
	stats.Nulls, stats.Distinct = min(max(v.nulls, 0), rows), v.distinct(float64(rows))
	isFinite := !slices.ContainsFunc([]float64{v.least, v.greatest}, func(f float64) bool { return math.IsInf(f, 0) })
	if v.chunks > 0 && isFinite && !v.isText {
		stats.Range = &[2]float64{v.least, v.greatest}
	}
}

// distinct returns 0 if nothing tells. A range of integers tells only if it is too narrow for each row to have its own
// value, or fits the rows exactly: keys often have gaps.
func (v variety) distinct(rows float64) int64 {
	most, width := v.counted, v.greatest-v.least
	if !v.unsaturated && !math.IsInf(width, 0) { // Chunks have the same values where their ranges overlap.
		most = min(most, v.mostCounted*max((width+1)/(v.widths/float64(v.chunks)+1), 1))
	}
	if values := width + 1; v.isWhole && (values < rows/2 || values == rows || !math.IsInf(most, 0)) {
		most = min(most, values)
	}
	if v.chunks == 0 || math.IsInf(most, 0) {
		return 0
	}
	return int64(min(most, rows))
}
