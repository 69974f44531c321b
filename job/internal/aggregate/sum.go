package aggregate

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// bindSum adds floats as a DOUBLE, and other numbers exactly, as a DECIMAL of the most digits.
func bindSum(c Call) (Function, error) {
	if len(c.Args) != 1 {
		return Function{}, errOneArgument
	}
	arg := c.Args[0]
	switch kind := arg.Kind; {
	case kind.IsFloat():
		return Function{
			Args: []column.Type{double}, State: []column.Type{double}, Result: double,
			New: func() Accumulator { return &floatSum{newFixedState(true, double)} },
		}, nil
	case kind == column.Uint64:
		arg = column.DecimalType(20, 0)
	case kind.IsInteger() || kind == column.Null || kind == column.Boolean:
		arg = column.Int64.Type()
	case kind != column.Decimal:
		return Function{}, notANumber(arg)
	}
	sum := column.DecimalType(column.MaxPrecision, int(arg.Scale))
	return Function{
		Args: []column.Type{arg}, State: []column.Type{sum}, Result: sum,
		New: func() Accumulator { return &exactSum{fixedState: newFixedState(true, sum)} },
	}, nil
}

type floatSum struct{ fixedState }

func (s *floatSum) Update(groups []uint32, args []*column.Vector) {
	state, arg := s.fetch(groups)[0], args[0]
	sums, empty := column.Values[float64](state), state.Nulls
	for row, value := range column.Values[float64](arg) {
		if !arg.IsNull(row) {
			sums[groups[row]] += value
			empty[groups[row]] = false
		}
	}
}

func (s *floatSum) Merge(groups []uint32, state []*column.Vector) { s.Update(groups, state) }

func (s *floatSum) Finish() (*column.Vector, error) { return s.columns[0], nil }

type exactSum struct {
	fixedState
	overflowed bool
}

func (s *exactSum) Update(groups []uint32, args []*column.Vector) {
	state, arg := s.fetch(groups)[0], args[0]
	sums, empty := column.Values[column.Int128](state), state.Nulls
	if arg.Type.Width() == 8 { // 2^64 such values would be needed to overflow.
		for row, value := range column.Values[int64](arg) {
			if group := groups[row]; !arg.IsNull(row) {
				sums[group], _ = sums[group].Add(column.Int128Of(value))
				empty[group] = false
			}
		}
		return
	}
	for row, value := range column.Values[column.Int128](arg) {
		if group := groups[row]; !arg.IsNull(row) {
			var fits bool
			sums[group], fits = sums[group].Add(value)
			empty[group], s.overflowed = false, s.overflowed || !fits
		}
	}
}

func (s *exactSum) Merge(groups []uint32, state []*column.Vector) { s.Update(groups, state) }

func (s *exactSum) State() ([]*column.Vector, error) {
	_, err := s.Finish()
	return s.columns, err
}

func (s *exactSum) Finish() (*column.Vector, error) {
	sums := s.columns[0]
	tooLong := func(sum column.Int128) bool { return !sum.Fits(column.MaxPrecision) }
	if s.overflowed || slices.ContainsFunc(column.Values[column.Int128](sums), tooLong) {
		return nil, fault.Invalidf("a sum overflows %s; CAST its argument to DOUBLE for a rounded result", sums.Type)
	}
	return sums, nil
}
