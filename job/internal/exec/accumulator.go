package exec

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/plan"
)

// accumulator holds one aggregate's value for every group.
type accumulator interface {
	reserve(groups int)
	grow(groups int)
	// add takes each row of arg into its group. arg is nil for count(*).
	add(groups []uint32, arg *column.Vector)
	prefetch(groups []uint32)
	result() (*column.Vector, error)
	size() int
	reset()
}

func newAccumulator(call plan.Call) accumulator {
	s := state{column.NewVector(call.Out.Type)}
	switch {
	case call.Func == plan.Count || call.Func == plan.Total:
		return &counter{state: s, ofCounts: call.Func == plan.Total}
	case call.Func == plan.Sum && call.Out.Type.Kind == column.Float64:
		return &floatSum{s}
	case call.Func == plan.Sum:
		return &exactSum{state: s}
	}
	return newExtreme(s, call.Func == plan.Max)
}

// state is a vector of results, each NULL until its group has a value.
type state struct{ values *column.Vector }

func (s state) reserve(groups int)              { s.values.Reserve(groups, 0) }
func (s state) grow(groups int)                 { s.values.AppendNulls(groups - s.values.Len) }
func (s state) result() (*column.Vector, error) { return s.values, nil } //nolint:unparam // for the interface
func (s state) size() int                       { return s.values.Size() }
func (s state) reset()                          { s.values.Reset() }

func (s state) prefetch(groups []uint32) { s.values.Prefetch(groups) }

type counter struct {
	state
	ofCounts bool
}

func (c *counter) grow(groups int) { clear(column.Extend[int64](c.values, groups-c.values.Len)) }

func (c *counter) add(groups []uint32, arg *column.Vector) {
	counts := column.Values[int64](c.values)
	switch {
	case c.ofCounts:
		for row, count := range column.Values[int64](arg) {
			if !arg.IsNull(row) {
				counts[groups[row]] += count
			}
		}
	case arg == nil || len(arg.Nulls) == 0:
		for _, group := range groups {
			counts[group]++
		}
	default:
		for row, null := range column.Cast[uint8](arg.Nulls) {
			counts[groups[row]] += int64(null ^ 1)
		}
	}
}

type floatSum struct{ state }

func (s *floatSum) add(groups []uint32, arg *column.Vector) {
	sums, empty := column.Values[float64](s.values), s.values.Nulls
	for row, value := range column.Values[float64](arg) {
		if !arg.IsNull(row) {
			sums[groups[row]] += value
			empty[groups[row]] = false
		}
	}
}

type exactSum struct {
	state
	overflowed bool
}

func (s *exactSum) add(groups []uint32, arg *column.Vector) {
	sums, empty := column.Values[column.Int128](s.values), s.values.Nulls
	if arg.Type.Width() == 8 { // 2^64 such values would be needed to overflow.
		for row, value := range column.Values[int64](arg) {
			if group := groups[row]; !arg.IsNull(row) {
				sums[group], _ = sums[group].Add(column.Int128Of(value))
				empty[group] = false
			}
		}
		return
	}
	for row, value := range column.Values[column.Int128](arg) {
		if group := groups[row]; !arg.IsNull(row) {
			var fits bool
			sums[group], fits = sums[group].Add(value)
			empty[group], s.overflowed = false, s.overflowed || !fits
		}
	}
}

func (s *exactSum) result() (*column.Vector, error) {
	tooLong := func(sum column.Int128) bool { return !sum.Fits(column.MaxPrecision) }
	if s.overflowed || slices.ContainsFunc(column.Values[column.Int128](s.values), tooLong) {
		return nil, fault.Invalidf("a sum overflows %s; CAST its argument to DOUBLE for a rounded result", s.values.Type)
	}
	return s.values, nil
}

func newExtreme(s state, greatest bool) accumulator {
	switch t := s.values.Type; {
	case t.Kind == column.Float32:
		return &extreme[float32]{s, greatest}
	case t.Kind == column.Float64:
		return &extreme[float64]{s, greatest}
	case plan.HasExtremes(t) && t.Width() == 4:
		return &extreme[int32]{s, greatest}
	case plan.HasExtremes(t):
		return &extreme[int64]{s, greatest}
	}
	e := &anyExtreme{state: s, greatest: greatest, seen: column.NewVector(s.values.Type)}
	e.reset()
	return e
}

// extreme is min or max of the commonest types.
type extreme[T interface {
	column.Fixed
	cmp.Ordered
}] struct {
	state
	greatest bool
}

func (e *extreme[T]) add(groups []uint32, arg *column.Vector) {
	best, empty := column.Values[T](e.values), e.values.Nulls
	for row, value := range column.Values[T](arg) {
		group := groups[row]
		low, high := value, best[group]
		if e.greatest {
			low, high = high, low
		}
		// NaN follows every other value.
		if !arg.IsNull(row) && (empty[group] || low < high || high != high) { //nolint:gocritic // tests for NaN
			best[group], empty[group] = value, false
		}
	}
}

// anyExtreme is min or max of any type. It appends each better value to one vector, which it compacts now and then.
type anyExtreme struct {
	state
	greatest  bool
	seen      *column.Vector // the first is NULL
	best      []uint32       // each group's row of seen
	compactAt int
}

func (e *anyExtreme) reserve(int) {}

func (e *anyExtreme) prefetch(groups []uint32) { column.Prefetch(e.best, groups) }

func (e *anyExtreme) grow(groups int) {
	for len(e.best) < groups {
		e.best = append(e.best, 0)
	}
}

func (e *anyExtreme) add(groups []uint32, arg *column.Vector) {
	for row, group := range groups {
		if arg.IsNull(row) {
			continue
		}
		if best := e.best[group]; best != 0 {
			order := column.Compare(arg.Type, arg.Raw(row), e.seen.Raw(int(best)))
			if order == 0 || order > 0 != e.greatest {
				continue
			}
		}
		e.best[group] = uint32(e.seen.Len)
		e.seen.AppendRange(arg, row, row+1)
	}
	if e.seen.Size() > e.compactAt {
		e.compact()
	}
}

func (e *anyExtreme) compact() {
	e.values.Reset()
	e.values.AppendNulls(1)
	e.values.AppendRows(e.seen, e.best)
	e.seen, e.values = e.values, e.seen
	for group, best := range e.best {
		if best != 0 {
			e.best[group] = uint32(group + 1)
		}
	}
	e.compactAt = 2*e.seen.Size() + column.BatchBytes
}

func (e *anyExtreme) result() (*column.Vector, error) {
	e.values.Gather(e.seen, e.best)
	return e.values, nil
}

func (e *anyExtreme) size() int { return 2*e.seen.Size() + 4*len(e.best) }

func (e *anyExtreme) reset() {
	e.seen.Reset()
	e.seen.AppendNulls(1)
	e.best, e.compactAt = e.best[:0], column.BatchBytes
}
