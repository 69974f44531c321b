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
	for i, end := 0, start+length; i < len(ends); i, end = i+1, end+length {
		ends[i] = uint32(end)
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

func (d plainBytesDecoder) decode(dst *column.Vector, count, limit int) error {
	src, err := d.body.need(4)
	if err != nil {
		return err
	}
	if length := int(binary.LittleEndian.Uint32(src)); length > min(len(src), limit)-4 {
		d.body.read += 4
		dst.Data, err = d.body.appendTo(dst.Data, length)
		dst.EndValue()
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
// dst has room for all of src.
func splitValues(dst []byte, d int, ends []uint32, src []byte) (count, end int) {
	end = d
	if hasAVX2 {
		count, end = splitValuesAVX2(dst, d, ends, src)
	}
	more, end := splitValuesPortable(dst, end, ends[count:], src[end-d+4*count:])
	return count + more, end
}

func splitValuesPortable(dst []byte, d int, ends []uint32, src []byte) (count, end int) {
	to, from := base(dst), base(src)
	s := 0
	for i := range ends {
		length := int(*at[uint32](from, s))
		s += 4
		if s+length > len(src) {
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
type booleanDecoder struct{ bits hybridDecoder }

func (d *booleanDecoder) decode(dst *column.Vector, count, _ int) error {
	_, err := d.bits.readFlags(column.Extend[bool](dst, count), false)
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
		return errShortPage()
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
