package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
)

func TestAnUnknownFunctionIsAnError(t *testing.T) {
	t.Parallel()
	if _, err := Bind("minimum", Call{Args: []column.Type{column.Int64.Type()}}); err == nil {
		t.Error("it was bound")
	}
}

// argument returns random values that no order of adding rounds differently, and whose sums don't overflow.
func argument(r *rand.Rand, t column.Type, rows int) *column.Vector {
	values := columntest.Values(r, t, rows)
	for i, value := range values {
		small := r.IntN(2000) - 1000
		switch {
		case value.Null:
		case t.Kind == column.Float32:
			values[i] = column.ScalarOf(float32(small))
		case t.Kind == column.Float64:
			values[i] = column.ScalarOf(float64(small))
		case t.Kind == column.Decimal && t.Width() == 16:
			values[i] = column.ScalarOf(column.Int128Of(int64(small) * math.MaxInt32))
		}
	}
	return columntest.Flat(r, t, values)
}

func finish(t *testing.T, acc Accumulator, result column.Type) []column.Scalar {
	t.Helper()
	v, err := acc.Finish()
	if err != nil || v.Type != result {
		t.Fatalf("got %v, want a result of type %v", err, result)
	}
	return columntest.Read(v)
}

// Every function of the table must pass this, for each type that it takes.
func TestMergingPartsGivesTheResultOfTheWhole(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range Names() {
		bound := 0
		for _, leaf := range append(columntest.Leaves(), column.ListOf(column.Text.Type())) {
			for count := range 3 {
				constant := column.ScalarOf(0.5)
				f, err := Bind(name, Call{slices.Repeat([]column.Type{leaf}, count), constant})
				if err != nil {
					continue
				}
				bound++
				if again, err := Bind(name, Call{f.Args, constant}); err != nil || !slices.Equal(again.Args, f.Args) {
					t.Fatalf("%s%v: binding again gives %v and %v", name, f.Args, again.Args, err)
				}
				if f.New != nil {
					checkMerging(t, r, name, f)
				}
			}
		}
		if bound == 0 {
			t.Errorf("%s takes none of the types that were tried", name)
		}
	}
}

func checkMerging(t *testing.T, r *rand.Rand, name string, f Function) {
	t.Helper()
	const groups, rows = 9, 60
	whole, part, merged := f.New(), f.New(), f.New()
	whole.Grow(groups)
	merged.Grow(groups)
	for range 4 {
		var args []*column.Vector
		for _, each := range f.Args {
			args = append(args, argument(r, each, rows))
		}
		owners := columntest.Rows(r, groups-1, rows) // The last group has no row.
		whole.Update(owners, args)
		part.Reset()
		part.Grow(groups)
		part.Update(owners, args)
		state, err := part.State()
		hasType := func(v *column.Vector, want column.Type) bool { return v.Type == want }
		if err != nil || !slices.EqualFunc(state, f.State, hasType) {
			t.Fatalf("%s%v: the state is not of %v: %v", name, f.Args, f.State, err)
		}
		merged.Merge([]uint32{0, 1, 2, 3, 4, 5, 6, 7, 8}, state)
		got, want := finish(t, merged, f.Result), finish(t, whole, f.Result)
		if !columntest.Same(got, want) && (f.Result != double || !slices.EqualFunc(got, want, near)) {
			t.Fatalf("%s%v: got %v, want %v", name, f.Args, got, want)
		}
	}
}

func near(a, b column.Scalar) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	x, y := column.Cast[float64](a.Data)[0], column.Cast[float64](b.Data)[0]
	return x == y || math.Abs(x-y) <= 1e-11*math.Abs(x) || math.IsNaN(x) && math.IsNaN(y)
}

// A sum of squares would lose every digit of this variance.
func TestVarianceIsStableHoweverStatesAreMerged(t *testing.T) {
	t.Parallel()
	f, err := Bind("var_pop", Call{Args: []column.Type{double}})
	if err != nil {
		t.Fatal(err)
	}
	r, merged, part, values := rand.New(rand.NewPCG(1, 2)), f.New(), f.New(), column.NewVector(double)
	merged.Grow(1)
	const count = 100_001
	for done := 0; done < count; done += values.Len {
		numbers := column.Resize[float64](values, min(1+r.IntN(500), count-done))
		for i := range numbers {
			numbers[i] = 1e15 + float64(done+i)
		}
		part.Reset()
		part.Grow(1)
		part.Update(make([]uint32, values.Len), []*column.Vector{values})
		state, _ := part.State()
		merged.Merge([]uint32{0}, state)
	}
	got, want := column.Cast[float64](finish(t, merged, double)[0].Data)[0], (count*count-1)/12.0
	if math.Abs(got-want) > 1e-4*want {
		t.Errorf("got %v, want %v", got, want)
	}
}
