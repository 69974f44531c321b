package aggregate_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
)

func init() { aggregate.Add("weighted_mean", bindWeightedMean) }

// bindWeightedMean is all that a new aggregate needs. This one has two arguments, and a state of two columns.
func bindWeightedMean(c aggregate.Call) (aggregate.Function, error) {
	if len(c.Args) != 2 {
		return aggregate.Function{}, errors.New("takes a value and a weight")
	}
	double := column.Float64.Type()
	pair := []column.Type{double, double}
	return aggregate.Function{Args: pair, State: pair, Result: double, New: func() aggregate.Accumulator {
		return &weightedMean{state: column.NewBatch(pair).Columns, result: column.NewVector(double)}
	}}, nil
}

type weightedMean struct {
	state  []*column.Vector // the sums of the products and of the weights
	result *column.Vector
}

var mergedStates atomic.Int64

func (m *weightedMean) sums() (products, weights []float64) {
	return column.Values[float64](m.state[0]), column.Values[float64](m.state[1])
}

func (m *weightedMean) Reserve(int) {}

func (m *weightedMean) Grow(groups int) {
	for _, v := range m.state {
		clear(column.Extend[float64](v, groups-v.Len))
	}
}

func (m *weightedMean) Update(groups []uint32, args []*column.Vector) {
	products, weights := m.sums()
	for row, group := range groups {
		if !args[0].IsNull(row) && !args[1].IsNull(row) {
			weight := column.Values[float64](args[1])[row]
			products[group] += column.Values[float64](args[0])[row] * weight
			weights[group] += weight
		}
	}
}

func (m *weightedMean) Merge(groups []uint32, state []*column.Vector) {
	mergedStates.Add(int64(len(groups)))
	for i, v := range m.state {
		for row, group := range groups {
			column.Values[float64](v)[group] += column.Values[float64](state[i])[row]
		}
	}
}

func (m *weightedMean) State() ([]*column.Vector, error) { return m.state, nil }

func (m *weightedMean) Finish() (*column.Vector, error) {
	products, weights := m.sums()
	means := column.Resize[float64](m.result, len(weights))
	for group, weight := range weights {
		means[group], m.result.NullFlags()[group] = products[group]/weight, weight == 0
	}
	return m.result, nil
}

func (m *weightedMean) Size() int { return 2 * m.state[0].Size() }

func (m *weightedMean) Reset() {
	for _, v := range m.state {
		v.Reset()
	}
}

// query runs over a table of 600 rows, in several splits.
func query(t *testing.T, sql string) (string, error) {
	t.Helper()
	table := []byte("k,x,w\n")
	for i := range 600 {
		table = fmt.Appendf(table, "%d,%d,%d\n", i%3, i%17, i%5)
	}
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, table, 0o600); err != nil {
		t.Fatal(err)
	}
	var rows bytes.Buffer
	_, err := job.Run(t.Context(), &job.Spec{
		Tables: map[string]job.Table{"t": {URL: []string{path}}}, Query: sql, Work: t.TempDir(),
		Tuning: job.Tuning{SplitSize: 1500},
	}, job.Options{Stdout: &rows})
	return rows.String(), err
}

func TestANewAggregateNeedsNoChangeToTheEngine(t *testing.T) {
	t.Parallel()
	for sql, reference := range map[string]string{
		"SELECT k, weighted_mean(x, w) m FROM t GROUP BY k ORDER BY k": "SELECT k, sum(x*w) / sum(w) m FROM t " +
			"GROUP BY k ORDER BY k",
		"SELECT weighted_mean(x, w) FILTER (WHERE k = 1) m FROM t": "SELECT sum(x*w) / sum(w) m FROM t WHERE k = 1",
		"SELECT weighted_mean(x, w) m FROM t WHERE k > 5":          "SELECT NULL::DOUBLE m",
		"SELECT weighted_mean(x, w) m, count(DISTINCT x) n, weighted_mean(DISTINCT k, w) d FROM t": "SELECT " +
			"sum(x*w) / sum(w) m, 17 n, 1::DOUBLE d FROM t",
	} {
		got, err := query(t, sql)
		want, referenceErr := query(t, reference)
		if err != nil || referenceErr != nil || got != want {
			t.Errorf("%s gives\n%s%v\nwant\n%s%v", sql, got, err, want, referenceErr)
		}
	}
	if mergedStates.Load() == 0 {
		t.Error("no reducer merged a combiner's states")
	}
	const want = "weighted_mean takes a value and a weight"
	if _, err := query(t, "SELECT weighted_mean(x) FROM t"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("with one argument: %v", err)
	}
}
