package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minlz"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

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

	object  storage.Writer // nil until a run has a batch
	run     Run
	index   index
	closing errgroup.Group // the run before, which may be on its way while the next is gathered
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
		if err := w.closing.Wait(); err != nil {
			return err
		}
		w.run, w.index = Run{FirstHash: first.Hash}, w.index[:0]
		if w.run.URL, w.object, err = w.create(ctx); err != nil {
			return fmt.Errorf("start run: %w", err)
		}
	}
	stored, err := w.compress(message)
	if err != nil {
		return fmt.Errorf("compress batch: %w", err)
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

// compress returns a message as it is stored: shorter, or else as it is. Compression pays over a network, and not
// through the page cache.
func (w *runWriter) compress(message []byte) (_ []byte, err error) {
	if !storage.IsRemote(w.run.URL) || len(message) > minlz.MaxBlockSize {
		return message, nil
	}
	if w.compressed, err = minlz.Encode(w.compressed[:cap(w.compressed)], message, minlz.LevelFastestSIMD); len(w.compressed) >= len(message) {
		return message, err
	}
	return w.compressed, err
}

// finish is release, and waits until the run is stored.
func (w *runWriter) finish() ([]Run, error) {
	runs, err := w.release()
	return runs, errors.Join(err, w.closing.Wait())
}

// release ends the run and returns it, if it has a batch.
func (w *runWriter) release() ([]Run, error) {
	if w.object == nil {
		return nil, nil
	}
	if _, err := w.object.Write(w.index); err != nil {
		return nil, fmt.Errorf("write run: %w", err)
	}
	object := w.object
	w.object = nil
	w.closing.Go(object.Close)
	w.run.Size, w.run.IndexChecksum = w.run.IndexOffset+int64(len(w.index)), xxh3.Hash(w.index)
	return []Run{w.run}, nil
}

// discard drops an unfinished run, and leaves nothing under way.
func (w *runWriter) discard() {
	_ = w.closing.Wait() // the caller has finished, or has a failure of its own
	if w.object != nil {
		w.object.Discard()
		w.object = nil
	}
}
