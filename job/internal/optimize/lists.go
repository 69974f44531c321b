package optimize

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/tree"
)

// unnestsOuter reports whether a tree unnests the outer row's lists. That is best done beside the outer row: by way of
// a domain, each element would be joined on its whole list.
func (u *unnester) unnestsOuter(n logical.Node) bool {
	return slices.ContainsFunc(tree.All[*logical.Unnest](n), func(unnest *logical.Unnest) bool {
		project, ok := unnest.Input.(*logical.Project)
		return ok && slices.ContainsFunc(project.Expressions(), u.isUsedBy)
	})
}

// keepingEmpty returns, for the right side of a LEFT JOIN that only unnests, a node that has the rows that meet the
// join's condition, or else one row of NULLs. For any other it returns nil.
//
//	t LEFT JOIN unnest(t.l) u(x) ON x > 1  =>  unnest list_filter(t.l, x -> x > 1), and keep the empty lists
func keepingEmpty(plan *logical.Plan, right logical.Node, condition *expr.Expr) logical.Node {
	visible := right.Columns()
	if project, ok := right.(*logical.Project); ok && len(project.Lists) == 1 &&
		slices.EqualFunc(project.Lists[0], logical.References(visible), (*expr.Expr).Equal) {
		right = project.Input
	}
	n, ok := right.(*logical.Unnest)
	if !ok || len(logical.Among(n.Made(), logical.IDs(visible))) < len(visible) {
		return nil
	}
	if least, most := logical.RowBounds(n.Input); least != 1 || most != 1 {
		return nil
	}
	input, unnesting := n.Input, n.Unnesting
	if condition != nil && !condition.Equal(expr.Bool(true)) {
		if len(n.Made()) > 1 {
			return nil
		}
		element := n.Elements[0]
		slot := -2 * int(element.ID) // No lambda within the condition has it.
		test := condition.Substitute(map[expr.ID]*expr.Expr{element.ID: expr.Parameter(slot, element.Type)})
		kept, err := expr.Call("list_filter", n.Lists[0].Expr(), expr.Lambda(slot, test))
		if err != nil {
			return nil
		}
		unnesting.Lists = make([]logical.Column, 1)
		input, unnesting.Lists[0] = withColumn(plan, input, kept)
	}
	unnesting.KeepsEmpty = true
	return logical.NewUnnest(input, unnesting)
}
