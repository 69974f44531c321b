package csv

import (
	"encoding/binary"

	"github.com/tenon/tenon/job/internal/column"
)

const blockSize = 64

// marks has one bit for each byte of a block. The assembly kernel depends on the order of its fields.
type marks struct {
	separators uint64 // delimiters and line ends
	lineEnds   uint64 // CR and LF
	quotes     uint64
}

// mark finds the bytes that give CSV its structure. It reuses dst.
func mark(dst []marks, data []byte, delimiter, quote byte) []marks {
	whole, rest := len(data)/blockSize, len(data)%blockSize
	dst = column.Sized(dst, whole)
	markBlocks(dst, data, delimiter, quote)
	if rest == 0 {
		return dst
	}
	var block [blockSize]byte
	var last [1]marks
	copy(block[:], data[whole*blockSize:])
	markBlocks(last[:], block[:], delimiter, quote)
	present := uint64(1)<<rest - 1
	return append(dst, marks{last[0].separators & present, last[0].lineEnds & present, last[0].quotes & present})
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// markWords is the portable kernel. data holds a whole block for each element of dst.
func markWords(dst []marks, data []byte, delimiter, quote byte) {
	delimiters, quotes := uint64(delimiter)*eachByte, uint64(quote)*eachByte
	for i := range dst {
		block := (*[blockSize]byte)(data[i*blockSize:])
		var m marks
		for at := 0; at < blockSize; at += 8 {
			word := binary.LittleEndian.Uint64(block[at:])
			m.separators |= packHighBits(zeroBytes(word^delimiters)) << at
			m.lineEnds |= packHighBits(zeroBytes(word^'\n'*eachByte)|zeroBytes(word^'\r'*eachByte)) << at
			m.quotes |= packHighBits(zeroBytes(word^quotes)) << at
		}
		m.separators |= m.lineEnds
		dst[i] = m
	}
}

// zeroBytes sets the high bit of exactly those bytes that are zero.
func zeroBytes(word uint64) uint64 {
	const low = 0x7f * eachByte
	return ^(word&low + low | word | low)
}

func packHighBits(word uint64) uint64 { return word * 0x0002040810204081 >> 56 }
