package optimize

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
)

// findJoinKeys moves each join's equalities from its Condition to its Pairs. A key that is an expression is computed
// below the join.
//
//	a JOIN b ON a.k + 1 = b.k AND a.v < b.v  =>  pairs (a.k + 1, b.k), and the condition and range a.v < b.v
func findJoinKeys(plan *logical.Plan, _ table.Tables) {
	rewrite(plan, func(n *logical.Join) logical.Node { return withKeys(plan, n) })
}

func withKeys(plan *logical.Plan, n *logical.Join) *logical.Join {
	keyed := *n
	var rest terms
	for _, term := range n.Condition.Conjuncts() {
		sides, ok := logical.KeySides(term, n.Sides[0], n.Sides[1])
		if !ok {
			rest = append(rest, term)
			continue
		}
		pair := logical.KeyPair{NullsMatch: term.Op == expr.OpNotDistinct}
		for i, value := range sides {
			keyed.Sides[i], pair.Columns[i] = withColumn(plan, keyed.Sides[i], value)
		}
		keyed.Pairs = append(keyed.Pairs, pair)
	}
	findRanges(plan, &keyed, rest)
	keyed.Condition = rest.and()
	return &keyed
}

// findRanges chooses a join's Ranges among its other terms, which it changes to use their columns. It prefers two that
// bound one value from both sides.
func findRanges(plan *logical.Plan, n *logical.Join, rest terms) {
	const mostConsidered = 16
	var found []logical.Inequality
	var places []int
	for i, term := range rest {
		// Below the join, a value would also be computed for the rows that its keys keep from the term.
		if q, ok := logical.InequalityOf(term, n.Sides[0], n.Sides[1]); ok && len(found) < mostConsidered &&
			(n.Pairs == nil || !term.CanFailOnData()) {
			found, places = append(found, q), append(places, i)
		}
	}
	var chosen []int
	if found != nil {
		chosen = []int{0}
	}
	best := -1
	for j, second := range found {
		for i, first := range found[:j] {
			if score := narrowness(first, second); score > best {
				best, chosen = score, []int{i, j}
			}
		}
	}
	for _, i := range chosen {
		q := found[i]
		for side, value := range q.Sides {
			var c logical.Column
			n.Sides[side], c = withColumn(plan, n.Sides[side], value)
			q.Sides[side] = c.Expr()
		}
		n.Ranges, rest[places[i]] = append(n.Ranges, q), q.Term()
	}
}

func narrowness(a, b logical.Inequality) int {
	switch {
	case a.LeftIsLess() == b.LeftIsLess():
		return 0
	case a.Sides[0].Equal(b.Sides[0]) || a.Sides[1].Equal(b.Sides[1]):
		return 2
	}
	return 1
}

// withColumn returns a node that has a value as a column, beside those of n.
func withColumn(plan *logical.Plan, n logical.Node, value *expr.Expr) (logical.Node, logical.Column) {
	if value.Op == expr.OpColumn {
		return n, logical.Column{ID: value.Column, Type: value.Type}
	}
	added, columns := plan.NewColumn(value.Type), n.Columns()
	return logical.NewProject(n, append(slices.Clip(columns), added), append(logical.References(columns), value)), added
}
