package aggregate

import (
	"errors"
	"math"
	"math/bits"

	"github.com/tenon/tenon/job/internal/column"
)

// holistic returns a function of one sortable value.
func holistic(c Call, place func(Tally) float64) (Function, error) {
	if err := c.checkOneSortable(); err != nil {
		return Function{}, err
	}
	return Function{Args: c.Args, Result: c.Args[0], Place: place}, nil
}

func bindMode(c Call) (Function, error) {
	f, err := holistic(c, func(t Tally) float64 { return float64(t.Commonest) })
	f.NeedsCommonest = true
	return f, err
}

func (c Call) fraction() (float64, error) {
	if values := column.Cast[float64](c.Constant.Data); len(values) == 1 && 0 <= values[0] && values[0] <= 1 {
		return values[0], nil
	}
	return 0, errors.New("takes a constant fraction from 0 to 1")
}

// bindDiscreteQuantile gives the first value at or before which the fraction of all values lies.
func bindDiscreteQuantile(c Call) (Function, error) {
	fraction, err := c.fraction()
	if err != nil {
		return Function{}, err
	}
	const billion = 1e9
	billionths := math.Round(fraction * billion)
	return holistic(c, func(t Tally) float64 {
		n := float64(t.Count)
		covered := n - math.Floor(n-n*fraction)
		if billionths/billion == fraction { // It was written as a decimal, and 0.7 of 10 must be 7 and no more.
			high, low := bits.Mul64(uint64(t.Count), uint64(billionths))
			whole, rest := bits.Div64(high, low, billion)
			covered = float64(whole + min(rest, 1))
		}
		return max(covered, 1) - 1
	})
}

// CanBlend reports whether there are values between two of a type, once they are cast as a continuous quantile has it.
func CanBlend(t column.Type) bool {
	return t.Kind == column.Null || t.Kind.IsNumber() || t.Kind >= column.Date && t.Kind <= column.TimestampTZ
}

func bindContinuousQuantile(c Call) (Function, error) {
	fraction, err := c.fraction()
	if err != nil {
		return Function{}, err
	}
	f, err := holistic(c, func(t Tally) float64 { return float64(t.Count-1) * fraction })
	switch kind := f.Result.Kind; {
	case err != nil:
	case !CanBlend(f.Result):
		err = notANumber(f.Result)
	case kind == column.Date:
		f.Result = column.Timestamp.Type()
	case kind == column.Null || kind.IsInteger() || f.Result == column.DecimalType(column.MaxPrecision, 0): // HUGEINT
		f.Result = double
	}
	f.Args = []column.Type{f.Result}
	return f, err
}

// Blend moves each of the values in low towards that in high, by the fraction of its place. It rounds as DuckDB does.
func Blend(low, high *column.Vector, places []float64) {
	switch kind := low.Type.Kind; {
	case kind == column.Float32:
		blend(low, high, places, func(a, b float32, w float64) float32 {
			return float32(mix(float64(a), float64(b), w))
		})
	case kind == column.Float64:
		blend(low, high, places, mix)
	case kind == column.Decimal && low.Type.Width() == 8:
		blend(low, high, places, func(a, b int64, w float64) int64 { return a + int64(float64(b-a)*w) })
	case kind == column.Decimal:
		blend(low, high, places, mixLong)
	case low.Type.Width() == 8:
		blend(low, high, places, func(a, b int64, w float64) int64 {
			return int64(math.Round(mix(float64(a), float64(b), w)))
		})
	}
}

func blend[T column.Fixed](low, high *column.Vector, places []float64, between func(a, b T, weight float64) T) {
	results, highs := column.Values[T](low), column.Values[T](high)
	for row, place := range places {
		if _, weight := math.Modf(place); weight > 0 && !low.IsNull(row) {
			results[row] = between(results[row], highs[row], weight)
		}
	}
}

// mix converts its products, which keeps the compiler from fusing them into the sum on some processors.
func mix(a, b, weight float64) float64 { return float64(a*(1-weight)) + float64(b*weight) }

func mixLong(a, b column.Int128, weight float64) column.Int128 {
	mixed, _ := column.Int128OfFloat(math.Trunc(mix(a.Float(), b.Float(), weight)))
	if b.Less(a) {
		a, b = b, a
	}
	if mixed.Less(a) { // A DOUBLE has too few digits.
		return a
	}
	if b.Less(mixed) {
		return b
	}
	return mixed
}
