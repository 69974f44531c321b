package column

import "unsafe"

// Dictionary is the values that dictionary-encoded vectors refer to. Kernels cache what they compute from the values
// by the Dictionary's address, so whoever changes the values makes a new Dictionary.
type Dictionary struct {
	Values *Vector // flat, and not empty; they need not be distinct, nor all be used

	padded  []paddedValue // the values again, if they are few and short
	longest int           // of those
}

// paddedValue is text or bytes, with the length in the last byte. To copy one is two moves, and needs no offsets.
type paddedValue [2][16]byte

const (
	paddedBytes = 32
	maxPadded   = 1 << 14 // beyond which the cache would rather have the offsets
)

// NewDictionary returns a dictionary that is quick to flatten. That pays if many rows refer to it.
func NewDictionary(values *Vector) *Dictionary {
	d := &Dictionary{Values: values}
	if values.Type.Width() > 0 || values.Len > maxPadded || values.WidestValue() >= paddedBytes {
		return d
	}
	d.padded = make([]paddedValue, values.Len)
	for i := range d.padded {
		bytes := (*[paddedBytes]byte)(unsafe.Pointer(&d.padded[i]))
		length := copy(bytes[:], values.Bytes(i))
		bytes[paddedBytes-1], d.longest = byte(length), max(d.longest, length)
	}
	return d
}

// Overhead returns the bytes that d holds beside its values.
func (d *Dictionary) Overhead() int { return paddedBytes * len(d.padded) }

// gatherEntries adds the given rows of an encoded vector's base, as not NULL.
func (v *Vector) gatherEntries(src *Vector, entries []uint32) {
	if d := src.Dictionary(); d != nil && d.padded != nil {
		entries = entries[v.gatherPadded(d, entries):]
	}
	v.gatherValues(src.Base(), entries)
}

// gatherPadded returns how many values it added before v's bytes came to the end of their memory.
func (v *Vector) gatherPadded(d *Dictionary, entries []uint32) (count int) {
	v.Offsets = lengthen(v.Offsets, len(entries))
	ends, to := v.Offsets[v.Len+1:], unsafe.Pointer(unsafe.SliceData(v.Data))
	end, last := len(v.Data), cap(v.Data)-paddedBytes
	for count < len(entries) && end <= last {
		sureToFit := entries[count:min(count+1+(last-end)/max(d.longest, 1), len(entries))]
		if d.longest <= paddedBytes/2 {
			end = copyPadded[[paddedBytes / 2]byte](to, end, ends[count:], d.padded, sureToFit)
		} else {
			end = copyPadded[paddedValue](to, end, ends[count:], d.padded, sureToFit)
		}
		count += len(sureToFit)
	}
	v.Data, v.Offsets = v.Data[:end], v.Offsets[:v.Len+1+count]
	v.added(count)
	return count
}

// copyPadded moves a T for each value.
//
//go:noinline
func copyPadded[T paddedValue | [paddedBytes / 2]byte](to unsafe.Pointer, end int, ends []uint32,
	values []paddedValue, entries []uint32) int {
	ends = ends[:len(entries)]
	for i, entry := range entries {
		value, target := &values[entry], (*paddedValue)(unsafe.Add(to, end))
		target[0] = value[0]
		if unsafe.Sizeof(*new(T)) == paddedBytes {
			target[1] = value[1]
		}
		end += int(value[1][15])
		ends[i] = uint32(end)
	}
	return end
}
