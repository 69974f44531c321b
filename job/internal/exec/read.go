package exec

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/operator"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// addRead names the operator that takes the rows of the stage's next read.
func (w *worker) addRead(to operator.Operator) {
	if w.feed == nil {
		account := w.readAccount()
		w.feed = func() error { return w.feedReads(account) }
	}
	w.readInto = append(w.readInto, to)
}

func (w *worker) readAccount() *memory.Account {
	return w.pool.Account("the reader of a shuffle", math.MaxInt)
}

// feedReads goes through the reads from the last to the first, as a join needs its table before its probing rows.
func (w *worker) feedReads(account *memory.Account) error {
	feed := w.feedPartitions
	if w.reads[0].Layout().Ordered {
		feed = func(readers []*shuffle.Reader) error { return readers[0].Sorted(w.readInto[0].Push) }
	}
	if err := w.eachRange(account, feed); err != nil {
		return err
	}
	account.Close()
	for _, to := range slices.Backward(w.readInto) {
		if err := to.Finish(); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) feedPartitions(readers []*shuffle.Reader) error {
	ends := shuffle.Partitions(readers...)
	for number, end := range ends {
		for i, to := range slices.Backward(w.readInto) {
			if err := readers[i].Until(end, to.Push); err != nil {
				return err
			}
			if err := to.EndPartition(); err != nil {
				return err
			}
		}
		w.meterRange(readers, float64(number+1)/float64(len(ends)))
	}
	return nil
}

// eachRange opens the stage's reads for each piece that the worker takes.
func (w *worker) eachRange(account *memory.Account, consume func([]*shuffle.Reader) error) error {
	for i, ok := w.take(); ok; i, ok = w.take() {
		if err := w.readRange(w.pieces[i], account, consume); err != nil {
			return err
		}
	}
	return nil
}

// runsOf returns the runs that a piece needs of each read, and how many they are in all.
func (w *worker) runsOf(piece physical.Piece) (runs [][]shuffle.Run, count int, err error) {
	runs = make([][]shuffle.Run, len(w.reads))
	for i, read := range w.reads {
		span, narrowed := piece.Runs[i]
		if !narrowed {
			span[1] = math.MaxInt
		}
		runs[i], err = w.Runs(w.ctx, read, span[0], span[1])
		if err != nil {
			return nil, 0, err
		}
		count += len(runs[i])
	}
	return runs, count, nil
}

func (w *worker) readRange(piece physical.Piece, account *memory.Account, consume func([]*shuffle.Reader) error) error {
	runs, allRuns, err := w.runsOf(piece)
	if err != nil {
		return err
	}
	readers := make([]*shuffle.Reader, len(w.reads))
	perRun := account.Share() / (allRuns + len(runs))
	for i, source := range w.sources {
		var share shuffle.Share
		if i == piece.Shared {
			share = piece.Share
		}
		reader, err := source.Read(w.ctx, runs[i], piece.Range, share, account, perRun*(len(runs[i])+1), w.spill)
		if err != nil {
			return err
		}
		defer reader.Close()
		readers[i] = reader
	}
	w.metered, w.rowsBefore = progress{}, piece.RowsBefore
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
