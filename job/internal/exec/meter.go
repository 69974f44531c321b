package exec

import (
	"sync/atomic"

	"github.com/tenon/tenon/job/internal/shuffle"
)

// Meter counts what a process's tasks have taken in so far. It is safe for concurrent use.
type Meter struct {
	rows, bytes, microtasks atomic.Int64
}

// Read returns the rows and the stored bytes, and how many tasks' work they amount to.
func (m *Meter) Read() (rows, bytes int64, tasks float64) {
	return m.rows.Load(), m.bytes.Load(), float64(m.microtasks.Load()) / 1e6
}

func (m *Meter) add(rows, bytes int64, tasks float64) {
	m.rows.Add(rows)
	m.bytes.Add(bytes)
	m.microtasks.Add(int64(tasks * 1e6))
}

// progress is how far a worker is through a range.
type progress struct {
	rows, bytes int64
	fraction    float64
}

func (w *worker) meterRange(readers []*shuffle.Reader, fraction float64) {
	now := progress{fraction: fraction}
	for _, reader := range readers {
		now.rows += reader.Rows()
		now.bytes += int64(fraction * float64(reader.Bytes()))
	}
	w.Meter.add(now.rows-w.metered.rows, now.bytes-w.metered.bytes, (fraction-w.metered.fraction)/float64(len(w.pieces)))
	w.metered = now
}

// JoinCount is what a join met. Its first input probes a table of its second.
type JoinCount struct {
	ProbeRows      int64 `json:"probeRows"`
	ProbeMatched   int64 `json:"probeMatched"`
	TableRows      int64 `json:"tableRows"`      // unless they are broadcast
	TableUnmatched int64 `json:"tableUnmatched"` // only if the join returns them
	Pairs          int64 `json:"pairs"`
}

// Plus returns the sum of two counts.
func (c JoinCount) Plus(other JoinCount) JoinCount {
	return JoinCount{
		c.ProbeRows + other.ProbeRows, c.ProbeMatched + other.ProbeMatched,
		c.TableRows + other.TableRows, c.TableUnmatched + other.TableUnmatched, c.Pairs + other.Pairs,
	}
}

func (w *worker) countJoins() {
	w.record(func(r *Result) {
		for _, p := range w.probers {
			if r.Joins == nil {
				r.Joins = map[int]JoinCount{}
			}
			r.Joins[p.node.Number] = r.Joins[p.node.Number].Plus(p.count)
		}
	})
}
