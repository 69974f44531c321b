package parquet

import (
	"encoding/binary"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

// valueDecoder reads the values of one page.
type valueDecoder interface {
	// decode appends count values to dst. If they vary in length it may append fewer, though at least one, so as not
	// to add much more than limit bytes. Both count and limit are positive.
	decode(dst *column.Vector, count, limit int) error
}

// extendOffsets adds count rows to a vector whose values vary in length, and returns their ends for the caller to fill.
func extendOffsets(v *column.Vector, count int) []uint32 {
	v.Offsets = lengthen(v.Offsets, count)
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, count)...)
	}
	v.Len += count
	return v.Offsets[len(v.Offsets)-count:]
}

// extendFixed adds count values of the given length to a vector of any type, and returns their bytes to be filled.
func extendFixed(v *column.Vector, count, length int) []byte {
	if v.Type.Width() > 0 {
		return column.Extend[byte](v, count)
	}
	start := len(v.Data)
	ends := extendOffsets(v, count)
	for i := range ends {
		ends[i] = uint32(start + (i+1)*length)
	}
	v.Data = lengthen(v.Data, count*length)
	return v.Data[start:]
}

// countWithin returns how many of count values of the given length a decoder should append to dst.
func countWithin(dst *column.Vector, count, length, limit int) int {
	if dst.Type.Width() > 0 {
		return count
	}
	return min(count, limit/length+1)
}

// plainDecoder reads PLAIN values of one length.
type plainDecoder struct {
	body   *body
	length int
}

func (d *plainDecoder) decode(dst *column.Vector, count, limit int) error {
	count = countWithin(dst, count, d.length, limit)
	data, err := d.body.take(count * d.length)
	if err == nil {
		copy(extendFixed(dst, count, d.length), data)
	}
	return err
}

// plainBytesDecoder reads PLAIN values that each follow their length.
type plainBytesDecoder struct{ body *body }

func takeValue(b *body, length int) ([]byte, error) {
	if length > maxValueBytes && length <= b.unread() {
		return nil, unsupported("a value of more than %d MiB", maxValueBytes>>20)
	}
	return b.take(length)
}

func (d plainBytesDecoder) decode(dst *column.Vector, count, limit int) error {
	src, err := d.body.need(4)
	if err != nil {
		return err
	}
	if length := int(binary.LittleEndian.Uint32(src)); length > min(len(src), limit)-4 {
		d.body.read += 4
		value, err := takeValue(d.body, length)
		dst.AppendBytes(value)
		return err
	}
	src = src[:min(len(src), limit)]
	count = min(count, len(src)/4)
	start := len(dst.Data)
	dst.Data = lengthen(dst.Data, len(src))
	done, end := splitValues(dst.Data, start, extendOffsets(dst, count), src)
	d.body.read += end - start + 4*done
	dst.Len -= count - done
	dst.Data, dst.Offsets, dst.Nulls = dst.Data[:end], dst.Offsets[:dst.Len+1], dst.Nulls[:min(len(dst.Nulls), dst.Len)]
	return nil
}

// splitValues copies the values that are whole in src to dst from position d, until ends is full. Both have slack.
func splitValues(dst []byte, d int, ends []uint32, src []byte) (count, end int) {
	to, from := base(dst), base(src)
	s := 0
	for i := range ends {
		length := int(*at[uint32](from, s))
		if s += 4; s+length > len(src) {
			return i, d
		}
		if length <= shortValue {
			copyShort(unsafe.Add(to, d), unsafe.Add(from, s))
		} else {
			copy(dst[d:], src[s:s+length])
		}
		s, d = s+length, d+length
		ends[i] = uint32(d)
	}
	return len(ends), d
}

// booleanDecoder reads booleans, which are a hybrid of width 1. PLAIN ones are a single packed run without its header.
type booleanDecoder struct {
	bits    hybridDecoder
	scratch []uint32
}

func (d *booleanDecoder) decode(dst *column.Vector, count, _ int) error {
	d.scratch = column.Sized(d.scratch, count)
	err := d.bits.read(d.scratch)
	out := column.Extend[bool](dst, count)
	for i, bit := range d.scratch {
		out[i] = bit != 0
	}
	return err
}

// splitDecoder reads BYTE_STREAM_SPLIT: the first byte of every value, then the second of every value, and so on.
type splitDecoder struct {
	data         []byte
	length, next int
}

func (d *splitDecoder) decode(dst *column.Vector, count, limit int) error {
	count = countWithin(dst, count, d.length, limit)
	total := len(d.data) / d.length
	if len(d.data)%d.length != 0 || count > total-d.next {
		return damaged("a page is shorter than its values")
	}
	out, length := extendFixed(dst, count, d.length), d.length
	for position := range length {
		for i, c := range d.data[position*total+d.next:][:count] {
			out[i*length+position] = c
		}
	}
	d.next += count
	return nil
}

// indexDecoder reads indices into a dictionary, whose values are already converted and checked.
type indexDecoder struct {
	hybrid  hybridDecoder
	indices []uint32
	values  column.Vector
	longest int
	// padded has the values again if all are short, each with its length in its last byte.
	padded [][16]byte
}

// prepare is called once values holds the dictionary.
func (d *indexDecoder) prepare() {
	d.longest, d.padded = 1, d.padded[:0]
	v := &d.values
	if v.Type.Width() > 0 {
		return
	}
	for i := range v.Len {
		d.longest = max(d.longest, len(v.Bytes(i)))
	}
	v.Data = lengthen(v.Data, slack) // lets a gather use its fixed-size copy for the last values too
	if d.longest < 16 {
		d.padded = column.Sized(d.padded, v.Len)
		for i := range d.padded {
			d.padded[i][15] = byte(copy(d.padded[i][:], v.Bytes(i)))
		}
	}
}

func (d *indexDecoder) decode(dst *column.Vector, count, limit int) error {
	d.indices = column.Sized(d.indices, countWithin(dst, count, d.longest, limit))
	if err := d.hybrid.read(d.indices); err != nil {
		return err
	}
	var ok bool
	switch {
	case len(d.padded) > 0:
		ok = lookUpPadded(dst, d.padded, d.indices)
	case dst.Type.Width() == 4:
		ok = lookUp(column.Extend[uint32](dst, count), column.Values[uint32](&d.values), d.indices)
	case dst.Type.Width() == 8:
		ok = lookUp(column.Extend[uint64](dst, count), column.Values[uint64](&d.values), d.indices)
	default:
		if ok = allBelow(d.indices, uint32(d.values.Len)); ok {
			dst.AppendRows(&d.values, d.indices)
		}
	}
	if !ok {
		return damaged("an index lies outside its dictionary")
	}
	return nil
}

func allBelow(values []uint32, limit uint32) bool {
	for _, value := range values {
		if value >= limit {
			return false
		}
	}
	return true
}

func lookUp[T uint32 | uint64](dst, dictionary []T, indices []uint32) bool {
	dst = dst[:len(indices)]
	for i, index := range indices {
		if uint(index) >= uint(len(dictionary)) {
			return false
		}
		dst[i] = dictionary[index]
	}
	return true
}

func lookUpPadded(dst *column.Vector, dictionary [][16]byte, indices []uint32) bool {
	end := len(dst.Data)
	data := lengthen(dst.Data, 16*len(indices))
	to, ends := base(data), extendOffsets(dst, len(indices))[:len(indices)]
	for i, index := range indices {
		if uint(index) >= uint(len(dictionary)) {
			return false
		}
		value := &dictionary[index]
		*at[[16]byte](to, end) = *value
		end += int(value[15])
		ends[i] = uint32(end)
	}
	dst.Data = data[:end]
	return true
}
