package parquet

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

// Range returns bounds on a field's values in a row group, other than NULL, if its statistics can be trusted. The
// bounds need not be values that occur. Statistics say nothing of NaN, so that is the greatest of any float.
func (g *RowGroup) Range(field int) (least, greatest column.Scalar, ok bool) {
	s := &g.footer.sources[field]
	if s.err != nil || s.isNested() || s.Physical == format.Int96 || s.As == asInterval || s.As == asNull {
		return least, greatest, false
	}
	low, high := g.footer.storedRange(s, &g.chunksOf(field)[0].Chunk.Statistics)
	bounds := column.NewVector(s.physicalType())
	if !appendBound(bounds, s.node, low) || !appendBound(bounds, s.node, high) {
		return least, greatest, false
	}
	t := s.leaves[0].conversion.to
	if convert := s.leaves[0].conversion.convert; convert != nil {
		physical := bounds
		bounds = column.NewVector(t)
		if convert(bounds, physical) != nil {
			return least, greatest, false
		}
	}
	least, greatest = bounds.Scalar(0), bounds.Scalar(1)
	if column.Compare(t, least.Data, greatest.Data) > 0 {
		return least, greatest, false
	}
	if t.Kind.IsFloat() {
		greatest = column.ScalarOf(math.NaN())
		if t.Kind == column.Float32 {
			greatest = column.ScalarOf(float32(math.NaN()))
		}
		return least, greatest, column.Compare(t, least.Data, greatest.Data) < 0
	}
	return least, greatest, true
}

// storedRange returns nil for bounds that may have been found in another order than the type's.
func (f *Footer) storedRange(s *source, stats *statistics) (low, high []byte) {
	isBytes := s.physicalType().Kind == column.Binary
	orders := f.ordered
	switch {
	case len(orders) > 0 && (s.firstLeaf >= len(orders) || !orders[s.firstLeaf]):
		return nil, nil
	case isBytes && s.As == asDecimal && strings.HasPrefix(f.createdBy, "parquet-cpp version"):
		return nil, nil // PARQUET-1655, mended in the release that changed this name
	case stats.Min != nil && stats.Max != nil && (len(orders) > 0 || !isBytes && !s.Unsigned):
		return stats.Min, stats.Max
	case isBytes || s.Unsigned:
		return nil, nil
	}
	return stats.SignedMin, stats.SignedMax
}

func appendBound(dst *column.Vector, n *node, value []byte) bool {
	width := dst.Type.Width()
	switch {
	case value == nil, width > 0 && len(value) != width, n.Length > 0 && len(value) != int(n.Length):
		return false
	case n.Physical == format.Boolean && value[0] > 1:
		return false
	case width > 0:
		dst.AppendScalar(column.Scalar{Data: value}, 1)
	default:
		dst.AppendBytes(value)
	}
	return true
}

// estimateSize returns about how many bytes a chunk adds to its column.
func estimateSize(l leaf, chunk *chunkMetadata) int64 {
	const overhead = 4 // an offset
	t, count := l.conversion.to, min(max(chunk.Levels, 0), maxGroupRows)
	if width := t.Width(); width > 0 {
		return count * int64(width)
	}
	switch {
	case l.As == asUUID && t.Kind == column.Text:
		return count * (overhead + uuidLength)
	case l.Physical != format.ByteArray:
		return count * (overhead + int64(min(l.Length, 1<<20)) + int64(l.physicalType().Width()))
	case chunk.Sizes.ByteArrayBytes > 0:
		return count*overhead + min(chunk.Sizes.ByteArrayBytes, maxGroupRows)
	}
	size := max(min(chunk.Bytes, maxGroupRows), count*overhead)
	if !slices.ContainsFunc(chunk.Encodings, sharesBytes) {
		return size
	}
	present := count - min(max(chunk.Statistics.Nulls.V, 0), count)
	return max(size, count*overhead+present*min(estimateLength(chunk, present), 1<<20))
}

// sharesBytes reports whether an encoding may store values in far fewer bytes than they have.
func sharesBytes(e format.Encoding) bool {
	return e == plainDictionary || e == format.RLEDictionary || e == format.DeltaByteArray
}

// pageHeaderBytes is about the least that the header of a dictionary takes.
const pageHeaderBytes = 14

// estimateLength guesses the mean length of values that are not stored one by one.
func estimateLength(chunk *chunkMetadata, present int64) int64 {
	stats := &chunk.Statistics
	// Indices seldom compress, so the rest of the chunk's bytes are the dictionary's.
	indexBytes := max(chunk.start()+chunk.Stored-chunk.DataOffset, 0)
	dictionaryBytes := max(chunk.Bytes-indexBytes, 0)
	if stats.Distinct > 0 && chunk.start() < chunk.DataOffset {
		// Unless they are in runs, their size follows from the count, even if they do.
		rest := chunk.Bytes - present*int64(bits.Len64(uint64(stats.Distinct-1)))/8
		if rest >= chunk.DataOffset-chunk.start() {
			dictionaryBytes = min(dictionaryBytes, rest)
		}
		length := dictionaryBytes/stats.Distinct - 4
		if stats.Max != nil { // Indices in runs that compress would pass for long values.
			const mostRatio = 4
			stored := (chunk.DataOffset - chunk.start() - pageHeaderBytes) / stats.Distinct
			length = min(length, mostRatio*max(stored, int64(len(stats.Min)+len(stats.Max))/2))
		}
		return max(length, 1)
	}
	if length := max(len(stats.Min)+len(stats.Max), len(stats.SignedMin)+len(stats.SignedMax)); length > 0 {
		return int64(length+1) / 2
	}
	indexBits := min(uint64(indexBytes*8/max(chunk.Levels, 1)), uint64(bits.Len64(uint64(chunk.Levels))))
	return min(max(dictionaryBytes>>indexBits, 16), 4096)
}
