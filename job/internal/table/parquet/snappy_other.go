//go:build !amd64

package parquet

func expandCommon(dst []byte, d int, src []byte, s int) (int, int) {
	return expandCommonPortable(dst, d, src, s)
}

func (c *tokenCoder) findDistances(src []byte, starts []uint32) { c.findDistancesPortable(src, starts) }

func (c *tokenCoder) code(dst, src []byte, starts []uint32, distances []uint16) (written, done int) {
	return c.codePortable(dst, src, starts, distances)
}

func findSeparators(flags []uint64, src []byte) { findSeparatorsPortable(flags, src) }
