package operator

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// JoinRange is an inequality that a join's Condition implies, between a column of each input that it tests.
type JoinRange struct {
	Probe, Table int
	// The table's value is less than the probing row's, or with Above, greater. Unless Strict, it may also be equal.
	Above, Strict bool
	// These are set if the inequality holds wherever that input's value is NULL.
	ProbeNullPasses, TableNullPasses bool
}

// rangeKeys makes order keys of one input's values, such that an inequality holds only where the table's key is not
// greater than the probing row's.
type rangeKeys struct {
	terms  []*column.Vector
	orders []column.Order
	breaks *column.Vector // for a strict inequality: what puts the table's key last if the values tie
}

// appendKeys starts each key with some other terms, in one order.
func (k *rangeKeys) appendKeys(
	dst *column.Vector, r JoinRange, ofTable bool, values *column.Vector, before []*column.Vector, order column.Order,
) {
	k.terms, k.orders = append(append(k.terms[:0], before...), values.Flat()), k.orders[:0]
	for range before {
		k.orders = append(k.orders, order)
	}
	nullsFirst := ofTable && r.TableNullPasses || !ofTable && !r.ProbeNullPasses
	k.orders = append(k.orders, column.Order{Descending: r.Above, NullsFirst: nullsFirst})
	if r.Strict {
		if k.breaks == nil {
			k.breaks = column.NewVector(column.Boolean.Type())
		}
		breaks := column.Resize[bool](k.breaks, values.Len)
		for row := range breaks {
			breaks[row] = ofTable || values.IsNull(row)
		}
		k.terms, k.orders = append(k.terms, k.breaks), append(k.orders, column.Order{})
	}
	column.AppendOrderKeys(dst, k.terms, k.orders, values.Len)
}

const (
	// unindexedRows is the most rows of a key that are faster to test one by one.
	unindexedRows = 16
	// rangeBytesPerRow is what an index takes for each inequality, beside a copy of the values.
	rangeBytesPerRow = 32
)

// rangeIndex finds the rows of a key that meet one or two inequalities, in logarithmic time for each. It is over a
// table's members, which are sorted by the first, so that those which meet it come first.
//
// For the second, a member's parent is the nearest before it that has a lesser key. If a member fails, so do all
// between it and its parent. Each also has a jump to a further ancestor, placed as in Myers's random-access stacks.
type rangeIndex struct {
	keys           []*column.Vector // by inequality, for each member
	starts         []uint64         // of the first inequality's keys, which settle most comparisons
	parents, jumps []uint32         // these number the members from 1, and 0 is the root
}

// indexRanges sorts the members of each key, and indexes them.
func (t *JoinTable) indexRanges() *rangeIndex {
	x, ranges, held := new(rangeIndex), t.ranges, t.held.positions
	var encoder rangeKeys
	keys := column.NewVector(column.Binary.Type())
	for i, r := range ranges {
		keys.Reset()
		encoder.appendKeys(keys, r, true, t.rows.Columns[slices.Index(held, r.Table)], nil, column.Order{})
		if i == 0 {
			copy(t.members, shuffle.Order(t.keyOfRow, keys))
		}
		x.keys = append(x.keys, column.NewVector(keys.Type))
		x.keys[i].Reserve(keys.Len, len(keys.Data))
		x.keys[i].Gather(keys, t.members)
	}
	x.starts = make([]uint64, keys.Len)
	for member := range x.starts {
		x.starts[member] = startOf(x.keys[0].Bytes(member))
	}
	if len(ranges) > 1 {
		x.link(t.starts[:len(t.starts)-1])
	}
	return x
}

// link is given where the members of each key start, and where the last end.
func (x *rangeIndex) link(starts []uint32) {
	keys := x.keys[1]
	x.parents, x.jumps = make([]uint32, keys.Len+1), make([]uint32, keys.Len+1)
	depths := make([]uint32, keys.Len+1)
	for key, first := range starts[:len(starts)-1] {
		for member := first + 1; member <= starts[key+1]; member++ {
			parent := member - 1
			for parent > first && bytes.Compare(keys.Bytes(int(parent-1)), keys.Bytes(int(member-1))) >= 0 {
				parent = x.parents[parent]
			}
			if parent <= first {
				parent = 0
			}
			x.parents[member], x.jumps[member], depths[member] = parent, parent, depths[parent]+1
			if far := x.jumps[parent]; depths[parent]-depths[far] == depths[far]-depths[x.jumps[far]] {
				x.jumps[member] = x.jumps[far]
			}
		}
	}
}

func (x *rangeIndex) passes(inequality int, member uint32, probe []byte) bool {
	return bytes.Compare(x.keys[inequality].Bytes(int(member)), probe) <= 0
}

// startOf returns a number that never contradicts the order of two keys. It leaves out the byte that marks a value.
func startOf(key []byte) uint64 {
	const present = 1
	switch {
	case key[0] < present:
		return 0
	case key[0] > present:
		return math.MaxUint64
	}
	var start [8]byte
	copy(start[:], key[1:])
	return binary.BigEndian.Uint64(start[:])
}

// prefix returns the end of the members in [from, to) that meet the first inequality.
func (x *rangeIndex) prefix(from, to uint32, probe []byte) uint32 {
	for start := startOf(probe); from < to; {
		middle := from + (to-from)/2
		if own := x.starts[middle]; own < start || own == start && x.passes(0, middle, probe) {
			from = middle + 1
		} else {
			to = middle
		}
	}
	return from
}

// last returns the end of the last member before end, and of its key, that meets the second inequality, or else 0.
func (x *rangeIndex) last(end uint32, probe []byte) uint32 {
	for end > 0 && !x.passes(1, end-1, probe) {
		if far := x.jumps[end]; far > 0 && !x.passes(1, far-1, probe) {
			end = far
		} else {
			end = x.parents[end]
		}
	}
	return end
}
