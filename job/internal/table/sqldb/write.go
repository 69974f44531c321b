package sqldb

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	chunkBytes   = 2 << 20 // keeps a statement well within the 4 MiB that MySQL 5.7 takes by default
	abortTimeout = 10 * time.Second
)

// Load is the rows that one Writer staged.
type Load struct {
	Staging string `json:"staging,omitempty"` // a table beside the target; "" if there were no rows
	Rows    int64  `json:"rows"`
	Bytes   int64  `json:"bytes"`
}

// stagingPrefix starts the names of a run's staging tables, which have 27 bytes in all: Oracle 11g allows 30.
func stagingPrefix(run string) string { return "tenon_" + run + "_" }

// Writer loads rows into a staging table of its own. It sends one chunk while it gathers the next.
type Writer struct {
	ctx    context.Context
	url    string
	target Target
	run    string
	limit  int // of a chunk's bytes

	converters      []converter
	gathering, sent *column.Batch
	sending         errgroup.Group
	session         *session
	loader          loader
	charsets        []*charset
	load            Load
}

// NewWriter returns a Writer for a resolved Target. run is the run's nonce. It connects once it has rows to send.
func NewWriter(ctx context.Context, url string, t Target, run string, memory int) *Writer {
	w := &Writer{ctx: ctx, url: url, target: t, run: run, limit: min(chunkBytes, memory/16)}
	types := make([]column.Type, len(t.Columns))
	for i, c := range t.Columns {
		types[i] = c.Type
		w.converters = append(w.converters, newConverter(c, t.Absent))
	}
	w.gathering, w.sent = column.NewBatch(types), column.NewBatch(types)
	return w
}

// Write adds rows that have the types of the Target's Fields.
func (w *Writer) Write(b *column.Batch) error {
	for i, v := range b.Columns {
		converted, err := w.converters[i].convert(v)
		if err != nil {
			return w.explain(err)
		}
		w.gathering.Columns[i].AppendRange(converted, 0, b.Rows)
	}
	w.gathering.Rows += b.Rows
	if w.gathering.Size()+8*w.gathering.Rows*len(b.Columns) < w.limit {
		return nil
	}
	return w.explain(w.send())
}

func (w *Writer) send() (err error) {
	if err := w.sending.Wait(); err != nil || w.gathering.Rows == 0 {
		return err
	}
	if w.session == nil {
		w.session, err = connect(w.ctx, w.url, toCreate)
		if err != nil {
			return err
		}
		w.charsets, err = w.session.charsets(w.ctx, w.session, w.target.Columns)
		if err != nil {
			return err
		}
		w.load.Staging = w.session.fold(stagingPrefix(w.run) + strings.ToLower(rand.Text()[:10]))
		w.loader, err = w.session.stage(w.ctx, w.session, w.target.Name.sibling(w.load.Staging), w.target.Columns)
		if err != nil {
			return fmt.Errorf("create a staging table: %w", err)
		}
	}
	chunk := w.gathering
	w.gathering, w.sent = w.sent, chunk
	w.gathering.Reset()
	w.load.Rows, w.load.Bytes = w.load.Rows+int64(chunk.Rows), w.load.Bytes+int64(chunk.Size())
	w.sending.Go(func() error { return w.markFault(w.loadChunk(chunk)) })
	return nil
}

// markFault doesn't blame the job for a staging table that is gone: an attempt that outlives its run finds that.
func (w *Writer) markFault(err error) error {
	if err != nil && w.session.classify(err) == noTable {
		return fmt.Errorf("the staging table %s was removed, as when the run has ended without this attempt",
			w.load.Staging)
	}
	return w.session.markFault(err)
}

func (w *Writer) loadChunk(chunk *column.Batch) error {
	for i, set := range w.charsets {
		if set == nil {
			continue
		}
		if err := set.check(w.ctx, w.target.Columns[i].Name, chunk.Columns[i]); err != nil {
			return err
		}
	}
	return w.loader.load(w.ctx, chunk)
}

// Close sends the last rows and closes the connection. After an error, call Abort.
func (w *Writer) Close() (Load, error) {
	err := w.send()
	if err == nil {
		err = w.sending.Wait()
	}
	if err == nil && w.loader != nil {
		err = w.loader.finish(w.ctx)
	}
	if err != nil {
		return Load{}, w.explain(err)
	}
	w.disconnect()
	return w.load, nil
}

// Abort closes the connection, and removes the staging table if it can. Sweep gets what it leaves.
func (w *Writer) Abort() {
	_ = w.sending.Wait()
	w.disconnect()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
	defer cancel()
	_ = Discard(ctx, w.url, w.target, []Load{w.load})
}

func (w *Writer) disconnect() {
	if w.session != nil {
		w.session.close()
		w.session, w.loader = nil, nil
	}
}

func (w *Writer) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case w.ctx.Err() != nil:
		return w.ctx.Err()
	}
	return fmt.Errorf("output table %s: %w", w.target.Table, err)
}

// staged returns the loads that have rows.
func staged(loads []Load) (found []Load) {
	for _, load := range loads {
		if load.Staging != "" {
			found = append(found, load)
		}
	}
	return found
}
