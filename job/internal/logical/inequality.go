package logical

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
)

// Inequality is a term of a join that compares a value of each side by order.
type Inequality struct {
	Sides [2]*expr.Expr `json:"sides"`
	Op    string        `json:"op"` // with the left side's value first
	// NullPasses is set for a side if the term is also true wherever that side's value is NULL.
	NullPasses [2]bool `json:"nullPasses,omitzero"`
}

var mirrored = map[string]string{
	expr.OpLess: expr.OpGreater, expr.OpLessEqual: expr.OpGreaterEqual,
	expr.OpGreater: expr.OpLess, expr.OpGreaterEqual: expr.OpLessEqual,
}

// Swapped returns the inequality for the sides exchanged.
func (q Inequality) Swapped() Inequality {
	slices.Reverse(q.Sides[:])
	slices.Reverse(q.NullPasses[:])
	q.Op = mirrored[q.Op]
	return q
}

// Term is the inverse of InequalityOf.
func (q Inequality) Term() *expr.Expr {
	branches := []*expr.Expr{expr.Comparison(q.Op, q.Sides[0], q.Sides[1])}
	for side, passes := range q.NullPasses {
		if passes {
			isNull, _ := expr.Call(expr.OpIsNull, q.Sides[side]) // It takes any type.
			branches = append(branches, isNull)
		}
	}
	return expr.Or(branches...)
}

// LeftIsLess reports the inequality's direction.
func (q Inequality) LeftIsLess() bool { return q.Op == expr.OpLess || q.Op == expr.OpLessEqual }

// InequalityOf reads a term such as a.time < b.end, or (a.time < b.end OR b.end IS NULL).
func InequalityOf(term *expr.Expr, left, right Node) (q Inequality, ok bool) {
	branches := []*expr.Expr{term}
	if term.Op == expr.OpOr {
		branches = term.Args
	}
	at := slices.IndexFunc(branches, func(e *expr.Expr) bool { return mirrored[e.Op] != "" })
	if at < 0 {
		return q, false
	}
	q = Inequality{Sides: [2]*expr.Expr(branches[at].Args), Op: branches[at].Op}
	for i, branch := range branches {
		side := slices.IndexFunc(q.Sides[:], func(e *expr.Expr) bool {
			return branch.Op == expr.OpIsNull &&
				(e.Equal(branch.Args[0]) || e.Op == expr.OpCast && e.Args[0].Equal(branch.Args[0]))
		})
		if side >= 0 {
			q.NullPasses[side] = true
		} else if i != at {
			return q, false
		}
	}
	if !isOf(left, q.Sides[0]) {
		q = q.Swapped()
	}
	return q, q.Sides[0].Type.IsKey() && isOf(left, q.Sides[0]) && isOf(right, q.Sides[1])
}

// isOf reports whether a value depends on the columns of a node, and on no others.
func isOf(n Node, e *expr.Expr) bool { return len(e.AppendColumns(nil)) > 0 && Covers(n.Columns(), e) }
