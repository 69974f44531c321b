package parquet

import (
	"bytes"
	"io"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// RowGroup is what a footer says of some fields in one row group.
type RowGroup struct {
	Rows int64

	index  int
	footer *Footer
	slots  []int32      // by leaf of the file: the position in chunks, or -1
	chunks []chunkEntry // the leaves of each of the fields in turn
}

const chunkEntryBytes = int(unsafe.Sizeof(chunkEntry{})) + 32 // with its encodings

// groupReader decodes row groups from a footer, and of those only some fields.
type groupReader struct {
	chunkDecoder
	footer *Footer
	slots  []int32
	leaves int
}

// readGroups returns a reader of the given fields, which are distinct, in row groups up to last.
func (f *Footer) readGroups(r io.ReaderAt, fields []int, last int, m *meter) *groupReader {
	g := &groupReader{footer: f, slots: make([]int32, f.leaves)}
	g.thriftReader = thriftReader{r: r, meter: m, step: footerStep(m), buffer: f.encoded, start: f.dataEnd}
	g.end = f.Groups[last].encoded.end
	for i := range g.slots {
		g.slots[i] = -1
	}
	for _, field := range fields {
		for i := range f.sources[field].leaves {
			g.slots[f.sources[field].leafInFile(i)] = int32(g.leaves)
			g.leaves++
		}
	}
	return g
}

// memory returns the bytes that g holds beside the footer's own.
func (g *groupReader) memory() int {
	return cap(g.buffer) - cap(g.footer.encoded) + cap(g.bounds) + 4*len(g.slots)
}

// read returns a row group whose statistics are valid until the next call.
func (g *groupReader) read(index int) (*RowGroup, error) {
	if err := g.meter.take(g.leaves * chunkEntryBytes); err != nil {
		return nil, err
	}
	described := &g.footer.Groups[index]
	group := &RowGroup{described.Rows, index, g.footer, g.slots, make([]chunkEntry, g.leaves)}
	g.seek(described.encoded.start)
	g.bounds = g.bounds[:0]
	g.rowGroup(len(g.slots), func(leaf int) {
		if slot := g.slots[leaf]; slot >= 0 {
			g.chunk(&group.chunks[slot])
		}
	})
	return group, g.err
}

func (g *RowGroup) chunksOf(field int) []chunkEntry {
	s := &g.footer.sources[field]
	return g.chunks[g.slots[s.leafInFile(0)]:][:len(s.leaves)]
}

// size returns about how many bytes a field takes once it is decoded.
func (g *RowGroup) size(field int) (size int64) {
	chunks := g.chunksOf(field)
	for i, l := range g.footer.sources[field].leaves {
		size += estimateSize(l, &chunks[i].Chunk)
	}
	return size
}

// check refuses a field that can't be read.
func (g *RowGroup) check(field int) error {
	s, dataEnd := &g.footer.sources[field], g.footer.dataEnd
	if s.err != nil {
		return s.err
	}
	entries := g.chunksOf(field)
	for i, l := range s.leaves {
		switch entry, chunk := &entries[i], &entries[i].Chunk; {
		case entry.Crypto != nil:
			return unsupported("Parquet encryption")
		case entry.Path != "":
			return unsupported("keeping a column in another file")
		case chunk.Type != l.Physical || chunk.Levels < g.Rows || l.maxRepetition == 0 && chunk.Levels != g.Rows:
			return damaged("the column does not fit its row group")
		case chunk.start() < int64(len(magic)) || chunk.Stored <= 0 || chunk.Stored > dataEnd-chunk.start():
			return damaged("the column lies outside the file's data")
		}
	}
	return nil
}

// chunkDecoder decodes the bulk of a footer, by the IDs that metadata.go has. The library's decoder would need all of
// it in memory, and five times as much for its result.
type chunkDecoder struct {
	thriftReader
	bounds []byte // the memory of the statistics
}

const (
	maxEncodings = 16
	// maxReadBound is the length of the longest least or greatest value that is of use.
	maxReadBound = 4 << 10
)

// rowGroup calls each as it comes to a chunk of one of the leaves. It returns the rows, and how many chunks there are.
func (d *chunkDecoder) rowGroup(leaves int, each func(leaf int)) (rows int64, chunks int) {
	d.kind = thriftStruct
	for id := range d.fields(1<<1 | 1<<3) {
		switch id {
		case 1:
			for leaf := range d.elements() {
				if leaf < leaves {
					each(leaf)
				}
				chunks++
			}
		case 3:
			rows = d.int64()
		}
	}
	return rows, chunks
}

func (d *chunkDecoder) chunk(into *chunkEntry) {
	*into = chunkEntry{Chunk: chunkMetadata{Encodings: into.Chunk.Encodings[:0]}}
	for id := range d.fields(0) {
		switch id {
		case 1:
			into.Path = string(d.bytes(maxReadBound))
		case 3:
			d.chunkMetadata(&into.Chunk)
		case 8:
			into.Crypto = &struct{}{}
		}
	}
}

func (d *chunkDecoder) chunkMetadata(into *chunkMetadata) {
	for id := range d.fields(1<<1 | 1<<2 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<9) {
		switch id {
		case 1:
			into.Type = format.Type(d.int32())
		case 2:
			for range d.elements() {
				if len(into.Encodings) < maxEncodings {
					into.Encodings = append(into.Encodings, format.Encoding(d.int32()))
				}
			}
		case 4:
			into.Codec = format.CompressionCodec(d.int32())
		case 5:
			into.Levels = d.int64()
		case 6:
			into.Bytes = d.int64()
		case 7:
			into.Stored = d.int64()
		case 9:
			into.DataOffset = d.int64()
		case 11:
			into.DictionaryOffset = d.int64()
		case 12:
			d.statistics(&into.Statistics)
		case 16:
			d.sizeStatistics(&into.Sizes)
		}
	}
}

func (d *chunkDecoder) statistics(into *statistics) {
	if d.kind != thriftStruct {
		return
	}
	for id := range d.fields(0) {
		switch id {
		case 1:
			into.SignedMax = d.bound()
		case 2:
			into.SignedMin = d.bound()
		case 3:
			into.Nulls = thrift.New(d.int64())
		case 4:
			into.Distinct = d.int64()
		case 5:
			into.Max = d.bound()
		case 6:
			into.Min = d.bound()
		}
	}
}

func (d *chunkDecoder) sizeStatistics(into *sizeStatistics) {
	if d.kind != thriftStruct {
		return
	}
	for id := range d.fields(0) {
		if id == 1 {
			into.ByteArrayBytes = d.int64()
		}
	}
}

func (d *chunkDecoder) bound() []byte {
	value := d.bytes(maxReadBound)
	if len(value) == 0 {
		return bytes.Clone(value)
	}
	start := len(d.bounds)
	bounds, err := grow(d.meter, d.bounds, len(value))
	if err != nil {
		d.fail(err)
		return nil
	}
	d.bounds = bounds
	copy(bounds[start:], value)
	return bounds[start:]
}
