package operator

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

const (
	cacheBytes = 512 << 10
	// mostTableBytes keeps the offsets of a table's values within 32 bits.
	mostTableBytes = 1 << 30
	restFactor     = 16
)

type combiner struct {
	table   *groupTable
	account *memory.Account
	next    Operator

	limit    int // the size that the table was given room for, or 0 while it grows as it fills
	packings int // that have been tried
	rows     int // taken since the last flush
	resting  int // rows for which the table stays small, as a large one did not pay
	trial    trial
	flushing bool
}

// NewCombiner may return a group several times: it passes on its groups, and starts again, whenever its memory is full.
// It needs at least one key.
func NewCombiner(spec AggregateSpec, account *memory.Account, next Operator) Operator {
	c := &combiner{table: newGroupTable(spec), account: account, next: next}
	account.OnPressure(c.release)
	return c
}

func (c *combiner) Push(b *column.Batch) error {
	return inSlices(b, c.table.step, &c.table.slice, c.add)
}

func (c *combiner) add(b *column.Batch) error {
	if err := c.prepare(b); err != nil {
		return err
	}
	if !c.makeRoom() {
		if err := c.flushFull(); err != nil {
			return err
		}
		if err := c.prepare(b); err != nil {
			return err
		}
		if err := c.account.Hold(c.table.sizeWith()); err != nil {
			return err
		}
	}
	c.rows += b.Rows
	groups := c.table.add(b)
	switch {
	case c.table.size() <= cacheBytes:
		return nil
	case c.resting > 0:
		c.resting -= c.rows
		return c.flush()
	case !c.trial.isOver && !c.trial.promises(groups, c.table, c.account.Share()):
		c.resting, c.trial = restFactor*c.rows, trial{}
		return c.flush()
	case !c.trial.isOver:
		return nil
	}
	return c.choosePacking()
}

// trial judges a table that has just outgrown the cache by how often rows still belong to its first groups.
type trial struct {
	isOver        bool
	first         uint32 // how many groups count as those
	rows, repeats int
}

// promises reports false once there prove to be far more groups than would fit in so many bytes, as there are if rows
// come in the order of their keys.
func (t *trial) promises(groups []uint32, table *groupTable, bytes int) bool {
	const leastRows, margin = 1 << 15, 2
	if t.first == 0 {
		t.first = uint32(table.groups()*3/4 + 1)
		return true
	}
	for _, group := range groups {
		t.repeats += int((uint64(group) - uint64(t.first)) >> 63)
	}
	t.rows += len(groups)
	t.isOver = t.rows >= leastRows
	all := float64(t.first) * float64(t.rows) / float64(t.repeats+1)
	return !t.isOver || all*float64(table.size())/float64(table.groups()) < float64(margin*bytes)
}

// makeRoom reports whether the table can take a batch. A table that has proved large gets all its memory in one step,
// as growing step by step would need twice as much.
func (c *combiner) makeRoom() bool {
	t := c.table
	needed := t.sizeWith()
	if c.limit > 0 {
		return needed <= c.limit && t.groups()+t.novel.Rows <= t.index.room
	}
	share, size := min(c.account.Share(), mostTableBytes), t.size()
	limit := share * 7 / 8 // The rest is for the buffers that are outgrown.
	if size <= limit/16 || t.groups() == 0 || c.resting > 0 {
		return c.account.TryHold(growthFactor * needed)
	}
	if needed > limit || !c.account.TryHold(share) {
		return false
	}
	c.limit = limit
	t.index.reserve(max(t.groups()*limit/size, t.groups()+t.novel.Rows))
	for _, acc := range t.accumulators {
		acc.Reserve(t.index.room)
	}
	return true
}

// prepare goes back to the keys as they are, if the packer gives up.
func (c *combiner) prepare(b *column.Batch) error {
	if c.table.prepare(b) {
		return nil
	}
	err := c.startWith(nil)
	c.table.prepare(b)
	return err
}

// choosePacking packs the keys of a table that has outgrown the cache: narrowly, then with more room, and then whole.
func (c *combiner) choosePacking() error {
	t, margins := c.table, [...]float64{0.125, 7}
	if t.packer != nil || t.size() < 2*cacheBytes {
		return nil
	}
	for c.packings < len(margins) {
		c.packings++
		if narrow := newNarrowPacker(t.index.keys, margins[c.packings-1]); narrow != nil {
			return c.startWith(narrow)
		}
	}
	if c.packings == len(margins) {
		c.packings++
		if whole := newKeyPacker(typesAt(t.Input, t.Keys)); whole != nil {
			return c.startWith(whole)
		}
	}
	return nil
}

// startWith flushes the table, and starts one whose keys a packer packs, unless that is nil.
func (c *combiner) startWith(p packer) error {
	err := c.flush()
	c.table, c.limit = newGroupTable(c.table.AggregateSpec), 0
	if p != nil {
		c.table.packer, c.table.index = p, p.newIndex()
	}
	return err
}

func (c *combiner) flushFull() error {
	if c.rows < c.table.groups()*4/3 {
		c.resting = restFactor * c.rows
	}
	return c.flush()
}

func (c *combiner) flush() error {
	c.rows, c.flushing = 0, true
	if !c.trial.isOver {
		c.trial = trial{}
	}
	err := c.table.flush(c.next.Push)
	c.flushing = false
	return err
}

// release flushes the table and gives up its memory.
func (c *combiner) release() error {
	if c.flushing {
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	c.table, c.limit, c.packings = newGroupTable(c.table.AggregateSpec), 0, 0
	return c.account.Resize(0)
}

func (c *combiner) EndPartition() error { return nil }

func (c *combiner) Finish() error {
	if err := c.release(); err != nil {
		return err
	}
	return c.next.Finish()
}
