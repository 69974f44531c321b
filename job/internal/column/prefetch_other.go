//go:build !amd64

package column

import "unsafe"

func prefetch(unsafe.Pointer, int, []uint32) {}
