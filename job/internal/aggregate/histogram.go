package aggregate

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// bindHistogram gives a map from each value to how often it occurs, in the order of the values.
func bindHistogram(c Call) (Function, error) {
	if err := c.checkOneSortable(); err != nil {
		return Function{}, err
	}
	t := column.MapOf(c.Args[0], column.Uint64.Type())
	return Function{
		Args: c.Args, State: []column.Type{t}, Result: t, Collects: true,
		New: func() Accumulator {
			return &histogram{
				values: column.NewVector(c.Args[0]), results: column.NewVector(t), first: map[uint64]int{},
			}
		},
	}, nil
}

// histogram has a bin for each value of each group.
type histogram struct {
	values  *column.Vector // of each bin
	bins    []bin
	first   map[uint64]int // for a hash of a group and a value, a bin that has it, from 1
	lengths []int          // how many bins each group has, or -1

	hasher  column.Hasher
	order   []uint32
	results *column.Vector
}

type bin struct {
	group uint32
	count uint64
	next  int // with the same hash
}

func (h *histogram) Reserve(int) {}

func (h *histogram) Grow(groups int) { h.lengths = withoutValues(h.lengths, groups) }

func (h *histogram) Update(groups []uint32, args []*column.Vector) {
	for row, hash := range h.hasher.Hash(args, len(groups)) {
		if !args[0].IsNull(row) {
			h.find(groups[row], args[0], row, hash).count++
		}
	}
}

func (h *histogram) Merge(groups []uint32, state []*column.Vector) {
	maps, first := state[0].Lists(), int(state[0].Offsets[0])
	entries := maps.Elements.View(first, int(state[0].Offsets[len(groups)]))
	hashes, counts := h.hasher.Hash(entries.Children[:1], entries.Len), column.Values[uint64](entries.Children[1])
	for row, group := range groups {
		from, to := maps.Span(row)
		for at := int(from) - first; at < int(to)-first; at++ {
			h.find(group, entries.Children[0], at, hashes[at]).count += counts[at]
		}
	}
}

func (h *histogram) find(group uint32, v *column.Vector, row int, hash uint64) *bin {
	hash = column.Mix(hash, uint64(group))
	first := h.first[hash]
	for at := first; at > 0; at = h.bins[at-1].next {
		if h.bins[at-1].group == group && column.Equal(h.values, at-1, v, row) {
			return &h.bins[at-1]
		}
	}
	h.values.AppendRange(v, row, row+1)
	h.bins = append(h.bins, bin{group: group, next: first})
	h.first[hash], h.lengths[group] = len(h.bins), max(h.lengths[group], 0)+1
	return &h.bins[len(h.bins)-1]
}

func (h *histogram) State() ([]*column.Vector, error) { return resultAsState(h) }

func (h *histogram) Finish() (*column.Vector, error) {
	h.order = column.Ascending(h.order, len(h.bins))
	slices.SortFunc(h.order, func(a, b uint32) int {
		if order := cmp.Compare(h.bins[a].group, h.bins[b].group); order != 0 {
			return order
		}
		return column.CompareRows(h.values, int(a), h.values, int(b))
	})
	ends, entries := layOut(h.results, h.lengths), h.results.Children[0]
	entries.Len = len(h.order)
	entries.Children[0].AppendRows(h.values, h.order)
	counts := column.Extend[uint64](entries.Children[1], len(h.order))
	for i, at := range h.order {
		counts[i] = h.bins[at].count
		ends[h.bins[at].group]++
	}
	return h.results, nil
}

func (h *histogram) Size() int {
	const binBytes = 72 // with its slot in the map, and its place in the results
	return 2*h.values.Size() + binBytes*len(h.bins) + 12*len(h.lengths)
}

func (h *histogram) Reset() {
	h.values.Reset()
	clear(h.first)
	h.bins, h.lengths = h.bins[:0], h.lengths[:0]
}
