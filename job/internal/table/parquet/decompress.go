package parquet

import (
	"encoding/binary"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

const (
	// wholeZstdBytes is the size up to which a page is no larger than the window that streaming it would need.
	wholeZstdBytes = 4 << 20
	maxZstdWindow  = 128 << 20 // that of the highest level
	maxLZ4Ratio    = 255
)

type streamDecompressor interface {
	io.Reader
	Reset(io.Reader) error
}

// decompressors keeps a scanner's idle decompressors.
type decompressors struct {
	idle [format.Zstd + 1][]streamDecompressor
}

func (d *decompressors) get(codec format.CompressionCodec) (streamDecompressor, error) {
	if last := len(d.idle[codec]) - 1; last >= 0 {
		stream := d.idle[codec][last]
		d.idle[codec] = d.idle[codec][:last]
		return stream, nil
	}
	switch codec {
	case format.Gzip:
		return new(gzip.Reader), nil
	case format.Brotli:
		return new(brotli.Reader), nil
	}
	// Without concurrency it starts no goroutine, and so needs no Close.
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(maxZstdWindow))
}

func (d *decompressors) open(codec format.CompressionCodec, r io.Reader) (streamDecompressor, error) {
	stream, err := d.get(codec)
	if err != nil {
		return nil, err
	}
	return stream, stream.Reset(r)
}

// finish reads a stream's end, where its own checksum is, and takes it back.
func (d *decompressors) finish(codec format.CompressionCodec, stream streamDecompressor) error {
	if _, err := io.ReadFull(stream, make([]byte, 1)); err != io.EOF {
		return errCorrupt
	}
	d.idle[codec] = append(d.idle[codec], stream)
	return nil
}

// whole decompresses src, which should hold size bytes, into dst's memory.
func (d *decompressors) whole(codec format.CompressionCodec, dst, src []byte, size int) ([]byte, error) {
	if codec == format.Zstd {
		return d.wholeZstd(lengthen(dst[:0], size), src)
	}
	if size > maxLZ4Ratio*len(src) {
		return dst, errCorrupt
	}
	dst = lengthen(dst[:0], size)
	// The old codec means Hadoop's framing to parquet-mr, and meant a bare block to parquet-cpp.
	if size == 0 || codec == format.Lz4 && decompressHadoopLZ4(dst, src) {
		return dst, nil
	}
	if n, err := lz4.UncompressBlock(src, dst); err != nil || n != size {
		return dst, errCorrupt
	}
	return dst, nil
}

func (d *decompressors) wholeZstd(dst, src []byte) ([]byte, error) {
	stream, err := d.get(format.Zstd)
	if err != nil {
		return dst, err
	}
	d.idle[format.Zstd] = append(d.idle[format.Zstd], stream)
	out, err := stream.(*zstd.Decoder).DecodeAll(src, dst[:0])
	if err != nil || len(out) != len(dst) {
		return dst, errCorrupt
	}
	return lengthen(out, 0), nil
}

// decompressHadoopLZ4 reads frames: each is its decompressed length, then blocks that each follow their own length.
func decompressHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 4 {
		frame := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; frame > len(dst) {
			return false
		}
		for frame > 0 {
			if len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
				return false
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:end], dst[:frame])
			if err != nil {
				return false
			}
			dst, src, frame = dst[n:], src[end:], frame-n
		}
	}
	return len(dst) == 0 && len(src) == 0
}
