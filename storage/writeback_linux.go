package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack sends a range of a file to the disk without waiting for it.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // a hint: the final sync reports errors
}
