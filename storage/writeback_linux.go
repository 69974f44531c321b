package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack sends a range of a file to the disk without waiting for it.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // a hint: the final sync reports errors
}

// forget drops from the page cache what of a file's start has reached the disk, so that later writes reuse its pages.
func forget(file *os.File, length int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, length, unix.FADV_DONTNEED) // a hint too
}
