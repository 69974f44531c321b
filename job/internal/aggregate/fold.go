package aggregate

import (
	"fmt"

	"github.com/tenon/tenon/job/internal/column"
)

func bindProduct(c Call) (Function, error) {
	args, err := c.doubles(1)
	return Function{
		Args: args, State: args, Result: double,
		New: func() Accumulator {
			return &fold[float64]{newFixedState(true, double), func(a, b float64) float64 { return a * b }}
		},
	}, err
}

// bitwise binds a function of integers, whose result has their type.
func bitwise(combine func(a, b uint64) uint64) func(Call) (Function, error) {
	return func(c Call) (Function, error) {
		if len(c.Args) != 1 {
			return Function{}, errOneArgument
		}
		t := c.Args[0]
		if t.Kind == column.Null {
			t = column.Int64.Type()
		}
		if !t.Kind.IsInteger() {
			return Function{}, fmt.Errorf("takes an integer, not %s; %w", t, ErrArgumentType)
		}
		newFold := map[int]func(column.Type, func(a, b uint64) uint64) Accumulator{
			1: foldBits[uint8], 2: foldBits[uint16], 4: foldBits[uint32], 8: foldBits[uint64],
		}[t.Width()]
		types := []column.Type{t}
		return Function{
			Args: types, State: types, Result: t, New: func() Accumulator { return newFold(t, combine) },
		}, nil
	}
}

func foldBits[T uint8 | uint16 | uint32 | uint64](t column.Type, combine func(a, b uint64) uint64) Accumulator {
	return &fold[T]{newFixedState(true, t), func(a, b T) T { return T(combine(uint64(a), uint64(b))) }}
}

// fold combines the values two at a time, with an operation for which their order doesn't matter.
type fold[T column.Fixed] struct {
	fixedState
	combine func(a, b T) T
}

func (f *fold[T]) Update(groups []uint32, args []*column.Vector) {
	state, arg := f.fetch(groups)[0], args[0]
	results, empty := column.Values[T](state), state.Nulls
	for row, value := range column.Values[T](arg) {
		switch group := groups[row]; {
		case arg.IsNull(row):
		case empty[group]:
			results[group], empty[group] = value, false
		default:
			results[group] = f.combine(results[group], value)
		}
	}
}

func (f *fold[T]) Merge(groups []uint32, state []*column.Vector) { f.Update(groups, state) }

func (f *fold[T]) Finish() (*column.Vector, error) { return f.columns[0], nil }
