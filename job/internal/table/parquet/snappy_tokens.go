package parquet

import (
	"math/bits"
	"slices"
	"unsafe"
)

const (
	eachByte = 0x0101010101010101
	// tokenReach is how far from the start of a token the coder reads, in either direction.
	tokenReach   = 16
	tokenLiteral = 32      // the longest that is copied at once
	tokenBlock   = 4 << 10 // bytes whose tokens are found at once
)

// separators has the top bit set in each byte up to '@' that is no digit: spaces, most punctuation, and short lengths.
func separators(word uint64) uint64 {
	from := func(least uint64) uint64 { return word&(0x7F*eachByte) + (0x80-least)*eachByte }
	return (^from('0') | from(':')&^from('A')) &^ word & (0x80 * eachByte)
}

// tokenCoder compresses text by looking for a match only where a token starts, such as a word or a part of an address.
// That takes no branch that depends on the text, where a search mispredicts two for each match.
type tokenCoder struct {
	coded     int             // how many bytes of the text the output stands for
	recent    [1 << 14]uint16 // by hash, a position modulo the distance that a copy reaches
	starts    [tokenBlock/2 + 32]uint32
	distances [tokenBlock / 2]uint16 // from each start to that of the last token like it
}

func appendByTokens(dst, src []byte) []byte {
	var c tokenCoder
	dst = slices.Grow(dst, len(src)+len(src)/4+2*slack)
	last := len(src) - tokenReach - tokenLiteral
	for from := tokenReach; from+64 <= last; from += tokenBlock {
		starts := c.findStarts(src, from, min(tokenBlock, last-from)/64)
		c.findDistances(src, starts)
		for next := 0; next < len(starts); {
			written, done := c.code(dst[len(dst):], src, starts[next:], c.distances[next:])
			dst, next = dst[:len(dst)+written], next+done
			if next < len(starts) {
				dst, c.coded = appendLiteral(dst, src[c.coded:starts[next]]), int(starts[next])
			}
		}
	}
	return appendLiteral(dst, src[c.coded:])
}

// findSeparatorsPortable fills each word with a flag for each of 64 bytes.
func findSeparatorsPortable(flags []uint64, src []byte) {
	for i := range flags {
		for _, word := range at[[8]uint64](base(src), 64*i) {
			flags[i] = flags[i]>>8 | separators(word)*0x0002040810204081&(0xFF<<56)
		}
	}
}

// findStarts returns those of the tokens in so many times 64 bytes from a position on.
func (c *tokenCoder) findStarts(src []byte, from, words int) []uint32 {
	var all [tokenBlock / 64]uint64
	findSeparators(all[:words], src[from:])
	count, before := 0, separators(*at[uint64](base(src), from-8))>>63
	for _, flags := range all[:words] {
		starts := (flags<<1 | before) &^ flags
		before = flags >> 63
		next := count + bits.OnesCount64(starts)
		for ; count < next; count += 12 { // Writing too many is cheaper than guessing how many there are.
			some := (*[12]uint32)(c.starts[count:])
			take := func() uint32 {
				first := uint32(from + bits.TrailingZeros64(starts))
				starts &= starts - 1
				return first
			}
			some[0], some[1], some[2], some[3], some[4], some[5] = take(), take(), take(), take(), take(), take()
			some[6], some[7], some[8], some[9], some[10], some[11] = take(), take(), take(), take(), take(), take()
		}
		count, from = next, from+64
	}
	return c.starts[:count]
}

func (c *tokenCoder) findDistancesPortable(src []byte, starts []uint32) {
	for i, start := range starts {
		word := *at[uint64](base(src), int(start))
		ends := separators(word)
		slot := &c.recent[word&((ends&-ends)>>7-1)*golden>>50]
		c.distances[i], *slot = uint16(start)-*slot, uint16(start)
	}
}

// codePortable writes to dst's capacity, and returns how many bytes, and for how many of the starts. It stops before a
// long literal.
func (c *tokenCoder) codePortable(dst, src []byte, starts []uint32, distances []uint16) (written, done int) {
	to, from := base(dst), base(src)
	differ := func(a, b int) uint64 { return *at[uint64](from, a) ^ *at[uint64](from, b) }
	for done, start := range starts {
		s, distance := int(start), int(distances[done])
		if distance > s-tokenReach || distance == 0 {
			continue
		}
		ahead := bits.TrailingZeros64(differ(s, s-distance)) / 8
		if ahead == 8 {
			ahead += bits.TrailingZeros64(differ(s+8, s+8-distance)) / 8
		}
		first := max(s-bits.LeadingZeros64(differ(s-8, s-8-distance))/8, c.coded)
		literal, length := first-c.coded, s+ahead-first
		switch {
		case length < 4:
			continue
		case literal > tokenLiteral:
			return written, done
		case literal > 0:
			*at[uint8](to, written) = uint8(literal-1)<<2 | snappyLiteral
			*at[[tokenLiteral]byte](to, written+1) = *at[[tokenLiteral]byte](from, c.coded)
			written += 1 + literal
		}
		written = int(uintptr(putCopy(unsafe.Add(to, written), length, distance)) - uintptr(to))
		c.coded = s + ahead
	}
	return written, len(starts)
}
