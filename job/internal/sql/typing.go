package sql

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// origin is an inferred column of a table.
type origin struct {
	table    string
	position int
}

// originsOf returns the inferred columns whose values the expressions pass on unchanged.
func (b *binder) originsOf(values ...*expr.Expr) []origin {
	var found []origin
	for _, e := range values {
		origins := b.origins[e.Column]
		if slices.Contains([]string{"coalesce", "nullif", "greatest", "least", "case"}, e.Op) {
			origins = b.originsOf(choices(e)...)
		}
		for _, o := range origins {
			if !slices.Contains(found, o) {
				found = append(found, o)
			}
		}
	}
	return found
}

// choices returns the arguments of which e picks one, without the casts that gave them one type.
func choices(e *expr.Expr) []*expr.Expr {
	var args []*expr.Expr
	for i, arg := range e.Args {
		if e.Op == "case" && i%2 == 0 && i < len(e.Args)-1 {
			continue
		}
		if arg.Op == expr.OpCast {
			arg = arg.Args[0]
		}
		args = append(args, arg)
	}
	return args
}

// apply calls one of package expr's constructors. If the types of args don't suit it, but would with some inferred
// columns read as text, it marks the fewest such columns, and goes on with casts until the statement is bound again.
func apply[T any](b *binder, args []*expr.Expr, construct func(...*expr.Expr) (T, error)) (T, error) {
	result, err := construct(args...)
	if !errors.Is(err, expr.ErrMismatch) {
		return result, err
	}
	var guessed []int
	for i, arg := range args {
		if arg.Type.Kind != column.Text && b.originsOf(arg) != nil {
			guessed = append(guessed, i)
		}
	}
	for _, chosen := range subsets(guessed) {
		trial := slices.Clone(args)
		for _, i := range chosen {
			if trial[i], _ = expr.Cast(args[i], column.Text.Type()); trial[i] == nil {
				return result, err
			}
		}
		if mended, err := construct(trial...); err == nil {
			for _, i := range chosen {
				b.readAsText(args[i])
			}
			return mended, nil
		}
	}
	return result, err
}

func (b *binder) readAsText(e *expr.Expr) {
	for _, o := range b.originsOf(e) {
		b.retyped[o] = true
	}
}

// subsets returns the subsets of a short list that are not empty, smallest first, and of a long one, just the whole.
func subsets(list []int) [][]int {
	const short = 4
	if len(list) > short {
		return [][]int{list}
	}
	var all [][]int
	for mask := uint(1); mask < 1<<len(list); mask++ {
		var subset []int
		for rest := mask; rest != 0; rest &= rest - 1 {
			subset = append(subset, list[bits.TrailingZeros(rest)])
		}
		all = append(all, subset)
	}
	slices.SortStableFunc(all, func(a, b []int) int { return len(a) - len(b) })
	return all
}

// call is expr.Call at a place in the query.
func (b *binder) call(at int, op string, args ...*expr.Expr) *expr.Expr {
	e, err := apply(b, args, func(args ...*expr.Expr) (*expr.Expr, error) { return expr.Call(op, args...) })
	if errors.Is(err, expr.ErrMismatch) {
		panic(refuse(at, "%v%s", err, b.retypingNote(args...)))
	}
	return placed(at, e, err)
}

// retypingNote explains why one of the values is text, if that is the binder's doing.
func (b *binder) retypingNote(values ...*expr.Expr) string {
	for _, o := range b.originsOf(values...) {
		if b.retyped[o] {
			name := b.tables[o.table][o.position].Name
			return fmt.Sprintf(" (%s.%s is read as text, because the query also uses it as text)", o.table, name)
		}
	}
	return ""
}

// cast is expr.Cast at a place in the query.
func (b *binder) cast(at int, e *expr.Expr, to column.Type) *expr.Expr {
	converted, err := expr.Cast(e, to)
	return placed(at, converted, err)
}

func placed(at int, e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(refuse(at, "%v", err))
	}
	return e
}

// settle gives a literal the type that it has when nothing asks for another.
func settle(e *expr.Expr) *expr.Expr {
	if len(e.Args) > 0 || e.Op == expr.OpColumn {
		return e
	}
	return expr.Constant(e.Type, e.Value)
}

// integer returns the value of a constant, as a BIGINT. It reports false for NULL.
func (b *binder) integer(at int, what string, e *expr.Expr) (int64, bool) {
	if e = b.cast(at, e, column.Int64.Type()); e.Op != expr.OpConstant {
		panic(refuse(at, "%s must be a constant whole number", what))
	}
	if e.Value.Null {
		return 0, false
	}
	return column.Cast[int64](e.Value.Data)[0], true
}

func null(t column.Type) *expr.Expr { return expr.Constant(t, column.Scalar{Null: true}) }
