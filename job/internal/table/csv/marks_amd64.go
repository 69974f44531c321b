//go:build !purego

package csv

import "golang.org/x/sys/cpu"

//go:noescape
func markAVX2(dst []marks, data []byte, delimiter, quote byte)

func markBlocks(dst []marks, data []byte, delimiter, quote byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(dst, data[:len(dst)*blockSize], delimiter, quote)
	} else {
		markWords(dst, data, delimiter, quote)
	}
}
