package parquet

import (
	"encoding/binary"
	"io"
	"iter"
)

// The types of Thrift's compact protocol.
const (
	thriftStop = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
)

// thriftReader reads the compact protocol through a buffer, so a footer needn't fit in memory. Its first error sticks,
// and from then on it yields zeros. A value of an unexpected type is skipped, and also reads as zero.
type thriftReader struct {
	r      io.ReaderAt
	meter  *meter
	step   int    // the least to read at once
	buffer []byte // a part of the file
	start  int64  // the offset of that part
	next   int    // position in buffer
	end    int64
	kind   byte // of the value that comes next, or thriftStop once that is read
	depth  int
	err    error
}

func (t *thriftReader) fail(err error) {
	if t.err == nil {
		t.err = err
	}
	t.next, t.kind = len(t.buffer), thriftStop
}

func (t *thriftReader) refuse() { t.fail(damaged("its footer can't be decoded")) }

func (t *thriftReader) offset() int64 { return t.start + int64(t.next) }

func (t *thriftReader) seek(offset int64) {
	switch {
	case t.err != nil:
	case offset > t.end:
		t.refuse()
	case offset >= t.start && offset <= t.start+int64(len(t.buffer)):
		t.next = int(offset - t.start)
	default:
		t.buffer, t.start, t.next = t.buffer[:0], offset, 0
	}
}

// fill reports whether the next n bytes are in the buffer now.
func (t *thriftReader) fill(n int) bool {
	offset := t.offset()
	if t.err != nil || int64(n) > t.end-offset {
		t.refuse()
		return false
	}
	buffer, err := grow(t.meter, t.buffer[:0], int(min(int64(max(n, t.step)), t.end-offset)))
	if err == nil {
		err = readAt(t.r, buffer, offset)
	}
	if err != nil {
		t.fail(err)
		return false
	}
	t.buffer, t.start, t.next = buffer, offset, 0
	return true
}

// take returns bytes that are valid until the next read.
func (t *thriftReader) take(n int) []byte {
	if n > len(t.buffer)-t.next && !t.fill(n) {
		return nil
	}
	t.next += n
	return t.buffer[t.next-n : t.next]
}

func (t *thriftReader) byte() byte {
	if t.next == len(t.buffer) && !t.fill(1) {
		return 0
	}
	t.next++
	return t.buffer[t.next-1]
}

func (t *thriftReader) uvarint() (value uint64) {
	if value, n := binary.Uvarint(t.buffer[t.next:]); n > 0 {
		t.next += n
		return value
	}
	for shift := 0; shift < 7*binary.MaxVarintLen64; shift += 7 {
		b := t.byte()
		value |= uint64(b&0x7F) << shift
		if b < 0x80 {
			return value
		}
	}
	t.refuse()
	return 0
}

// length reads a count of things that each take a byte or more.
func (t *thriftReader) length() int {
	n := t.uvarint()
	if t.err != nil || n > uint64(max(t.end-t.offset(), 0)) {
		t.refuse()
		return 0
	}
	return int(n)
}

// expect reports whether the next value is of a type, which the caller then reads. If not, it skips the value.
func (t *thriftReader) expect(kind byte) bool {
	if t.kind != kind {
		t.skip()
		return false
	}
	t.kind = thriftStop
	return true
}

func (t *thriftReader) int32() int32 {
	if !t.expect(thriftI32) {
		return 0
	}
	value := unzigzag(t.uvarint())
	if int64(int32(value)) != value {
		t.refuse()
	}
	return int32(value)
}

func (t *thriftReader) int64() int64 {
	if !t.expect(thriftI64) {
		return 0
	}
	return unzigzag(t.uvarint())
}

// bytes returns a string that is valid until the next read, or nil if it is longer than limit.
func (t *thriftReader) bytes(limit int) []byte {
	if !t.expect(thriftBinary) {
		return nil
	}
	n := t.length()
	if n > limit {
		t.seek(t.offset() + int64(n))
		return nil
	}
	return t.take(n)
}

// raw returns a struct as it is encoded. It is valid until the next read.
func (t *thriftReader) raw() []byte {
	if t.kind != thriftStruct {
		t.refuse()
	}
	start := t.offset()
	t.skip()
	length := t.offset() - start
	t.seek(start)
	return t.take(int(max(length, 0)))
}

func (t *thriftReader) enter() {
	t.depth++
	if t.depth > maxDepth {
		t.refuse()
	}
}

// nextField moves to the field after the given one, and returns its ID. It reports false at the struct's end.
func (t *thriftReader) nextField(id int) (int, bool) {
	header := t.byte()
	if header == thriftStop {
		return 0, false
	}
	id += int(header >> 4)
	if header>>4 == 0 {
		id = int(unzigzag(t.uvarint()))
	}
	t.kind = header & 15
	if t.kind == thriftStop {
		t.refuse()
	}
	return id, t.err == nil
}

// fields yields the ID of each field of a struct, and skips those that the loop doesn't read. required has a bit for
// each ID that must occur.
func (t *thriftReader) fields(required uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !t.expect(thriftStruct) {
			t.refuse()
			return
		}
		t.enter()
		for id, ok := t.nextField(0); ok; id, ok = t.nextField(id) {
			required &^= 1 << uint(id)
			if !yield(id) {
				return
			}
			t.skip()
		}
		t.depth--
		if required != 0 {
			t.refuse()
		}
	}
}

// elements yields the position of each element of a list, and skips those that the loop doesn't read.
func (t *thriftReader) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !t.expect(thriftList) {
			return
		}
		t.enter()
		header := t.byte()
		count, kind := int(header>>4), header&15
		if count == 15 {
			count = t.length()
		}
		if kind == thriftTrue || kind == thriftFalse {
			kind = thriftByte
		}
		for i := 0; i < count && t.err == nil; i++ {
			t.kind = kind
			if !yield(i) {
				return
			}
			t.skip()
		}
		t.depth--
	}
}

// skip passes the next value, unless that is read already.
func (t *thriftReader) skip() {
	if t.kind != thriftStop {
		t.skipValue()
	}
}

func (t *thriftReader) skipValue() {
	switch t.kind {
	case thriftTrue, thriftFalse:
	case thriftByte:
		t.byte()
	case thriftI16, thriftI32, thriftI64:
		t.uvarint()
	case thriftDouble:
		t.take(8)
	case thriftBinary:
		t.bytes(0)
	case thriftList:
		t.elements()(func(int) bool { return true })
	case thriftStruct:
		if end := endOfStruct(t.buffer, t.next, min(quickDepth, maxDepth-t.depth)); end <= len(t.buffer) {
			t.next = end
		} else {
			t.fields(0)(func(int) bool { return true })
		}
	default: // Parquet has no sets or maps
		t.refuse()
	}
	t.kind = thriftStop
}

// quickDepth is as deep as the description of a chunk goes.
const quickDepth = 5

// endOfStruct is a quicker skip for the bulk of a footer. For a struct that is unusual, damaged or not all in data, it
// returns a position beyond that.
func endOfStruct(data []byte, at, depth int) int {
	for depth > 0 && at < len(data) {
		header := data[at]
		if header == thriftStop {
			return at + 1
		}
		if header>>4 == 0 {
			break
		}
		at = endOfValue(data, at+1, header&15, depth-1)
	}
	return len(data) + 1
}

func endOfValue(data []byte, at int, kind byte, depth int) int {
	switch {
	case kind == thriftTrue || kind == thriftFalse:
		return at
	case at >= len(data):
	case kind >= thriftI16 && kind <= thriftI64:
		if _, n := binary.Uvarint(data[at:]); n > 0 {
			return at + n
		}
	case kind == thriftBinary && data[at] < 0x80:
		return at + 1 + int(data[at])
	case kind == thriftStruct:
		return endOfStruct(data, at, depth)
	case kind == thriftList && depth > 0 && data[at]>>4 < 15 && data[at]&15 >= thriftI16:
		header := data[at]
		at++
		for range header >> 4 {
			at = endOfValue(data, at, header&15, depth-1)
		}
		return at
	}
	return len(data) + 1
}

// appendListHeader starts a list of structs.
func appendListHeader(dst []byte, count int) []byte {
	if count < 15 {
		return append(dst, byte(count)<<4|thriftStruct)
	}
	return binary.AppendUvarint(append(dst, 15<<4|thriftStruct), uint64(count))
}
