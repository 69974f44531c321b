//go:build !linux

package column

import "unsafe"

func askForHugePages(unsafe.Pointer, int) {}
