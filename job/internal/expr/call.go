package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// ErrMismatch matches, under errors.Is, the errors which say that arguments' types don't fit.
var ErrMismatch = errors.New("types don't fit")

type mismatch struct{ error }

func (mismatch) Is(target error) bool { return target == ErrMismatch }
func (m mismatch) Unwrap() error      { return m.error }

func mismatchf(format string, args ...any) error { return mismatch{fault.Invalidf(format, args...)} }

// function is an entry of the table of operators and functions.
type function struct {
	least, most int // arguments
	bind        binder
	// One of these two evaluates it, unless bind always rewrites it as something else.
	kernel  func(e *Expr) (kernel, error)
	special func(e *Expr, layout []ID) (node, error)

	seesNulls bool // a NULL argument need not make the result NULL
	total     bool // it never fails
	syntax    bool // users don't call it by name
	lowered   bool // nor write it as an operator
	volatile  bool // each call gives another value
	encoded   bool // its kernel takes the arguments whose values vary in length in any encoding, and for every row
}

// fallible is a function with a fixed number of arguments, and a kernel that has no state.
func fallible(arguments int, bind binder, run kernel) function {
	return function{least: arguments, most: arguments, bind: bind, kernel: always(run)}
}

// infallible is like fallible, for a kernel that never fails.
func infallible(arguments int, bind binder, run kernel) function {
	f := fallible(arguments, bind, run)
	f.total = true
	return f
}

var errTooDeep = fault.Invalidf("a value may have at most %d lists, structs and maps within each other",
	column.MaxDepth)

const many = math.MaxInt

// binder casts a call's arguments and finds its type. It returns typed(...), or else the finished expression that
// replaces the call, or else nil if the types don't fit.
type binder func(args []*Expr) (*Expr, error)

func typed(t column.Type, args ...*Expr) *Expr { return &Expr{Type: t, Args: args} }

// Functions returns the names that users can call, sorted.
func Functions() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(aliases))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return functions[name].syntax })
}

// Call applies an operator or a function. It resolves the types, inserts casts and folds constants.
func Call(op string, args ...*Expr) (*Expr, error) {
	name := cmp.Or(aliases[op], op)
	f := functions[name]
	if f.bind == nil {
		return nil, fault.Invalidf("unknown function %q%s", op, fault.Suggest(op, Functions()))
	}
	if len(args) < f.least || len(args) > f.most {
		return nil, fault.Invalidf("%s takes %s, not %d", op, f.arity(), len(args))
	}
	e, err := f.bind(slices.Clone(args))
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		types := make([]string, len(args))
		for i, arg := range args {
			types[i] = arg.Type.String()
		}
		return nil, mismatchf("%s does not take (%s); add a CAST", op, strings.Join(types, ", "))
	case e.Type.Depth() > column.MaxDepth:
		return nil, errTooDeep
	case e.Op != "":
		return e.settled(), nil
	}
	e.Op = name
	for i, arg := range e.Args {
		e.Args[i] = arg.settled()
	}
	if !f.seesNulls && slices.ContainsFunc(e.Args, (*Expr).isNull) {
		return NullOf(e.Type), nil
	}
	if f.kernel != nil {
		if _, err := f.kernel(e); err != nil {
			return nil, err
		}
	}
	return fold(e), nil
}

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.least)
	case f.least < f.most:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	case f.least == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.least)
}

// fold evaluates an operation on constants. One that fails is left as it is, for no row may ever reach it.
func fold(e *Expr) *Expr {
	if !every(e.Args, (*Expr).isConstant) || e.IsVolatile() {
		return e
	}
	n, err := compile(e, nil)
	if err != nil {
		return e
	}
	v, err := n.eval(&column.Batch{Rows: 1})
	if err != nil || len(v.Data) > maxGrowthPerRow {
		return e
	}
	if isWrittenOut := e.Op == opList || e.Op == opStruct || e.Op == opMap || e.IsCast(); !isWrittenOut &&
		e.Type.Kind.IsNested() && v.Size() > maxGrowthPerRow {
		return e
	}
	return Constant(e.Type, v.Scalar(0))
}

func every(exprs []*Expr, holds func(*Expr) bool) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool { return !holds(e) })
}

// takes binds a function with one signature, whose last parameter repeats.
func takes(result column.Type, params ...column.Type) binder {
	return func(args []*Expr) (*Expr, error) { return signature(args, result, params...), nil }
}

// either binds with the first of two binders that takes the types.
func either(first, second binder) binder {
	return func(args []*Expr) (*Expr, error) {
		if e, err := first(args); e != nil || err != nil {
			return e, err
		}
		return second(args)
	}
}

func signature(args []*Expr, result column.Type, params ...column.Type) *Expr {
	e := typed(result)
	for i, arg := range args {
		param := params[min(i, len(params)-1)]
		if !accepts(param, arg) {
			return nil
		}
		e.Args = append(e.Args, convert(arg, param))
	}
	return e
}

// accepts reports whether arg converts to a parameter's type without a CAST.
func accepts(param column.Type, arg *Expr) bool {
	switch from := arg.Type.Kind; {
	case arg.Type == param, arg.isUntyped(), arg.Type == jsonText && param == varchar:
		return true
	case param == bigint:
		return from.IsInteger()
	case param == double:
		return from.IsNumber()
	case param == boolean:
		return from.IsNumber() || from == column.Text
	default:
		return isTimestamp(param.Kind) && isInstant(from)
	}
}

// setting returns the text of an argument that has to be the same in every row.
func setting(e *Expr, what string) (string, error) {
	if !e.isValue() || e.Type != varchar {
		return "", fault.Invalidf("%s must be a constant string", what)
	}
	return string(e.Value.Data), nil
}
