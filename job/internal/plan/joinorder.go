package plan

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
)

// flatten returns the inputs of a tree of inner joins, and all of its conditions.
func flatten(n *Node) (inputs []*Node, terms []*expr.Expr) {
	if n.Op != OpFilter && (n.Op != OpJoin || n.Kind != Inner) {
		return []*Node{n}, nil
	}
	for _, input := range n.Inputs {
		more, theirs := flatten(input)
		inputs, terms = append(inputs, more...), append(terms, theirs...)
	}
	return inputs, append(terms, factor(n.Condition)...)
}

// orderJoins rebuilds a tree of inner joins greedily, each time joining the two parts with the smallest result. Parts
// that a key links come before those that only another condition links, and a cross product comes last.
func (o optimizer) orderJoins(n *Node, above []*expr.Expr) *Node {
	parts, terms := flatten(n)
	terms = append(terms, above...)
	for i, part := range parts {
		var own []*expr.Expr
		own, terms = divide(terms, func(term *expr.Expr) bool { return covers(part.Columns, term) })
		parts[i] = o.push(part, own)
	}
	for len(parts) > 1 {
		i, j := o.bestPair(parts, terms)
		joined := Join(Inner, parts[i], parts[j], nil)
		var own []*expr.Expr
		own, terms = divide(terms, func(term *expr.Expr) bool { return covers(joined.Columns, term) })
		joined.Condition = expr.And(own...)
		parts[i] = joined
		parts = slices.Delete(parts, j, j+1)
	}
	return parts[0]
}

func (o optimizer) bestPair(parts []*Node, terms []*expr.Expr) (first, second int) {
	const unlinked, byCondition, byKey = 0, 1, 2
	owners, sizes := map[expr.ID]int{}, make([]estimate, len(parts))
	for i, part := range parts {
		sizes[i] = o.estimate(part)
		for _, c := range part.Columns {
			owners[c.ID] = i
		}
	}
	links := map[[2]int]int{}
	for _, term := range terms {
		var used []int
		for _, id := range term.AppendColumns(nil) {
			used = append(used, owners[id])
		}
		slices.Sort(used)
		if used = slices.Compact(used); len(used) == 2 {
			pair := [2]int(used)
			links[pair] = max(links[pair], byCondition)
			if _, ok := keySides(term, parts[pair[0]], parts[pair[1]]); ok {
				links[pair] = byKey
			}
		}
	}
	bestLink, bestRows := unlinked-1, 0.0
	for j := range parts {
		for i := range j {
			link := links[[2]int{i, j}]
			rows := joinRows(sizes[i], sizes[j], link == byKey)
			if cmp.Or(cmp.Compare(bestLink, link), cmp.Compare(rows, bestRows)) < 0 {
				first, second, bestLink, bestRows = i, j, link, rows
			}
		}
	}
	return first, second
}

// keySides returns the left's and the right's side of a term that can be a join's key.
func keySides(term *expr.Expr, left, right *Node) (sides [2]*expr.Expr, ok bool) {
	if term.Op != expr.OpEqual && term.Op != expr.OpNotDistinct || !term.Args[0].Type.IsKey() {
		return sides, false
	}
	of := func(n *Node, e *expr.Expr) bool { return len(e.AppendColumns(nil)) > 0 && covers(n.Columns, e) }
	sides = [2]*expr.Expr(term.Args)
	if !of(left, sides[0]) {
		sides[0], sides[1] = sides[1], sides[0]
	}
	return sides, of(left, sides[0]) && of(right, sides[1])
}

// findKeys moves each join's equalities from its Condition to its Pairs, computing keys that are expressions below it.
func (q *Query) findKeys(n *Node) *Node {
	n = n.mapInputs(q.findKeys)
	if n.Op != OpJoin {
		return n
	}
	var rest []*expr.Expr
	for _, term := range n.Condition.Conjuncts() {
		sides, ok := keySides(term, n.Inputs[0], n.Inputs[1])
		if !ok {
			rest = append(rest, term)
			continue
		}
		pair := KeyPair{NullsMatch: term.Op == expr.OpNotDistinct}
		for i, side := range sides {
			pair.Columns[i] = Column{ID: side.Column, Type: side.Type}
			if input := n.Inputs[i]; side.Op != expr.OpColumn {
				pair.Columns[i] = q.newColumn(side.Type)
				n.Inputs[i] = Project(input, append(slices.Clip(input.Columns), pair.Columns[i]), append(references(input.Columns), side))
			}
		}
		n.Pairs = append(n.Pairs, pair)
	}
	n.Condition = expr.And(rest...)
	return n
}
