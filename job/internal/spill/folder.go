// Package spill keeps on the local disk what doesn't fit in memory. Every temporary file of a run is a File of the
// run's one Folder.
//
// A file loses its name as soon as it is open, so the system frees its space however the process ends, and removing
// the folder does no harm to another process of the same run.
package spill

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/fault"
)

// ErrFull matches, under errors.Is, the error of a write that would take a Folder over its limit.
var ErrFull = errors.New("raise resources.disk, or resources.memory so that less is spilled")

// Folder is one process's use of a run's spill folder. It is safe for concurrent use.
type Folder struct {
	path  string
	limit int64 // of bytes, unless it is 0

	mu    sync.Mutex
	open  map[*File]bool
	bytes int64 // in the open files
}

// NewFolder returns the spill folder of the run whose records are at a URL. It is made when a file needs it.
func NewFolder(runURL string) *Folder { return &Folder{path: pathOf(runURL), open: map[*File]bool{}} }

// Limit sets the most bytes that the open files may hold, or with 0, no limit. It must precede the first Create.
func (d *Folder) Limit(bytes int64) *Folder {
	d.limit = bytes
	return d
}

func pathOf(runURL string) string {
	identity := sha256.Sum256(fmt.Appendf(nil, "%d %s", os.Getuid(), runURL))
	return filepath.Join(os.TempDir(), fmt.Sprintf("tenon-spill-%x", identity[:12]))
}

// Remove removes whatever the processes of a run have left on this machine.
func Remove(runURL string) error { return os.RemoveAll(pathOf(runURL)) }

// Create returns an empty file.
func (d *Folder) Create() (*File, error) {
	file, err := d.createNameless()
	if err != nil {
		return nil, fmt.Errorf("spill to disk (TMPDIR chooses where): %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	f := &File{folder: d, file: file}
	d.open[f] = true
	return f, nil
}

func (d *Folder) createNameless() (*os.File, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		if err := os.Mkdir(d.path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		file, err := os.CreateTemp(d.path, "")
		if errors.Is(err, fs.ErrNotExist) && attempt < attempts { // Another process of the run removed the folder.
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := os.Remove(file.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	}
}

// Bytes returns the size of the open files.
func (d *Folder) Bytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.bytes
}

// Close closes the files that are still open, and removes the folder. It may be called twice.
func (d *Folder) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for f := range d.open {
		d.closeFile(f)
	}
	_ = os.Remove(d.path) // It may never have been made, or another process may be making a file in it.
}

func (d *Folder) closeFile(f *File) {
	if d.open[f] {
		delete(d.open, f)
		d.bytes -= f.size
		_ = f.file.Close() // Nothing in it is needed any more.
	}
}

// extend counts bytes that are about to be added to a file, and returns where they go. All spilled bytes pass here.
func (d *Folder) extend(f *File, bytes int) (offset int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.limit > 0 && d.bytes+int64(bytes) > d.limit {
		return 0, fault.Invalidf("a task needs to spill more than %s to the disk; %w",
			humanize.IBytes(uint64(d.limit)), ErrFull)
	}
	offset = f.size
	f.size += int64(bytes)
	d.bytes += int64(bytes)
	return offset, nil
}

// File is a temporary file that only grows. It is safe for concurrent use.
type File struct {
	folder *Folder
	file   *os.File
	size   int64 // guarded by the folder
}

// Write appends to the file.
func (f *File) Write(data []byte) (int, error) {
	offset, err := f.folder.extend(f, len(data))
	if err != nil {
		return 0, err
	}
	n, err := f.file.WriteAt(data, offset)
	if err != nil {
		return n, fmt.Errorf("spill to disk (TMPDIR chooses where): %w", err)
	}
	return n, nil
}

// ReadAt reads what was written.
func (f *File) ReadAt(data []byte, offset int64) (int, error) { return f.file.ReadAt(data, offset) }

// Close frees the file's space. It may be called twice.
func (f *File) Close() {
	f.folder.mu.Lock()
	defer f.folder.mu.Unlock()
	f.folder.closeFile(f)
}
