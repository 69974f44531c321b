package exec

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/operator"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// broadcast is the input of a join that every worker needs all of.
type broadcast struct {
	read   *physical.Shuffle
	spec   operator.JoinSpec
	source *shuffle.Source
	table  *operator.JoinTable // nil if it doesn't fit, and so is joined in blocks
}

// loadBroadcasts builds the tables that fit, and leaves the workers at least an eighth of the budget.
func (p *Process) loadBroadcasts(ctx context.Context) error {
	tables := p.pool.Account("a broadcast table", 0)
	room := min(p.Resources.BroadcastBudget()*9/8, int64(p.pool.Free())-p.Resources.Budget()/8)
	for _, b := range p.broadcasts {
		b.source = shuffle.NewSource(p.Store, b.read.Layout(), 0)
		measured := b.read.Gather(p.Outputs)
		size := physical.TableBytes(measured.Rows, measured.Bytes(), len(b.spec.Ranges))
		if int64(tables.Held())+size > room || !fitsOneTable(measured.Summary) {
			continue
		}
		if err := tables.Reserve(int(size)); err != nil {
			return err
		}
		builder := operator.NewTableBuilder(b.spec, int(measured.Rows), measured.Sizes, p.denseBounds(b, tables))
		if err := p.fill(ctx, b, builder); err != nil {
			return err
		}
	}
	return nil
}

// denseBounds returns those of a table's one key, if it is an integer and an index of all within them is small enough.
func (p *Process) denseBounds(b *broadcast, tables *memory.Account) *operator.Bounds {
	if len(b.spec.Table.Keys) != 1 || len(b.spec.Strict) != 1 || b.read.KeepUnmatched {
		return nil
	}
	key := b.read.Columns[b.spec.Table.Keys[0]]
	e, known := b.read.ExtremesOf(key, p.Outputs)
	if !known || e.Span() >= math.MaxUint32 || !slices.Contains(b.read.Strict, key) {
		return nil
	}
	const slotBytes, pageBytes, rowsPerPage = 12, 4096, 64
	rows := b.read.Gather(p.Outputs).Rows
	// It takes the place of the slots. A little more is no harm, unless most of its pages would stay empty.
	excess := int64(operator.DenseIndexBytes(e.Span())) - slotBytes*rows
	most := min(p.Resources.Budget()/64, (4+rows/rowsPerPage)*pageBytes)
	if excess > most || tables.Reserve(int(max(excess, 0))) != nil {
		return nil
	}
	return new(operator.Bounds(e))
}

// fitsOneTable reports whether 32 bits can number the rows and the bytes of each column.
func fitsOneTable(measured shuffle.Summary) bool {
	tooLarge := func(count int64) bool { return count >= math.MaxInt32 }
	return !tooLarge(measured.Rows) && !slices.ContainsFunc(measured.Sizes, tooLarge)
}

func (p *Process) fill(ctx context.Context, b *broadcast, builder *operator.TableBuilder) error {
	runs, err := p.Runs(ctx, b.read, 0, math.MaxInt)
	if err != nil {
		return err
	}
	account := p.pool.Account("the reader of a broadcast table", p.Resources.LoadBytes())
	defer account.Close()
	count := p.Resources.Loaders()
	each := account.Share() / count
	readers, ctx := errgroup.WithContext(ctx)
	for some := range slices.Chunk(runs, max((len(runs)+count-1)/count, 1)) {
		readers.Go(func() error {
			return b.source.ReadAll(ctx, some, account, each, func(rows *column.Batch) error {
				builder.Add(rows)
				return nil
			})
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	b.table = builder.Finish(p.Resources.CPUs)
	return nil
}

// joinBroadcast returns the join with the next of the process's broadcasts.
func (w *worker) joinBroadcast(spec operator.JoinSpec, needsEnds bool, next operator.Operator) operator.Join {
	b := w.broadcasts[w.broadcastsJoined]
	w.broadcastsJoined++
	if b.table != nil {
		return operator.NewBroadcastJoin(w.ctx, spec, b.table, next)
	}
	const readBytes = 8 << 20
	account := w.pool.Account("the reader of a broadcast table", readBytes)
	read := func(emit column.Emit) error {
		runs, err := w.Runs(w.ctx, b.read, 0, math.MaxInt)
		if err != nil {
			return err
		}
		return b.source.ReadAll(w.ctx, runs, account, account.Share(), emit)
	}
	return operator.NewReplayingJoin(w.workspace(), spec, read, needsEnds, next)
}
