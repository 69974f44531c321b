package parquet

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// WriteOptions are the settings of Parquet output.
type WriteOptions struct {
	Compression string `json:"compression,omitempty"` // snappy if empty
}

var codecs = map[string]format.CompressionCodec{
	"snappy": format.Snappy, "zstd": format.Zstd, "gzip": format.Gzip, "brotli": format.Brotli,
	"lz4": format.Lz4Raw, "lz4_raw": format.Lz4Raw, "none": format.Uncompressed, "uncompressed": format.Uncompressed,
}

func (o WriteOptions) codec() (format.CompressionCodec, error) {
	if o.Compression == "" {
		return format.Snappy, nil
	}
	codec, ok := codecs[strings.ToLower(o.Compression)]
	if !ok {
		return 0, fault.Invalidf("Parquet has no compression %q; use one of %s",
			o.Compression, strings.Join(slices.Sorted(maps.Keys(codecs)), ", "))
	}
	return codec, nil
}

// Check returns why the fields can't be written with these options, if they can't.
func (o WriteOptions) Check(fields []column.Field) error {
	if len(fields) == 0 {
		return fault.Invalidf("a Parquet file needs at least one column; select one that is not in partitionBy")
	}
	_, err := o.codec()
	return err
}

const (
	maxGroupLength = 1 << 20 // rows

	// The limits of a page before compression, and of a dictionary.
	leastPage          = 4 << 10
	greatestPage       = 256 << 10
	greatestDictionary = 1 << 20
)

// Encoder gathers one row group, mostly as compressed pages. It serves one goroutine, and allocates as it fills.
type Encoder struct {
	columns []encoderColumn
	chunks  []*chunkWriter
	memory  int
	size    int
	rows    int
	err     error // from its making
}

type encoderColumn struct {
	storage
	chunks []*chunkWriter
}

// workspace is the memory that an encoder needs only during a call. Thousands of encoders share a few.
type workspace struct {
	compressor        compressor
	levels, values    []byte
	numbers           []uint32
	view              column.Vector
	present, physical column.Vector
	nested            nestedRows
	rests             [][]byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// NewEncoder returns an encoder that is full at about memory bytes. The options must have passed Check.
func NewEncoder(fields []column.Field, o WriteOptions, memory int) *Encoder {
	e := &Encoder{memory: memory, columns: make([]encoderColumn, len(fields))}
	codec, err := o.codec()
	for i := 0; i < len(fields) && err == nil; i++ {
		c := &e.columns[i]
		c.storage, err = storageOf(fields[i])
		for _, l := range c.node.leaves() {
			chunk := &chunkWriter{leaf: l, flat: !c.node.isNested(), codec: codec, plainSnappy: chooserFor(l.node)}
			c.chunks = append(c.chunks, chunk)
		}
		e.chunks = append(e.chunks, c.chunks...)
	}
	for _, chunk := range e.chunks {
		share := memory / len(e.chunks)
		chunk.pageBytes = min(max(share/8, leastPage), greatestPage)
		chunk.dictionaryBytes = min(max(share/3, leastPage), greatestDictionary)
	}
	e.err = err
	return e
}

// Append adds a batch's rows. After an error the encoder is of no more use.
func (e *Encoder) Append(b *column.Batch) error {
	if e.err != nil || b.Rows == 0 {
		return e.err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for i, v := range b.Columns {
		c := &e.columns[i]
		var err error
		if v.Type.Kind == column.Nested {
			err = writeNested(c.chunks, v, w)
		} else {
			err = c.writeFlat(v, w)
		}
		if err != nil {
			return fmt.Errorf("write column %q: %w", c.node.Name, err)
		}
	}
	w.view = column.Vector{}
	e.rows += b.Rows
	e.measure()
	return nil
}

func (c *encoderColumn) writeFlat(v *column.Vector, w *workspace) error {
	chunk := c.chunks[0]
	for from := 0; from < v.Len; {
		rows := chunk.rowsThatFit(v, from)
		w.view = v.View(from, from+rows)
		nulls := w.view.Nulls
		if v.Type.Kind == column.Null {
			nulls = slices.Repeat([]bool{true}, rows)
		}
		values := w.withoutNulls(&w.view, nulls)
		if c.convert != nil {
			w.physical.Type = c.node.physicalType()
			w.physical.Reset()
			if err := c.convert(&w.physical, values); err != nil {
				return err
			}
			values = &w.physical
		}
		if err := chunk.addFlat(rows, nulls, values, w); err != nil {
			return err
		}
		from += rows
	}
	return nil
}

// withoutNulls returns the values of a view that are not NULL. It takes the flags off the view.
func (w *workspace) withoutNulls(view *column.Vector, nulls []bool) *column.Vector {
	view.Nulls = nil
	flags := column.Cast[byte](nulls)
	if bytes.IndexByte(flags, 1) < 0 {
		return view
	}
	w.numbers = column.Sized(w.numbers, len(flags))
	rows, count := w.numbers, 0
	for row, null := range flags {
		rows[count] = uint32(row)
		count += int(null ^ 1)
	}
	w.present.Type = view.Type
	w.present.Gather(view, rows[:count])
	return &w.present
}

func (e *Encoder) measure() {
	e.size = 0
	for _, c := range e.chunks {
		e.size += c.memory()
	}
}

// Size returns the bytes of memory that the row group holds.
func (e *Encoder) Size() int { return e.size }

// Full reports whether it is time to seal the row group.
func (e *Encoder) Full() bool { return e.rows >= maxGroupLength || e.rows > 0 && e.size >= e.memory }

// Seal does the row group's remaining work. No rows may be appended until File.Add has taken it.
func (e *Encoder) Seal() error {
	if e.err != nil {
		return e.err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for _, c := range e.chunks {
		if err := c.seal(w); err != nil {
			return fmt.Errorf("write column %q: %w", c.leaf.path[0], err)
		}
	}
	e.measure()
	return nil
}
