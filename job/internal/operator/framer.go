package operator

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/frame"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// framer adds a column for each call that needs a whole partition. It keeps rows until their partition has ended, and
// then evaluates all that it has at once, so small partitions cost no more than large ones.
type framer struct {
	types      []column.Type // of the columns that it keeps, which come first
	numberAt   int           // the column of row_number
	rankAt     int           // that of rank, or -1 if no frame needs peers
	evaluators []frame.Evaluator
	output     []int // positions among the kept columns, followed by the results
	next       Operator

	rows        frame.Partitions
	starts      []int64
	view, batch column.Batch
}

func newFramer(w Workspace, types []column.Type, calls []frame.Call) *framer {
	f := &framer{types: types, rows: frame.Partitions{
		Context: w.Context, Cache: w.newCache("the rows of a window"),
		Account: w.Pool.Account("the frame of a window function", 0),
		NewSort: func(l shuffle.Layout) *shuffle.LocalSort { return w.newSort("a window's DISTINCT", l) },
	}}
	for _, call := range calls {
		f.evaluators = append(f.evaluators, frame.NewEvaluator(call))
	}
	f.clear()
	return f
}

func (f *framer) clear() {
	r := &f.rows
	r.Cache.Clear()
	r.Rows, r.Columns = 0, r.Cache.NewColumns(f.types)
	r.Starts, r.PeerStarts = r.Cache.NewVector(column.Int64.Type()), r.Cache.NewVector(column.Int64.Type())
}

func (f *framer) Push(b *column.Batch) error {
	last := b.Rows - int(column.Values[int64](b.Columns[f.numberAt].Flat())[b.Rows-1]) // where its last partition starts
	if last < 0 {
		return f.keep(b)
	}
	f.view.SetView(b, 0, last)
	if err := f.keep(&f.view); err != nil {
		return err
	}
	if err := f.flush(); err != nil {
		return err
	}
	f.view.SetView(b, last, b.Rows)
	return f.keep(&f.view)
}

func (f *framer) keep(b *column.Batch) error {
	numbers := column.Values[int64](b.Columns[f.numberAt].Flat())
	if err := f.noteStarts(f.rows.Starts, numbers, nil); err != nil {
		return err
	}
	if f.rankAt >= 0 {
		if err := f.noteStarts(f.rows.PeerStarts, numbers, column.Values[int64](b.Columns[f.rankAt].Flat())); err != nil {
			return err
		}
	}
	f.rows.Rows += int64(b.Rows)
	return f.rows.Columns.Append(b.Columns)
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
	for _, evaluator := range f.evaluators {
		results, err := evaluator.Evaluate(r)
		if err != nil {
			return err
		}
		r.Columns = append(r.Columns, results)
	}
	return r.Columns.Pick(f.output).Scan(&f.batch, 0, r.Rows, f.next.Push)
}

func (f *framer) EndPartition() error { return nil }

func (f *framer) Finish() error {
	err := f.flush()
	f.rows.Cache.Close()
	if err != nil {
		return err
	}
	return f.next.Finish()
}
