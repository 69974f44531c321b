package backlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/storage"
)

func (s *Store) writeBehind(ctx context.Context, stopping <-chan struct{}) {
	defer close(s.stopped)
	s.firstErr = s.options.First(ctx)
	s.fail(s.firstErr)
	close(s.started)
	for ticks := time.Tick(s.options.Interval); ; {
		select {
		case <-stopping:
			return
		case <-ticks:
			s.writing.Lock()
			if err := s.writeQueue(ctx, stopping); ctx.Err() == nil {
				s.fail(err)
			}
			s.writing.Unlock()
		}
	}
}

func (s *Store) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}

// endBackground lets a write finish while ctx lasts: one that is cancelled may still land, after the run's cleaning.
func (s *Store) endBackground(ctx context.Context) {
	s.stop()
	defer context.AfterFunc(ctx, s.abort)()
	<-s.stopped
	s.abort()
}

// Flush writes all that is held, and has every later call go to the store. If ctx ends first, it can be repeated.
func (s *Store) Flush(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.endBackground(ctx)
	s.writing.Lock()
	defer s.writing.Unlock()
	for {
		if done, err := s.endIfWritten(); done {
			return err
		}
		err := s.writeQueue(ctx, nil)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.fail(err)
	}
}

func (s *Store) endIfWritten() (done bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && len(s.queue) == 0 {
		s.ended, s.objects = true, nil
	}
	return s.ended || s.err != nil, s.err
}

// Drop forgets what has not been written, and has every later call go to the store. No record may be created after it.
func (s *Store) Drop(ctx context.Context) {
	if s == nil {
		return
	}
	s.endBackground(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended, s.objects, s.queue, s.err = true, nil, nil, s.firstErr
}

// writeQueue writes what is queued now, or as much as it can before stopping is closed. Data goes first, in any order.
func (s *Store) writeQueue(ctx context.Context, stopping <-chan struct{}) error {
	s.mu.Lock()
	queue, err := slices.Clone(s.queue), s.err
	s.mu.Unlock()
	if err != nil || len(queue) == 0 {
		return err
	}
	if err := s.options.Check(ctx); err != nil {
		return err
	}
	write := func(ctx context.Context, o *object) error {
		select {
		case <-stopping:
			return nil
		default:
			return s.write(ctx, o)
		}
	}
	const dataAtOnce = 2 // Each takes an upload's buffer.
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(dataAtOnce)
	for _, o := range queue {
		if o.isData {
			group.Go(func() error { return write(groupContext, o) })
		}
	}
	records := slices.DeleteFunc(queue, func(o *object) bool { return o.isData })
	err = group.Wait()
	for i := 0; i < len(records) && err == nil; i++ {
		err = write(ctx, records[i])
	}
	return err
}

// write takes an object off the queue once the store has it.
func (s *Store) write(ctx context.Context, o *object) error {
	write := s.writeRecord
	if o.isData {
		write = s.writeData
	}
	if err := write(ctx, o); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.isData {
		s.forget(o)
	} else {
		s.queue = slices.DeleteFunc(s.queue, func(queued *object) bool { return queued == o })
	}
	return nil
}

func (s *Store) writeData(ctx context.Context, o *object) error {
	w, err := o.copyTo(ctx, s.Store, s.options.Bytes/8)
	if err != nil {
		return err
	}
	return w.Close()
}

func (s *Store) writeRecord(ctx context.Context, o *object) error {
	return CreateOwn(ctx, s.Store, o.url, o.blocks[0])
}

// CreateOwn creates a record that the process has acted on already, so it returns ErrOvertaken if another stands.
func CreateOwn(ctx context.Context, store storage.Store, url string, data []byte) error {
	err := store.Create(ctx, url, data)
	if !errors.Is(err, storage.ErrExists) {
		return err
	}
	standing, err := store.Get(ctx, url)
	if errors.Is(err, storage.ErrNotFound) || err == nil && !bytes.Equal(standing, data) {
		return ErrOvertaken
	}
	return err
}
