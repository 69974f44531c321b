package storage

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"
)

const blockSize = 64 << 10

var blockPool = sync.Pool{New: func() any { return new([blockSize]byte) }}

// blocks is a request's body. It is made of pooled pieces, so it grows and is cut into parts without being copied.
type blocks struct {
	pieces []*[blockSize]byte
	size   int
}

func (b *blocks) add(p []byte) {
	for len(p) > 0 {
		if b.size == len(b.pieces)*blockSize {
			b.pieces = append(b.pieces, blockPool.Get().(*[blockSize]byte))
		}
		n := copy(b.pieces[b.size/blockSize][b.size%blockSize:], p)
		b.size += n
		p = p[n:]
	}
}

// cut takes off the first size bytes, a multiple of blockSize, or all if there are fewer.
func (b *blocks) cut(size int) blocks {
	count := min(size/blockSize, len(b.pieces))
	front := blocks{pieces: append([]*[blockSize]byte(nil), b.pieces[:count]...), size: min(size, b.size)}
	clear(b.pieces[:count])
	b.pieces, b.size = b.pieces[count:], b.size-front.size
	return front
}

func (b *blocks) release() {
	for _, piece := range b.pieces {
		blockPool.Put(piece)
	}
	*b = blocks{}
}

// from returns the bytes from a position to the end of its piece.
func (b *blocks) from(at int) []byte {
	start := at % blockSize
	return b.pieces[at/blockSize][start:min(blockSize, start+b.size-at)]
}

func (b *blocks) ReadAt(p []byte, offset int64) (int, error) {
	n := 0
	for n < len(p) {
		if int(offset)+n >= b.size {
			return n, io.EOF
		}
		n += copy(p[n:], b.from(int(offset)+n))
	}
	return n, nil
}

func (b *blocks) reader() io.ReadSeeker { return io.NewSectionReader(b, 0, int64(b.size)) }

// checksum returns the CRC32 as S3 spells it. Given in a header, it keeps the SDK from sending it as a trailer,
// which fewer stores understand.
func (b *blocks) checksum() *string {
	var sum uint32
	for at := 0; at < b.size; at += blockSize {
		sum = crc32.Update(sum, crc32.IEEETable, b.from(at))
	}
	encoded := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
	return &encoded
}
