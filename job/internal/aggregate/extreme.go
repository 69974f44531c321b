package aggregate

import (
	"cmp"

	"github.com/tenon/tenon/job/internal/column"
)

// preference says which of two rows is the better.
type preference uint8

// Of equal rows, the first two keep the earlier.
const (
	least preference = iota
	greatest
	latestGreatest
)

// replaces is given how a new row compares with the best so far.
func (p preference) replaces(order int) bool {
	return p == least && order < 0 || p != least && order > 0 || p == latestGreatest && order == 0
}

func (c Call) checkOneSortable() error {
	switch {
	case len(c.Args) != 1:
		return errOneArgument
	case !c.Args[0].Sortable():
		return notSortable(c.Args[0])
	}
	return nil
}

// extremeOf binds min or max.
func extremeOf(p preference) func(Call) (Function, error) {
	return func(c Call) (Function, error) {
		if err := c.checkOneSortable(); err != nil {
			return Function{}, err
		}
		return Function{
			Args: c.Args, State: c.Args, Result: c.Args[0], Extreme: true,
			New: func() Accumulator { return newExtreme(c.Args[0], p) },
		}, nil
	}
}

// valueAt binds a function of a value and a key. It gives the value, even a NULL, of the row with the best key.
func valueAt(p preference) func(Call) (Function, error) {
	return func(c Call) (Function, error) {
		switch {
		case len(c.Args) != 2:
			return Function{}, errTwoArguments
		case !c.Args[1].Sortable():
			return Function{}, notSortable(c.Args[1])
		}
		return Function{
			Args: c.Args, State: c.Args, Result: c.Args[0], OrderMatters: true,
			New: func() Accumulator { return newBestRow(c.Args, p) },
		}, nil
	}
}

func newExtreme(t column.Type, p preference) Accumulator {
	switch state := newFixedState(true, t); {
	case t.Kind == column.Float32:
		return &extreme[float32]{state, p == greatest}
	case t.Kind == column.Float64:
		return &extreme[float64]{state, p == greatest}
	case t.Width() == 4 && !t.Kind.IsUnsigned():
		return &extreme[int32]{state, p == greatest}
	case t.Width() == 8 && !t.Kind.IsUnsigned():
		return &extreme[int64]{state, p == greatest}
	case t.Kind == column.Decimal:
		return &wideExtreme{state, p == greatest}
	}
	return newBestRow([]column.Type{t}, p)
}

// extreme is min or max of the commonest types.
type extreme[T interface {
	column.Fixed
	cmp.Ordered
}] struct {
	fixedState
	greatest bool
}

func (e *extreme[T]) Update(groups []uint32, args []*column.Vector) {
	state, arg := e.fetch(groups)[0], args[0]
	best, empty := column.Values[T](state), state.Nulls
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

func (e *extreme[T]) Merge(groups []uint32, state []*column.Vector) { e.Update(groups, state) }

func (e *extreme[T]) Finish() (*column.Vector, error) { return e.columns[0], nil }

// wideExtreme is min or max of long decimals, which all exact sums are.
type wideExtreme struct {
	fixedState
	greatest bool
}

func (e *wideExtreme) Update(groups []uint32, args []*column.Vector) {
	state, arg := e.fetch(groups)[0], args[0]
	best, empty := column.Values[column.Int128](state), state.Nulls
	for row, value := range column.Values[column.Int128](arg) {
		if group := groups[row]; !arg.IsNull(row) && (empty[group] || best[group].Less(value) == e.greatest) {
			best[group], empty[group] = value, false
		}
	}
}

func (e *wideExtreme) Merge(groups []uint32, state []*column.Vector) { e.Update(groups, state) }

func (e *wideExtreme) Finish() (*column.Vector, error) { return e.columns[0], nil }

// bestRow keeps the arguments of the row whose last argument is the best, and its result is their first. It appends
// each better row to one batch, which it compacts now and then.
type bestRow struct {
	preference
	seen      *column.Batch // the first row is of NULLs
	spare     *column.Batch // for compacting, and for the results
	best      []uint32      // each group's row of seen
	added     []uint32      // the rows of the arguments that are yet to be appended to seen
	compactAt int
}

func newBestRow(types []column.Type, p preference) *bestRow {
	e := &bestRow{preference: p, seen: column.NewBatch(types), spare: column.NewBatch(types)}
	e.Reset()
	return e
}

func (e *bestRow) Reserve(int) {}

func (e *bestRow) Grow(groups int) {
	for len(e.best) < groups {
		e.best = append(e.best, 0)
	}
}

func (e *bestRow) Update(groups []uint32, args []*column.Vector) {
	keys, seenKeys, seen := args[len(args)-1], e.seen.Columns[len(args)-1], uint32(e.seen.Rows)
	column.Prefetch(e.best, groups)
	e.added = e.added[:0]
	for row, group := range groups {
		switch best := e.best[group]; {
		case keys.IsNull(row):
		case best >= seen:
			if e.replaces(column.CompareRows(keys, row, keys, int(e.added[best-seen]))) {
				e.added[best-seen] = uint32(row)
			}
		case best == 0 || e.replaces(column.CompareRows(keys, row, seenKeys, int(best))):
			e.best[group], e.added = seen+uint32(len(e.added)), append(e.added, uint32(row))
		}
	}
	e.seen.AppendRows(&column.Batch{Rows: len(groups), Columns: args}, e.added)
	if e.seen.Size() > e.compactAt {
		e.compact()
	}
}

func (e *bestRow) Merge(groups []uint32, state []*column.Vector) { e.Update(groups, state) }

// leastCompactedBytes is small, as a query may have hundreds of these accumulators.
const leastCompactedBytes = 16 << 10

func (e *bestRow) compact() {
	e.spare.SetNulls(1)
	e.spare.AppendRows(e.seen, e.best)
	e.seen, e.spare = e.spare, e.seen
	for group, best := range e.best {
		if best != 0 {
			e.best[group] = uint32(group + 1)
		}
	}
	e.compactAt = 2*e.seen.Size() + leastCompactedBytes
}

func (e *bestRow) State() ([]*column.Vector, error) {
	e.spare.Gather(e.seen, e.best)
	return e.spare.Columns, nil
}

func (e *bestRow) Finish() (*column.Vector, error) {
	state, err := e.State()
	return state[0], err
}

func (e *bestRow) Size() int { return 2*e.seen.Size() + 4*len(e.best) }

func (e *bestRow) Reset() {
	e.seen.SetNulls(1)
	e.best, e.compactAt = e.best[:0], leastCompactedBytes
}
