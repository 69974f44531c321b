package column

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// askForHugePages spares a large buffer most of its page faults and TLB misses.
func askForHugePages(start unsafe.Pointer, bytes int) {
	const pageBytes = 2 << 20
	skip := int(-uintptr(start) % pageBytes)
	if whole := (bytes - skip) / pageBytes * pageBytes; whole > 0 {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Add(start, skip)), whole), unix.MADV_HUGEPAGE) // only advice
	}
}
