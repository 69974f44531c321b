package sql

import (
	"cmp"
	"errors"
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

func (b *binder) column(o origin) Column { return b.tables[o.table][o.position] }
func (b *binder) nameOf(o origin) string { return o.table + "." + b.column(o).Name }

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

// callWithText tries a call whose types don't fit with inferred columns as text. It marks the fewest that make it work,
// and returns the call, with casts that stand in until the statement is bound again. If none do, it returns nil.
func (b *binder) callWithText(at int, op string, args []*expr.Expr) *expr.Expr {
	if !wantsText(op, args) {
		return nil
	}
	var guessed []int
	for i, arg := range args {
		if !isText(arg) && !arg.Type.Kind.IsNested() && b.originsOf(arg) != nil {
			guessed = append(guessed, i)
		}
	}
	for _, chosen := range subsets(guessed) {
		trial := slices.Clone(args)
		for _, i := range chosen {
			trial[i] = b.cast(at, args[i], column.Text.Type())
		}
		if e, err := expr.Call(op, trial...); err == nil {
			for _, i := range chosen {
				b.readAsText(args[i])
			}
			return e
		}
	}
	return nil
}

// wantsText reports whether args meet text: as one of them, or in a function that has no use for numbers. A date that
// is compared with a number doesn't.
func wantsText(op string, args []*expr.Expr) bool {
	if slices.ContainsFunc(args, isText) {
		return true
	}
	_, err := expr.Call(op, slices.Repeat([]*expr.Expr{expr.NullOf(column.Int64.Type())}, len(args))...)
	return err != nil
}

func isText(e *expr.Expr) bool { return e.Type.Kind == column.Text }

func isJSON(e *expr.Expr) bool { return e.Type.JSON }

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
	byOrder, compares := comparesByOrder[op]
	if compares {
		args = b.compared(at, byOrder, args)
	}
	e, err := expr.Call(op, args...)
	if !errors.Is(err, expr.ErrMismatch) {
		return placed(at, e, err)
	}
	// As text, 10 comes before 9.
	origins, isOperator := b.originsOf(args...), op != "greatest" && op != "least"
	if origins != nil && byOrder && isOperator && slices.ContainsFunc(args, isText) {
		panic(refuse(at, "%v%s", err, cmp.Or(b.retypingNote(args...), asTextRemedy(b.nameOf(origins[0])))))
	}
	e = b.callWithText(at, op, args)
	if e == nil {
		panic(refuse(at, "%v%s", err, b.retypingNote(args...)))
	}
	return e
}

// retypingNote explains why one of the values is text, if that is a surprise.
func (b *binder) retypingNote(values ...*expr.Expr) string {
	for _, o := range b.originsOf(values...) {
		if note := b.textNote(o); note != "" {
			return note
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
	if e.Op != expr.OpConstant {
		return e
	}
	return expr.Constant(e.Type, e.Value)
}

// integer returns the value of a constant, as a BIGINT. It reports false for NULL.
func (b *binder) integer(at int, what string, e *expr.Expr) (int64, bool) {
	e = b.cast(at, e, column.Int64.Type())
	if e.Op != expr.OpConstant {
		panic(refuse(at, "%s must be a constant whole number", what))
	}
	if e.Value.Null {
		return 0, false
	}
	return column.Cast[int64](e.Value.Data)[0], true
}
