package exec

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/shuffle"
)

func (w *worker) read(n *plan.Node) operator {
	if len(n.Shuffle.Order) == 0 {
		return func(emit column.Emit) error { return w.readers[n].Until(w.windowEnd, emit) }
	}
	return func(emit column.Emit) error {
		return w.eachRange(func(readers []*shuffle.Reader) error { return readers[0].Sorted(emit) })
	}
}

func (w *worker) eachWindow(inner operator) operator {
	return func(emit column.Emit) error {
		return w.eachRange(func(readers []*shuffle.Reader) error {
			ends := shuffle.Windows(readers...)
			for i, end := range ends {
				w.windowEnd = end
				if err := inner(emit); err != nil {
					return err
				}
				w.meterRange(readers, float64(i+1)/float64(len(ends)))
			}
			return nil
		})
	}
}

// eachRange opens the stage's reads for each piece that the worker takes.
func (w *worker) eachRange(consume func([]*shuffle.Reader) error) error {
	for i, ok := w.take(); ok; i, ok = w.take() {
		if err := w.readRange(w.pieces[i], consume); err != nil {
			return err
		}
	}
	return nil
}

// runsOf returns the runs that a piece needs of each read, and how many they are in all.
func (w *worker) runsOf(piece plan.Piece) (runs [][]shuffle.Run, count int, err error) {
	runs = make([][]shuffle.Run, len(w.leaves))
	for i, leaf := range w.leaves {
		span, narrowed := piece.Runs[i]
		if !narrowed {
			span[1] = math.MaxInt
		}
		if runs[i], err = w.Runs(w.ctx, leaf.Shuffle, span[0], span[1]); err != nil {
			return nil, 0, err
		}
		count += len(runs[i])
	}
	return runs, count, nil
}

func (w *worker) readRange(piece plan.Piece, consume func([]*shuffle.Reader) error) error {
	runs, allRuns, err := w.runsOf(piece)
	if err != nil {
		return err
	}
	readers := make([]*shuffle.Reader, len(w.leaves))
	for i, leaf := range w.leaves {
		var share shuffle.Share
		if i == piece.Shared {
			share = piece.Share
		}
		memory := w.shares.Reads / (allRuns + len(runs)) * (len(runs[i]) + 1)
		reader, err := w.sources[leaf].Read(w.ctx, runs[i], piece.Range, share, memory, w.spill())
		if err != nil {
			return err
		}
		defer reader.Close()
		readers[i], w.readers[leaf] = reader, reader
	}
	w.metered = progress{}
	err = consume(readers)
	w.meterRange(readers, 1)
	w.record(func(r *Result) {
		r.RowsIn, r.BytesIn = r.RowsIn+w.metered.rows, r.BytesIn+w.metered.bytes
		r.ProbeCopied = r.ProbeCopied || piece.Shared > 0 && piece.Share.Of > 1
		for i, reader := range readers {
			if i == piece.Shared || piece.Share.Index == 0 {
				r.RowsRead[i] += reader.Rows()
			}
		}
	})
	return err
}
