package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// Unify casts expressions to one type, as for the branches of a UNION.
func Unify(exprs ...*Expr) ([]*Expr, error) {
	if len(exprs) == 0 {
		return nil, nil
	}
	t, err := commonType(exprs, wider, "mix")
	if err != nil {
		return nil, err
	}
	return convertAll(exprs, t), nil
}

func convertAll(exprs []*Expr, to column.Type) []*Expr {
	converted := make([]*Expr, len(exprs))
	for i, e := range exprs {
		converted[i] = convert(e, to)
	}
	return converted
}

// commonType goes from left to right as DuckDB does, so an integer literal adapts only to its neighbour.
func commonType(exprs []*Expr, rule func(a, b column.Type) (column.Type, bool), verb string) (column.Type, error) {
	common := exprs[0]
	for _, e := range exprs[1:] {
		switch {
		case e.Type.Kind == column.Null && common.isUntyped():
		case common.isUntyped() && e.isUntyped():
			common = e
		case e.isUntyped() && canCast(e.Type, common.Type):
			common = common.settled()
		case common.isUntyped() && canCast(common.Type, e.Type):
			common = e.settled()
		default:
			t, ok := rule(adaptedTypes(common, e))
			if !ok {
				return t, mismatchf("cannot %s %s with %s; add a CAST", verb, common.Type, e.Type)
			}
			common = &Expr{Type: t}
		}
	}
	return common.Type, nil
}

// adaptedTypes returns the types of two operands, once an integer literal has taken the other's type if it fits.
func adaptedTypes(a, b *Expr) (column.Type, column.Type) {
	fits := func(literal, other *Expr) bool {
		return literal.adapts && !other.adapts && other.Type.Kind.IsInteger() &&
			convert(literal, other.Type).isConstant()
	}
	switch {
	case fits(a, b):
		return b.Type, b.Type
	case fits(b, a):
		return a.Type, a.Type
	}
	return a.Type, b.Type
}

func isExact(k column.Kind) bool     { return k.IsInteger() || k == column.Decimal }
func isTimestamp(k column.Kind) bool { return k >= column.Timestamp && k <= column.TimestampTZ }
func isInstant(k column.Kind) bool   { return k == column.Date || isTimestamp(k) }

// wider returns the type to which both of two types convert without a CAST.
func wider(a, b column.Type) (column.Type, bool) {
	if a.Kind == b.Kind && a.Kind.IsNested() && a != b {
		return widerNested(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a == b, a == boolean && (b.Kind.IsInteger() || b == hugeint):
		return b, true
	case a == jsonText, b == jsonText:
		return jsonText, true
	case b.Kind.IsNested():
		return b, false
	case isInstant(a.Kind) && isInstant(b.Kind):
		return b, a.Kind != column.TimestampNS
	case !a.Kind.IsNumber() || !b.Kind.IsNumber():
		return b, false
	case b.Kind.IsFloat():
		return b, true
	case a.Kind.IsFloat():
		return a, true
	case b.Kind == column.Decimal:
		scale := int(max(a.Scale, b.Scale))
		return column.DecimalType(min(max(wholeDigits(a), wholeDigits(b))+scale, column.MaxPrecision), scale), true
	case a.Kind.IsSigned() == b.Kind.IsSigned():
		return b, true
	case b.Kind == column.Uint64:
		return hugeint, true
	}
	return max(a.Kind, b.Kind-column.Uint8+column.Int16).Type(), true
}

// Supertype returns the type that the branches of a UNION would have. Structs unite their fields by name, in the order
// in which they first appear.
func Supertype(a, b column.Type) (column.Type, bool) {
	switch {
	case a.Kind == column.Null:
		return b, true
	case b.Kind == column.Null:
		return a, true
	}
	return wider(a, b)
}

// widerNested unites two nested types of one kind.
func widerNested(a, b column.Type) (column.Type, bool) {
	if a.IsRow() {
		a, b = b, a
	}
	sources, fields := sourceFields(b, a), slices.Clone(a.Fields())
	if sources == nil {
		return a, false
	}
	for i, field := range b.Fields() {
		at := slices.Index(sources, i)
		if at < 0 {
			fields = append(fields, field)
			continue
		}
		var ok bool
		if fields[at].Type, ok = Supertype(fields[at].Type, field.Type); !ok {
			return a, false
		}
	}
	if a.Kind != column.Struct {
		return a.WithParts(func(int, column.Type) column.Type { return fields[0].Type }), true
	}
	return column.StructOf(fields...), true
}

// wholeDigits returns the most digits that an integer or a decimal has before its point.
func wholeDigits(t column.Type) int {
	switch t.Kind {
	case column.Decimal:
		return int(t.Precision - t.Scale)
	case column.Uint64:
		return 20
	}
	return [...]int{1: 3, 2: 5, 4: 10, 8: 19}[t.Width()]
}
