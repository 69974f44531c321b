package paged

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVectorsGiveBackWhatTheyTookThoughOthersTakeTheirMemory(t *testing.T) {
	t.Parallel()
	const limit = 16 << 20
	pool, folder := memory.NewPool(limit), spill.NewFolder(t.TempDir())
	defer folder.Close()
	cache, other := NewCache(pool, "the cache", folder), pool.Account("another", 0)
	spilled := 0
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := cache.NewVector(columntest.Type(r, 2))
		var model []column.Scalar
		for range 1 + r.IntN(12) {
			more, values := columntest.Vector(r, v.Type, 1+r.IntN(3000))
			check(t, v.Append(more))
			model = append(model, values...)
			if r.IntN(3) == 0 {
				check(t, other.Reserve(limit-8<<10))
				other.Release(limit)
			}
			checkReads(t, r, v, model)
		}
		if folder.Bytes() > 0 {
			spilled++
		}
		cache.Clear()
	}
	cache.Close()
	if spilled < 10 || folder.Bytes() > 0 || pool.Free() != limit {
		t.Errorf("%d trials spilled; %d bytes are left on the disk, and %d free", spilled, folder.Bytes(), pool.Free())
	}
}

func checkReads(t *testing.T, r *rand.Rand, v *Vector, model []column.Scalar) {
	t.Helper()
	var got column.Vector
	from := r.IntN(len(model))
	to := from + r.IntN(len(model)-from+1)
	check(t, v.Read(&got, int64(from), int64(to)))
	if !columntest.Same(columntest.Read(&got), model[from:to]) {
		t.Fatalf("%s: rows %d to %d differ", v.Type, from, to)
	}
	positions, want := make([]int64, 50), make([]column.Scalar, 50)
	for i := range positions {
		positions[i], want[i] = -1, column.Scalar{Null: true}
		if r.IntN(5) > 0 {
			positions[i] = r.Int64N(v.Len)
			want[i] = model[positions[i]]
		}
	}
	check(t, v.Gather(&got, positions))
	if !columntest.Same(columntest.Read(&got), want) {
		t.Fatalf("%s: the rows at %v differ", v.Type, positions)
	}
}

func TestACacheStaysWithinItsShare(t *testing.T) {
	t.Parallel()
	const limit = 12 << 20
	pool, folder := memory.NewPool(limit), spill.NewFolder(t.TempDir())
	defer folder.Close()
	v, numbers := NewCache(pool, "the cache", folder).NewVector(column.Int64.Type()), make([]int64, column.BatchRows)
	for v.Len < 4*limit/8 {
		for i := range numbers {
			numbers[i] = v.Len + int64(i)
		}
		check(t, v.AppendIntegers(numbers))
	}
	next := int64(0)
	check(t, Columns{v}.Scan(new(column.Batch), 0, v.Len, func(b *column.Batch) error {
		for _, number := range column.Values[int64](b.Columns[0]) {
			if number != next {
				t.Fatalf("position %d has %d", next, number)
			}
			next++
		}
		return nil
	}))
	if next != v.Len || folder.Bytes() < 3*limit {
		t.Errorf("%d of %d values were read, and %d bytes spilled", next, v.Len, folder.Bytes())
	}
}
