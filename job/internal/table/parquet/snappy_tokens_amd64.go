package parquet

import "golang.org/x/sys/cpu"

var hasBitKernels = hasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

func (c *tokenCoder) findDistances(src []byte, starts []uint32) {
	if !hasBitKernels || len(starts) == 0 {
		c.findDistancesPortable(src, starts)
		return
	}
	findDistancesAVX2(c.distances[:len(starts)], &c.recent, src, starts)
}

func (c *tokenCoder) code(dst, src []byte, starts []uint32, distances []uint16) (written, done int) {
	if !hasBitKernels || len(starts) == 0 {
		return c.codePortable(dst, src, starts, distances)
	}
	return codeTokensAVX2(&c.coded, dst, src, starts, distances[:len(starts)])
}

func findSeparators(flags []uint64, src []byte) {
	if !hasAVX2 {
		findSeparatorsPortable(flags, src)
		return
	}
	separatorsAVX2(flags, src[:64*len(flags)])
}

//go:noescape
func findDistancesAVX2(distances []uint16, recent *[1 << 14]uint16, src []byte, starts []uint32)

//go:noescape
func codeTokensAVX2(coded *int, dst, src []byte, starts []uint32, distances []uint16) (written, done int)

//go:noescape
func separatorsAVX2(flags []uint64, src []byte)
