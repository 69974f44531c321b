package operator

import (
	"bytes"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// sortedInput sorts the rows of the calls that have the same arguments and order, by their groups and then that order.
// It spills, so a group may be of any size.
type sortedInput struct {
	AggregateCall // the first of them
	table         *groupTable
	calls         []int
	sorter        *shuffle.LocalSort
	args, terms   *picker

	// These are for holistic functions, and cache is nil if there is none.
	cache   *paged.Cache
	values  *paged.Vector
	tallies []tally // by group

	last    shuffle.Position // of the last row that was drained
	repeats int64            // how many rows of its group have had that position; 0 before the first

	rows             []uint32
	groups, keys     *column.Vector
	placed, selected column.Batch
}

type tally struct {
	aggregate.Tally
	first, most int64 // the position of the group's first value, and how often the commonest occurs
}

func newSortedInputs(w Workspace, t *groupTable) (inputs []*sortedInput) {
	var cache *paged.Cache // They are drained in turn.
	for i, call := range t.Calls {
		if len(call.OrderBy) == 0 {
			continue
		}
		at := slices.IndexFunc(inputs, func(s *sortedInput) bool {
			return slices.Equal(s.Inputs, call.Inputs) && slices.Equal(s.OrderBy, call.OrderBy) &&
				slices.Equal(s.Orders, call.Orders) && s.Distinct == call.Distinct
		})
		if at < 0 {
			layout := shuffle.Layout{Payload: typesAt(t.Input, call.Inputs), Ordered: true}
			at, inputs = len(inputs), append(inputs, &sortedInput{
				AggregateCall: call, table: t, sorter: w.newSort("sorting the rows of an aggregate", layout),
				args: newPicker(call.Inputs), terms: newPicker(call.OrderBy),
				groups: column.NewVector(column.Uint32.Type()), keys: column.NewVector(column.Binary.Type()),
			})
		}
		s := inputs[at]
		s.calls = append(s.calls, i)
		if call.Function.Place != nil {
			if cache == nil {
				cache = w.newCache("the values of a quantile or mode")
			}
			s.cache = cache
		}
	}
	return inputs
}

func (s *sortedInput) add(b *column.Batch, groups []uint32) error {
	args := s.args.pick(b)
	s.rows = s.rows[:0]
	for row := range b.Rows {
		if !column.AllNull(args.Columns, row) {
			s.rows = append(s.rows, uint32(row))
		}
	}
	if len(s.rows) == 0 {
		return nil
	}
	copy(column.Resize[uint32](s.groups, b.Rows), groups)
	s.keys.Reset()
	column.AppendOrderKeys(s.keys, s.terms.pick(b).Flat().Columns, s.Orders, b.Rows)
	return s.sorter.Add(s.keep(sideBySide(&s.placed, args, s.groups, s.keys)))
}

// keep returns the rows of a batch that are listed in rows.
func (s *sortedInput) keep(b *column.Batch) *column.Batch {
	if len(s.rows) == b.Rows {
		return b
	}
	s.selected.SetSelection(b, s.rows)
	return s.selected.Flat()
}

// drain gives the calls their rows. It calls grown whenever their states may have.
func (s *sortedInput) drain(grown func() error) error {
	if s.cache != nil {
		s.cache.Clear()
		s.values, s.tallies = s.cache.NewVector(s.Function.Args[0]), column.Sized(s.tallies, s.table.groups())
		clear(s.tallies)
	}
	s.repeats = 0
	err := s.sorter.Drain(func(b *column.Batch) error {
		s.count(b)
		b = s.keep(b)
		args := b.Columns[:len(s.Inputs)]
		for _, i := range s.calls {
			s.table.accumulators[i].Update(column.Values[uint32](b.Columns[len(args)]), args)
		}
		if s.cache != nil {
			if err := s.values.Append(args[0]); err != nil {
				return err
			}
		}
		return grown()
	})
	for _, i := range s.calls {
		if results, ok := s.table.accumulators[i].(*picked); ok && err == nil {
			results.values, err = s.pick(s.table.Calls[i].Function)
		}
	}
	return err
}

// count lists the rows of a sorted batch that the calls take, and tallies them.
func (s *sortedInput) count(b *column.Batch) {
	s.rows = s.rows[:0]
	keys, last := b.Columns[len(s.Inputs)+1], s.last
	for row, group := range column.Values[uint32](b.Columns[len(s.Inputs)]) {
		key := keys.Bytes(row)
		if group != last.Hash || !bytes.Equal(key, last.Key) {
			s.repeats = 0
		}
		last, s.repeats = shuffle.Position{Hash: group, Key: key}, s.repeats+1
		if s.Distinct && s.repeats > 1 {
			continue
		}
		if s.cache != nil {
			s.tallies[group].add(s.values.Len+int64(len(s.rows)), s.repeats)
		}
		s.rows = append(s.rows, uint32(row))
	}
	s.last = shuffle.Position{Hash: last.Hash, Key: append(s.last.Key[:0], last.Key...)}
}

// add counts the value at a position, which is the last of so many equal ones.
func (t *tally) add(position, repeats int64) {
	if t.Count == 0 {
		t.first = position
	}
	t.Count++
	if repeats > t.most {
		t.most, t.Commonest = repeats, t.Count-repeats
	}
}

func (s *sortedInput) pick(f aggregate.Function) (*column.Vector, error) {
	count := len(s.tallies)
	places, lows, highs := make([]float64, count), make([]int64, count), make([]int64, count)
	for group, t := range s.tallies {
		lows[group], highs[group] = -1, -1
		if t.Count > 0 {
			places[group] = f.Place(t.Tally)
			lows[group], highs[group] = t.first+int64(places[group]), t.first+int64(math.Ceil(places[group]))
		}
	}
	var low, high column.Vector
	if err := s.values.Gather(&low, lows); err != nil {
		return nil, err
	}
	if err := s.values.Gather(&high, highs); err != nil {
		return nil, err
	}
	aggregate.Blend(&low, &high, places)
	return &low, nil
}

func (s *sortedInput) close() {
	s.sorter.Close()
	if s.cache != nil {
		s.cache.Close()
	}
}

// picked stands in for the accumulator of a holistic function, and holds its results once they are picked.
type picked struct {
	aggregate.Accumulator // nil: there are no states to merge or to give
	groups                int
	values                *column.Vector
}

func (p *picked) Grow(groups int)                   { p.groups = groups }
func (p *picked) Update([]uint32, []*column.Vector) {}
func (p *picked) Finish() (*column.Vector, error)   { return p.values, nil }
func (p *picked) Reset()                            { p.groups, p.values = 0, nil }

func (p *picked) Size() int {
	const groupBytes = 96 // its tally, its places and its values at them
	return groupBytes * p.groups
}
