package expr

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/text"
)

// comparison describes an operator by = or <. That is enough because every type's order is total: NaN equals itself
// and follows all other floats.
type comparison struct{ ordered, swapped, negated bool }

var comparisons = map[string]comparison{
	OpEqual:        {},
	opNotEqual:     {negated: true},
	OpLess:         {ordered: true},
	OpGreater:      {ordered: true, swapped: true},
	OpGreaterEqual: {ordered: true, negated: true},
	OpLessEqual:    {ordered: true, swapped: true, negated: true},
}

var mirrors = map[string]string{
	OpLess: OpGreater, OpGreater: OpLess, OpLessEqual: OpGreaterEqual, OpGreaterEqual: OpLessEqual,
}

// bindComparison puts a constant on the right, where the planner and the filters look for it.
func bindComparison(op string) binder {
	return func(args []*Expr) (*Expr, error) {
		if args[0].isConstant() && !args[1].isConstant() {
			return Call(cmp.Or(mirrors[op], op), args[1], args[0])
		}
		return bindCompared(args, !comparisons[op].ordered)
	}
}

func bindCompared(args []*Expr, equality bool) (*Expr, error) {
	t, err := comparedType(args, equality)
	if err != nil {
		return nil, err
	}
	converted := convertAll(args, t)
	for i, arg := range args {
		if arg.isStringLiteral() && !converted[i].isConstant() && t != varchar {
			return nil, mismatchf("cannot compare %s with %s, which is not of that type", t, arg.Format(nil))
		}
	}
	if own := args[0].Type; own != t && !args[0].isConstant() && keepsOrder(own, t) {
		narrowed := convertAll(converted[1:], own)
		if every(narrowed, (*Expr).isConstant) &&
			slices.EqualFunc(convertAll(narrowed, t), converted[1:], (*Expr).Equal) {
			return typed(boolean, append(args[:1], narrowed...)...), nil
		}
	}
	return typed(boolean, converted...), nil
}

func comparedType(args []*Expr, equality bool) (column.Type, error) {
	rule := wider
	if equality {
		rule = widerForEquality
	}
	t, err := commonType(args, func(a, b column.Type) (column.Type, bool) {
		if b == jsonText {
			a, b = b, a
		}
		if a == jsonText { // It is read as the other type.
			return b, canCast(a, b)
		}
		return rule(a, b)
	}, "compare")
	if err == nil && t.Kind.IsNested() && !t.Sortable() {
		return t, mismatchf("cannot compare values of type %s", t)
	}
	return t, err
}

// widerForEquality also parses text as the other side's type, unless that is a number.
func widerForEquality(a, b column.Type) (column.Type, bool) {
	if b == varchar || b == boolean && a != varchar {
		a, b = b, a
	}
	if a == varchar && !b.Kind.IsNumber() {
		return b, canCast(a, b)
	}
	if a == boolean && b.Kind == column.Decimal {
		a = column.DecimalType(1, 0)
	} else if a == boolean && b.Kind.IsFloat() {
		a = b
	}
	return wider(a, b)
}

// keepsOrder reports whether a cast keeps distinct values distinct and in order.
func keepsOrder(from, to column.Type) bool {
	switch {
	case isExact(from.Kind) && to == double:
		return wholeDigits(from)+int(from.Scale) <= 15
	case isExact(from.Kind):
		return isExact(to.Kind)
	}
	return from.Kind == column.Float32 && to == double || isInstant(from.Kind) && isTimestamp(to.Kind)
}

func compareKernel(e *Expr) (kernel, error) {
	compare := comparator(e.Args[0].Type, comparisons[e.Op])
	return func(c *call) error {
		compare(results[bool](c), c.args[0], c.args[1])
		return nil
	}, nil
}

func distinctKernel(e *Expr) (kernel, error) {
	distinct := e.Op == opDistinct
	compare := comparator(e.Args[0].Type, comparison{negated: distinct})
	return func(c *call) error {
		out, a, b := results[bool](c), c.args[0], c.args[1]
		compare(out, a, b)
		if len(a.Nulls)+len(b.Nulls) > 0 {
			for row := range out {
				if a.IsNull(row) || b.IsNull(row) {
					out[row] = a.IsNull(row) == b.IsNull(row) != distinct
				}
			}
		}
		return nil
	}, nil
}

// comparator returns a function that compares two vectors' values, without regard to NULLs.
func comparator(t column.Type, how comparison) func(out []bool, a, b *column.Vector) {
	var compare func(out []bool, a, b *column.Vector, how comparison)
	switch width := t.Width(); {
	case t.Kind.IsNested():
		compare = compareNested
	case width == 0:
		compare = compareBytes
	case t.Kind == column.Float32:
		compare = compareFloats[float32]
	case t.Kind == column.Float64:
		compare = compareFloats[float64]
	case width == 16 || t.Kind.IsUnsigned():
		compare = new(wideComparator).compare
	case width == 1:
		compare = compareWords[int8]
	case width == 2:
		compare = compareWords[int16]
	case width == 4:
		compare = compareWords[int32]
	default:
		compare = compareWords[int64]
	}
	return func(out []bool, a, b *column.Vector) {
		if how.swapped {
			a, b = b, a
		}
		compare(out, a, b, how)
	}
}

func compareWords[T signed](out []bool, left, right *column.Vector, how comparison) {
	a, b := column.Values[T](left)[:len(out)], column.Values[T](right)[:len(out)]
	if how.ordered {
		for i := range out {
			out[i] = a[i] < b[i] != how.negated
		}
		return
	}
	for i := range out {
		out[i] = a[i] == b[i] != how.negated
	}
}

func compareFloats[T float](results []bool, left, right *column.Vector, how comparison) {
	out, negated := flags(results), bit(how.negated)
	a, b := column.Values[T](left)[:len(out)], column.Values[T](right)[:len(out)]
	if how.ordered {
		for i := range out {
			out[i] = bit(a[i] >= b[i]) | bit(isNaN(a[i])) ^ 1 ^ negated
		}
		return
	}
	for i := range out {
		out[i] = bit(a[i] == b[i]) | bit(isNaN(a[i]))&bit(isNaN(b[i])) ^ negated
	}
}

func isNaN[T float](f T) bool { return math.IsNaN(float64(f)) }

func compareBytes(out []bool, a, b *column.Vector, how comparison) {
	if how.ordered {
		for i := range out {
			out[i] = bytes.Compare(bytesAt(a, i), bytesAt(b, i)) < 0 != how.negated
		}
		return
	}
	if b.Len == 1 && a.Len == len(out) {
		matchStarts(out, a, b.Bytes(0), 0)
		if how.negated {
			negate(out, out)
		}
		return
	}
	for i := range out {
		out[i] = bytes.Equal(bytesAt(a, i), bytesAt(b, i)) != how.negated
	}
}

func compareNested(out []bool, a, b *column.Vector, how comparison) {
	for i := range out {
		order := column.CompareRows(a, i, b, i)
		out[i] = (how.ordered && order < 0 || !how.ordered && order == 0) != how.negated
	}
}

type wideComparator struct{ left, right wideBuffer }

func (w *wideComparator) compare(out []bool, left, right *column.Vector, how comparison) {
	a, b := w.left.keys(left)[:len(out)], w.right.keys(right)[:len(out)]
	if how.ordered {
		for i := range out {
			_, borrow := bits.Sub64(a[i].Lo, b[i].Lo, 0)
			_, borrow = bits.Sub64(uint64(a[i].Hi)^1<<63, uint64(b[i].Hi)^1<<63, borrow)
			out[i] = borrow != 0 != how.negated
		}
		return
	}
	for i := range out {
		out[i] = a[i] == b[i] != how.negated
	}
}

// keys returns numbers that are equal where a fixed-width vector's values are. Except for floats, they keep the order.
func (w *wideBuffer) keys(v *column.Vector) []int128 {
	switch {
	case v.Type == interval:
		w.values = column.Sized(w.values, v.Len)
		for i, span := range column.Values[column.Span](v) {
			w.values[i], _ = duration(span)
		}
	case v.Type.Kind == column.Float32:
		w.values = floatKeys(column.Sized(w.values, v.Len), column.Values[float32](v))
	case v.Type.Kind == column.Float64:
		w.values = floatKeys(column.Sized(w.values, v.Len), column.Values[float64](v))
	default:
		return w.widen(v)
	}
	return w.values
}

// duration returns the microseconds by which intervals are compared. They always fit.
func duration(span column.Span) (int128, bool) {
	return product(int64(span.Months)*daysPerMonth+int64(span.Days), text.MicrosPerDay).Add(wide(span.Micros))
}

func floatKeys[T float](keys []int128, values []T) []int128 {
	for i, f := range values {
		keys[i] = int128{Hi: int64(bit(isNaN(f)))}
		if f != 0 && !isNaN(f) {
			keys[i].Lo = math.Float64bits(float64(f))
		}
	}
	return keys
}
