package physical

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/tree"
)

// interval holds a column's values between two bounds, of which either may be nil.
type interval struct {
	column          expr.ID
	of              column.Type
	least, greatest *column.Scalar
}

// bound lets the scan that a column of n comes from skip the data outside an interval. It passes no node where
// dropping a row of the input could change other rows of the result.
func bound(n Node, in interval) Node {
	switch n := n.(type) {
	case *Scan:
		at := logical.Position(n.Out, in.column)
		if at < 0 || n.Whole {
			return n
		}
		bounded := *n
		bounded.Bounds = append(slices.Clip(n.Bounds), column.Bound{Column: at, Min: in.least, Max: in.greatest})
		return &bounded
	case *Project:
		in.column = n.source(in.column)
	case *Filter, *Sieve, *BroadcastJoin, *Unnest:
	default:
		return n
	}
	return tree.WithInput(n, 0, bound(n.Inputs()[0], in))
}

// boundByCondition lets n's scan skip the data that a condition on n's rows would drop.
func boundByCondition(n Node, condition *expr.Expr) Node {
	for _, in := range intervalsOf(condition) {
		n = bound(n, in)
	}
	return n
}

// intervalsOf returns intervals that hold wherever a condition does.
func intervalsOf(condition *expr.Expr) []interval {
	var all []interval
	for _, term := range condition.Conjuncts() {
		if term.Op == expr.OpOr {
			all = append(all, hulls(term)...)
		} else if in := intervalOf(term); in.least != nil || in.greatest != nil {
			all = append(all, in)
		}
	}
	return all
}

// intervalOf reads a comparison of a column with constants.
func intervalOf(term *expr.Expr) interval {
	if len(term.Args) < 2 {
		return interval{}
	}
	subject, values, reversed := term.Args[0], term.Args[1:], false
	if subject.Op == expr.OpConstant && term.Op != expr.OpIn {
		subject, values, reversed = term.Args[1], term.Args[:1], true
	}
	isOther := func(e *expr.Expr) bool { return e.Op != expr.OpConstant || e.Value.Null || e.Type != subject.Type }
	if subject.Op != expr.OpColumn || !subject.Type.IsKey() || slices.ContainsFunc(values, isOther) {
		return interval{}
	}
	in := interval{column: subject.Column, of: subject.Type}
	compare := func(a, b *expr.Expr) int { return column.Compare(in.of, a.Value.Data, b.Value.Data) }
	switch term.Op {
	case expr.OpEqual, expr.OpIn:
		in.least, in.greatest = &slices.MinFunc(values, compare).Value, &slices.MaxFunc(values, compare).Value
		return in
	case expr.OpLess, expr.OpLessEqual:
		in.greatest = &values[0].Value
	case expr.OpGreater, expr.OpGreaterEqual:
		in.least = &values[0].Value
	}
	if reversed {
		in.least, in.greatest = in.greatest, in.least
	}
	return in
}

// hulls returns, for each column that every branch of an OR bounds, the least interval that holds them all.
func hulls(or *expr.Expr) []interval {
	all := intersect(intervalsOf(or.Args[0]))
	for _, branch := range or.Args[1:] {
		var wider []interval
		for _, in := range intersect(intervalsOf(branch)) {
			if at := slices.IndexFunc(all, in.hasSameColumn); at >= 0 {
				in.least = in.outer(in.least, all[at].least, -1)
				in.greatest = in.outer(in.greatest, all[at].greatest, 1)
				wider = append(wider, in)
			}
		}
		all = slices.DeleteFunc(wider, func(in interval) bool { return in.least == nil && in.greatest == nil })
	}
	return all
}

// intersect returns one interval for each column. Of two bounds on one side it takes either, as both hold.
func intersect(intervals []interval) []interval {
	var all []interval
	for _, in := range intervals {
		if at := slices.IndexFunc(all, in.hasSameColumn); at >= 0 {
			all[at].least, all[at].greatest = cmp.Or(all[at].least, in.least), cmp.Or(all[at].greatest, in.greatest)
		} else {
			all = append(all, in)
		}
	}
	return all
}

func (in interval) hasSameColumn(other interval) bool { return in.column == other.column }

// outer returns the bound that lies further in a direction, -1 or 1. No bound lies furthest.
func (in interval) outer(a, b *column.Scalar, direction int) *column.Scalar {
	switch {
	case a == nil || b == nil:
		return nil
	case column.Compare(in.of, a.Data, b.Data)*direction >= 0:
		return a
	}
	return b
}

// boundByKeys returns the side of a join opposite a measured one, told to skip data beyond the measured keys.
func (p *planner) boundByKeys(join JoinSpec, measured int) Node {
	other := join.Sides[1-measured]
	if join.Kind.KeepsUnmatched(1 - measured) {
		return other
	}
	for _, pair := range join.Pairs {
		e, known := join.Sides[measured].(*Read).Shuffle.ExtremesOf(pair.Columns[measured], p.outputs)
		if known && !pair.NullsMatch {
			other = boundByExtremes(other, pair.Columns[1-measured], e)
		}
	}
	return other
}

// boundByExtremes lets n's scan skip the data in which a column lies beyond some keys.
func boundByExtremes(n Node, c logical.Column, e Extremes) Node {
	least, greatest := column.ScalarOf(e.Least), column.ScalarOf(e.Greatest)
	switch {
	case !HasExtremes(c.Type):
		return n
	case c.Type.Width() == 4:
		const limit = 1 << 31
		narrow := func(v int64) column.Scalar { return column.ScalarOf(int32(min(max(v, -limit), limit-1))) }
		least, greatest = narrow(e.Least), narrow(e.Greatest)
	}
	return bound(n, interval{c.ID, c.Type, &least, &greatest})
}
