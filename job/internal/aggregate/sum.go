package aggregate

import (
	"math/bits"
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
		addWords(sums, column.Cast[uint8](empty), groups, column.Values[int64](arg), column.Cast[uint8](arg.Nulls))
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

func addWords(sums []column.Int128, empty []uint8, groups []uint32, values []int64, nulls []uint8) {
	groups = groups[:len(values)]
	switch {
	case len(nulls) > 0:
		nulls = nulls[:len(values)]
		for row, value := range values {
			group, null := int(groups[row]), nulls[row]
			addWord(column.At(sums, group), value&(int64(null)-1))
			*column.At(empty, group) &= null
		}
	case len(sums) == 1:
		sums[0], _ = sums[0].Add(total(values))
		empty[0] &= uint8(1 - min(len(values), 1))
	case len(empty) < len(values) && !slices.Contains(empty, 1):
		for row, value := range values {
			addWord(column.At(sums, int(groups[row])), value)
		}
	default:
		for row, value := range values {
			addWord(&sums[groups[row]], value)
			*column.At(empty, int(groups[row])) = 0
		}
	}
}

// total adds the upper halves of fewer than 2^31 values apart from the whole ones, and so needs no carries.
func total(values []int64) column.Int128 {
	var wrapped, upper int64
	for ; len(values) >= 4; values = values[4:] {
		wrapped += values[0] + values[1] + values[2] + values[3]
		upper += values[0]>>32 + values[1]>>32 + values[2]>>32 + values[3]>>32
	}
	for _, value := range values {
		wrapped, upper = wrapped+value, upper+value>>32
	}
	sum := column.Int128{Lo: uint64(upper << 32), Hi: upper >> 32}
	addWord(&sum, wrapped-upper<<32)
	return sum
}

func addWord(sum *column.Int128, value int64) {
	lo, carry := bits.Add64(sum.Lo, uint64(value), 0)
	hi, _ := bits.Add64(uint64(sum.Hi), uint64(value>>63), carry)
	sum.Lo, sum.Hi = lo, int64(hi)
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
