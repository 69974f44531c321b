package frame

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/storage"
)

// test/sql compares every kind of call with DuckDB. These tests cover what its small tables don't reach.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomPartitions has a column of values, and one of offsets.
func randomPartitions(t *testing.T, r *rand.Rand, valueType column.Type, rows, partitionRows int) *Partitions {
	pool, folder := memory.NewPool(64<<20), spill.NewFolder(t.TempDir())
	t.Cleanup(folder.Close)
	p := &Partitions{
		Rows: int64(rows), Context: t.Context(), Cache: paged.NewCache(pool, "", folder), Account: pool.Account("", 0),
		NewSort: func(l shuffle.Layout) *shuffle.LocalSort {
			return shuffle.NewLocalSort(t.Context(), shuffle.Spill(folder, storage.New(), 16<<10), l, pool, "")
		},
	}
	p.Columns = p.Cache.NewColumns([]column.Type{valueType, bigint})
	p.Starts, p.PeerStarts = p.Cache.NewVector(bigint), p.Cache.NewVector(bigint)
	values, _ := columntest.Vector(r, valueType, rows)
	check(t, p.Columns[0].Append(values))
	for row := range p.Rows + 1 {
		isStart := row == 0 || row == p.Rows || r.IntN(partitionRows) == 0
		for starts, chosen := range map[*paged.Vector]bool{p.Starts: isStart, p.PeerStarts: isStart || r.IntN(3) == 0} {
			if chosen {
				check(t, starts.AppendIntegers([]int64{row}))
			}
		}
		check(t, p.Columns[1].AppendIntegers([]int64{r.Int64N(50)}))
	}
	return p
}

func read(t *testing.T, v *paged.Vector) []column.Scalar {
	t.Helper()
	var all column.Vector
	check(t, v.Read(&all, 0, v.Len))
	return columntest.Read(&all)
}

func TestBothWaysToFindAQuantileAgree(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		valueType := []column.Type{bigint, column.Text.Type(), column.DecimalType(30, 2)}[r.IntN(3)]
		name := "quantile_disc"
		if valueType.Kind == column.Decimal {
			name = "quantile_cont"
		}
		fraction := column.ScalarOf(r.Float64())
		f, err := aggregate.Bind(name, aggregate.Call{Args: []column.Type{valueType}, Constant: fraction})
		check(t, err)
		edges := []Edge{Unbounded, Preceding, Current, Following}
		orders := []column.Order{{Descending: r.IntN(2) == 0}}
		call := Call{Function: f, Args: []int{0}, OrderBy: []int{0}, Orders: orders}
		call.Frame.Shape = Shape{
			Unit: []Unit{Rows, Groups}[r.IntN(2)], Edges: [2]Edge{edges[r.IntN(4)], edges[r.IntN(4)]},
			Exclude: []Exclusion{NoOthers, CurrentRow, Group, Ties}[r.IntN(4)],
		}
		call.Frame.Offsets = [2]Amount{{Column: 1}, {Column: -1, Constant: 9}}
		p := randomPartitions(t, r, valueType, 1+r.IntN(600), 200)
		want, err := new(Evaluator).Evaluate(p, call)
		check(t, err)
		got, err := (&wideQuantile{Call: call}).evaluate(p, &frames{Frame: call.Frame})
		check(t, err)
		if !columntest.Same(read(t, got), read(t, want)) {
			t.Errorf("seed %d: %s over %+v differs", seed, name, call.Frame.Shape)
		}
	}
}

// countingAccumulator counts the rows and states that an accumulator takes.
type countingAccumulator struct {
	aggregate.Accumulator
	taken *int
}

func (c countingAccumulator) Update(groups []uint32, args []*column.Vector) {
	*c.taken += len(groups)
	c.Accumulator.Update(groups, args)
}

func (c countingAccumulator) Merge(groups []uint32, state []*column.Vector) {
	*c.taken += len(groups)
	c.Accumulator.Merge(groups, state)
}

func TestTheWorkForARowDoesNotGrowWithItsFrame(t *testing.T) {
	t.Parallel()
	const rows, mostPerRow = 60_000, 20
	p := randomPartitions(t, rand.New(rand.NewPCG(1, 2)), bigint, rows, 100*rows)
	for _, distinct := range []bool{false, true} {
		for _, length := range []int64{3, 300, 30_000} {
			f, err := aggregate.Bind("max", aggregate.Call{Args: []column.Type{bigint}})
			check(t, err)
			taken, plain := 0, f.New
			f.New = func() aggregate.Accumulator { return countingAccumulator{plain(), &taken} }
			_, err = new(Evaluator).Evaluate(p, Call{
				Function: f, Args: []int{0}, OrderBy: []int{0}, Orders: []column.Order{{}}, Distinct: distinct,
				Frame: Frame{
					Shape: Shape{Unit: Rows, Edges: [2]Edge{Preceding, Current}}, Offsets: [2]Amount{{-1, length}},
				},
			})
			if err != nil || taken == 0 || taken > mostPerRow*rows {
				t.Errorf("frames of %d rows, DISTINCT %t: %d steps; %v", length, distinct, taken, err)
			}
		}
	}
}

func TestASliderHoldsOnlyAFewFrames(t *testing.T) {
	t.Parallel()
	p := randomPartitions(t, rand.New(rand.NewPCG(1, 2)), bigint, 150_000, 1<<30)
	p.Account = memory.NewPool(6<<20).Account("the slider", 0)
	f, err := aggregate.Bind("mode", aggregate.Call{Args: []column.Type{bigint}})
	check(t, err)
	_, err = new(Evaluator).Evaluate(p, Call{
		Function: f, Args: []int{0}, OrderBy: []int{0}, Orders: []column.Order{{}},
		Frame: Frame{Shape: Shape{Unit: Rows, Edges: [2]Edge{Preceding, Current}}, Offsets: [2]Amount{{-1, 4000}}},
	})
	check(t, err)
}
