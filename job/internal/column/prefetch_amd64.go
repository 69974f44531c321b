package column

import "unsafe"

//go:noescape
func prefetch(values unsafe.Pointer, width int, rows []uint32)
