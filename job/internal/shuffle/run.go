package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/storage"
)

// Run is one sorted object: its batches, and then their index. The index holds each batch's checksum, and the
// record that holds the Run holds the index's.
type Run struct {
	URL           string `json:"url"`
	Size          int64  `json:"size"`
	Rows          int64  `json:"rows"`
	IndexOffset   int64  `json:"indexOffset"`
	IndexChecksum uint64 `json:"indexChecksum"`
	FirstHash     uint32 `json:"firstHash"`
	LastHash      uint32 `json:"lastHash"`
	Within        *Range `json:"within,omitempty"` // the range that a merge made it of
}

func (r Run) object() storage.Object { return storage.Object{URL: r.URL, Size: r.Size} }

// isCompressed says whether a run's batches are. It pays over a network, and not through the page cache.
func isCompressed(url string) bool { return storage.IsRemote(url) }

var errDamaged = errors.New("wrong checksum: the work folder is damaged, so start a new run")

func readFull(object io.ReaderAt, buffer []byte, offset int64) error {
	n, err := object.ReadAt(buffer, offset)
	if n == len(buffer) {
		return nil
	}
	return err
}

// Destination says where and how runs are written.
type Destination struct {
	Store      storage.Store
	NextURL    func() (string, error) // a name never used before
	BatchBytes int                    // a reader holds a batch of each run at once
	Buffer     int                    // memory for uploading
}

func (d Destination) create(ctx context.Context) (url string, object storage.Writer, err error) {
	if url, err = d.NextURL(); err != nil {
		return "", nil, err
	}
	object, err = d.Store.Write(ctx, url, d.Buffer)
	return url, object, err
}

// runWriter writes batches that come in order. It can write one run after another.
type runWriter struct {
	Destination
	layout     Layout
	encoder    *encoder
	compressed []byte

	object storage.Writer // nil until a run has a batch
	run    Run
	index  index
}

func newRunWriter(to Destination, layout Layout) *runWriter {
	return &runWriter{Destination: to, layout: layout, encoder: newEncoder(layout.Types())}
}

func (w *runWriter) write(ctx context.Context, b *column.Batch) error {
	message, err := w.encoder.encode(b)
	if err != nil {
		return err
	}
	first := w.layout.position(b, 0)
	if w.object == nil {
		w.run, w.index = Run{FirstHash: first.Hash}, w.index[:0]
		if w.run.URL, w.object, err = w.create(ctx); err != nil {
			return fmt.Errorf("start run: %w", err)
		}
	}
	stored := message
	if isCompressed(w.run.URL) {
		w.compressed = s2.Encode(w.compressed[:cap(w.compressed)], message)
		stored = w.compressed
	}
	w.index = w.index.with(entry{stored: len(stored), size: len(message), checksum: xxh3.Hash(stored), first: first})
	w.run.IndexOffset += int64(len(stored))
	w.run.Rows += int64(b.Rows)
	w.run.LastHash = w.layout.hashes(b)[b.Rows-1]
	if _, err := w.object.Write(stored); err != nil {
		return fmt.Errorf("write run: %w", err)
	}
	return nil
}

// finish ends the run, if it has a batch, and appends it to runs.
func (w *runWriter) finish(runs []Run) ([]Run, error) {
	if w.object == nil {
		return runs, nil
	}
	if _, err := w.object.Write(w.index); err != nil {
		return runs, fmt.Errorf("write run: %w", err)
	}
	object := w.object
	w.object = nil
	if err := object.Close(); err != nil {
		return runs, fmt.Errorf("finish run: %w", err)
	}
	w.run.Size, w.run.IndexChecksum = w.run.IndexOffset+int64(len(w.index)), xxh3.Hash(w.index)
	return append(runs, w.run), nil
}

// discard drops an unfinished run.
func (w *runWriter) discard() {
	if w.object != nil {
		w.object.Discard()
		w.object = nil
	}
}
