package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/expr"
)

// Optimize rewrites a bound query before any stage is planned: it pushes filters down, orders the joins, finds their
// keys, and drops what the result doesn't need.
func Optimize(bound *Query, tables Tables) *Query {
	q := *bound
	root := dropSorts(pick(q.Root, q.Root.Columns), true)
	root = optimizer{estimator{tables: tables}}.push(root, nil)
	q.Root = prune(q.findKeys(root), IDs(root.Columns))
	numberJoins(q.Root)
	return &q
}

// numberJoins marks the joins that users would recognise: not those that only attach a subquery's value or flags.
func numberJoins(root *Node) {
	count := 0
	root.Walk(func(n *Node) {
		if n.Op != OpJoin || n.Kind == Mark || len(n.Pairs) == 0 && n.Condition == nil {
			return
		}
		count++
		n.Number = count
		for side, input := range n.Inputs {
			var tables []string
			input.Walk(func(below *Node) {
				if below.Op == OpScan && !slices.Contains(tables, below.Table) {
					tables = append(tables, below.Table)
				}
			})
			n.Sides[side] = cmp.Or(strings.Join(tables, "+"), "constants")
		}
	})
}

// dropSorts removes the sorts whose order neither a limit nor the result would show.
func dropSorts(n *Node, orderShows bool) *Node {
	if n.Op == OpSort && !orderShows {
		return dropSorts(n.Inputs[0], false)
	}
	orderShows = n.Op == OpLimit || orderShows && (n.Op == OpProject || n.Op == OpFilter)
	return n.mapInputs(func(input *Node) *Node { return dropSorts(input, orderShows) })
}

type optimizer struct{ estimator }

// push returns n under the given conditions, each applied as early as it can be. Conditions keep their order, inner
// ones first, as an earlier one may guard a cast in a later one.
func (o optimizer) push(n *Node, terms []*expr.Expr) *Node {
	switch n.Op {
	case OpFilter:
		return o.push(n.Inputs[0], append(factor(n.Condition), terms...))
	case OpJoin:
		return o.pushIntoJoin(n, terms)
	case OpSort:
		return n.with(o.push(n.Inputs[0], terms))
	case OpProject:
		defined := definitions(n.Columns, n.Lists[0])
		below, above := divide(terms, func(term *expr.Expr) bool { return len(n.Lists) == 1 && cheapToInline(term, defined) })
		return Filter(n.with(o.push(n.Inputs[0], substitute(below, defined))), expr.And(above...))
	case OpUnion:
		return n.mapInputs(func(input *Node) *Node {
			input = pick(input, input.Columns) // Reordering joins must not move the columns.
			return o.push(input, substitute(terms, definitions(n.Columns, references(input.Columns))))
		})
	case OpAggregate, OpWindow:
		below, above := divide(terms, func(term *expr.Expr) bool { return len(n.Keys) > 0 && covers(n.Keys, term) })
		return Filter(n.with(o.push(n.Inputs[0], below)), expr.And(above...))
	}
	return Filter(n.mapInputs(func(input *Node) *Node { return o.push(input, nil) }), expr.And(terms...))
}

func (o optimizer) pushIntoJoin(n *Node, terms []*expr.Expr) *Node {
	if n.Kind == Right {
		n = n.swapped()
	}
	if n = tighten(n, terms); n.Kind == Inner {
		return o.orderJoins(n, terms)
	}
	var below [2][]*expr.Expr
	if n.Kind != Full {
		below[0], terms = divide(terms, func(term *expr.Expr) bool { return covers(n.Inputs[0].Columns, term) })
	}
	on := factor(n.Condition)
	for side, input := range n.Inputs {
		var own []*expr.Expr
		own, on = divide(on, func(term *expr.Expr) bool { return !n.Kind.KeepsUnmatched(side) && covers(input.Columns, term) })
		below[side] = append(below[side], own...)
	}
	joined := n.with(o.push(n.Inputs[0], below[0]), o.push(n.Inputs[1], below[1]))
	joined.Condition = expr.And(on...)
	return Filter(joined, expr.And(terms...))
}

// tighten turns an outer join into a narrower one, if the conditions above it would drop the rows that it pads.
func tighten(n *Node, terms []*expr.Expr) *Node {
	needs := func(input int) bool {
		padded := func(id expr.ID) bool { return Position(n.Inputs[input].Columns, id) >= 0 }
		return slices.ContainsFunc(terms, func(term *expr.Expr) bool { return term.RejectsNulls(padded) })
	}
	narrower := *n
	switch {
	case n.Kind == Left && needs(1):
		narrower.Kind = Inner
	case n.Kind == Full && needs(0):
		narrower.Kind = Left
	case n.Kind == Full && needs(1):
		return tighten(n.swapped(), terms)
	default:
		return n
	}
	return tighten(&narrower, terms)
}

// factor returns a condition's conjuncts, among them what all branches of an OR have in common, which is often the
// key of a join.
func factor(condition *expr.Expr) []*expr.Expr {
	var terms []*expr.Expr
	for _, term := range condition.Conjuncts() {
		if term.Op == expr.OpOr {
			common := term.Args[0].Conjuncts()
			for _, branch := range term.Args[1:] {
				has := branch.Conjuncts()
				common = slices.DeleteFunc(common, func(e *expr.Expr) bool { return e.CanFail() || !slices.ContainsFunc(has, e.Equal) })
			}
			terms = append(terms, common...)
		}
		terms = append(terms, term)
	}
	return terms
}

// cheapToInline keeps a chain of projections from making a condition grow exponentially.
func cheapToInline(term *expr.Expr, defined map[expr.ID]*expr.Expr) bool {
	const maxAddedNodes = 256
	added := 0
	for _, id := range term.AppendColumns(nil) {
		added += countNodes(defined[id]) - 1
	}
	return added == 0 || added+countNodes(term) <= maxAddedNodes
}

func countNodes(e *expr.Expr) int {
	count := 1
	for _, arg := range e.Args {
		count += countNodes(arg)
	}
	return count
}

func substitute(terms []*expr.Expr, defined map[expr.ID]*expr.Expr) []*expr.Expr {
	changed := make([]*expr.Expr, len(terms))
	for i, term := range terms {
		changed[i] = term.Substitute(defined)
	}
	return changed
}

func divide(terms []*expr.Expr, test func(*expr.Expr) bool) (passed, others []*expr.Expr) {
	for _, term := range terms {
		if test(term) {
			passed = append(passed, term)
		} else {
			others = append(others, term)
		}
	}
	return passed, others
}
