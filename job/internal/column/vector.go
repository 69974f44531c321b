package column

import (
	"slices"
	"unsafe"
)

// Fixed is the set of Go types that fixed-width values have.
type Fixed interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | Int128 | Span
}

// Vector holds one column's values in Arrow's layout, except that NULL flags and booleans take a byte each, which
// spares every kernel the bit arithmetic. What the slot of a NULL holds is unspecified: it may be any bytes, elements
// or fields. Data, Offsets and Children are only for flat vectors: see Encoding.
type Vector struct {
	Type    Type
	Len     int
	Data    []byte   // Len fixed-width values, or the bytes that Offsets index
	Offsets []uint32 // Len+1 positions in Data, or rows of a list's or map's child; in a view they need not start at 0
	Nulls   []bool   // empty if no row is NULL, else Len flags

	// Children has a flat vector for each of Type.Fields. Those of a struct have Len rows.
	Children []*Vector

	encoding Encoding
	indirect *indirection
}

// NewVector returns an empty vector.
func NewVector(t Type) *Vector {
	v := &Vector{Type: t}
	v.Reset()
	return v
}

// Reset makes v an empty flat vector of v.Type. If it was flat, it keeps its buffers.
func (v *Vector) Reset() {
	if v.encoding != Flat {
		v.encoding, v.Nulls = Flat, nil
	}
	v.Len, v.Data, v.Nulls = 0, v.Data[:0], v.Nulls[:0]
	if v.Type.Width() == 0 && v.Type.Kind != Struct {
		v.Offsets = append(v.Offsets[:0], 0)
	}
	fields := v.Type.Fields()
	v.Children = resizeVectors(v.Children, len(fields))
	for i, field := range fields {
		v.Children[i].Type = field.Type
		v.Children[i].Reset()
	}
}

func resizeVectors(vectors []*Vector, count int) []*Vector {
	for len(vectors) < count {
		vectors = append(vectors, new(Vector))
	}
	return vectors[:count]
}

// Cast views a slice's memory as values of another type.
func Cast[To, From Fixed](values []From) []To {
	var to To
	var from From
	count := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), count)
}

// Values views the values of a flat, fixed-width vector.
func Values[T Fixed](v *Vector) []T {
	v.mustBeFlat()
	return Cast[T](v.Data)
}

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

// Ascending returns 0, 1, ... count-1 in buffer's memory.
func Ascending(buffer []uint32, count int) []uint32 {
	buffer = Sized(buffer, count)
	for i := range buffer {
		buffer[i] = uint32(i)
	}
	return buffer
}

func lengthen[T any](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

func (v *Vector) extend(count int) []byte {
	v.mustBeFlat()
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

// AllNull reports whether a row is NULL in each of some vectors.
func AllNull(vectors []*Vector, row int) bool {
	return !slices.ContainsFunc(vectors, func(v *Vector) bool { return !v.IsNull(row) })
}

// Bytes returns one value of a flat vector of text or bytes.
func (v *Vector) Bytes(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

// AppendBytes adds one value to a vector of text or bytes.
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

// EndNested makes a row of the elements appended to a list's or map's child since the last row, or of the next row of
// a struct's children.
func (v *Vector) EndNested() {
	if v.Type.Kind != Struct {
		v.Offsets = append(v.Offsets, uint32(v.Children[0].Len))
	}
	v.added(1)
}

// AppendNulls adds count NULLs.
func (v *Vector) AppendNulls(count int) {
	switch {
	case v.Type.Width() > 0:
		clear(v.extend(count))
	case v.Type.Kind == Struct:
		for _, field := range v.Children {
			field.AppendNulls(count)
		}
		v.added(count)
	case v.Type.Kind.IsNested():
		for range count {
			v.EndNested()
		}
	default:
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
	v.mustBeFlat()
	count := to - from
	switch width := v.Type.Width(); {
	case src.encoding != Flat:
		v.gatherEntries(src, src.Indices()[from:to])
	case width > 0:
		copy(v.extend(count), src.Data[from*width:])
	case v.Type.Kind == Struct:
		for i, field := range v.Children {
			field.AppendRange(src.Children[i], from, to)
		}
		v.added(count)
	case v.Type.Kind.IsNested():
		v.appendOffsets(src.Offsets[from:to+1], v.Children[0].Len)
		v.Children[0].AppendRange(src.Children[0], int(src.Offsets[from]), int(src.Offsets[to]))
	default:
		v.appendOffsets(src.Offsets[from:to+1], len(v.Data))
		v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
	}
	if len(src.Nulls) > 0 {
		copy(v.NullFlags()[v.Len-count:], src.Nulls[from:to])
	}
}

// appendOffsets adds the rows that lie between some offsets, moved so that the first begins at start.
func (v *Vector) appendOffsets(offsets []uint32, start int) {
	shift, ends := uint32(start)-offsets[0], offsets[1:]
	v.Offsets = lengthen(v.Offsets, len(ends))
	shifted := v.Offsets[v.Len+1:][:len(ends)]
	for i, end := range ends {
		shifted[i] = end + shift
	}
	v.added(len(ends))
}

// View returns rows [from, to) in v's own memory and encoding. A view must not be written to.
func (v *Vector) View(from, to int) Vector {
	var view Vector
	view.setView(v, from, to)
	return view
}

// setView is View, for a vector that is good only for views and selections, whose buffers it uses again.
func (v *Vector) setView(src *Vector, from, to int) {
	var nulls []bool
	if len(src.Nulls) > 0 {
		nulls = src.Nulls[from:to]
	}
	if src.encoding != Flat {
		v.encode(src.encoding, src.Base(), src.Dictionary(), src.Indices()[from:to], nulls)
		v.indirect.hasOwnNulls = src.indirect.hasOwnNulls
		return
	}
	view := Vector{Type: src.Type, Len: to - from, Data: src.Data, Nulls: nulls, indirect: v.indirect}
	switch width := src.Type.Width(); {
	case width > 0:
		view.Data = src.Data[from*width : to*width]
	case src.Type.Kind == Struct:
		view.Children = make([]*Vector, len(src.Children))
		for i, field := range src.Children {
			view.Children[i] = new(field.View(from, to))
		}
	default:
		view.Offsets, view.Children = src.Offsets[from:to+1], src.Children
	}
	*v = view
}

// Reserve makes room for rows values in all, which take bytes in all if they vary in length. It allocates no more
// than that, so a buffer that is sized once never doubles. The elements of lists and maps, and the bytes of a
// struct's fields, still grow as they come: see ReserveScaled.
func (v *Vector) Reserve(rows, bytes int) {
	switch width := v.Type.Width(); {
	case width > 0:
		v.Data = reserve(v.Data, rows*width+overcopy)
	case v.Type.Kind == Struct:
		for _, field := range v.Children {
			field.Reserve(rows, 0)
		}
	case v.Type.Kind.IsNested():
		v.Offsets = reserve(v.Offsets, rows+1)
	default:
		v.Offsets, v.Data = reserve(v.Offsets, rows+1), reserve(v.Data, bytes+overcopy)
	}
}

// ReserveScaled makes room in each of v's buffers, at any depth, for scale times what it holds.
func (v *Vector) ReserveScaled(scale float64) {
	v.Reserve(int(scale*float64(v.Len)), int(scale*float64(len(v.Data))))
	for _, child := range v.Children {
		child.ReserveScaled(scale)
	}
}

// HasRoomFor reports whether src's rows can be appended without a buffer of values having to grow.
func (v *Vector) HasRoomFor(src *Vector) bool { return v.hasRoomForRange(src.Flat(), 0, src.Len) }

func (v *Vector) hasRoomForRange(src *Vector, from, to int) bool {
	if width := v.Type.Width(); width > 0 {
		return len(v.Data)+width*(to-from) <= cap(v.Data)
	}
	if v.Type.Kind != Struct {
		from, to = int(src.Offsets[from]), int(src.Offsets[to])
	}
	if !v.Type.Kind.IsNested() {
		return len(v.Data)+to-from <= cap(v.Data)
	}
	for i, child := range v.Children {
		if !child.hasRoomForRange(src.Children[i], from, to) {
			return false
		}
	}
	return true
}

func reserve[T Fixed](s []T, capacity int) []T {
	if cap(s) >= capacity {
		return s
	}
	return append(Large[T](capacity)[:0], s...)
}

// Large is make for a buffer that may be far larger than the cache.
func Large[T Fixed](length int) []T {
	buffer := make([]T, length)
	askForHugePages(unsafe.Pointer(unsafe.SliceData(buffer)), len(Cast[byte](buffer)))
	return buffer
}

// Touch has the system provide the pages of a new buffer's whole capacity.
func Touch[T Fixed](zeros []T) {
	memory := Cast[byte](zeros[:cap(zeros)])
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 0
	}
}
