package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// snappyMethod is a way to write Snappy elements, from the quickest to the most general.
type snappyMethod uint8

const (
	asLiteral snappyMethod = iota
	byWords
	bySearch
)

const (
	// trialInterval is how many pages use a method before the methods are compared again.
	trialInterval = 24
	trialBytes    = 32 << 10
	// A quicker method is chosen if its output is at most this many percent larger.
	tolerance = 4
)

// snappyChooser compresses a column's pages by the quickest method that did about as well as any on a recent sample.
type snappyChooser struct {
	hasWords bool // the values are of 8 bytes
	method   snappyMethod
	words    wordCoder
	ratio    float64 // of the output to the input, at the trial
	untried  int     // pages until the next trial
}

// appendPage appends a Snappy block.
func (c *snappyChooser) appendPage(dst, levels, values []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(levels)+len(values)))
	dst = appendSearched(dst, levels)
	if len(values) < 256 {
		return appendSearched(dst, values)
	}
	if c.untried == 0 {
		c.try(dst[len(dst):], values[:min(len(values), trialBytes)])
	}
	c.untried--
	start := len(dst)
	switch c.method {
	case asLiteral:
		return appendLiteral(dst, values)
	case byWords:
		dst = c.words.append(dst, values)
		if ratio := float64(len(dst)-start) / float64(len(values)); ratio > c.ratio*1.1 || ratio < c.ratio*0.9 {
			c.untried = 0 // the data has changed
		}
		return dst
	}
	return appendSearched(dst, values)
}

func (c *snappyChooser) try(scratch, sample []byte) {
	scratch = appendSearched(scratch, sample)
	enough := len(scratch) * (100 + tolerance) / 100
	c.method, c.untried = bySearch, trialInterval
	if c.hasWords {
		c.words = fitWordCoder(scratch, sample)
		if size := len(c.words.append(scratch[:0], sample)); size <= enough {
			c.method, c.ratio = byWords, float64(size)/float64(len(sample))
			enough = min(enough, size*(100+tolerance)/100)
		}
	}
	if len(sample) <= enough {
		c.method = asLiteral
	}
}

func appendLiteral(dst, src []byte) []byte {
	switch {
	case len(src) == 0:
		return dst
	case len(src) <= snappyMaxShort:
		dst = append(dst, byte(len(src)-1)<<2|snappyLiteral)
	default:
		dst = binary.LittleEndian.AppendUint32(append(dst, 63<<2|snappyLiteral), uint32(len(src)-1))
	}
	return append(dst, src...)
}

// appendSearched compresses in pieces, so that no copy reaches beyond snappyHistory.
func appendSearched(dst, src []byte) []byte {
	for piece := range slices.Chunk(src, snappyHistory) {
		start := len(dst)
		dst = slices.Grow(dst, s2.MaxEncodedLen(len(piece)))
		block := s2.EncodeSnappy(dst[start:start], piece)
		_, header := binary.Uvarint(block)
		dst = append(dst, block[header:]...)
	}
	return dst
}

// wordCoder compresses 8-byte numbers, whose high bytes tend to be those of a recent one. It writes a literal and a
// copy for each, which a search would come to as well, but without its mispredicted branches.
type wordCoder struct {
	skip int  // bytes before the first word, which moves the constant low bytes of floats to the top of the word before
	low  uint // bits that are left out when looking for a similar word
}

func fitWordCoder(scratch, sample []byte) wordCoder {
	sample = sample[:min(len(sample), 4096)]
	var varying uint64
	for i := 8; i+8 <= len(sample); i += 8 {
		varying |= binary.LittleEndian.Uint64(sample[i:]) ^ binary.LittleEndian.Uint64(sample)
	}
	var best wordCoder
	least := 0
	for low := uint(0); low < 32; low += 8 {
		coder := wordCoder{skip: bits.TrailingZeros64(varying) / 8 % 8, low: low}
		if size := len(coder.append(scratch[:0], sample)); least == 0 || size < least {
			best, least = coder, size
		}
	}
	return best
}

// append needs at least 16 bytes.
func (c wordCoder) append(dst, src []byte) []byte {
	dst = appendLiteral(dst, src[:c.skip+8])
	src = src[c.skip:]
	start, whole := len(dst), len(src)&^7
	dst = lengthen(dst, whole+whole/8)
	return appendLiteral(dst[:start+codeWords(dst[start:], src[:whole], c.low)], src[whole:])
}

// codeWords codes all of src's words but the first, and returns the length. dst has 9 bytes for each, and slack.
func codeWords(dst, src []byte, low uint) int {
	var recent [1024]uint8 // by hash, the position of a word, modulo the 256 that a short copy reaches
	to, from, d := base(dst), base(src), 0
	previous := *at[uint64](from, 0)
	for i, count := 1, len(src)/8; i < count; i++ {
		word := *at[uint64](from, 8*i)
		if word == previous {
			run := 1
			for run < snappyMaxCopy/8 && i+run < count && *at[uint64](from, 8*(i+run)) == word {
				run++
			}
			head, size := uint32(8*run-1)<<2|snappyCopy2, 3
			if run == 1 {
				head, size = (8-4)<<2|snappyCopy1, 2
			}
			*at[uint32](to, d) = head | 8<<8
			d, i = d+size, i+run-1
			continue
		}
		slot := &recent[word>>(low&63)*golden>>54]
		back := int(uint8(i)-*slot-1)%255 + 1
		*slot = uint8(i)
		difference := word ^ *at[uint64](from, 8*(i-back))
		if near := word ^ previous; near < difference {
			difference, back = near, 1
		}
		previous = word
		if difference>>32 != 0 {
			*at[uint8](to, d), *at[uint64](to, d+1) = (8-1)<<2|snappyLiteral, word
			d += 9
			continue
		}
		differing := (bits.Len64(difference) + 7) >> 3
		*at[uint64](to, d) = word<<8 | uint64(uint8(differing-1)<<2)
		d += differing + (differing+7)>>3
		*at[uint16](to, d) = uint16(back<<11 | back&0xE0 | (4-differing)<<2 | snappyCopy1)
		d += 2
	}
	return d
}
