package storage

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// S3's limits on a multipart upload, and ours.
const (
	minPartSize    = 5 << 20
	maxParts       = 10_000
	maxPartSize    = 1 << 30
	equalParts     = 4000
	parallelParts  = 8
	discardTimeout = 10 * time.Second
)

// partSize returns the size of the part at an index. On AWS, early parts are small, so that several travel at once, and
// later ones save requests. Elsewhere the first equalParts have one size, as Cloudflare R2 takes no other kind of
// upload. The last fifth grow past any memory: that is the only way to fit a terabyte into 10,000 parts.
func partSize(index, memory int, isAWS bool) int {
	size := memory / 2
	switch {
	case isAWS && index < 1000:
		size = min(memory/4, 16<<20<<min(index/4, 2))
	case !isAWS && index < equalParts:
		size = min(memory/4, 32<<20)
	}
	size = max(size, minPartSize)
	if index >= 8000 {
		size <<= 1 + (index-8000)/100
	}
	return min(size, maxPartSize) / blockSize * blockSize
}

func (s *s3Store) newWriter(ctx context.Context, upload *Upload, memory int, scratch bool) (Writer, error) {
	at, err := s.locate(ctx, upload.URL)
	if err != nil {
		return nil, err
	}
	w := &s3Writer{
		store: s, at: at, upload: upload, scratch: scratch, memory: min(max(memory, minPartSize), maxPartSize),
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, nil
}

func (s *s3Store) Write(ctx context.Context, url string, memory int) (Writer, error) {
	return s.newWriter(ctx, &Upload{URL: url}, memory, true)
}

func (s *s3Store) Fill(ctx context.Context, upload *Upload, memory int) (Writer, error) {
	return s.newWriter(ctx, upload, memory, false)
}

// s3Writer sends parts while it gathers the next. For scratch data it begins an upload only once memory is full.
type s3Writer struct {
	ctx     context.Context
	cancel  context.CancelFunc
	store   *s3Store
	at      location
	upload  *Upload
	scratch bool
	memory  int

	buffered blocks
	inFlight []*partUpload // oldest first
	held     int           // the bytes buffered or in flight
	parts    []types.CompletedPart
	size     int64
	err      error
}

type partUpload struct {
	size int
	done chan struct{}
	part types.CompletedPart
	err  error
}

func (w *s3Writer) begun() bool { return w.upload.ID != "" }

func (w *s3Writer) nextPartSize() int {
	return partSize(len(w.parts)+len(w.inFlight), w.memory, w.at.isAWS)
}

func (w *s3Writer) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && w.err == nil {
		room := max(w.memory, w.nextPartSize()) - w.held
		switch {
		case w.ctx.Err() != nil:
			w.err = w.ctx.Err()
		case room > 0:
			n := min(room, len(p)-written, minPartSize)
			w.buffered.add(p[written : written+n])
			w.held, w.size, written = w.held+n, w.size+int64(n), written+n
		case len(w.inFlight) > 0:
			w.awaitPart()
		case !w.begun():
			var upload Upload
			upload, w.err = w.store.Begin(w.ctx, w.upload.URL)
			w.upload.ID = upload.ID
		}
		for w.err == nil && w.begun() && w.buffered.size >= w.nextPartSize() {
			w.sendPart()
		}
	}
	return written, describe("write", w.upload.URL, w.err)
}

// sendPart starts the next part on its way.
func (w *s3Writer) sendPart() {
	if len(w.inFlight) == parallelParts {
		w.awaitPart()
	}
	number := len(w.parts) + len(w.inFlight) + 1
	if number > maxParts {
		w.err = fmt.Errorf("an object can't have more than %d parts", maxParts)
		return
	}
	body, upload := w.buffered.cut(w.nextPartSize()), *w.upload
	f := &partUpload{size: body.size, done: make(chan struct{})}
	w.inFlight = append(w.inFlight, f)
	go func() {
		defer close(f.done)
		defer body.release()
		f.part, f.err = w.store.uploadPart(w.ctx, upload, number, body)
	}()
}

// awaitPart waits for the oldest part.
func (w *s3Writer) awaitPart() {
	f := w.inFlight[0]
	<-f.done
	w.inFlight, w.parts, w.held = w.inFlight[1:], append(w.parts, f.part), w.held-f.size
	if w.err == nil {
		w.err = f.err
	}
}

func (w *s3Writer) Close() error {
	if w.err == nil && w.begun() {
		w.err = w.finishParts()
	} else if w.err == nil {
		w.err = w.putWhole()
	}
	if w.err != nil {
		w.Discard()
	}
	w.cancel()
	w.buffered.release()
	return describe("write", w.upload.URL, w.err)
}

func (w *s3Writer) putWhole() error {
	return w.at.retry(w.ctx, func(client *s3.Client) error {
		return w.at.put(w.ctx, client, s3.PutObjectInput{}, w.buffered)
	})
}

func (w *s3Writer) finishParts() error {
	if w.buffered.size > 0 || w.size == 0 { // even an empty upload needs a part
		w.sendPart()
	}
	for len(w.inFlight) > 0 && w.err == nil {
		w.awaitPart()
	}
	if w.err != nil {
		return w.err
	}
	w.upload.Size, w.upload.Stamp = w.size, stampOf(w.parts)
	if w.scratch {
		return w.store.completeParts(w.ctx, *w.upload, w.parts)
	}
	return nil
}

func (w *s3Writer) Discard() {
	w.cancel()
	for len(w.inFlight) > 0 {
		w.awaitPart()
	}
	w.buffered.release()
	if w.scratch && w.begun() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), discardTimeout)
		defer cancel()
		_ = w.store.Abort(ctx, *w.upload) // the caller has a failure of its own to report
	}
}
