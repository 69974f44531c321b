// Package paged holds columns that may be larger than memory, and reads them at any position. A column is cut into
// pages, of which those that were used least recently wait in a spill file.
package paged

import (
	"container/list"
	"errors"
	"fmt"
	"math"

	"github.com/tenon/tenon/job/internal/arrowipc"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
)

const (
	pageBytes = 64 << 10
	// entryBytes is what a page takes while it is on the disk.
	entryBytes = 96
	// leastBytes stay in memory even beyond the account's share, if they can be had. Otherwise a few columns that are
	// read side by side would each evict the other's page.
	leastBytes = 2 << 20
)

// Cache is the memory and the file of some Vectors. It belongs to one goroutine.
type Cache struct {
	account *memory.Account
	folder  *spill.Folder
	file    *spill.File // nil until a page is evicted
	written int64

	recent list.List // of the pages in memory, the one used last in front
	bytes  int       // of those, and of all pages' entries
	spare  []*page   // whose buffers can be used again

	encoder arrowipc.Encoder
	message []byte
}

// page is some consecutive values of a Vector.
type page struct {
	first int64
	rows  int

	values *column.Vector // nil unless it is in memory
	bytes  int
	place  *list.Element

	offset int64 // in the file
	stored int   // bytes there, or 0 if it has not been written
}

// NewCache opens an account in a pool, under a name for errors.
func NewCache(pool *memory.Pool, name string, folder *spill.Folder) *Cache {
	c := &Cache{account: pool.Account(name, math.MaxInt), folder: folder}
	c.account.OnPressure(c.release)
	return c
}

// Clear ends all Vectors.
func (c *Cache) Clear() {
	c.spare, c.bytes = c.spare[:0], 0
	for e := c.recent.Front(); e != nil && c.bytes < leastBytes; e = e.Next() {
		p, _ := e.Value.(*page)
		c.spare, c.bytes = append(c.spare, p), c.bytes+p.bytes
	}
	clear(c.spare[len(c.spare):cap(c.spare)])
	c.recent.Init()
	c.account.Release(max(c.account.Held()-c.bytes, 0))
	if c.file != nil {
		c.file.Close()
		c.file, c.written = nil, 0
	}
}

// Close also gives up the account.
func (c *Cache) Close() {
	c.Clear()
	c.spare = nil
	c.account.Close()
}

// admit gives a page an empty vector.
func (c *Cache) admit(p *page, t column.Type) {
	p.place = c.recent.PushFront(p)
	for i, spare := range c.spare {
		if spare.values.Type == t {
			last := len(c.spare) - 1
			p.values, p.bytes, c.spare[i], c.spare[last] = spare.values, spare.bytes, c.spare[last], nil
			c.spare = c.spare[:last]
			p.values.Reset()
			return
		}
	}
	p.values = column.NewVector(t)
}

// weigh counts a page that has grown, and evicts others until it fits. It must be the one used last.
func (c *Cache) weigh(p *page) error {
	const vectorBytes = 256
	size := max(p.values.Size()*5/4+vectorBytes, p.bytes) // Buffers grow ahead of their contents.
	c.bytes, p.bytes = c.bytes+size-p.bytes, size
	for !c.account.TryHold(c.bytes) {
		c.dropSpare()
		if isLast := c.recent.Len() <= 1; isLast || c.bytes <= leastBytes {
			if err := c.account.Hold(c.bytes); isLast || !errors.Is(err, memory.ErrExhausted) {
				return err
			}
		}
		if err := c.evict(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) dropSpare() {
	for _, p := range c.spare {
		c.bytes -= p.bytes
	}
	clear(c.spare)
	c.spare = c.spare[:0]
}

// evict takes the page that was used first out of memory. Its values stay valid for whoever still reads them.
func (c *Cache) evict() error {
	if c.recent.Len() == 0 {
		return nil
	}
	p, _ := c.recent.Remove(c.recent.Back()).(*page)
	values := p.values
	c.bytes -= p.bytes
	p.values, p.place, p.bytes = nil, nil, 0
	if p.stored > 0 {
		return nil
	}
	if c.file == nil {
		file, err := c.folder.Create()
		if err != nil {
			return err
		}
		c.file = file
	}
	message := c.encoder.Encode(&column.Batch{Rows: p.rows, Columns: []*column.Vector{values}}, false)
	c.message = append(append(c.message[:0], message.Metadata...), message.Body...)
	p.offset, p.stored = c.written, len(c.message)
	c.written += int64(p.stored)
	_, err := c.file.Write(c.message)
	return err
}

// use returns a page's values.
func (c *Cache) use(p *page, t column.Type) (*column.Vector, error) {
	if p.values != nil {
		c.recent.MoveToFront(p.place)
		return p.values, nil
	}
	c.message = column.Sized(c.message, p.stored)
	if _, err := c.file.ReadAt(c.message, p.offset); err != nil {
		return nil, fmt.Errorf("read spilled values: %w", err)
	}
	b, err := arrowipc.NewDecoder([]column.Type{t}).Decode(c.message)
	if err != nil {
		return nil, err
	}
	c.admit(p, t)
	values := p.values
	values.AppendRange(b.Columns[0], 0, p.rows)
	return values, c.weigh(p)
}

func (c *Cache) release() error {
	c.dropSpare()
	for c.recent.Len() > 0 {
		if err := c.evict(); err != nil {
			return err
		}
	}
	return c.account.Resize(c.bytes)
}
