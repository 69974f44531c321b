package operator

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// groupCache finds the groups of rows whose keys all come from dictionaries, by their indices alone. So the values of
// each combination are hashed and compared only once.
type groupCache struct {
	spaces  []*codeSpace // several, as the batches of grouping sets take turns
	current *codeSpace
	batches int

	lookup         lookup
	codes          *column.Batch
	shape          []keyShape
	numbers, fresh []uint32
}

func newGroupCache() *groupCache {
	return &groupCache{codes: column.NewBatch([]column.Type{column.Uint64.Type()})}
}

func (c *groupCache) size() (bytes int) {
	for _, s := range c.spaces {
		bytes += s.size()
	}
	return bytes
}

// reset forgets the groups.
func (c *groupCache) reset() {
	for _, s := range c.spaces {
		s.reset()
	}
}

// start returns a row for each combination that is new, or reports false if the cache is of no use for these keys.
// finish or reset must follow.
func (c *groupCache) start(keys *column.Batch) (fresh []uint32, ok bool) {
	c.shape, ok = appendShape(c.shape[:0], keys)
	if !ok {
		return nil, false
	}
	s := c.spaceOfShape()
	if !s.prepare(keys, &c.lookup) {
		return nil, false
	}
	c.current, c.codes.Rows = s, keys.Rows
	codes := column.Resize[uint64](c.codes.Columns[0], keys.Rows)
	s.encode(codes, keys)
	if len(s.direct) > 0 {
		c.numberDirectly(codes)
	} else {
		c.numberByHash()
	}
	s.judge(keys.Rows, len(c.fresh))
	return c.fresh, true
}

func (c *groupCache) spaceOfShape() *codeSpace {
	const idleBatches = 24
	c.batches++
	at := slices.IndexFunc(c.spaces, func(s *codeSpace) bool { return slices.Equal(s.shape, c.shape) })
	if at >= 0 {
		c.spaces[at].lastUsed = c.batches
		return c.spaces[at]
	}
	s := newCodeSpace(slices.Clone(c.shape), c.current)
	c.spaces = slices.DeleteFunc(c.spaces, func(s *codeSpace) bool { return s.lastUsed < c.batches-idleBatches })
	c.spaces, c.current, s.lastUsed = append(c.spaces, s), s, c.batches
	return s
}

func (c *groupCache) numberDirectly(codes []uint64) {
	c.numbers, c.fresh = column.Sized(c.numbers, len(codes)), c.fresh[:0]
	numbers, direct, known := c.numbers[:len(codes)], c.current.direct, len(c.current.groups)
	for row, code := range codes {
		if direct[code] == 0 {
			c.fresh = append(c.fresh, uint32(row))
			direct[code] = uint32(known + len(c.fresh))
		}
		numbers[row] = direct[code] - 1
	}
}

func (c *groupCache) numberByHash() {
	s := c.current
	c.numbers = append(c.numbers[:0], c.lookup.insert(s.hashed, c.codes)...)
	known := len(s.groups)
	c.fresh = column.Sized(c.fresh, s.hashed.keys.Rows-known)
	if len(c.fresh) == 0 {
		return
	}
	for row, number := range c.numbers {
		if at := int(number) - known; at >= 0 {
			c.fresh[at] = uint32(row)
		}
	}
}

// finish takes the groups of the rows that start returned, and returns those of all rows.
func (c *groupCache) finish(fresh []uint32) []uint32 {
	c.current.groups = append(c.current.groups, fresh...)
	numbers, groups := c.numbers, c.current.groups
	for row, number := range numbers {
		numbers[row] = *column.At(groups, int(number))
	}
	return numbers
}
