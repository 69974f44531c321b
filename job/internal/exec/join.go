package exec

import (
	"errors"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// join is every strategy's operator. They differ only in where the table's rows come from: all of a read, loaded once
// for the process, or one window of a shuffle.
func (w *worker) join(n *plan.Node, probe operator) (operator, error) {
	p, err := newProber(w.ctx, n)
	if err != nil {
		return nil, err
	}
	w.probers = append(w.probers, p)
	if shared := w.broadcasts[n]; shared != nil {
		return func(emit column.Emit) error { return p.joinAll(shared, probe, emit) }, nil
	}
	j := &blockJoin{worker: w, prober: p, table: newJoinTable(n), probe: probe}
	if n.Strategy == plan.Broadcast {
		j.build = func(emit column.Emit) error {
			runs, err := w.Runs(w.ctx, n.Inputs[1].Shuffle, 0, math.MaxInt)
			if err != nil {
				return err
			}
			return w.sources[n.Inputs[1]].ReadAll(w.ctx, runs, w.shares.Join/4, emit)
		}
	} else if j.build, err = w.build(n.Inputs[1]); err != nil {
		return nil, err
	}
	return j.run, nil
}

// blockJoin builds a table and probes it. If the rows to build from overflow its memory, as a hot key's can, it
// spills the probing rows, and replays them against one block of the table at a time.
type blockJoin struct {
	worker       *worker
	prober       *prober
	table        *joinTable
	build, probe operator

	spool   *shuffle.Spool
	matched []uint64 // a bit for each spooled row
}

func (j *blockJoin) run(emit column.Emit) (err error) {
	j.table.reset()
	j.spool, j.matched = nil, j.matched[:0]
	defer func() {
		if j.spool != nil {
			err = errors.Join(err, j.spool.Delete(j.worker.ctx))
		}
	}()
	limit := min(j.worker.shares.Join/2, 1<<30) // Buffers that grow need room to move.
	err = j.build(func(b *column.Batch) error {
		if j.table.index.keys.Rows > 0 && j.table.size() > limit {
			if err := j.joinBlock(false, emit); err != nil {
				return err
			}
			j.table.reset()
		}
		j.table.add(b)
		j.prober.count.TableRows += int64(b.Rows)
		return nil
	})
	switch {
	case err != nil:
		return err
	case j.spool != nil:
		return j.joinBlock(true, emit)
	}
	j.table.finish()
	return j.prober.joinAll(j.table, j.probe, emit)
}

func (j *blockJoin) joinBlock(last bool, emit column.Emit) error {
	p, ctx := j.prober, j.worker.ctx
	if j.spool == nil {
		var err error
		if j.spool, err = shuffle.NewSpool(ctx, j.worker.spill(), plan.Types(p.node.Inputs[0].Columns), j.probe); err != nil {
			return err
		}
	}
	j.table.finish()
	p.use(j.table)
	position := 0
	err := j.spool.Replay(ctx, func(b *column.Batch) error {
		if err := p.match(b, emit); err != nil {
			return err
		}
		j.remember(position, p.probeMatched)
		if position += b.Rows; !last {
			return nil
		}
		return p.finishProbeRows(b, emit)
	})
	if err != nil {
		return err
	}
	return p.emitUnmatchedTableRows(emit)
}

// remember unites a batch's matches with those that it had in earlier blocks.
func (j *blockJoin) remember(position int, matched []bool) {
	if missing := (position+len(matched))/64 + 1 - len(j.matched); missing > 0 {
		j.matched = append(j.matched, slices.Repeat([]uint64{0}, missing)...)
	}
	for row := range matched {
		word, bit := &j.matched[(position+row)/64], uint64(1)<<((position+row)%64)
		if matched[row] {
			*word |= bit
		}
		matched[row] = *word&bit != 0
	}
}
