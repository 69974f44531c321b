package optimize

import "github.com/tenon/tenon/job/internal/logical"

// sharer serves a rule that needs a node's rows twice.
type sharer struct {
	plan *logical.Plan
	add  func(logical.Node) logical.ResultID
}

func changeTreesAndShare(plan *logical.Plan, change func(logical.Node, *sharer) logical.Node) {
	plan.ChangeTrees(func(root logical.Node, share func(logical.Node) logical.ResultID) logical.Node {
		return change(root, &sharer{plan, share})
	})
}

// share has a node computed once, and returns what stands for it.
func (s *sharer) share(n logical.Node) *logical.Ref {
	if ref, ok := n.(*logical.Ref); ok {
		return ref
	}
	sources := s.plan.NewColumns(n.Columns())
	id := s.add(logical.NewProject(n, sources, logical.References(n.Columns())))
	return &logical.Ref{Result: logical.Result{Out: n.Columns()}, ID: id, Sources: sources}
}

// readAgain returns another Ref to the same rows, and a function that gives its column for each of the first's.
func (s *sharer) readAgain(ref *logical.Ref) (*logical.Ref, func(logical.Column) logical.Column) {
	again := &logical.Ref{Result: logical.Result{Out: s.plan.NewColumns(ref.Out)}, ID: ref.ID, Sources: ref.Sources}
	return again, func(c logical.Column) logical.Column { return again.Out[logical.Position(ref.Out, c.ID)] }
}
