package operator

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

func integers[T int16 | int32 | int64](kind column.Kind, values []int64) *column.Vector {
	v := column.NewVector(kind.Type())
	for _, value := range values {
		column.Extend[T](v, 1)[0] = T(value)
	}
	return v
}

func randomIntegers(r *rand.Rand, count int, least, span int64) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = least + r.Int64N(span)
	}
	return values
}

func TestADenseIndexNumbersItsKeysInOrder(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		span := 1 + r.Int64N(200)
		least := []int64{math.MinInt64, -50, math.MaxInt64 - span + 1}[seed%3]
		keys := randomIntegers(r, 1+r.IntN(100), least, span)
		x := newDenseIndex(Bounds{slices.Min(keys), slices.Max(keys)})
		numbers := x.add(nil, integers[int64](column.Int64, keys))
		x.finish(numbers)
		probes := slices.Concat(keys, randomIntegers(r, 300, least-70, span+140), []int64{math.MinInt64, math.MaxInt64})
		distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
		for row, got := range x.find(nil, integers[int64](column.Int64, probes)) {
			want := uint32(slices.Index(distinct, probes[row]))
			if got != want || row < len(keys) && numbers[row] != want {
				t.Fatalf("seed %d: %d has the number %d, not %d", seed, probes[row], got, want)
			}
		}
	}
}

func TestASieveKeepsEveryMatchAndFewOthers(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		keys, others := randomIntegers(r, 40, -300, 1000), randomIntegers(r, 300, -300, 1000)
		exact, bloom := NewRangeSet(Bounds{slices.Min(keys), slices.Max(keys)}), NewBloomSet(600)
		exact.Add(integers[int64](column.Int64, keys), new(SetBuffers))
		bloom.Add(integers[int32](column.Int32, others), new(SetBuffers))
		var passed, matches int
		count := func(b *column.Batch, into *int) {
			for row, a := range column.Values[int16](b.Columns[0]) {
				if slices.Contains(others, int64(a)) &&
					slices.Contains(keys, int64(column.Values[int32](b.Columns[1])[row])) {
					*into++
				}
			}
		}
		var passedMatches int
		sieve := NewSieve([]SieveTest{{0, bloom}, {1, exact}}, emitter(func(b *column.Batch) error {
			passed += b.Rows
			count(b, &passedMatches)
			return nil
		}))
		for range 40 {
			b := &column.Batch{Rows: 500, Columns: []*column.Vector{
				integers[int16](column.Int16, randomIntegers(r, 500, -400, 1200)),
				integers[int32](column.Int32, randomIntegers(r, 500, -400, 1200)),
			}}
			count(b, &matches)
			check(t, sieve.Push(b))
		}
		if passedMatches != matches || passed > 2*matches || matches == 0 {
			t.Errorf("seed %d: %d rows passed, with %d of the %d matches", seed, passed, passedMatches, matches)
		}
	}
}
