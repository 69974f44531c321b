package parquet

import (
	"encoding/binary"
	"io"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

// chunkReader reads the levels and values of one leaf in one row group. It is reused, for any leaf.
type chunkReader struct {
	leaf      leaf
	codec     format.CompressionCodec
	body      body
	chunkLeft int64 // levels in the pages after this one
	pageLeft  int   // levels of this page that are not yet consumed

	repetitions, definitions levels
	values                   valueDecoder
	physical, added          column.Vector

	hasDictionary bool
	plain         plainDecoder
	booleans      booleanDecoder
	split         splitDecoder
	deltas        deltaDecoder
	deltaBytes    deltaBytesDecoder
	indices       indexDecoder
}

func (c *chunkReader) open(r io.ReaderAt, l leaf, chunk *chunkMetadata, step int) {
	c.leaf, c.codec = l, chunk.Codec
	c.chunkLeft, c.pageLeft, c.hasDictionary, c.values = chunk.Levels, 0, false, nil
	c.body.open(r, chunk.start(), chunk.start()+chunk.Stored, step)
	c.body.stream = nil
	c.physical.Type, c.indices.values.Type = l.physicalType(), l.conversion.to
}

func (c *chunkReader) memory() int {
	return int(unsafe.Sizeof(*c)) + c.body.memory() + c.repetitions.memory() + c.definitions.memory() +
		capacity(&c.physical) + c.deltas.memory() + c.deltaBytes.memory() + c.indices.memory()
}

func (c *chunkReader) exhausted() bool { return c.pageLeft == 0 && c.chunkLeft == 0 }

// advance makes sure that the current page has levels left.
func (c *chunkReader) advance() error {
	for c.pageLeft == 0 {
		if err := c.endPage(); err != nil {
			return err
		}
		if c.chunkLeft == 0 {
			return damaged("the column has fewer rows than its row group")
		}
		if err := c.beginPage(); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunkReader) endPage() error {
	if c.values == nil {
		return nil
	}
	c.values = nil
	blank, err := c.body.end() // fastparquet pads its pages
	if err == nil && !blank {
		return damaged("a page has more values than its levels")
	}
	return err
}

func (c *chunkReader) beginPage() error {
	if err := c.body.nextPage(); err != nil {
		return err
	}
	switch page := &c.body.page; {
	case page.Type == format.DictionaryPage && page.Dictionary.Valid:
		return c.readDictionary(page.Dictionary.V)
	case page.Type == format.DataPage && page.Data.Valid:
		return c.beginPageV1(page.Data.V)
	case page.Type == format.DataPageV2 && page.DataV2.Valid:
		return c.beginPageV2(&page.DataV2.V)
	case page.Type == format.IndexPage:
		return c.body.endPage()
	}
	return damaged("a page is of an unknown kind")
}

func (c *chunkReader) beginBody(codec format.CompressionCodec, size int, encoding format.Encoding) error {
	c.body.ofWords = encoding == format.Plain && c.physical.Type.Width() == 8
	return c.body.begin(codec, size)
}

func (c *chunkReader) readDictionary(header format.DictionaryPageHeader) error {
	if c.hasDictionary || header.NumValues < 0 ||
		header.Encoding != format.Plain && header.Encoding != plainDictionary {
		return damaged("a dictionary is not valid")
	}
	if c.body.page.Bytes > maxValueBytes {
		return unsupported("a dictionary of more than %d MiB", maxValueBytes>>20)
	}
	if err := c.beginBody(c.codec, int(c.body.page.Bytes), format.Plain); err != nil {
		return err
	}
	if err := c.chooseDecoder(format.Plain); err != nil {
		return err
	}
	dictionary, count := &c.indices.values, int(header.NumValues)
	if err := c.makeRoomForDictionary(count); err != nil {
		return err
	}
	for dictionary.Len < count {
		if err := c.readValues(dictionary, min(count-dictionary.Len, column.BatchRows), column.BatchBytes); err != nil {
			return err
		}
	}
	c.indices.prepare()
	c.hasDictionary = true
	return nil
}

// makeRoomForDictionary empties the dictionary, and reserves the memory for the current page's count of values.
func (c *chunkReader) makeRoomForDictionary(count int) error {
	dictionary, page := &c.indices.values, &c.body.page
	dictionary.Reset()
	if count/8 > int(page.Bytes) {
		return errShortPage()
	}
	rows, bytes := count, count*dictionary.Type.Width()
	if dictionary.Type.Width() == 0 {
		rows, bytes = count+slack, int(page.Bytes)+2*slack
		if c.leaf.As == asUUID {
			bytes += count * (uuidLength - 16)
		}
	}
	need := bytes + 4*rows*(1-min(dictionary.Type.Width(), 1))
	if bytes <= cap(dictionary.Data) && need <= capacity(dictionary) {
		return nil
	}
	*dictionary, c.indices.shared = *column.NewVector(dictionary.Type), nil
	// A page that is far larger than it is stored may be damaged, so it gets memory only as it proves to fill it.
	if plausible := 1<<20 + 32*int(page.Stored); need > plausible {
		return c.body.meter.take(need * 9 / 4)
	}
	if err := c.body.meter.take(need); err != nil {
		return err
	}
	dictionary.Reserve(rows, bytes)
	return nil
}

func (c *chunkReader) beginPageV1(header dataPageHeader) error {
	if err := c.beginBody(c.codec, int(c.body.page.Bytes), header.Encoding); err != nil {
		return err
	}
	if err := c.readLevelsV1(&c.repetitions, header.RepetitionEncoding, c.leaf.maxRepetition); err != nil {
		return err
	}
	if err := c.readLevelsV1(&c.definitions, header.DefinitionEncoding, c.leaf.maxDefinition); err != nil {
		return err
	}
	return c.beginValues(header.Levels, header.Encoding)
}

func (c *chunkReader) readLevelsV1(l *levels, encoding format.Encoding, greatest uint32) error {
	if greatest == 0 {
		return l.reset(nil, 0, c.body.meter)
	}
	if encoding != format.RLE {
		return unsupported("the encoding %s for levels", encoding)
	}
	encoded, err := c.takeSized()
	if err != nil {
		return err
	}
	return l.reset(encoded, greatest, c.body.meter)
}

// takeSized takes bytes that follow their length.
func (c *chunkReader) takeSized() ([]byte, error) {
	length, err := c.body.take(4)
	if err != nil {
		return nil, err
	}
	return c.body.take(int(binary.LittleEndian.Uint32(length)))
}

func (c *chunkReader) beginPageV2(header *format.DataPageHeaderV2) error {
	repetitionBytes, definitionBytes := int(header.RepetitionLevelsByteLength), int(header.DefinitionLevelsByteLength)
	levelBytes := repetitionBytes + definitionBytes
	if repetitionBytes < 0 || definitionBytes < 0 || levelBytes > c.body.pageLeft {
		return damaged("a page is shorter than its levels")
	}
	encoded, err := c.body.peek(levelBytes)
	if err != nil {
		return err
	}
	if err := c.repetitions.reset(encoded[:repetitionBytes], c.leaf.maxRepetition, c.body.meter); err != nil {
		return err
	}
	if err := c.definitions.reset(encoded[repetitionBytes:levelBytes], c.leaf.maxDefinition, c.body.meter); err != nil {
		return err
	}
	c.body.consume(levelBytes)
	codec := c.codec
	if compressed, ok := header.IsCompressed.Get(); ok && !compressed {
		codec = format.Uncompressed
	}
	if err := c.beginBody(codec, int(c.body.page.Bytes)-levelBytes, header.Encoding); err != nil {
		return err
	}
	return c.beginValues(header.NumValues, header.Encoding)
}

func (c *chunkReader) beginValues(count int32, encoding format.Encoding) error {
	if count < 0 || int64(count) > c.chunkLeft {
		return damaged("a page has more values than its column")
	}
	c.pageLeft, c.chunkLeft = int(count), c.chunkLeft-int64(count)
	return c.chooseDecoder(encoding)
}

func (c *chunkReader) chooseDecoder(encoding format.Encoding) (err error) {
	physical, b := c.leaf.Physical, &c.body
	length := max(int(c.leaf.Length), c.physical.Type.Width())
	switch {
	case encoding == plainDictionary || encoding == format.RLEDictionary:
		return c.beginIndices()
	case physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		return c.beginBooleans(encoding)
	case encoding == format.Plain && physical == format.ByteArray:
		c.values = plainBytesDecoder{b}
	case encoding == format.Plain:
		c.values, c.plain = &c.plain, plainDecoder{b, length}
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		c.values, err = &c.deltas, c.deltas.reset(b, c.pageLeft)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && c.physical.Type.Width() == 0:
		c.values, err = &c.deltaBytes, c.deltaBytes.reset(b, c.pageLeft, length, encoding == format.DeltaByteArray)
	case encoding == format.ByteStreamSplit && physical != format.Boolean && length > 0:
		c.values, c.split = &c.split, splitDecoder{length: length}
		c.split.data, err = b.take(b.unread())
	default:
		return unsupported("the encoding %s for %s", encoding, physical)
	}
	return err
}

func (c *chunkReader) beginIndices() error {
	data, err := c.body.take(c.body.unread())
	if err != nil {
		return err
	}
	width := 0
	if len(data) > 0 {
		width, data = int(data[0]), data[1:]
	}
	if width > 32 {
		return damaged("a page's indices are not valid")
	}
	if !c.hasDictionary { // as it may be if every value is NULL
		c.indices.values.Reset()
		c.indices.prepare()
	}
	c.indices.hybrid.reset(data, width)
	c.values = &c.indices
	return nil
}

func (c *chunkReader) beginBooleans(encoding format.Encoding) (err error) {
	var data []byte
	if encoding == format.RLE && c.body.unread() > 0 {
		data, err = c.takeSized()
	} else {
		data, err = c.body.take(c.body.unread())
	}
	c.booleans.bits.reset(data, 1)
	if encoding == format.Plain {
		c.booleans.bits.groups = len(data)
	}
	c.values = &c.booleans
	return err
}

// hasIndices reports whether the current page refers to the dictionary.
func (c *chunkReader) hasIndices() bool { return c.values == valueDecoder(&c.indices) }

// readValues is valueDecoder.decode, with the values converted and checked.
func (c *chunkReader) readValues(dst *column.Vector, count, limit int) error {
	if c.hasIndices() {
		if longest := c.indices.longest; longest > column.BatchBytes {
			if err := c.body.meter.take(longest); err != nil {
				return err
			}
		}
		return c.indices.decode(dst, count, limit)
	}
	start, target := dst.Len, dst
	if c.leaf.conversion.convert != nil {
		target = &c.physical
		target.Reset()
	}
	err := c.values.decode(target, count, limit)
	if err == nil && c.leaf.conversion.convert != nil {
		err = c.leaf.conversion.convert(dst, target)
	}
	if err != nil || c.leaf.conversion.check == nil {
		return err
	}
	c.added = dst.View(start, dst.Len)
	return c.leaf.conversion.check(&c.added)
}
