package expr

import (
	"bytes"
	"math"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

var (
	boolean     = column.Boolean.Type()
	integer     = column.Int32.Type()
	bigint      = column.Int64.Type()
	hugeint     = column.DecimalType(column.MaxPrecision, 0)
	double      = column.Float64.Type()
	varchar     = column.Text.Type()
	jsonText    = column.JSONType()
	date        = column.Date.Type()
	timestamp   = column.Timestamp.Type()
	blob        = column.Binary.Type()
	timestamptz = column.TimestampTZ.Type()
	interval    = column.Interval.Type()
)

// Literal is a string literal or a parameter. It takes the type of what it meets, and is otherwise VARCHAR.
func Literal(s string) *Expr {
	return &Expr{Op: OpConstant, Type: varchar, Value: column.Scalar{Data: []byte(s)}, adapts: true}
}

// Number is a numeric literal, perhaps with a minus. An integer takes any integer type that it meets and fits.
func Number(digits string) (*Expr, error) {
	b := withoutSeparators(nil, []byte(strings.TrimSpace(digits)))
	if n, ok := text.ParseInt(b); ok {
		e := constantOf(bigint, n)
		if -math.MaxInt32 <= n && n <= math.MaxInt32 {
			e = constantOf(integer, int32(n))
		}
		e.adapts = true
		return e, nil
	}
	whole, fraction, hasPoint := bytes.Cut(bytes.TrimLeft(b, "+-"), []byte("."))
	if precision := len(whole) + len(fraction); precision <= column.MaxPrecision && !bytes.ContainsAny(b, "eE") {
		if n, _, ok := text.ParseDecimal(b, precision, len(fraction)); ok {
			t := column.DecimalType(precision, len(fraction))
			switch {
			case !hasPoint:
				return &Expr{Op: OpConstant, Type: hugeint, Value: column.ScalarOf(n), adapts: true}, nil
			case t.Width() == 8:
				return constantOf(t, n.Lo), nil
			}
			return constantOf(t, n), nil
		}
	}
	if f, ok := text.ParseFloat(b, 64); ok {
		return constantOf(double, f), nil
	}
	return nil, fault.Invalidf("%.60s is not a number that a DOUBLE can hold", digits)
}

// Null is the literal NULL.
func Null() *Expr { return NullOf(column.Null.Type()) }

// Bool is the literal TRUE or FALSE.
func Bool(b bool) *Expr { return constantOf(boolean, b) }

// NullOf is the NULL of a type.
func NullOf(t column.Type) *Expr { return Constant(t, column.Scalar{Null: true}) }

func constantOf[T column.Fixed](t column.Type, value T) *Expr {
	return Constant(t, column.ScalarOf(value))
}

func valueOf[T column.Fixed](constant *Expr) T { return column.Cast[T](constant.Value.Data)[0] }

func (e *Expr) isConstant() bool      { return e.Op == OpConstant }
func (e *Expr) isNull() bool          { return e.isConstant() && e.Value.Null }
func (e *Expr) isValue() bool         { return e.isConstant() && !e.Value.Null }
func (e *Expr) isStringLiteral() bool { return e.adapts && e.Type == varchar }

// isUntyped reports whether e converts to any type without a CAST.
func (e *Expr) isUntyped() bool { return e.isStringLiteral() || e.Type.Kind == column.Null }

// settled returns e with a type that no longer adapts.
func (e *Expr) settled() *Expr {
	if e.adapts {
		return Constant(e.Type, e.Value)
	}
	return e
}

func (e *Expr) vector() *column.Vector {
	v := column.NewVector(e.Type)
	v.AppendScalar(e.Value, 1)
	return v
}
