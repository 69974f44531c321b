package exec

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/operator"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/storage"
)

// sink is a worker's last operator. Its Finish adds what it wrote to the task's result.
type sink interface {
	operator.Operator
	// open is called before any row comes, and once all the worker's accounts are open, so that their shares are known.
	open() error
	// discard drops what is unfinished. It is always called last, even if open failed.
	discard()
}

// unpartitioned is part of each sink: none cares where partitions end.
type unpartitioned struct{}

func (unpartitioned) EndPartition() error { return nil }

func (w *worker) sinkAccount(name string) *memory.Account {
	return w.pool.Account(name, w.Stage.SinkBytes(w.pool.Free(), storage.IsRemote(w.RunURL)))
}

// destination returns where the task's runs go, and moves the part of the sink's share that uploading them takes to
// an account of its own.
func (w *worker) destination(sink *memory.Account) (shuffle.Destination, error) {
	to := shuffle.Destination{Store: w.Store, NextURL: w.NextURL, BatchBytes: w.Stage.BatchBytes}
	if storage.IsRemote(w.RunURL) {
		to.Buffer = w.Stage.UploadBytes(sink.Share())
	}
	sink.Want(0)
	return to, w.pool.Account("the upload of a run", 0).Reserve(to.Buffer)
}

func (w *worker) addOutput(written *physical.Output) {
	w.record(func(r *Result) {
		r.Add(written)
		r.RowsOut += written.Rows
	})
}

func (w *worker) mergeRuns() error {
	reading := w.readAccount()
	to, err := w.destination(w.sinkAccount("the upload of a run"))
	if err != nil {
		return err
	}
	return w.eachRange(reading, func(readers []*shuffle.Reader) error {
		written, err := readers[0].WriteRun(to)
		w.addOutput(&physical.Output{Summary: written})
		return err
	})
}

// filterSink makes a Bloom filter of some columns.
type filterSink struct {
	unpartitioned
	w      *worker
	keyAt  []int
	bytes  int64
	keys   []*column.Vector
	hasher column.Hasher
	bloom  shuffle.Filter
	to     shuffle.Destination
}

func (w *worker) writeFilter(keys []int, bytes int64) operator.Operator {
	w.sink = &filterSink{w: w, keyAt: keys, bytes: bytes, keys: make([]*column.Vector, len(keys))}
	return w.sink
}

func (s *filterSink) open() error {
	err := s.w.pool.Account("a Bloom filter", 0).Reserve(int(s.bytes))
	if err != nil {
		return err
	}
	s.bloom = shuffle.NewFilter(s.bytes)
	s.to, err = s.w.destination(s.w.sinkAccount("the upload of a Bloom filter"))
	return err
}

func (s *filterSink) Push(b *column.Batch) error {
	for i, at := range s.keyAt {
		s.keys[i] = b.Columns[at]
	}
	s.bloom.Add(s.hasher.Hash(s.keys, b.Rows))
	return nil
}

func (s *filterSink) Finish() error {
	stored, err := s.bloom.Save(s.w.ctx, s.to)
	s.w.addOutput(&physical.Output{Filter: stored})
	return err
}

func (s *filterSink) discard() {}

// runSink writes placed rows as runs.
type runSink struct {
	unpartitioned
	w       *worker
	shuffle *physical.Shuffle
	account *memory.Account
	placer  *operator.Placer
	runs    runWriter
}

type runWriter interface {
	Add(*column.Batch) error
	Close() (shuffle.Summary, error)
	Discard()
}

func (w *worker) writeRuns(written *physical.Shuffle, spec operator.PlacerSpec) operator.Operator {
	s := &runSink{w: w, shuffle: written}
	s.account = w.sinkAccount("the sort buffer")
	spec.Filter = w.filter
	s.placer, w.sink = operator.NewPlacer(spec, w.pool.Account("a batch of sort keys", 0), s), s
	return s.placer
}

func (s *runSink) open() error {
	to, err := s.w.destination(s.account)
	layout, runBytes := s.shuffle.Layout(), s.w.Stage.RunBytes(math.MaxInt)
	if s.shuffle.ByRuns {
		s.runs = shuffle.NewAppender(s.w.ctx, to, layout, s.account, runBytes)
		return err
	}
	s.account.Want(runBytes)
	s.runs = shuffle.NewSorter(s.w.ctx, to, layout, s.account, s.shuffle.Keep)
	return err
}

func (s *runSink) Push(b *column.Batch) error { return s.runs.Add(b) }

func (s *runSink) Finish() error {
	summary, err := s.runs.Close()
	written := &physical.Output{Summary: summary, Dropped: s.placer.Dropped, Keys: s.placer.Keys}
	for _, bounds := range s.placer.Bounds {
		written.Extremes = append(written.Extremes, physical.Extremes(bounds))
	}
	s.w.addOutput(written)
	return err
}

func (s *runSink) discard() { s.runs.Discard() }
