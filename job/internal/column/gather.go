package column

import (
	"math"
	"slices"
	"unsafe"
)

// overcopy is how many bytes a short value's copy moves at once. A fixed size is a few vector moves, where a call to
// copy would branch on every length.
const overcopy = 48

// AppendRows adds the given rows of src, in that order.
func (v *Vector) AppendRows(src *Vector, rows []uint32) {
	v.mustBeFlat()
	if src.encoding == Flat {
		v.gatherValues(src, rows)
	} else {
		v.gatherEncoded(src, rows)
	}
	if len(src.Nulls) > 0 {
		gather(v.NullFlags()[v.Len-len(rows):], src.Nulls, rows)
	}
}

// NoRow stands for a NULL among the rows that AppendRowsOrNulls takes.
const NoRow = math.MaxUint32

// AppendRowsOrNulls is AppendRows, for rows of which some may be NoRow.
func (v *Vector) AppendRowsOrNulls(src *Vector, rows []uint32) {
	for len(rows) > 0 {
		run := 1
		for run < len(rows) && (rows[run] == NoRow) == (rows[0] == NoRow) {
			run++
		}
		if rows[0] == NoRow {
			v.AppendNulls(run)
		} else {
			v.AppendRows(src, rows[:run])
		}
		rows = rows[run:]
	}
}

func (v *Vector) gatherEncoded(src *Vector, rows []uint32) {
	var baseRows [PrefetchRows]uint32
	for from := 0; from < len(rows); from += PrefetchRows {
		block := rows[from:min(from+PrefetchRows, len(rows))]
		gather(baseRows[:], src.Indices(), block)
		v.gatherEntries(src, baseRows[:len(block)])
	}
}

// gatherValues adds the given rows of a flat vector, as not NULL.
func (v *Vector) gatherValues(src *Vector, rows []uint32) {
	switch v.Type.Width() {
	case 0:
		if v.Type.Kind.IsNested() {
			v.gatherNested(src, rows)
		} else {
			v.gatherBytes(src, rows)
		}
	case 1:
		gather(Extend[uint8](v, len(rows)), Values[uint8](src), rows)
	case 2:
		gather(Extend[uint16](v, len(rows)), Values[uint16](src), rows)
	case 4:
		gather(Extend[uint32](v, len(rows)), Values[uint32](src), rows)
	case 8:
		gather(Extend[uint64](v, len(rows)), Values[uint64](src), rows)
	default:
		gather(Extend[Int128](v, len(rows)), Values[Int128](src), rows)
	}
}

func (v *Vector) gatherNested(src *Vector, rows []uint32) {
	if v.Type.Kind == Struct {
		for i, field := range v.Children {
			field.AppendRows(src.Children[i], rows)
		}
		v.added(len(rows))
		return
	}
	var buffer [PrefetchRows]uint32
	elements, pending := v.Children[0], buffer[:0]
	end := uint32(elements.Len)
	for _, row := range rows {
		from, to := src.Offsets[row], src.Offsets[row+1]
		end += to - from
		v.Offsets = append(v.Offsets, end)
		for element := from; element < to; element++ {
			if len(pending) == cap(pending) {
				elements.AppendRows(src.Children[0], pending)
				pending = pending[:0]
			}
			pending = append(pending, element)
		}
	}
	elements.AppendRows(src.Children[0], pending)
	v.added(len(rows))
}

// Gather replaces v's rows with the given rows of src.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	v.Reset()
	v.AppendRows(src, rows)
}

func gather[T Fixed](dst, src []T, rows []uint32) {
	for from := 0; from < len(rows); from += PrefetchRows {
		block := rows[from:min(from+PrefetchRows, len(rows))]
		Prefetch(src, block)
		gatherBlock(dst[from:][:len(block)], src, block)
	}
}

// gatherBlock is unrolled, as the loop's own instructions would be as many as those of its work.
func gatherBlock[T Fixed](dst, src []T, rows []uint32) {
	i := 0
	for ; i+8 <= len(rows); i += 8 {
		to, at := (*[8]T)(dst[i:i+8]), (*[8]uint32)(rows[i:i+8])
		to[0] = src[at[0]]
		to[1] = src[at[1]]
		to[2] = src[at[2]]
		to[3] = src[at[3]]
		to[4] = src[at[4]]
		to[5] = src[at[5]]
		to[6] = src[at[6]]
		to[7] = src[at[7]]
	}
	for ; i < len(rows); i++ {
		dst[i] = src[rows[i]]
	}
}

// gatherBytes finds a block's offsets before it copies the block's bytes, so that both can be prefetched.
func (v *Vector) gatherBytes(src *Vector, rows []uint32) {
	var buffer [PrefetchRows]uint32
	for ; len(rows) > 0; rows = rows[min(len(rows), PrefetchRows):] {
		block := rows[:min(len(rows), PrefetchRows)]
		Prefetch(src.Offsets, block)
		v.Offsets = lengthen(v.Offsets, len(block))
		starts, ends, first := buffer[:len(block)], v.Offsets[v.Len+1:][:len(block)], uint32(len(v.Data))
		end := placeValues(starts, ends, first, src.Offsets, block)
		prefetchValues(src.Data, starts, int(end-first))
		v.Data = slices.Grow(v.Data, int(end-first)+overcopy)[:end]
		copyValues(v.Data, first, ends, src.Data, starts)
		v.added(len(block))
	}
}

// AppendPieces adds values that lie at some places of data. ends says where each is to end in v's own.
func (v *Vector) AppendPieces(data []byte, starts, ends []uint32) {
	first, end := len(v.Data), int(ends[len(ends)-1])
	v.Offsets, v.Data = append(v.Offsets, ends...), slices.Grow(v.Data, end-first+overcopy)[:end]
	copyValues(v.Data, uint32(first), ends, data, starts)
	v.added(len(ends))
}

// placeValues finds where some rows start, and where they end if they are put in a row from a position on.
//
//go:noinline
func placeValues(starts, ends []uint32, at uint32, offsets, rows []uint32) uint32 {
	starts, ends = starts[:len(rows)], ends[:len(rows)]
	for i, row := range rows {
		end, start := offsets[int(row)+1], offsets[row]
		at += end - start
		starts[i], ends[i] = start, at
	}
	return at
}

// prefetchValues fetches the next line too if the values, which take bytes in all, tend to reach into it.
func prefetchValues(data []byte, starts []uint32, bytes int) {
	Prefetch(data, starts)
	if length := bytes / len(starts); length > 8 {
		Prefetch(data[min(length, 64):], starts)
	}
}

// copyValues needs overcopy bytes of capacity beyond dst's length.
func copyValues(dst []byte, at uint32, ends []uint32, src []byte, starts []uint32) {
	to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	lastSafe := len(src) - overcopy
	ends = ends[:len(starts)]
	for i, start := range starts {
		end := ends[i]
		if end-at <= overcopy && int(start) <= lastSafe {
			target, source := (*[3][16]byte)(unsafe.Add(to, at)), (*[3][16]byte)(unsafe.Add(from, start))
			target[0] = source[0]
			target[1] = source[1]
			if end-at > 32 {
				target[2] = source[2]
			}
		} else {
			copy(dst[at:end], src[start:])
		}
		at = end
	}
}
