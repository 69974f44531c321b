package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// CanFail is false only if evaluating e never gives an error.
func (e *Expr) CanFail() bool {
	switch e.Op {
	case OpColumn, OpOuter:
		return false
	case OpConstant:
		return e.Value.Size() > maxGrowthPerRow
	case opInSet:
		return e.Args[0].CanFail()
	}
	return !e.isTotal() || slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

// CanFailOnData is CanFail but for overflows, which few values cause.
func (e *Expr) CanFailOnData() bool {
	switch {
	case len(e.Args) == 0:
		return false
	case e.isTotal(), e.Op == "+", e.Op == "-", e.Op == "*",
		e.Op == OpCast && e.Args[0].Type.Kind != column.Text && !e.Args[0].Type.Kind.IsNested():
		return slices.ContainsFunc(e.Args, (*Expr).CanFailOnData)
	}
	return true
}

// isTotal reports whether e's own operation succeeds on all arguments.
func (e *Expr) isTotal() bool {
	switch e.Op {
	case OpCast:
		return alwaysCasts(e.Args[0].Type, e.Type)
	case "+", "-", "*", "/", "//", "%":
		return e.Type.Kind.IsFloat()
	case "like", "ilike":
		return len(e.Args) == 2
	}
	return functions[e.Op].total
}

// RejectsNulls is true only if e is surely NULL or false whenever all the columns that isNull names are NULL.
func (e *Expr) RejectsNulls(isNull func(ID) bool) bool {
	rejects := func(term *Expr) bool { return term.RejectsNulls(isNull) }
	switch e.Op {
	case OpAnd:
		return slices.ContainsFunc(e.Args, rejects)
	case OpOr:
		return every(e.Args, rejects)
	case OpIsNotNull:
		return e.Args[0].isSurelyNull(isNull)
	}
	return e.Equal(Bool(false)) || e.isSurelyNull(isNull)
}

func (e *Expr) isSurelyNull(isNull func(ID) bool) bool {
	surely := func(arg *Expr) bool { return arg.isSurelyNull(isNull) }
	switch e.Op {
	case OpColumn:
		return isNull(e.Column)
	case OpConstant:
		return e.Value.Null
	case OpIn, "nullif":
		return surely(e.Args[0])
	case OpAnd, OpOr, opCoalesce, "greatest", "least":
		return every(e.Args, surely)
	}
	return !functions[e.Op].seesNulls && slices.ContainsFunc(e.Args, surely)
}
