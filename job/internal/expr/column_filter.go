package expr

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// compileColumnFilter handles the terms that a sieve can test on columns as they are. It returns nil for any other.
func compileColumnFilter(term *Expr, layout []ID) filter {
	tested := term
	if term.Op == OpAnd {
		tested = term.Args[0]
	}
	if len(tested.Args) == 0 || tested.Args[0].Op != OpColumn || !slices.Contains(layout, tested.Args[0].Column) {
		return nil
	}
	t, position := tested.Args[0].Type, slices.Index(layout, tested.Args[0].Column)
	if least, greatest, ok := boundsOf(term); ok {
		return boundsFilter(t, position, least, greatest)
	}
	how, compares := comparisons[term.Op]
	switch {
	case term.Op == OpIsNull || term.Op == OpIsNotNull:
		return nullFilter(position, term.Op == OpIsNull)
	case term.Op == OpIn && hasWordOrder(t) && len(term.Args) <= longList && every(term.Args[1:], (*Expr).isValue):
		return shortListFilter(t, position, term.Args[1:])
	case !compares:
		return nil
	case term.Args[1].isValue() && hasWordOrder(t): // Only <> has no bounds.
		return rangeFilter(t, position, uint64(wordOf(term.Args[1]))+1, math.MaxUint64-1)
	case term.Args[1].isValue() && t == double:
		return floatFilter(position, how, valueOf[float64](term.Args[1]))
	case term.Args[1].Op == OpColumn && hasWordOrder(t) && !t.Kind.IsUnsigned():
		return pairFilter(t, position, slices.Index(layout, term.Args[1].Column), how)
	}
	return nil
}

// hasWordOrder reports whether a type's values compare as whole numbers that an int64 holds.
func hasWordOrder(t column.Type) bool {
	return t.Width() > 0 && isWord(t) && !t.Kind.IsFloat() && t.Kind != column.Null
}

func wordOf(constant *Expr) int64 {
	var word [1]int64
	load(word[:], &column.Vector{Type: constant.Type, Len: 1, Data: constant.Value.Data})
	return word[0]
}

// boundsOf returns the range in which a term, or an AND of them, is true of one column. It may be empty.
func boundsOf(term *Expr) (least, greatest int64, ok bool) {
	if term.Op == OpAnd {
		least, greatest = math.MinInt64, math.MaxInt64
		for _, arg := range term.Args {
			from, to, ok := boundsOf(arg)
			if !ok || arg.Op == OpAnd || arg.Args[0].Column != term.Args[0].Args[0].Column {
				return 0, 0, false
			}
			least, greatest = max(least, from), min(greatest, to)
		}
		return least, greatest, true
	}
	if _, ok := comparisons[term.Op]; !ok || term.Op == opNotEqual || term.Args[0].Op != OpColumn ||
		!term.Args[1].isValue() || !hasWordOrder(term.Args[0].Type) {
		return 0, 0, false
	}
	switch word := wordOf(term.Args[1]); {
	case term.Op == OpEqual:
		return word, word, true
	case term.Op == OpLessEqual:
		return math.MinInt64, word, true
	case term.Op == OpGreaterEqual:
		return word, math.MaxInt64, true
	case term.Op == OpLess && word > math.MinInt64:
		return math.MinInt64, word - 1, true
	case term.Op == OpGreater && word < math.MaxInt64:
		return word + 1, math.MaxInt64, true
	}
	return math.MaxInt64, math.MinInt64, true
}

func boundsFilter(t column.Type, position int, least, greatest int64) filter {
	if t.Kind != column.Decimal {
		lowest, highest := limits(t)
		least, greatest = max(least, clampToWord(lowest)), min(greatest, clampToWord(highest))
	}
	if least > greatest {
		return func(_ *column.Batch, rows rowSet) error {
			clear(rows)
			return nil
		}
	}
	return rangeFilter(t, position, uint64(least), uint64(greatest-least))
}

func rangeFilter(t column.Type, position int, least, span uint64) filter {
	switch t.Width() {
	case 1:
		return rangeFilterOf(position, uint8(least), uint8(span))
	case 2:
		return rangeFilterOf(position, uint16(least), uint16(span))
	case 4:
		return rangeFilterOf(position, uint32(least), uint32(span))
	}
	return rangeFilterOf(position, least, span)
}

func rangeFilterOf[T unsigned](position int, least, span T) filter {
	values := sieveInput[T]{position: position}
	return func(b *column.Batch, rows rowSet) error {
		keepWithin(rows, values.read(b, rows), least, span)
		return nil
	}
}

func shortListFilter(t column.Type, position int, list []*Expr) filter {
	j := &junction{isOr: true}
	for _, item := range list {
		j.terms = append(j.terms, junctionTerm{filter: rangeFilter(t, position, uint64(wordOf(item)), 0)})
	}
	return j.keep
}

func floatFilter(position int, how comparison, constant float64) filter {
	least, greatest, outside := constant, constant, how.negated
	switch {
	case math.IsNaN(constant) || math.IsInf(constant, 0):
		return nil
	case how.ordered && how.swapped:
		least, outside = math.Inf(-1), !outside
	case how.ordered:
		least, greatest = math.Inf(-1), math.Nextafter(constant, math.Inf(-1))
	}
	values := sieveInput[float64]{position: position}
	return func(b *column.Batch, rows rowSet) error {
		keepBetween(rows, values.read(b, rows), least, greatest, outside)
		return nil
	}
}

func pairFilter(t column.Type, left, right int, how comparison) filter {
	switch {
	case right >= 0 && t.Width() == 4:
		return pairFilterOf[int32](left, right, how)
	case right >= 0 && t.Width() == 8:
		return pairFilterOf[int64](left, right, how)
	}
	return nil
}

func pairFilterOf[T int32 | int64](leftPosition, rightPosition int, how comparison) filter {
	left, right := sieveInput[T]{position: leftPosition}, sieveInput[T]{position: rightPosition}
	return func(b *column.Batch, rows rowSet) error {
		keepCompared(rows, left.read(b, rows), right.read(b, rows), how)
		return nil
	}
}

func nullFilter(position int, wantsNulls bool) filter {
	return func(b *column.Batch, rows rowSet) error {
		if nulls := b.Columns[position].Nulls; len(nulls) > 0 {
			keepWithin(rows, flags(nulls), bit(wantsNulls), 0)
		} else if wantsNulls {
			clear(rows)
		}
		return nil
	}
}

// sieveInput is a column that a sieve reads.
type sieveInput[T column.Fixed] struct {
	position int
	sparse   []T
}

// read removes the rows that are NULL, and returns a value for each of b's. Only those of the set are sure to be right.
func (o *sieveInput[T]) read(b *column.Batch, rows rowSet) []T {
	v := b.Columns[o.position]
	rows.removeNulls(v)
	if v.Encoding() == column.Flat || rows.count() > b.Rows/4 {
		return column.Values[T](v.Flat())[:b.Rows]
	}
	o.sparse = column.Sized(o.sparse, b.Rows)
	values, base, indices := o.sparse, column.Values[T](v.Base()), v.Indices()
	for i, block := range rows {
		for ; block != 0; block &= block - 1 {
			row := i*blockRows + bits.TrailingZeros64(block)
			values[row] = base[indices[row]]
		}
	}
	return values
}
