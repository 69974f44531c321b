package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

// File writes row groups, and then their footer. It is not safe for concurrent use.
type File struct {
	w        io.Writer
	fields   []column.Field
	offset   int64
	metadata fileMetadata
}

// NewFile returns a file that has written nothing yet. Each row group has the options of its own encoder.
func NewFile(w io.Writer, fields []column.Field, _ WriteOptions) *File {
	// parquet-mr ignores some statistics unless the writer's name has this form.
	return &File{w: w, fields: fields, metadata: fileMetadata{Version: 1, CreatedBy: "tenon version 1.0.0"}}
}

func (f *File) begin() error {
	if f.offset > 0 {
		return nil
	}
	f.offset = int64(len(magic))
	if _, err := io.WriteString(f.w, magic); err != nil {
		return fmt.Errorf("write header: %w", err)
	}
	return nil
}

// Add writes a sealed row group, and empties the encoder for reuse. A row group without rows is left out.
func (f *File) Add(e *Encoder) error {
	if e.rows == 0 {
		return nil
	}
	if err := f.begin(); err != nil {
		return err
	}
	group := groupMetadata{Rows: int64(e.rows), Offset: f.offset, Chunks: make([]chunkEntry, len(e.chunks))}
	for i, c := range e.chunks {
		described := c.describe(f.offset)
		for _, s := range []*spool{&c.dictionaryPage, &c.pages} {
			if err := s.drain(f.w); err != nil {
				return fmt.Errorf("write row group: %w", err)
			}
		}
		c.chunk = chunk{}
		group.Chunks[i].Chunk = described
		group.Bytes += described.Bytes
		group.Stored += described.Stored
		f.offset += described.Stored
	}
	f.metadata.Groups = append(f.metadata.Groups, group)
	f.metadata.Rows += group.Rows
	e.rows, e.size = 0, 0
	return nil
}

// Close writes the footer. It doesn't close the writer.
func (f *File) Close() error {
	if err := f.begin(); err != nil {
		return err
	}
	m := &f.metadata
	m.Schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(f.fields)))}}
	for _, field := range f.fields {
		s, err := storageOf(field)
		if err != nil {
			return err
		}
		m.Schema = s.node.appendElements(m.Schema)
		for range s.node.leaves() {
			m.ColumnOrders = append(m.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
		}
	}
	footer, err := thrift.Marshal(&compact, m)
	if err != nil {
		return fmt.Errorf("encode footer: %w", err)
	}
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	if _, err := f.w.Write(footer); err != nil {
		return fmt.Errorf("write footer: %w", err)
	}
	return nil
}
