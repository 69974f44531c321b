package optimize

import (
	"slices"

	"github.com/tenon/tenon/job/internal/logical"
)

// sharer serves a rule that needs a node's rows twice.
type sharer struct {
	plan *logical.Plan
	at   int // where among the plan's Shared new ones go: before the tree that is being changed
}

// changeTreesAndShare replaces each of the trees that a plan has so far.
func changeTreesAndShare(plan *logical.Plan, change func(logical.Node, *sharer) logical.Node) {
	s := &sharer{plan: plan}
	plan.Shared = slices.Clone(plan.Shared)
	for ; s.at < len(plan.Shared); s.at++ {
		root := change(plan.Shared[s.at].Root.Node, s)
		plan.Shared[s.at].Root.Node = root
	}
	for i, output := range plan.Outputs {
		plan.Outputs[i].Root.Node = change(output.Root.Node, s)
	}
}

// share has a node computed once, and returns what stands for it.
func (s *sharer) share(n logical.Node) *logical.Ref {
	if ref, ok := n.(*logical.Ref); ok {
		return ref
	}
	ref := &logical.Ref{Result: logical.Result{Out: n.Columns()}, ID: s.plan.NewResult()}
	ref.Sources = s.plan.NewColumns(ref.Out)
	root := logical.NewProject(n, ref.Sources, logical.References(ref.Out))
	s.plan.Shared = slices.Insert(s.plan.Shared, s.at, logical.Shared{ID: ref.ID, Root: logical.Tree{Node: root}})
	s.at++
	return ref
}

// readAgain returns another Ref to the same rows, and a function that gives its column for each of the first's.
func (s *sharer) readAgain(ref *logical.Ref) (*logical.Ref, func(logical.Column) logical.Column) {
	again := &logical.Ref{Result: logical.Result{Out: s.plan.NewColumns(ref.Out)}, ID: ref.ID, Sources: ref.Sources}
	return again, func(c logical.Column) logical.Column { return again.Out[logical.Position(ref.Out, c.ID)] }
}
