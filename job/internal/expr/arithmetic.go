package expr

import (
	"math"
	"math/bits"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

func bindArithmetic(op string) binder {
	return func(args []*Expr) (*Expr, error) {
		if len(args) == 1 {
			return bindSign(op, args[0])
		}
		a, b := args[0], args[1]
		if isTemporal(a.Type.Kind) || isTemporal(b.Type.Kind) {
			return bindTemporalArithmetic(op, a, b)
		}
		a, b = asOperand(a, b), asOperand(b, a)
		if !a.Type.Kind.IsNumber() || !b.Type.Kind.IsNumber() {
			return nil, nil
		}
		left, right := adaptedTypes(a, b)
		t, _ := wider(left, right)
		switch {
		case t.Kind.IsFloat():
		case op == "/", op == "//" && (hasPoint(left) || hasPoint(right)):
			t = double
		case left.Kind == column.Decimal || right.Kind == column.Decimal:
			return bindDecimalArithmetic(op, a, b)
		case t.Kind.IsInteger() && t != left && t != right:
			t = bigint
		}
		return typed(t, convert(a, t), convert(b, t)), nil
	}
}

// hasPoint tells decimals from integers, which include the DECIMAL(38,0) that stands for HUGEINT.
func hasPoint(t column.Type) bool { return t.Kind == column.Decimal && t != hugeint }

// asOperand gives a type to a NULL or a string literal among numbers. The string is read as a numeric literal, so
// that no digit of a parameter is lost to the other operand's type.
func asOperand(e, other *Expr) *Expr {
	switch {
	case e.isStringLiteral():
		if number, err := Number(string(e.Value.Data)); err == nil {
			return number
		}
	case e.Type.Kind == column.Null && other.Type.Kind.IsInteger():
		return NullOf(other.Type)
	case e.Type.Kind == column.Null:
		return NullOf(bigint)
	}
	return e
}

func bindSign(op string, e *Expr) (*Expr, error) {
	e = asOperand(e, e)
	switch {
	case op == "+" && e.Type.Kind.IsNumber():
		return e, nil
	case op == "-" && (e.Type.Kind.IsNumber() || e.Type == interval):
		return typed(e.Type, e), nil
	}
	return nil, nil
}

// bindDecimalArithmetic follows DuckDB, which keeps a result of short operands short, and checks it for overflow.
func bindDecimalArithmetic(op string, a, b *Expr) (*Expr, error) {
	scaleA, scaleB := int(a.Type.Scale), int(b.Type.Scale)
	wholeA, wholeB := wholeDigits(a.Type), wholeDigits(b.Type)
	scale := max(scaleA, scaleB)
	precision := max(wholeA, wholeB) + scale
	switch op {
	case "+", "-":
		precision++
	case "*":
		scale = scaleA + scaleB
		precision = wholeA + wholeB + scale
	case "%":
		if precision > column.MaxPrecision {
			divisor, err := Call("nullif", convert(b, double), constantOf(double, 0.0))
			return typed(double, convert(a, double), divisor), err
		}
	}
	if scale > column.MaxPrecision {
		return nil, fault.Invalidf(
			"%s * %s needs %d digits after the point, and the most is %d; CAST one to a smaller scale or to DOUBLE",
			a.Type, b.Type, scale, column.MaxPrecision)
	}
	short := max(wholeA+scaleA, wholeB+scaleB) <= column.MaxShortPrecision
	if short && op != "%" && (op != "*" || scale < column.MaxShortPrecision) {
		precision = min(precision, column.MaxShortPrecision)
	}
	t := column.DecimalType(min(precision, column.MaxPrecision), scale)
	if op != "*" {
		scaleA, scaleB = scale, scale
	}
	return typed(t, alignDecimal(a, t, scaleA), alignDecimal(b, t, scaleB)), nil
}

// alignDecimal gives an operand the result's width in memory, and a scale.
func alignDecimal(e *Expr, result column.Type, scale int) *Expr {
	if e.Type.Kind == column.Decimal && e.Type.Width() == result.Width() && int(e.Type.Scale) == scale {
		return e
	}
	return convert(e, column.DecimalType(int(result.Precision), scale))
}

func arithmeticKernel(e *Expr) (kernel, error) {
	switch t := e.Type; {
	case isTemporal(e.Args[0].Type.Kind):
		return temporalKernel(e), nil
	case t.Kind.IsFloat() && len(e.Args) == 1:
		return floatFunction(t, func(f float64) float64 { return -f }), nil
	case t.Kind == column.Float32:
		return floatArithmetic[float32](e.Op), nil
	case t.Kind == column.Float64:
		return floatArithmetic[float64](e.Op), nil
	case len(e.Args) == 1:
		return exactUnary(overflows, func(n int128) (int128, bool) { return n.Neg(), true }), nil
	case e.Op == "//" || e.Op == "%":
		return divisionKernel(e), nil
	}
	operations := map[string]func(a, b int128) (int128, bool){"+": int128.Add, "-": subtract, "*": multiply}
	checked := exactBinary(operations[e.Op])
	if e.Type.Kind.IsUnsigned() {
		return checked, nil
	}
	switch e.Type.Width() {
	case 1:
		return wordArithmetic[int8](e, checked), nil
	case 2:
		return wordArithmetic[int16](e, checked), nil
	case 4:
		return wordArithmetic[int32](e, checked), nil
	case 8:
		return wordArithmetic[int64](e, checked), nil
	}
	return wideArithmetic(e, checked), nil
}

// wordArithmetic computes without checks while it bounds the operands' sizes. Only if those bounds allow an overflow
// does it compute again with checks.
func wordArithmetic[T signed](e *Expr, checked kernel) kernel {
	_, greatest := limits(e.Type)
	op, combine := wordOperation(e.Op[0]), int128.Add
	if op == '*' {
		combine = multiply
	}
	return func(c *call) error {
		a, b := wordsOf(argument[T](c, 0), e.Args[0].isConstant()), wordsOf(argument[T](c, 1), e.Args[1].isConstant())
		sizeA, sizeB := operateOnWords(op, results[T](c), a, b)
		bound, ok := combine(int128{Lo: uint64(sizeA) + 1}, int128{Lo: uint64(sizeB) + 1})
		if ok && !greatest.Less(bound) {
			return nil
		}
		return checked(c)
	}
}

// wideArithmetic likewise computes again only if a factor has over 64 bits, or a value is near its limit.
func wideArithmetic(e *Expr, checked kernel) kernel {
	_, greatest := limits(e.Type)
	return func(c *call) error {
		var highest int64
		if out, a, b := results[int128](c), argument[int128](c, 0), argument[int128](c, 1); e.Op == "*" {
			highest = multiplyWide(out, a, b)
		} else {
			highest = addWide(out, a, b, e.Op == "-")
		}
		if highest >= greatest.Hi {
			return checked(c)
		}
		return nil
	}
}

// multiplyWide returns a bound of the size of the results' upper halves.
func multiplyWide(out, a, b []int128) (highest int64) {
	a, b = a[:len(out)], b[:len(out)]
	var beyond int64
	for i := range out {
		x, y := int64(a[i].Lo), int64(b[i].Lo)
		beyond |= (a[i].Hi ^ x>>63) | (b[i].Hi ^ y>>63)
		out[i] = product(x, y)
		highest |= size(out[i].Hi)
	}
	if beyond != 0 {
		return math.MaxInt64
	}
	return highest
}

// addWide does so too. The operands' sizes bound the results', even if those wrap around.
func addWide(out, a, b []int128, subtracts bool) (highest int64) {
	a, b = a[:len(out)], b[:len(out)]
	flip := allOnesIf(subtracts)
	for i := range out {
		lo, carry := bits.Add64(a[i].Lo, b[i].Lo^flip, flip&1)
		hi, _ := bits.Add64(uint64(a[i].Hi), uint64(b[i].Hi)^flip, carry)
		out[i], highest = int128{Lo: lo, Hi: int64(hi)}, highest|size(a[i].Hi)|size(b[i].Hi)
	}
	return 2*min(highest, math.MaxInt64/2) + 1
}

// divisionKernel is // and % of exact numbers, which give NULL for a divisor of zero.
func divisionKernel(e *Expr) kernel {
	wantsRemainder, inWords := e.Op == "%", isWord(e.Type)
	var left, right, out wideBuffer
	return func(c *call) error {
		if inWords {
			out.words = column.Sized(out.words, c.rows)
			if divideWords(out.words, left.asWords(c.args[0]), right.asWords(c.args[1]), wantsRemainder) {
				c.store(out.words)
				return nil
			}
		}
		a, b := left.widen(c.args[0]), right.widen(c.args[1])
		return out.eachExact(c, overflows, func(row int) (int128, bool) {
			if b[row] == (int128{}) {
				c.setNull(row)
				return int128{}, true
			}
			quotient, remainder := divide(a[row], b[row])
			if wantsRemainder {
				return remainder, true
			}
			return quotient, true
		})
	}
}

// divideWords gives up at a divisor that isn't positive.
func divideWords(out, a, b []int64, wantsRemainder bool) bool {
	for i, by := range b {
		switch {
		case by <= 0:
			return false
		case wantsRemainder:
			out[i] = a[i] % by
		default:
			out[i] = a[i] / by
		}
	}
	return true
}

func floatArithmetic[T float](op string) kernel {
	switch op {
	case "//":
		return binary(yieldsNull, func(a, b T) (T, bool) { return a / b, b != 0 })
	case "%":
		return binary(yieldsNull, func(a, b T) (T, bool) { return T(math.Mod(float64(a), float64(b))), true })
	}
	return func(c *call) error {
		out := results[T](c)
		a, b := argument[T](c, 0)[:len(out)], argument[T](c, 1)[:len(out)]
		switch op {
		case "+":
			for i := range out {
				out[i] = a[i] + b[i]
			}
		case "-":
			for i := range out {
				out[i] = a[i] - b[i]
			}
		case "*":
			for i := range out {
				out[i] = a[i] * b[i]
			}
		default:
			for i := range out {
				out[i] = a[i] / b[i]
			}
		}
		return nil
	}
}
