package expr

import "github.com/tenon/tenon/job/internal/column"

// macro is a function that is written in terms of others.
func macro(arguments int, expand func(x expansion, args []*Expr) *Expr) function {
	return function{least: arguments, most: arguments, bind: func(args []*Expr) (*Expr, error) {
		var err error
		e := expand(expansion{&err}, args)
		return e, err
	}}
}

// expansion keeps the first error of a macro's calls.
type expansion struct{ err *error }

func (x expansion) call(op string, args ...*Expr) (e *Expr) {
	if *x.err == nil {
		e, *x.err = Call(op, args...)
	}
	return e
}

func (x expansion) cast(e *Expr, to column.Type) (cast *Expr) {
	if *x.err == nil {
		cast, *x.err = Cast(e, to)
	}
	return cast
}
