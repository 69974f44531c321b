package column

import (
	"slices"
	"unsafe"
)

// Fixed is the set of Go types that fixed-width values have.
type Fixed interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64 | Int128 | Span
}

// Vector holds one column's values in Arrow's layout, except that NULL flags and booleans take a byte each, which
// spares every kernel the bit arithmetic. What the slot of a NULL holds is unspecified.
type Vector struct {
	Type    Type
	Len     int
	Data    []byte   // Len fixed-width values, or the bytes that Offsets index
	Offsets []uint32 // for varying lengths, Len+1 positions in Data; in a view they need not start at 0
	Nulls   []bool   // empty if no row is NULL, else Len flags
}

// NewVector returns an empty vector.
func NewVector(t Type) *Vector {
	v := &Vector{Type: t}
	v.Reset()
	return v
}

// Reset empties v and keeps its buffers.
func (v *Vector) Reset() {
	v.Len, v.Data, v.Nulls = 0, v.Data[:0], v.Nulls[:0]
	if v.Type.Width() == 0 {
		v.Offsets = append(v.Offsets[:0], 0)
	}
}

// Cast views a slice's memory as values of another type.
func Cast[To, From Fixed](values []From) []To {
	var to To
	var from From
	count := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), count)
}

// Values views the values of a fixed-width vector.
func Values[T Fixed](v *Vector) []T { return Cast[T](v.Data) }

// Extend adds count rows, none of them NULL, to a fixed-width vector, and returns their slots for the caller to fill.
func Extend[T Fixed](v *Vector, count int) []T {
	return Cast[T](v.extend(count))
}

// Resize is Reset and then Extend.
func Resize[T Fixed](v *Vector, count int) []T {
	v.Reset()
	return Extend[T](v, count)
}

// Sized returns a slice of length n, in buffer's memory if that is large enough. Its contents are unspecified.
func Sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

func lengthen[T any](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

func (v *Vector) extend(count int) []byte {
	start := len(v.Data)
	v.Data = lengthen(v.Data, count*v.Type.Width())
	v.added(count)
	return v.Data[start:]
}

// added counts rows whose values are in place, as not NULL.
func (v *Vector) added(count int) {
	if len(v.Nulls) > 0 {
		v.Nulls = lengthen(v.Nulls, count)
		clear(v.Nulls[v.Len:])
	}
	v.Len += count
}

// NullFlags returns a flag for each row, to read or to set. Adding rows invalidates the slice.
func (v *Vector) NullFlags() []bool {
	if len(v.Nulls) == 0 {
		v.Nulls = Sized(v.Nulls, v.Len)
		clear(v.Nulls)
	}
	return v.Nulls
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// Bytes returns one value of a vector whose values vary in length.
func (v *Vector) Bytes(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

// AppendBytes adds one value to a vector whose values vary in length.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndValue()
}

// EndValue makes a row of the bytes appended to Data since the last row.
func (v *Vector) EndValue() {
	v.Offsets = append(v.Offsets, uint32(len(v.Data)))
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
	v.Len++
}

// AppendNulls adds count NULLs.
func (v *Vector) AppendNulls(count int) {
	if v.Type.Width() > 0 {
		clear(v.extend(count))
	} else {
		for range count {
			v.EndValue()
		}
	}
	flags := v.NullFlags()[v.Len-count:]
	for i := range flags {
		flags[i] = true
	}
}

// AppendRange adds rows [from, to) of src.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	count := to - from
	if width := v.Type.Width(); width > 0 {
		copy(v.extend(count), src.Data[from*width:])
	} else {
		shift := uint32(len(v.Data)) - src.Offsets[from]
		v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
		v.Offsets = lengthen(v.Offsets, count)
		ends := src.Offsets[from+1 : to+1]
		shifted := v.Offsets[v.Len+1:][:len(ends)]
		for i, end := range ends {
			shifted[i] = end + shift
		}
		v.added(count)
	}
	if len(src.Nulls) > 0 {
		copy(v.NullFlags()[v.Len-count:], src.Nulls[from:to])
	}
}

// View returns rows [from, to) in v's own memory. A view must not be written to.
func (v *Vector) View(from, to int) Vector {
	view := Vector{Type: v.Type, Len: to - from, Data: v.Data}
	if width := v.Type.Width(); width > 0 {
		view.Data = v.Data[from*width : to*width]
	} else {
		view.Offsets = v.Offsets[from : to+1]
	}
	if len(v.Nulls) > 0 {
		view.Nulls = v.Nulls[from:to]
	}
	return view
}

// Size returns the bytes that the rows take.
func (v *Vector) Size() int {
	if v.Type.Width() > 0 {
		return len(v.Data) + len(v.Nulls)
	}
	return int(v.Offsets[v.Len]-v.Offsets[0]) + 4*v.Len + len(v.Nulls)
}

// Reserve makes room for rows values in all, which take bytes in all if they vary in length. It allocates no more
// than that, so a buffer that is sized once never doubles.
func (v *Vector) Reserve(rows, bytes int) {
	if width := v.Type.Width(); width > 0 {
		bytes = rows * width
	} else {
		v.Offsets = reserve(v.Offsets, rows+1)
	}
	v.Data = reserve(v.Data, bytes+overcopy)
}

func reserve[T any](s []T, capacity int) []T {
	if cap(s) >= capacity {
		return s
	}
	return append(make([]T, 0, capacity), s...)
}

// Touch has the system provide the pages of a new buffer's whole capacity.
func Touch[T Fixed](zeros []T) {
	memory := Cast[byte](zeros[:cap(zeros)])
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 0
	}
}
