//go:build !amd64 || purego

package csv

func markBlocks(dst []marks, data []byte, delimiter, quote byte) {
	markWords(dst, data, delimiter, quote)
}
