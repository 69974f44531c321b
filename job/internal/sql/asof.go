package sql

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// asOf is the condition of an ASOF join, taken apart.
type asOf struct {
	logical.Inequality              // by which the nearest row is found
	term               *expr.Expr   // that says so
	keys               []*expr.Expr // of the right side: rows that differ in one don't compete
	filters            []*expr.Expr // of the right side alone
	hasOthers          bool         // conditions of both sides that are neither
}

func (b *binder) takeApart(at int, kind logical.JoinKind, left, right logical.Node, conjuncts []*expr.Expr) (a asOf) {
	for _, term := range conjuncts {
		keys, isKey := logical.KeySides(term, left, right)
		inequality, isInequality := logical.InequalityOf(term, left, right)
		switch isRights := logical.Covers(right.Columns(), term); {
		case logical.Covers(left.Columns(), term):
		case isRights && kind.KeepsUnmatched(1):
			a.keys = append(a.keys, term)
		case isRights:
			a.filters = append(a.filters, term)
		case isKey:
			a.keys = append(a.keys, keys[1])
		case !isInequality || inequality.NullPasses != [2]bool{}:
			a.hasOthers = true
		case a.Op != "":
			panic(refuse(at, "an ASOF join takes only one condition with <, <=, > or >= between its sides; "+
				"move the others to WHERE"))
		default:
			a.Inequality, a.term = inequality, term
		}
	}
	if a.Op == "" {
		panic(refuse(at, "an ASOF join needs a condition with <, <=, > or >= between its sides, "+
			"such as a.time >= b.time"))
	}
	return a
}

// joinAsOf gives each right row the stretch of values that it is the nearest to, which ends where the next row's
// starts. That leaves a range join.
func (b *binder) joinAsOf(at int, kind logical.JoinKind, left, right logical.Node, condition *expr.Expr) logical.Node {
	a := b.takeApart(at, kind, left, right, condition.Conjuncts())
	looksBack := !a.LeftIsLess()
	if a.hasOthers {
		nearest := orderKey{at, a.Sides[1], column.Order{Descending: looksBack}}
		return b.joinNearest(kind, left, right, condition, nearest)
	}
	var computed, ofLeft extension
	var w logical.Windowing
	for _, key := range a.keys {
		w.Keys = appendNew(w.Keys, computed.add(b, at, key))
	}
	start := computed.add(b, at, a.Sides[1])
	end := b.newColumn(start.Type)
	w.Order = []logical.SortKey{{Column: start, Order: column.Order{Descending: !looksBack}}}
	w.Calls = []logical.WindowCall{
		{Function: logical.Lead, Args: []logical.Column{start}, N: logical.Amount{Constant: 1}, Out: end},
	}
	stretches := logical.NewWindow(computed.over(logical.NewFilter(right, expr.And(a.filters...))), w)
	value := ofLeft.add(b, at, a.Sides[0]).Expr()
	rest := slices.DeleteFunc(condition.Conjuncts(), func(term *expr.Expr) bool {
		return term == a.term || slices.Contains(a.filters, term)
	})
	fromStart := logical.Inequality{Sides: [2]*expr.Expr{value, start.Expr()}, Op: a.Op}
	toEnd := logical.Inequality{Sides: [2]*expr.Expr{value, end.Expr()}, Op: opposites[a.Op]}
	toEnd.NullPasses[1] = true
	rest = append(rest, fromStart.Term(), toEnd.Term())
	return logical.NewJoin(kind, ofLeft.over(left), stretches, expr.And(rest...))
}

// joinNearest joins each left row with the first of those that meet any condition. It looks at all of them.
func (b *binder) joinNearest(
	kind logical.JoinKind, left, right logical.Node, condition *expr.Expr, nearest orderKey,
) logical.Node {
	if kind.KeepsUnmatched(1) {
		panic(refuse(nearest.at, "a %s ASOF join can relate its sides only by equalities and one inequality", kind))
	}
	outer := map[expr.ID]*expr.Expr{}
	for _, c := range left.Columns() {
		outer[c.ID] = expr.Outer(c.Expr())
	}
	var computed extension
	order := b.sortKeys(&computed, []orderKey{nearest})
	matches := computed.over(logical.NewFilter(right, condition.Substitute(outer)))
	return logical.NewJoin(kind, left, logical.NewLimit(logical.NewSort(matches, order), 1, 0), nil)
}
