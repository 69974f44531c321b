package exec

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/job/internal/table/sqldb"
	"github.com/tenon/tenon/storage"
)

func (w *worker) writeFiles(root operator) error {
	writer := w.files.NewWriter(w.ctx, w.shares.Sink)
	if err := w.writeOutput(root, writer.Write); err != nil {
		return err
	}
	return writer.Close()
}

func (w *worker) writeDatabase(root operator) error {
	writer := sqldb.NewWriter(w.ctx, w.Databases.Output, *w.Target.Database, w.RunNonce, w.shares.Sink)
	var load sqldb.Load
	err := w.writeOutput(root, writer.Write)
	if err == nil {
		load, err = writer.Close()
	}
	if err != nil {
		writer.Abort()
	} else if load.Staging != "" {
		w.record(func(r *Result) { r.Loads = append(r.Loads, load) })
	}
	return err
}

func (w *worker) writeOutput(root operator, write column.Emit) error {
	var rows int64
	err := root(func(b *column.Batch) error {
		rows += int64(b.Rows)
		return write(b)
	})
	w.record(func(r *Result) { r.RowsOut += rows })
	return err
}

// destination returns where the task's runs go, with a part of the sink's memory for uploading.
func (w *worker) destination() shuffle.Destination {
	to := shuffle.Destination{Store: w.Store, NextURL: w.NextURL, BatchBytes: w.Stage.BatchBytes}
	if storage.IsRemote(w.Ledger) {
		to.Buffer = w.shares.Upload
	}
	return to
}

func (w *worker) addOutput(written *plan.Output) {
	w.record(func(r *Result) {
		r.Add(written)
		r.RowsOut += written.Rows
	})
}

func (w *worker) mergeRuns() error {
	return w.eachRange(func(readers []*shuffle.Reader) error {
		written, err := readers[0].WriteRun(w.destination())
		w.addOutput(&plan.Output{Summary: written})
		return err
	})
}

func (w *worker) writeFilter(root operator) error {
	read := w.Stage.Root
	keys, bloom := newPicker(read.Columns, read.Shuffle.Keys), shuffle.NewFilter(w.Stage.Sink.FilterBytes)
	var hasher column.Hasher
	err := root(func(b *column.Batch) error {
		bloom.Add(hasher.Hash(keys.pick(b).Columns, b.Rows))
		return nil
	})
	if err != nil {
		return err
	}
	stored, err := bloom.Save(w.ctx, w.destination())
	w.addOutput(&plan.Output{Filter: stored})
	return err
}

func (w *worker) writeRuns(root operator) error {
	s, to := w.Stage.Sink.Shuffle, w.destination()
	sorter := shuffle.NewSorter(to, s.Layout(), w.Stage.RunBytes(w.shares.Sink-to.Buffer), s.Keep)
	defer sorter.Discard()
	placer := newPlacer(w.Stage.Root.Columns, s, w.filter)
	err := root(func(b *column.Batch) error {
		if b = placer.place(b); b.Rows == 0 {
			return nil
		}
		return sorter.Add(w.ctx, b)
	})
	if err != nil {
		return err
	}
	written, err := sorter.Close(w.ctx)
	w.addOutput(&plan.Output{Summary: written, Extremes: placer.extremes, Dropped: placer.dropped})
	return err
}

// placer gives rows their positions in a shuffle, and drops those that can't matter.
type placer struct {
	shuffle                       *plan.Shuffle
	payload, keys, strict, sorted *picker
	orders                        []column.Order
	hasher                        column.Hasher
	extremes                      []plan.Extremes
	scattered                     uint64
	dropped                       int64

	filter         shuffle.Filter
	tested, passed int

	rows       []uint32
	hash, key  *column.Vector
	placed     column.Batch
	placedKept *column.Batch
}

func newPlacer(input []plan.Column, s *plan.Shuffle, filter shuffle.Filter) *placer {
	p := &placer{
		shuffle: s, filter: filter,
		payload: newPicker(input, s.Columns), keys: newPicker(input, s.Keys), strict: newPicker(input, s.Strict),
		hash: column.NewVector(column.Uint32.Type()), key: column.NewVector(column.Binary.Type()),
		placedKept: column.NewBatch(s.Layout().Types()),
	}
	p.sorted, p.orders = newOrderPicker(input, s.Order)
	if s.ForJoin {
		p.extremes = slices.Repeat([]plan.Extremes{{Least: math.MaxInt64, Greatest: math.MinInt64}}, len(s.Keys))
	}
	return p
}

func newOrderPicker(input []plan.Column, order []plan.SortKey) (*picker, []column.Order) {
	orders := make([]column.Order, len(order))
	for i, key := range order {
		orders[i] = key.Order
	}
	return newPicker(input, plan.SortColumns(order)), orders
}

// place returns a batch in the shuffle's layout.
func (p *placer) place(b *column.Batch) *column.Batch {
	keys := p.keys.pick(b).Columns
	for i := range p.extremes {
		widenExtremes(&p.extremes[i], keys[i])
	}
	hashes := p.hasher.Hash(keys, b.Rows)
	p.rows = allRows(p.rows, b.Rows)
	for _, v := range p.strict.pick(b).Columns {
		p.handleNulls(v.Nulls, hashes)
	}
	p.applyFilter(hashes)
	p.dropped += int64(b.Rows - len(p.rows))
	if p.shuffle.Spread {
		p.scatterBatch(hashes)
	}
	upper := column.Resize[uint32](p.hash, b.Rows)
	for i, hash := range hashes {
		upper[i] = uint32(hash >> 32)
	}
	p.placed.Rows = b.Rows
	p.placed.Columns = append(append(p.placed.Columns[:0], p.payload.pick(b).Columns...), p.hash)
	if len(p.orders) > 0 {
		p.key.Reset()
		column.AppendOrderKeys(p.key, p.sorted.pick(b).Columns, p.orders, b.Rows)
		p.placed.Columns = append(p.placed.Columns, p.key)
	}
	if len(p.rows) == b.Rows {
		return &p.placed
	}
	p.placedKept.Gather(&p.placed, p.rows)
	return p.placedKept
}

// handleNulls deals with the rows that can match nothing. If they are wanted they may go anywhere, so they go
// everywhere, rather than make a hot key.
func (p *placer) handleNulls(nulls []bool, hashes []uint64) {
	if len(nulls) > 0 && !p.shuffle.KeepUnmatched {
		p.rows = slices.DeleteFunc(p.rows, func(row uint32) bool { return nulls[row] })
		return
	}
	for row, null := range nulls {
		if null {
			p.scattered++
			hashes[row] = column.Mix(0, p.scattered)
		}
	}
}

// scatterBatch gives a batch's rows one random hash, which keeps them together and so is cheap to sort.
func (p *placer) scatterBatch(hashes []uint64) {
	hash := rand.Uint64()
	for row := range hashes {
		hashes[row] = hash
	}
}

// applyFilter gives up on a filter that drops hardly anything.
func (p *placer) applyFilter(hashes []uint64) {
	const trialRows = 1 << 20
	if p.filter == nil || p.tested > trialRows && p.passed > p.tested/20*19 {
		return
	}
	p.tested += len(p.rows)
	p.rows = p.filter.Narrow(p.rows, hashes)
	p.passed += len(p.rows)
}

func widenExtremes(e *plan.Extremes, v *column.Vector) {
	switch {
	case !plan.HasExtremes(v.Type):
	case v.Type.Width() == 4:
		widenOver(e, column.Values[int32](v), v.Nulls)
	default:
		widenOver(e, column.Values[int64](v), v.Nulls)
	}
}

func widenOver[T int32 | int64](e *plan.Extremes, values []T, nulls []bool) {
	least, greatest := e.Least, e.Greatest
	for row, value := range values {
		if len(nulls) == 0 || !nulls[row] {
			least, greatest = min(least, int64(value)), max(greatest, int64(value))
		}
	}
	e.Least, e.Greatest = least, greatest
}
