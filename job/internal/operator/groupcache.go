package operator

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	mostDirectCodes = 1 << 17
	mostCachedCodes = 1 << 19
)

// groupCache finds the groups of rows whose keys all come from dictionaries, by their indices alone. So the values of
// each combination are hashed and compared only once. Keys that a join took from one row count as one.
type groupCache struct {
	digits []digit
	direct []uint32  // by code, its number plus one, if the codes are few
	hashed *keyIndex // numbers them otherwise
	groups []uint32  // by number

	// Whether the cache pays is judged by the rows since the last verdict.
	rows, misses, resting int

	lookup         lookup
	codes          *column.Batch
	wanted         []digit
	numbers, fresh []uint32
}

// digit is a key's part in a row's code.
type digit struct {
	dictionary *column.Dictionary
	weight     uint64 // 0 if an earlier key has the same indices
}

func newGroupCache() *groupCache {
	types := []column.Type{column.Uint64.Type()}
	return &groupCache{hashed: newKeyIndex(types), codes: column.NewBatch(types)}
}

func (c *groupCache) size() int { return 4*(len(c.direct)+len(c.groups)) + c.hashed.size() }

func (c *groupCache) reset() {
	if len(c.digits) > 0 {
		c.digits, c.direct, c.groups = c.digits[:0], c.direct[:0], c.groups[:0]
		c.hashed.reset()
	}
}

// start returns a row for each combination that is new, or reports false if the cache is of no use for these keys.
// finish or reset must follow.
func (c *groupCache) start(keys *column.Batch) (fresh []uint32, ok bool) {
	if c.resting > 0 {
		c.resting -= keys.Rows
		return nil, false
	}
	count := c.weigh(keys)
	if count == 0 {
		return nil, false
	}
	if !slices.Equal(c.wanted, c.digits) || len(c.groups) > mostCachedCodes {
		c.reset()
		c.digits = append(c.digits, c.wanted...)
		if count <= mostDirectCodes {
			c.direct = column.Sized(c.direct, int(count))
			clear(c.direct)
		}
	}
	c.encode(keys)
	if len(c.direct) > 0 {
		c.numberDirectly()
	} else {
		c.numberByHash()
	}
	c.judge(keys.Rows)
	return c.fresh, true
}

// weigh finds the keys' digits, and returns how many codes they make, or 0 if there are none or too many.
func (c *groupCache) weigh(keys *column.Batch) (count uint64) {
	c.wanted, count = c.wanted[:0], 1
	for i, v := range keys.Columns {
		d := digit{dictionary: v.Dictionary()}
		if d.dictionary == nil {
			return 0
		}
		hasSameIndices := func(other *column.Vector) bool {
			return unsafe.SliceData(other.Indices()) == unsafe.SliceData(v.Indices()) && !other.HasOwnNulls()
		}
		if v.HasOwnNulls() || !slices.ContainsFunc(keys.Columns[:i], hasSameIndices) {
			radix := uint64(d.dictionary.Values.Len) + 1 // one for NULL
			if count > math.MaxUint64/radix {
				return 0
			}
			d.weight, count = count, count*radix
		}
		c.wanted = append(c.wanted, d)
	}
	return count
}

func (c *groupCache) encode(keys *column.Batch) {
	codes := column.Resize[uint64](c.codes.Columns[0], keys.Rows)
	c.codes.Rows = keys.Rows
	clear(codes)
	for i, d := range c.digits {
		switch v := keys.Columns[i]; {
		case d.weight == 0:
		case v.HasOwnNulls():
			nulls, forNull := column.Cast[uint8](v.Nulls)[:len(codes)], uint32(d.dictionary.Values.Len)
			for row, index := range v.Indices()[:len(codes)] {
				codes[row] += uint64(max(index, forNull*uint32(nulls[row]))) * d.weight
			}
		default:
			for row, index := range v.Indices()[:len(codes)] {
				codes[row] += uint64(index) * d.weight
			}
		}
	}
}

func (c *groupCache) numberDirectly() {
	codes := column.Values[uint64](c.codes.Columns[0])
	c.numbers, c.fresh = column.Sized(c.numbers, len(codes)), c.fresh[:0]
	numbers, direct := c.numbers[:len(codes)], c.direct
	for row, code := range codes {
		if direct[code] == 0 {
			c.fresh = append(c.fresh, uint32(row))
			direct[code] = uint32(len(c.groups) + len(c.fresh))
		}
		numbers[row] = direct[code] - 1
	}
}

func (c *groupCache) numberByHash() {
	c.numbers = append(c.numbers[:0], c.lookup.insert(c.hashed, c.codes)...)
	known := len(c.groups)
	c.fresh = column.Sized(c.fresh, c.hashed.keys.Rows-known)
	if len(c.fresh) == 0 {
		return
	}
	for row, number := range c.numbers {
		if at := int(number) - known; at >= 0 {
			c.fresh[at] = uint32(row)
		}
	}
}

func (c *groupCache) judge(rows int) {
	const trialRows, restFactor = 1 << 17, 16
	c.rows, c.misses = c.rows+rows, c.misses+len(c.fresh)
	if c.rows < trialRows {
		return
	}
	if c.misses > c.rows*2/3 {
		c.resting = restFactor * trialRows
	}
	c.rows, c.misses = 0, 0
}

// finish takes the groups of the rows that start returned, and returns those of all rows.
func (c *groupCache) finish(fresh []uint32) []uint32 {
	c.groups = append(c.groups, fresh...)
	for row, number := range c.numbers {
		c.numbers[row] = *column.At(c.groups, int(number))
	}
	return c.numbers
}
