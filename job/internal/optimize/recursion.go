package optimize

import (
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/tree"
)

// hoistInvariants computes only once the parts of a recursion's step that are the same in each round.
//
//	... UNION ALL SELECT e.child FROM found JOIN edges e ON e.parent = found.id  =>  edges is scanned once
func hoistInvariants(plan *logical.Plan, _ table.Tables) {
	changeTreesAndShare(plan, func(root logical.Node, s *sharer) logical.Node {
		return s.hoist(root, logical.DependsOnRound(root, plan))
	})
}

func (s *sharer) hoist(n logical.Node, repeats bool) logical.Node {
	if _, isValues := n.(*logical.Values); repeats && !isValues && !logical.DependsOnRound(n, s.plan) {
		return s.share(s.hoist(n, false))
	}
	if r, ok := n.(*logical.Recursive); ok {
		return r.WithInputs(s.hoist(r.Latest, repeats), s.hoist(r.Step, true))
	}
	return tree.MapInputs(n, func(input logical.Node) logical.Node { return s.hoist(input, repeats) })
}
