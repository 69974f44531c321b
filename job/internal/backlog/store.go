// Package backlog keeps in memory what a run in one process writes for its own use, and writes it to the store now and
// then, behind the run's back. So the run waits for none of it, and a short run never writes it at all.
//
// The invariants:
//
//  1. Nothing is written before Options.First has succeeded.
//  2. Records are written in the order in which they were created, each after all data that was closed before it.
//  3. Nothing is written after a write has failed, or a record has lost to another process's.
//
// So the store always holds what it would if the process had written everything at once, and had died a little earlier.
// Until a record loses, the process sees only its own history, which is a whole and valid one whatever others do.
package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon/tenon/storage"
)

// ErrOvertaken tells that the store has another process's history, from which the run must go on.
var ErrOvertaken = errors.New("another driver has taken the run further")

// Options say what to hold, and for how long.
type Options struct {
	// Records are the folders whose records are held. They must be empty at the start.
	Records []string
	// Data is the folder in which Write's objects are held, as far as they fit.
	Data     string
	Bytes    int
	Interval time.Duration // between the times when all that is held is written

	// First starts at once. Every write to the store waits for it, held or not.
	First func(context.Context) error
	// Check precedes each writing of what is held. Its error ends all writing.
	Check func(context.Context) error
}

// Store is a storage.Store that holds some writes back. It must end with Flush or Drop. A nil Store holds nothing.
type Store struct {
	storage.Store
	options Options

	started  chan struct{} // closed once First has returned
	firstErr error
	stop     func() // has the background end after the write that is under way
	abort    context.CancelFunc
	stopped  chan struct{}
	writing  sync.Mutex // held by whoever writes the queue

	mu      sync.Mutex
	objects map[string]*object // records stay after they are written, and data doesn't
	queue   []*object          // not yet written
	bytes   int
	ended   bool // all calls go to the store
	err     error
}

// object never changes.
type object struct {
	url    string
	isData bool
	blocks [][]byte // a record has one
	size   int
}

// Start returns a store that works in the background with the values of ctx. Cancelling ctx doesn't stop that.
func Start(ctx context.Context, store storage.Store, options Options) *Store {
	s := &Store{
		Store: store, options: options, objects: map[string]*object{},
		started: make(chan struct{}), stopped: make(chan struct{}),
	}
	ctx, s.abort = context.WithCancel(context.WithoutCancel(ctx))
	stopping := make(chan struct{})
	s.stop = sync.OnceFunc(func() { close(stopping) })
	go s.writeBehind(ctx, stopping)
	return s
}

// Holding reports whether records are still held back.
func (s *Store) Holding() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.ended
}

// Started waits for Options.First, and returns its error.
func (s *Store) Started(ctx context.Context) error {
	if s == nil {
		return nil
	}
	select {
	case <-s.started:
		return s.firstErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) isRecord(url string) bool {
	return slices.ContainsFunc(s.options.Records, func(folder string) bool { return strings.HasPrefix(url, folder) })
}

// record returns known as false if only the store can answer.
func (s *Store) record(ctx context.Context, url string) (data []byte, known bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch held := s.objects[url]; {
	case s.ended || !s.isRecord(url):
		return nil, false, nil
	case held == nil:
		return nil, true, cmp.Or(ctx.Err(), fmt.Errorf("read %s: %w", url, storage.ErrNotFound))
	default:
		return held.blocks[0], true, ctx.Err()
	}
}

// Get implements storage.Store.
func (s *Store) Get(ctx context.Context, url string) ([]byte, error) {
	if data, known, err := s.record(ctx, url); known {
		return data, err
	}
	return s.Store.Get(ctx, url)
}

// Stat implements storage.Store.
func (s *Store) Stat(ctx context.Context, url string) (storage.Object, error) {
	if data, known, err := s.record(ctx, url); known {
		return storage.Object{URL: url, Size: int64(len(data))}, err
	}
	return s.Store.Stat(ctx, url)
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || !s.isRecord(folder) {
		return s.Store.List(ctx, folder)
	}
	var found []storage.Object
	for url, held := range s.objects {
		if strings.HasPrefix(url, folder) {
			found = append(found, storage.Object{URL: url, Size: int64(held.size)})
		}
	}
	return func(yield func(storage.Object, error) bool) {
		for _, object := range found {
			if !yield(object, nil) {
				return
			}
		}
	}
}

// Create implements storage.Store. A record that doesn't fit ends the holding.
func (s *Store) Create(ctx context.Context, url string, data []byte) error {
	ready := s.Started
	if s.isRecord(url) {
		if answered, err := s.holdRecord(ctx, url, data); answered {
			return err
		}
		ready = s.Flush
	}
	if err := ready(ctx); err != nil {
		return err
	}
	return s.Store.Create(ctx, url, data)
}

func (s *Store) holdRecord(ctx context.Context, url string, data []byte) (answered bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err != nil || ctx.Err() != nil:
		return true, cmp.Or(s.err, ctx.Err())
	case s.ended || s.bytes+len(data) > s.options.Bytes:
		return false, nil
	case s.objects[url] != nil:
		return true, fmt.Errorf("create %s: %w", url, storage.ErrExists)
	}
	s.bytes += len(data)
	s.add(&object{url: url, blocks: [][]byte{slices.Clone(data)}, size: len(data)})
	return true, nil
}

func (s *Store) add(o *object) { s.objects[o.url], s.queue = o, append(s.queue, o) }

// Begin implements storage.Store.
func (s *Store) Begin(ctx context.Context, url string) (storage.Upload, error) {
	if err := s.Started(ctx); err != nil {
		return storage.Upload{}, err
	}
	return s.Store.Begin(ctx, url)
}

// Delete implements storage.Store. Of what is held, it is only for data that no record names.
func (s *Store) Delete(ctx context.Context, urls ...string) error {
	s.mu.Lock()
	for _, url := range urls {
		if held := s.objects[url]; held != nil && held.isData {
			s.forget(held)
		}
	}
	s.mu.Unlock()
	return s.Store.Delete(ctx, urls...)
}

// forget frees data. Those who are reading it keep it until they are done.
func (s *Store) forget(o *object) {
	if s.objects[o.url] == o {
		delete(s.objects, o.url)
		s.queue = slices.DeleteFunc(s.queue, func(queued *object) bool { return queued == o })
		s.bytes -= o.size
	}
}
