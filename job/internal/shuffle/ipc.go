package shuffle

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/tenon/tenon/job/internal/column"
)

// arrowSchema gives each column the Arrow type of its width alone. The plan knows what the values mean, and Arrow 15
// has no type for some of ours, such as a 64-bit decimal.
func arrowSchema(types []column.Type) *arrow.Schema {
	fields := make([]arrow.Field, len(types))
	for i, t := range types {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: arrow.BinaryTypes.Binary, Nullable: true}
		if t.Width() > 0 {
			fields[i].Type = &arrow.FixedSizeBinaryType{ByteWidth: t.Width()}
		}
	}
	return arrow.NewSchema(fields, nil)
}

// encoder turns batches into IPC messages.
type encoder struct {
	schema  *arrow.Schema
	writer  *ipc.Writer
	out     bytes.Buffer
	bitmaps [][]byte
}

func newEncoder(types []column.Type) *encoder {
	e := &encoder{schema: arrowSchema(types), bitmaps: make([][]byte, len(types))}
	e.writer = ipc.NewWriter(&e.out, ipc.WithSchema(e.schema))
	return e
}

// encode returns the message, valid until the next call. b must not be a view: Arrow 15 writes offsets that don't
// start at zero wrongly.
func (e *encoder) encode(b *column.Batch) ([]byte, error) {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, v := range b.Columns {
		buffers, nulls := make([]*memory.Buffer, 1, 3), 0
		if len(v.Nulls) > 0 {
			e.bitmaps[i], nulls = packValidity(e.bitmaps[i], v.Nulls)
			buffers[0] = memory.NewBufferBytes(e.bitmaps[i])
		}
		if v.Type.Width() == 0 {
			buffers = append(buffers, memory.NewBufferBytes(column.Cast[byte](v.Offsets)))
		}
		buffers = append(buffers, memory.NewBufferBytes(v.Data))
		arrays[i] = array.MakeFromData(array.NewData(e.schema.Field(i).Type, b.Rows, buffers, nil, nulls, 0))
	}
	first := e.out.Cap() == 0
	e.out.Reset()
	if err := e.writer.Write(array.NewRecord(e.schema, arrays, int64(b.Rows))); err != nil {
		return nil, fmt.Errorf("encode batch: %w", err)
	}
	message := e.out.Bytes()
	if first { // The stream starts with the schema, which readers get from the plan.
		_, message = splitMessage(message)
	}
	return message, nil
}

// splitMessage parts a message's metadata, which follows a marker and its length, from what comes after.
func splitMessage(message []byte) (metadata, rest []byte) {
	end := 8 + binary.LittleEndian.Uint32(message[4:])
	return message[8:end], message[end:]
}

func packValidity(bitmap []byte, nulls []bool) (packed []byte, nullCount int) {
	bitmap = column.Sized(bitmap, (len(nulls)+7)/8)
	clear(bitmap)
	for i, null := range column.Cast[uint8](nulls) {
		bitmap[i>>3] |= (null ^ 1) << (i & 7)
		nullCount += int(null)
	}
	return bitmap, nullCount
}

// arena is a memory.Allocator whose memory is used again for every batch, so that decoding makes no large garbage.
type arena struct {
	memory []byte
	used   int
}

func (a *arena) Allocate(size int) []byte {
	a.used += size
	return a.memory[a.used-size : a.used : a.used]
}

func (a *arena) Reallocate(size int, old []byte) []byte {
	moved := a.Allocate(size)
	copy(moved, old)
	return moved
}

func (a *arena) Free([]byte) {}

// decoder turns IPC messages into batches. It is its own ipc.MessageReader.
type decoder struct {
	reader  *ipc.Reader
	next    *ipc.Message
	arena   arena
	message []byte // scratch for the cursors that share the decoder
}

func newDecoder(types []column.Type) (*decoder, error) {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(arrowSchema(types))).Close(); err != nil {
		return nil, fmt.Errorf("encode schema: %w", err)
	}
	d := new(decoder)
	d.feed(stream.Bytes())
	var err error
	if d.reader, err = ipc.NewReaderFromMessageReader(d, ipc.WithAllocator(&d.arena)); err != nil {
		return nil, fmt.Errorf("decode schema: %w", err)
	}
	return d, nil
}

func (d *decoder) feed(message []byte) {
	metadata, body := splitMessage(message)
	d.next = ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body))
}

func (d *decoder) Message() (*ipc.Message, error) {
	if d.next == nil {
		return nil, io.EOF
	}
	message := d.next
	d.next = nil
	return message, nil
}

func (d *decoder) Retain()  {}
func (d *decoder) Release() {}

// decode fills b from a message whose checksum the caller has verified. b's values lie in *values, which grows.
func (d *decoder) decode(b *column.Batch, values *[]byte, message []byte) error {
	const buffersPerColumn, alignment = 3, 64
	if size := len(message) + len(b.Columns)*buffersPerColumn*alignment; len(*values) < size {
		*values = make([]byte, size+size/16)
	}
	d.arena = arena{memory: *values}
	d.feed(message)
	record, err := d.reader.Read()
	if err != nil {
		return fmt.Errorf("decode batch: %w", err)
	}
	b.Rows = int(record.NumRows())
	for i, v := range b.Columns {
		data := record.Column(i).Data()
		buffers := data.Buffers()
		v.Len, v.Data, v.Nulls = b.Rows, nil, v.Nulls[:0]
		if last := buffers[len(buffers)-1]; last != nil {
			v.Data = last.Bytes()
		}
		if width := v.Type.Width(); width > 0 {
			v.Data = v.Data[:b.Rows*width]
		} else {
			v.Offsets = column.Cast[uint32](buffers[1].Bytes())[:b.Rows+1]
		}
		if data.NullN() > 0 {
			v.Nulls = column.Sized(v.Nulls, b.Rows)
			bitmap := buffers[0].Bytes()
			for row := range v.Nulls {
				v.Nulls[row] = bitmap[row>>3]>>(row&7)&1 == 0
			}
		}
	}
	return nil
}
