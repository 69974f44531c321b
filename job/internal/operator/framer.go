package operator

import (
	"errors"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/frame"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// framerSpec describes the calls that need a whole partition. All its positions are among the input's columns.
type framerSpec struct {
	input    []column.Type
	numberAt int // the column of row_number
	rankAt   int // that of rank, or -1 if no frame needs peers
	calls    []frame.Call
	output   []int // there, the calls' results follow the input's columns
}

// framer keeps rows until their partition has ended, and then evaluates all that it has at once, so small partitions
// cost no more than large ones. The columns that the calls read are paged, and the others just wait in a queue.
type framer struct {
	framerSpec
	next Operator

	read, carried *picker
	rows          frame.Partitions
	waiting       *queue
	shown         []int   // of the paged columns, those that are output
	arrange       *picker // of the carried columns, followed by those

	evaluator        frame.Evaluator
	starts           []int64
	view, batch, all column.Batch
}

// waitingBytes is the size of a piece of a framer's queue.
const waitingBytes = column.BatchBytes / 4

func newFramer(w Workspace, spec framerSpec, next Operator) *framer {
	f := &framer{framerSpec: spec, next: next, rows: frame.Partitions{
		Context: w.Context, Cache: w.newCache("the rows of a window"),
		Account: w.Pool.Account("the frame of a window function", 0),
		NewSort: func(l shuffle.Layout) *shuffle.LocalSort { return w.newSort("sorting a window's values", l) },
	}}
	var read, carried []int
	placeIn := func(list *[]int, at int) int {
		if !slices.Contains(*list, at) {
			*list = append(*list, at)
		}
		return slices.Index(*list, at)
	}
	f.calls = slices.Clone(spec.calls)
	for i, call := range spec.calls {
		f.calls[i] = call.WithColumns(func(at int) int { return placeIn(&read, at) })
	}
	for _, at := range spec.output {
		if at < len(spec.input) && !slices.Contains(read, at) {
			placeIn(&carried, at)
		}
	}
	arranged := make([]int, len(spec.output))
	for i, at := range spec.output {
		switch {
		case at >= len(spec.input):
			arranged[i] = len(carried) + placeIn(&f.shown, len(read)+at-len(spec.input))
		case slices.Contains(read, at):
			arranged[i] = len(carried) + placeIn(&f.shown, slices.Index(read, at))
		default:
			arranged[i] = slices.Index(carried, at)
		}
	}
	f.read, f.carried, f.arrange = newPicker(read), newPicker(carried), newPicker(arranged)
	account := w.Pool.Account("the rows of a window", math.MaxInt)
	f.waiting = newQueue(w.Context, typesAt(spec.input, carried), account, w.Spill)
	f.clear()
	return f
}

func (f *framer) clear() {
	r := &f.rows
	r.Cache.Clear()
	r.Rows, r.Columns = 0, r.Cache.NewColumns(typesAt(f.input, f.read.positions))
	r.Starts, r.PeerStarts = r.Cache.NewVector(column.Int64.Type()), r.Cache.NewVector(column.Int64.Type())
}

func (f *framer) Push(b *column.Batch) error {
	const leastRows = 3 * column.BatchRows // Each evaluation has a fixed cost.
	lastStart := b.Rows - int(column.Values[int64](b.Columns[f.numberAt].Flat())[b.Rows-1])
	if lastStart < 0 || f.rows.Rows < leastRows && int(f.rows.Rows)*(b.Size()/b.Rows) < column.BatchBytes {
		return f.keep(b, 0, b.Rows)
	}
	if err := f.keep(b, 0, lastStart); err != nil {
		return err
	}
	if err := f.flush(); err != nil {
		return err
	}
	return f.keep(b, lastStart, b.Rows)
}

func (f *framer) keep(whole *column.Batch, from, to int) error {
	if from == to {
		return nil
	}
	b := &f.view
	b.SetView(whole, from, to)
	numbers := column.Values[int64](b.Columns[f.numberAt].Flat())
	if err := f.noteStarts(f.rows.Starts, numbers, nil); err != nil {
		return err
	}
	if f.rankAt >= 0 {
		ranks := column.Values[int64](b.Columns[f.rankAt].Flat())
		if err := f.noteStarts(f.rows.PeerStarts, numbers, ranks); err != nil {
			return err
		}
	}
	f.rows.Rows += int64(b.Rows)
	if err := f.waiting.push(f.carried.pick(b), waitingBytes); err != nil {
		return err
	}
	return f.rows.Columns.Append(f.read.pick(b).Columns)
}

// noteStarts adds the positions of the rows whose number is 1, or is their rank.
func (f *framer) noteStarts(starts *paged.Vector, numbers, ranks []int64) error {
	f.starts = f.starts[:0]
	for row, number := range numbers {
		if number == 1 || len(ranks) > 0 && ranks[row] == number {
			f.starts = append(f.starts, f.rows.Rows+int64(row))
		}
	}
	return starts.AppendIntegers(f.starts)
}

func (f *framer) flush() error {
	r := &f.rows
	if r.Rows == 0 {
		return nil
	}
	defer f.clear()
	for _, starts := range []*paged.Vector{r.Starts, r.PeerStarts} {
		if err := starts.AppendIntegers([]int64{r.Rows}); err != nil {
			return err
		}
	}
	for _, call := range f.calls {
		results, err := f.evaluator.Evaluate(r, call)
		if err != nil {
			return err
		}
		r.Columns = append(r.Columns, results)
	}
	shown := r.Columns.Pick(f.shown)
	for from := int64(0); from < r.Rows; from += int64(f.batch.Rows) {
		carried, err := f.waiting.pop(paged.Step(shown...), waitingBytes)
		if err != nil {
			return err
		}
		if err := shown.Read(&f.batch, from, from+int64(carried.Rows)); err != nil {
			return err
		}
		if err := f.next.Push(f.arrange.pick(sideBySide(&f.all, carried, f.batch.Columns...))); err != nil {
			return err
		}
	}
	return nil
}

func (f *framer) EndPartition() error { return nil }

func (f *framer) Finish() error {
	err := errors.Join(f.flush(), f.waiting.close())
	f.rows.Cache.Close()
	f.rows.Account.Close()
	f.evaluator = frame.Evaluator{}
	if err != nil {
		return err
	}
	return f.next.Finish()
}
