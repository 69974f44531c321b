package exec

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/plan"
)

// joinTable holds rows of a join's second input by key. Once finished it is read-only.
type joinTable struct {
	index  *keyIndex
	rows   *column.Batch // the columns that the join returns or tests
	widest int

	// While no key repeats, a key's number is that of its row, and these are empty. Otherwise the rows of key k are
	// members[starts[k]:starts[k+1]].
	keyOfRow, starts, members []uint32

	keys, held *picker
	keysOnly   bool // only a key's presence matters
	lookup     lookup
	order      []uint32
}

// heldColumns returns the columns of a join's second input that it needs beyond the keys.
func heldColumns(join *plan.Node) []plan.Column {
	return plan.Among(join.Inputs[1].Columns, join.Condition.AppendColumns(plan.IDs(join.Columns)))
}

func newJoinTable(join *plan.Node) *joinTable {
	keys, held := join.JoinKeys(1), heldColumns(join)
	return &joinTable{
		index: newKeyIndex(plan.Types(keys)), rows: column.NewBatch(plan.Types(held)),
		keys: newPicker(join.Inputs[1].Columns, keys), held: newPicker(join.Inputs[1].Columns, held),
		keysOnly: !join.Kind.ReturnsPairs() && join.Condition == nil,
	}
}

func (t *joinTable) reset() {
	t.index.reset()
	t.rows.Reset()
	t.keyOfRow, t.starts = t.keyOfRow[:0], t.starts[:0]
}

func (t *joinTable) size() int { return t.index.size() + t.rows.Size() + 12*len(t.keyOfRow) }

func (t *joinTable) add(b *column.Batch) {
	before := t.index.keys.Rows
	numbers := t.lookup.insert(t.index, t.keys.pick(b))
	switch {
	case t.keysOnly:
	case len(t.keyOfRow) > 0 || t.index.keys.Rows-before < b.Rows:
		if len(t.keyOfRow) == 0 {
			t.keyOfRow = allRows(t.keyOfRow, t.rows.Rows)
		}
		t.keyOfRow = append(t.keyOfRow, numbers...)
		t.rows.AppendRange(t.held.pick(b), 0, b.Rows)
	case slices.IsSorted(numbers):
		t.rows.AppendRange(t.held.pick(b), 0, b.Rows)
	default: // A key whose tag was taken got its number after the others.
		t.order = column.Sized(t.order, b.Rows)
		for row, number := range numbers {
			t.order[int(number)-before] = uint32(row)
		}
		t.rows.AppendRows(t.held.pick(b), t.order)
	}
}

func (t *joinTable) finish() {
	t.widest = t.rows.WidestRow()
	if len(t.keyOfRow) == 0 {
		return
	}
	t.starts, t.members = column.Sized(t.starts, t.index.keys.Rows+2), column.Sized(t.members, t.rows.Rows)
	clear(t.starts)
	for _, key := range t.keyOfRow {
		t.starts[key+2]++
	}
	for key := 2; key < len(t.starts); key++ {
		t.starts[key] += t.starts[key-1]
	}
	for row, key := range t.keyOfRow {
		t.members[t.starts[key+1]] = uint32(row)
		t.starts[key+1]++
	}
}

// fitsOneTable reports whether 32 bits can number the rows and the bytes of each column.
func fitsOneTable(measured *plan.Output) bool {
	return measured.Rows < math.MaxInt32 && !slices.ContainsFunc(measured.Sizes, func(size int64) bool { return size >= math.MaxInt32 })
}

// loadBroadcast builds the table of all of a read's rows, in buffers of just the measured size.
func (p *Process) loadBroadcast(ctx context.Context, join *plan.Node, measured *plan.Output) (*joinTable, error) {
	t, rows := newJoinTable(join), int(measured.Rows)
	// The first use of a page costs more than filling it, and can be done on all cores.
	var reserving sync.WaitGroup
	reserve := func(b *column.Batch, ids []expr.ID) {
		for i, id := range ids {
			reserving.Go(func() {
				v := b.Columns[i]
				v.Reserve(rows, int(measured.Sizes[plan.Position(join.Inputs[1].Columns, id)])-4*rows)
				column.Touch(v.Data)
				column.Touch(v.Offsets)
			})
		}
	}
	if rows > 0 {
		reserve(t.index.keys, plan.IDs(join.JoinKeys(1)))
		reserve(t.rows, plan.IDs(heldColumns(join)))
		t.index.makeRoom(rows)
	}
	reserving.Wait()
	read := join.Inputs[1]
	runs, err := p.Runs(ctx, read.Shuffle, 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	// Adding rows takes half the time, so two readers are enough to keep that going.
	var adding sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	for half := range slices.Chunk(runs, max((len(runs)+1)/2, 1)) {
		readers.Go(func() error {
			return p.sources[read].ReadAll(ctx, half, p.Resources.LoadBytes()/2, func(b *column.Batch) error {
				adding.Lock()
				defer adding.Unlock()
				t.add(b)
				return nil
			})
		})
	}
	err = readers.Wait()
	t.finish()
	return t, err
}
