package operator

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// randomKeys has about the given number of distinct values in each column, and NULLs over values of any kind.
func randomKeys(rng *rand.Rand, types []column.Type, distinct []uint64) *column.Batch {
	b := column.NewBatch(types)
	b.Rows = column.BatchRows
	for i, v := range b.Columns {
		for row := range b.Rows {
			value := column.Mix(0, rng.Uint64N(distinct[i]))
			if width := v.Type.Width(); width > 0 {
				v.AppendScalar(column.Scalar{Data: column.Cast[byte]([]uint64{value, 0})[:width]}, 1)
			} else {
				v.AppendBytes(fmt.Appendf(nil, "%024x", value)[value%24:])
			}
			if rng.IntN(50) == 0 {
				v.NullFlags()[row] = true
			}
		}
	}
	return b
}

func keyOf(columns []*column.Vector, row int) (key string) {
	for _, v := range columns {
		key += "|"
		if !v.IsNull(row) {
			key += "=" + string(v.Raw(row))
		}
	}
	return key
}

// countInCombiner counts the rows of some batches by all their columns.
func countInCombiner(types []column.Type, batches []*column.Batch, bytes int, emit column.Emit) error {
	count, err := aggregate.Bind("count", aggregate.Call{})
	if err != nil {
		return err
	}
	spec := AggregateSpec{Input: types, Calls: []AggregateCall{{Function: count, Step: aggregate.Partial}}}
	for i := range types {
		spec.Keys = append(spec.Keys, i)
	}
	return feed(NewCombiner(spec, memory.NewPool(bytes).Account("the combiner", 0), emitter(emit)), batches...)
}

func TestACombinerCountsEveryRowOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	all := []column.Type{
		column.Text.Type(), column.Int8.Type(), column.Int16.Type(), column.Date.Type(), column.Int64.Type(),
		packedType,
	}
	packed := 0
	for trial := range 24 {
		var types []column.Type
		var distinct []uint64
		for range 1 + rng.IntN(4) {
			types, distinct = append(types, all[rng.IntN(len(all))]), append(distinct, 1<<(3+4*rng.IntN(5)))
		}
		if newKeyPacker(types) != nil {
			packed++
		}
		var batches []*column.Batch
		difference := map[string]int64{}
		for range 30 {
			b := randomKeys(rng, types, distinct)
			for row := range b.Rows {
				difference[keyOf(b.Columns, row)]++
			}
			batches = append(batches, b)
		}
		err := countInCombiner(types, batches, 1<<(20+rng.IntN(5)), func(b *column.Batch) error {
			for row, count := range column.Values[int64](b.Columns[len(types)]) {
				difference[keyOf(b.Columns[:len(types)], row)] -= count
			}
			return nil
		})
		maps.DeleteFunc(difference, func(_ string, count int64) bool { return count == 0 })
		if err != nil || len(difference) > 0 {
			t.Errorf("trial %d, %v: %d groups have the wrong count; error %v", trial, types, len(difference), err)
		}
	}
	if packed < 8 {
		t.Errorf("only %d trials could pack their keys", packed)
	}
}

func TestACombinerGivesWayToAConsumerThatCannotSpill(t *testing.T) {
	t.Parallel()
	const limit = 8 << 20
	types, pool, rows := []column.Type{column.Int64.Type()}, memory.NewPool(limit), 0
	count := emitter(func(b *column.Batch) error {
		rows += b.Rows
		return nil
	})
	combiner := NewCombiner(AggregateSpec{Input: types, Keys: []int{0}}, pool.Account("the combiner", 0), count)
	check(t, combiner.Push(randomKeys(rand.New(rand.NewPCG(1, 2)), types, []uint64{10})))
	check(t, pool.Account("a page", 0).Reserve(limit))
	if rows != 11 {
		t.Errorf("%d groups were passed on", rows)
	}
}

func BenchmarkCombine(b *testing.B) {
	types := []column.Type{column.Text.Type(), column.Int64.Type()}
	for _, users := range []uint64{100, 100_000} {
		b.Run(fmt.Sprint(20*users, " groups"), func(b *testing.B) {
			rng, batches := rand.New(rand.NewPCG(1, 2)), make([]*column.Batch, 1000)
			for i := range batches {
				batches[i] = randomKeys(rng, types, []uint64{20, users})
			}
			for b.Loop() {
				_ = countInCombiner(types, batches, 256<<20, func(*column.Batch) error { return nil })
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batches)*column.BatchRows), "ns/row")
		})
	}
}

func BenchmarkProbe(b *testing.B) {
	for _, t := range []column.Type{column.Int64.Type(), column.Text.Type()} {
		for _, keys := range []uint64{10_000, 2_000_000} {
			b.Run(fmt.Sprint(keys, " ", t), func(b *testing.B) {
				rng, types := rand.New(rand.NewPCG(1, 2)), []column.Type{t}
				index, l, batches := newKeyIndex(types), new(lookup), make([]*column.Batch, 500)
				for i := range batches {
					batches[i] = randomKeys(rng, types, []uint64{keys})
					l.insert(index, batches[i])
				}
				for i := 0; b.Loop(); i++ {
					l.find(index, batches[i%len(batches)])
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*column.BatchRows), "ns/row")
			})
		}
	}
}

func TestACombinerPacksNarrowKeysUntilTheyStray(t *testing.T) {
	types := []column.Type{column.Int64.Type(), column.Text.Type(), column.Date.Type()}
	for seed := range uint64(8) {
		rng, difference := rand.New(rand.NewPCG(seed, 2)), map[string]int64{}
		spec := AggregateSpec{Input: types, Keys: []int{0, 1, 2}, Calls: []AggregateCall{{Step: aggregate.Partial}}}
		spec.Calls[0].Function, _ = aggregate.Bind("count", aggregate.Call{})
		c := NewCombiner(spec, memory.NewPool(64<<20).Account("the combiner", 0), emitter(func(b *column.Batch) error {
			for row, count := range column.Values[int64](b.Columns[3]) {
				difference[keyOf(b.Columns[:3], row)] -= count
			}
			return nil
		})).(*combiner)
		least, gap := []int64{math.MinInt64, -9, math.MaxInt64 - 1<<20}[seed%3], int64(1+seed%2*99)
		var narrow, direct bool
		for batch := range 70 {
			b := randomKeys(rng, types, []uint64{1, uint64(5 + batch/60*50), 1})
			for row := range b.Rows {
				column.Values[int64](b.Columns[0])[row] = least + gap*rng.Int64N(int64(3000+batch/50*3000))
				column.Values[int32](b.Columns[2])[row] = rng.Int32N(7) - 3
				difference[keyOf(b.Columns, row)]++
			}
			check(t, c.Push(b))
			narrow, direct = narrow || c.table.index.codes > 0, direct || c.table.index.direct != nil
		}
		check(t, c.Finish())
		maps.DeleteFunc(difference, func(_ string, count int64) bool { return count == 0 })
		if len(difference) > 0 || !narrow || direct != (gap == 1) {
			t.Errorf("seed %d: %d counts are wrong; narrow %t, direct %t", seed, len(difference), narrow, direct)
		}
	}
}
