package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// body decompresses a page as its bytes are needed. DuckDB writes pages of up to 100 MB, and others of 1 MB in each of
// hundreds of columns, so whole pages would fit neither the memory nor the cache.
type body struct {
	input
	decompressors *decompressors

	ofWords bool // the page is mostly PLAIN values of 8 bytes

	codec  format.CompressionCodec
	data   []byte // has slack
	read   int    // how much of data has been taken
	size   int
	left   int // bytes that are not yet decompressed
	snappy snappyState
	stream *decompressor // while one is in use
}

// expect sizes the buffer once for a chunk of so many bytes, if memory is plentiful. Growing by turns for its
// dictionary, its levels and its values would touch twice as much.
func (b *body) expect(chunkBytes int64) (err error) {
	if b.step == greatestStep {
		b.data, err = grow(b.meter, b.data[:0], int(min(max(chunkBytes, 0), greatestStep+2*snappyHistory)))
	}
	return err
}

// begin starts on the compressed part of the current page, which should hold size bytes.
func (b *body) begin(codec format.CompressionCodec, size int) error {
	if b.pageLeft == 0 {
		codec = format.Uncompressed // writers store nothing for nothing, which is valid in no codec
	}
	b.codec, b.data, b.read, b.size, b.left = codec, lengthen(b.data[:0], 0), 0, size, size
	var err error
	switch {
	case size < 0 || codec == format.Uncompressed && size != b.pageLeft:
		return damaged("a page has the wrong size")
	case codec == format.Uncompressed:
	case codec == format.Snappy:
		err = b.beginSnappy()
	case codec == format.Lz4 || codec == format.Lz4Raw || codec == format.Zstd && size <= wholeZstdBytes:
		return b.judge(b.decompressWhole())
	case codec == format.Zstd || codec == format.Gzip || codec == format.Brotli:
		b.stream, err = b.decompressors.open(codec, &b.input, size)
	default:
		return unsupported("the compression %s", codec)
	}
	if err != nil {
		return b.judge(err)
	}
	if b.stream != nil && size <= wholeZstdBytes {
		return b.decompress(size) // the page takes less memory than its decompressor
	}
	return b.decompress(b.step)
}

// judge finishes a step of decompression.
func (b *body) judge(err error) error {
	switch {
	case b.failure != nil:
		return b.failure
	case err != nil:
		return damaged("a page is not valid %s", b.codec)
	case b.left == 0:
		return b.endPage()
	}
	return nil
}

var errCorrupt = errors.New("corrupt")

func (b *body) decompressWhole() error {
	stored, err := b.peek(b.pageLeft)
	if err != nil {
		return err
	}
	if b.codec != format.Zstd && b.size > maxLZ4Ratio*len(stored) {
		return errCorrupt
	}
	if err := b.lengthenData(b.size); err != nil {
		return err
	}
	b.left = 0
	if b.codec != format.Zstd {
		return decompressLZ4(b.codec, b.data, stored)
	}
	stream, err := b.decompressors.get(format.Zstd)
	if err != nil {
		return err
	}
	defer b.decompressors.put(stream)
	return stream.wholeZstd(&b.input, b.data, stored)
}

// lengthenData adds n bytes to data, to be filled.
func (b *body) lengthenData(n int) error {
	b.data, b.failure = grow(b.meter, b.data, n)
	return b.failure
}

func (b *body) memory() int {
	bytes := cap(b.buffer) + cap(b.data)
	if b.stream != nil {
		bytes += b.stream.memory
	}
	return bytes
}

// decompress adds about n bytes to data, and drops those that are no longer needed if it lacks the room.
func (b *body) decompress(n int) error {
	drop := b.read
	if b.codec == format.Snappy {
		drop = max(min(drop, len(b.data)-snappyHistory), 0)
	}
	if b.left < n+snappyHistory {
		n = b.left
	}
	if drop > 0 && len(b.data)+n+snappyMaxCopy+slack > cap(b.data) {
		b.data, b.read = b.data[:copy(b.data, b.data[drop:])], b.read-drop
	}
	if b.codec == format.Snappy {
		return b.judge(b.decompressSnappy(n))
	}
	var source io.Reader = &b.input
	if b.stream != nil {
		source = b.stream
	}
	if err := b.lengthenData(n); err != nil {
		return err
	}
	b.left -= n
	_, err := io.ReadFull(source, b.data[len(b.data)-n:])
	if err == nil && b.left == 0 && b.stream != nil {
		err = b.decompressors.finish(b.stream)
		b.stream = nil
	}
	return b.judge(err)
}

// unread returns how many bytes of the page have not been taken.
func (b *body) unread() int { return len(b.data) - b.read + b.left }

// need returns at least the next n bytes, with slack. They are valid until its next call.
func (b *body) need(n int) ([]byte, error) {
	if n < 0 || n > b.unread() {
		return nil, errShortPage()
	}
	for held := len(b.data) - b.read; held < n; held = len(b.data) - b.read {
		// Memory is given only as the page proves to fill it, since n and the page's size may both be wrong.
		if err := b.decompress(max(b.step, min(n-held, 3*held))); err != nil {
			return nil, err
		}
	}
	return b.data[b.read:], nil
}

// take is need, but returns exactly n bytes and passes them.
func (b *body) take(n int) ([]byte, error) {
	data, err := b.need(n)
	if err != nil {
		return nil, err
	}
	b.read += n
	return data[:n], nil
}

// appendTo is take into memory of the caller's, which spares a long value a second copy.
func (b *body) appendTo(dst []byte, n int) ([]byte, error) {
	switch {
	case n < 0 || n > b.unread():
		return dst, errShortPage()
	case n > maxValueBytes:
		return dst, unsupported("a value of more than %d MiB", maxValueBytes>>20)
	}
	dst, err := grow(b.meter, dst, n)
	for err == nil && n > 0 {
		var data []byte
		data, err = b.need(1)
		copied := copy(dst[len(dst)-n:], data)
		b.read, n = b.read+copied, n-copied
	}
	return dst, err
}

func errShortPage() error { return damaged("a page is shorter than its values") }

// end passes the rest of the page, and reports whether that was only zeros.
func (b *body) end() (blank bool, err error) {
	blank = true
	for b.unread() > 0 {
		data, err := b.take(min(b.unread(), b.step))
		if err != nil {
			return false, err
		}
		for _, c := range data {
			blank = blank && c == 0
		}
	}
	return blank, nil
}
