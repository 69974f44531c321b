package optimize

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/estimate"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/tree"
)

// orderJoins rebuilds each tree of inner joins greedily, each time joining the two parts with the smallest result.
// Parts that a key links come before those that only another condition links, and a cross product comes last.
func orderJoins(plan *logical.Plan, tables table.Tables) {
	changeTrees(plan, joinOrderer{estimate.New(plan, tables, nil)}.order)
}

type joinOrderer struct{ sizes *estimate.Estimator }

func (o joinOrderer) order(n logical.Node) logical.Node {
	parts, rest := flatten(n, false)
	for i, part := range parts {
		parts[i] = tree.MapInputs(part, o.order)
	}
	for len(parts) > 1 {
		i, j := o.bestPair(parts, rest)
		var own terms
		own, rest = rest.on(slices.Concat(parts[i].Columns(), parts[j].Columns()))
		parts[i] = logical.NewJoin(logical.Inner, parts[i], parts[j], own.and())
		parts = slices.Delete(parts, j, j+1)
	}
	return parts[0]
}

// flatten returns the inputs of a tree of inner joins, and all of its conditions. Filters may count as part of it.
func flatten(n logical.Node, filtersToo bool) (parts []logical.Node, all terms) {
	var own terms
	if join, ok := n.(*logical.Join); ok && join.Kind == logical.Inner {
		own = join.Condition.Conjuncts()
	} else if filter, ok := n.(*logical.Filter); ok && filtersToo {
		own = filter.Condition.Conjuncts()
	} else {
		return []logical.Node{n}, nil
	}
	for _, input := range n.Inputs() {
		more, theirs := flatten(input, filtersToo)
		parts, all = append(parts, more...), append(all, theirs...)
	}
	if filtersToo {
		own = factor(own.and())
	}
	return parts, append(all, own...)
}

func (o joinOrderer) bestPair(parts []logical.Node, conditions terms) (first, second int) {
	const unlinked, byCondition, byKey = 0, 1, 2
	owners, sizes := map[expr.ID]int{}, make([]estimate.Size, len(parts))
	for i, part := range parts {
		sizes[i] = o.sizes.Of(part)
		for _, c := range part.Columns() {
			owners[c.ID] = i
		}
	}
	links, keys := map[[2]int]int{}, map[[2]int][][2]*expr.Expr{}
	for _, term := range conditions {
		var used []int
		for _, id := range term.AppendColumns(nil) {
			used = append(used, owners[id])
		}
		slices.Sort(used)
		used = slices.Compact(used)
		if len(used) != 2 {
			continue
		}
		pair := [2]int(used)
		links[pair] = max(links[pair], byCondition)
		if key, ok := logical.KeySides(term, parts[pair[0]], parts[pair[1]]); ok {
			links[pair], keys[pair] = byKey, append(keys[pair], key)
		}
	}
	bestLink, bestRows := unlinked-1, 0.0
	for j := range parts {
		for i := range j {
			link := links[[2]int{i, j}]
			rows := estimate.JoinRows(sizes[i], sizes[j], keys[[2]int{i, j}])
			if cmp.Or(cmp.Compare(bestLink, link), cmp.Compare(rows, bestRows)) < 0 {
				first, second, bestLink, bestRows = i, j, link, rows
			}
		}
	}
	return first, second
}
