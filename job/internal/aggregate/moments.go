package aggregate

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// The statistics keep means, and sums of squared distances from them. Sums of squares would be simpler, but lose all
// digits where the values are large and close together. Two states merge as Chan, Golub and LeVeque showed, and a row
// is the state of one value.

// spread is the state of one variable.
type spread struct{ count, mean, squares float64 }

func (s spread) with(other spread) spread {
	if s.count == 0 {
		return other
	}
	count, distance := s.count+other.count, other.mean-s.mean
	mean := s.mean + distance*other.count/count
	return spread{count, mean, s.squares + other.squares + distance*(other.mean-mean)*other.count}
}

// pairs is the state of two variables. As in SQL's functions, the dependent one comes first.
type pairs struct {
	y, x     spread
	products float64 // of the two distances from the means
}

func (p pairs) with(other pairs) pairs {
	if p.x.count == 0 {
		return other
	}
	y := p.y.with(other.y)
	shift := (other.x.mean - p.x.mean) * (other.y.mean - y.mean) * other.x.count
	return pairs{y, p.x.with(other.x), p.products + other.products + shift}
}

// statistic gives the result for a group that has rows, or reports that it is NULL.
type statistic func(pairs) (result float64, ok bool)

func populationVariance(p pairs) (float64, bool) { return p.y.squares / p.y.count, true }
func sampleVariance(p pairs) (float64, bool)     { return p.y.squares / (p.y.count - 1), p.y.count > 1 }

func rooted(variance statistic) statistic {
	return func(p pairs) (float64, bool) {
		v, ok := variance(p)
		return math.Sqrt(v), ok
	}
}

func populationCovariance(p pairs) (float64, bool) { return p.products / p.y.count, true }
func sampleCovariance(p pairs) (float64, bool)     { return p.products / (p.y.count - 1), p.y.count > 1 }

func correlation(p pairs) (float64, bool) {
	if p.x.squares == 0 || p.y.squares == 0 {
		return math.NaN(), true
	}
	n := p.y.count
	return p.products / n / (math.Sqrt(p.x.squares/n) * math.Sqrt(p.y.squares/n)), true
}

func slope(p pairs) (float64, bool) {
	if p.x.squares == 0 {
		return math.NaN(), true
	}
	return p.products / p.x.squares, true
}

func intercept(p pairs) (float64, bool) {
	return p.y.mean - p.products/p.x.squares*p.x.mean, p.x.squares != 0
}

func determination(p pairs) (float64, bool) {
	if p.y.squares == 0 {
		return 1, p.x.squares != 0
	}
	r, _ := correlation(p)
	return r * r, p.x.squares != 0
}

// The columns of a state. That of one variable has only the first three.
const (
	countColumn = iota
	meanColumn
	squaresColumn
	xMeanColumn
	xSquaresColumn
	productsColumn
)

func ofSpread(s statistic) func(Call) (Function, error) { return bindMoments(s, 1, squaresColumn+1) }
func ofPairs(s statistic) func(Call) (Function, error)  { return bindMoments(s, 2, productsColumn+1) }

func bindMoments(s statistic, arguments, columns int) func(Call) (Function, error) {
	return func(c Call) (Function, error) {
		args, err := c.doubles(arguments)
		state := slices.Repeat([]column.Type{double}, columns)
		return Function{Args: args, State: state, Result: double, New: func() Accumulator {
			return &moments{newFixedState(false, state...), s, column.NewVector(double)}
		}}, err
	}
}

type moments struct {
	fixedState
	statistic statistic
	results   *column.Vector
}

// states views the columns of some states.
type states [productsColumn + 1][]float64

func statesOf(columns []*column.Vector) (s states) {
	for i, v := range columns {
		s[i] = column.Values[float64](v)
	}
	return s
}

func (s *states) hasPairs() bool { return len(s[productsColumn]) > 0 }

func (s *states) get(i int) pairs {
	p := pairs{y: spread{s[countColumn][i], s[meanColumn][i], s[squaresColumn][i]}}
	if s.hasPairs() {
		p.x, p.products = spread{p.y.count, s[xMeanColumn][i], s[xSquaresColumn][i]}, s[productsColumn][i]
	}
	return p
}

func (s *states) add(i int, other pairs) {
	p := s.get(i)
	if s.hasPairs() {
		p = p.with(other)
		s[xMeanColumn][i], s[xSquaresColumn][i], s[productsColumn][i] = p.x.mean, p.x.squares, p.products
	} else {
		p.y = p.y.with(other.y)
	}
	s[countColumn][i], s[meanColumn][i], s[squaresColumn][i] = p.y.count, p.y.mean, p.y.squares
}

func (m *moments) Update(groups []uint32, args []*column.Vector) {
	own, ys, xs := statesOf(m.fetch(groups)), args[0], args[len(args)-1]
	y, x := column.Values[float64](ys), column.Values[float64](xs)
	counts, means, squares, hasPairs := own[countColumn], own[meanColumn], own[squaresColumn], own.hasPairs()
	for row, group := range groups {
		if ys.IsNull(row) || xs.IsNull(row) {
			continue
		}
		counts[group]++
		count := counts[group]
		_, yAfter := takeValue(y[row], count, &means[group], &squares[group])
		if hasPairs {
			xBefore, _ := takeValue(x[row], count, &own[xMeanColumn][group], &own[xSquaresColumn][group])
			own[productsColumn][group] += xBefore * yAfter
		}
	}
}

// takeValue is spread.with for one value, which makes the count. It returns the value's distance from the mean, before
// and after.
func takeValue(value, count float64, mean, squares *float64) (before, after float64) {
	before = value - *mean
	*mean += before / count
	after = value - *mean
	if count > 1 { // One value has no spread, even if it is not finite.
		*squares += before * after
	}
	return before, after
}

func (m *moments) Merge(groups []uint32, state []*column.Vector) {
	own, others := statesOf(m.fetch(groups)), statesOf(state)
	for row, group := range groups {
		if other := others.get(row); other.y.count > 0 {
			own.add(int(group), other)
		}
	}
}

func (m *moments) Finish() (*column.Vector, error) {
	own := statesOf(m.columns)
	results := column.Resize[float64](m.results, m.columns[0].Len)
	nulls := m.results.NullFlags()
	for group := range results {
		p := own.get(group)
		result, ok := m.statistic(p)
		results[group], nulls[group] = result, !ok || p.y.count == 0
		if !nulls[group] && !own.hasPairs() && (math.IsNaN(result) || math.IsInf(result, 0)) {
			return nil, fault.Invalidf("a variance or standard deviation is out of range: its values are too large, " +
				"or have a NaN or an infinity; leave those out with FILTER (WHERE isfinite(...))")
		}
	}
	return m.results, nil
}
