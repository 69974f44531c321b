package column

import (
	"slices"
	"unsafe"
)

// overcopy is how many bytes a short value's copy moves at once. A fixed size is a few vector moves, where a call to
// copy would branch on every length.
const overcopy = 48

// AppendRows adds the given rows of src, in that order.
func (v *Vector) AppendRows(src *Vector, rows []uint32) {
	switch v.Type.Width() {
	case 0:
		v.gatherBytes(src, rows)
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
	if len(src.Nulls) > 0 {
		gather(v.NullFlags()[v.Len-len(rows):], src.Nulls, rows)
	}
}

// Gather replaces v's rows with the given rows of src.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	v.Reset()
	v.AppendRows(src, rows)
}

func gather[T Fixed](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// gatherBytes finds a block's offsets before it copies the block's bytes, so that in each loop the cache misses of
// many rows overlap.
func (v *Vector) gatherBytes(src *Vector, rows []uint32) {
	var starts [512]uint32
	for block := range slices.Chunk(rows, len(starts)) {
		v.Offsets = lengthen(v.Offsets, len(block))
		ends := v.Offsets[v.Len+1:][:len(block)]
		first := uint32(len(v.Data))
		end, offsets := first, src.Offsets
		for i, row := range block {
			pair := offsets[row : row+2 : row+2]
			starts[i%len(starts)] = pair[0]
			end += pair[1] - pair[0]
			ends[i] = end
		}
		v.Data = slices.Grow(v.Data, int(end-first)+overcopy)[:end]
		copyValues(v.Data, first, ends, src.Data, starts[:len(block)])
		v.added(len(block))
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
			if end-at > 16 {
				target[1], target[2] = source[1], source[2]
			}
		} else {
			copy(dst[at:end], src[start:])
		}
		at = end
	}
}
