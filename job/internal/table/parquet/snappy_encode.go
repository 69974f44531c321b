package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
)

// snappyMethod is a way to write Snappy elements, from the quickest to the most general.
type snappyMethod uint8

const (
	asLiteral snappyMethod = iota
	byWords
	byValues
	byTokens
	bySearch
)

const (
	// trialInterval is how many pages use a method before the methods are compared again.
	trialInterval = 32
	trialBytes    = 32 << 10
	// A quicker method is chosen if its output is at most this many percent larger. Text is allowed more, as to search
	// it takes longer than all else that a writer does.
	tolerance, textTolerance = 3, 7
)

// snappyChooser compresses a column's pages by the quickest method that did about as well as any on a recent sample.
type snappyChooser struct {
	special []snappyMethod // those that suit the column's layout, the quickest last
	method  snappyMethod
	words   wordCoder
	ratio   float64 // of the output to the input, in the first page after the trial
	untried int     // pages until the next trial
}

func chooserFor(n *node) snappyChooser {
	switch n.Physical {
	case format.Int64, format.Double:
		return snappyChooser{special: []snappyMethod{byWords, asLiteral}}
	case format.ByteArray:
		return snappyChooser{special: []snappyMethod{byTokens, byValues, asLiteral}}
	}
	return snappyChooser{special: []snappyMethod{asLiteral}}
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
	dst = c.append(dst, values, c.method)
	if ratio := float64(len(dst)-start) / float64(len(values)); c.ratio == 0 {
		c.ratio = ratio
	} else if c.method != bySearch && (ratio > c.ratio*1.1 || ratio < c.ratio*0.9) {
		c.untried = 0 // the data has changed
	}
	return dst
}

func (c *snappyChooser) append(dst, src []byte, method snappyMethod) []byte {
	switch method {
	case asLiteral:
		return appendLiteral(dst, src)
	case byWords:
		return c.words.append(dst, src)
	case byValues:
		return appendByValues(dst, src)
	case byTokens:
		return appendByTokens(dst, src)
	}
	return appendSearched(dst, src)
}

func (c *snappyChooser) try(scratch, sample []byte) {
	scratch = appendSearched(scratch, sample)
	least := len(scratch)
	c.method, c.ratio, c.untried = bySearch, 0, trialInterval
	if slices.Contains(c.special, byWords) {
		c.words = fitWordCoder(scratch, sample)
	}
	for _, method := range c.special {
		allowed := tolerance
		if method == byTokens {
			allowed = textTolerance
		}
		if size := len(c.append(scratch[:0], sample, method)); size*100 <= least*(100+allowed) {
			c.method, least = method, min(least, size)
		}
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

func appendSearched(dst, src []byte) []byte {
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
	block := s2.EncodeSnappy(dst[len(dst):], src)
	_, header := binary.Uvarint(block)
	return append(dst, block[header:]...)
}
