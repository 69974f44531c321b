package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

// checkAgainstColumns compares an operation on a batch and constants with the same one on single rows, in which the
// constants are columns. No kernel for whole batches or for constants takes those.
func checkAgainstColumns(t *testing.T, name string, values []string, constants ...*Expr) {
	t.Helper()
	b, columns, layout := batchOf([]column.Type{varchar}, values)
	args := slices.Clone(columns)
	for _, constant := range constants {
		v, id := column.NewVector(constant.Type), ID(len(layout)+1)
		v.AppendScalar(constant.Value, b.Rows)
		b.Columns, args, layout = append(b.Columns, v), append(args, Column(id, v.Type)), append(layout, id)
	}
	var view column.Batch
	view.SetView(b, 1, b.Rows-1)
	checkBatch(t, op(name, append(columns, constants...)...), layout, b, evalEach(t, op(name, args...), layout, b))
	e := must(Compile([]*Expr{op(name, append(columns, constants...)...), op(name, args...)}, layout))
	if out := must(e.Eval(&view)); !slices.Equal(outcomes(out.Columns[0]), outcomes(out.Columns[1])) {
		t.Errorf("%s differs on a view", name)
	}
}

func TestTextKernelsAgreeWithSingleRows(t *testing.T) {
	withEachKernel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(5, 6))
		for range 100 {
			pieces := []string{"a", "b", "ab", "aaaaaaa", "B", "\x00", "é", "É"}[:oneOf(r, 2, 6, 8)]
			values, longest := []string{isNULL}, oneOf(r, 3, 8, 30)
			for range 2 + r.IntN(90) {
				values = append(values, string(randomText(r, longest, pieces...)))
			}
			value := func() *Expr { return Literal(oneOf(r, values[1:]...)) }
			wild := Literal(string(randomText(r, 5, append(pieces[:len(pieces):len(pieces)], "%", "%", "%", "_")...)))
			checkAgainstColumns(t, oneOf(r, "like", "ilike"), values, wild)
			checkAgainstColumns(t, oneOf(r, "=", "<>"), values, value())
			list := []*Expr{Literal(values[1] + "a"), value(), value(), value(), value(), value(), value()}
			checkAgainstColumns(t, "in", values, list[:2+r.IntN(6)]...)
			checkAgainstColumns(t, "contains", values, Literal(string(randomText(r, 6, pieces...))))
			checkAgainstColumns(t, "length", values)
			bounds := []*Expr{num(fmt.Sprint(r.IntN(9) - 1)), num(fmt.Sprint(r.IntN(22) - 1))}
			checkAgainstColumns(t, "substring", values, bounds[:1+r.IntN(2)]...)
			checkAgainstColumns(t, "regexp_matches", slices.Repeat(values, 4), Literal(oneOf(r, `ab+a`, `bab$`, `^ab`)))
		}
	})
}

func TestWordKernelsAgreeWithSingleRows(t *testing.T) {
	withEachKernel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(7, 8))
		for range 200 {
			typ := oneOf(r, column.Int16.Type(), integer, bigint, column.DecimalType(18, 2*r.IntN(2)), hugeint)
			b, columns, layout := batchOf([]column.Type{typ, typ}, nil, nil)
			b.Rows = 1 + r.IntN(40)
			for _, v := range b.Columns {
				shift := 63 - r.IntN(min(8*typ.Width(), 59))
				for range b.Rows {
					n := wide(int64(r.Uint64()) >> shift)
					if typ == hugeint && shift < 20 {
						n.Hi = int64(r.Uint64()) >> 1
					}
					v.AppendScalar(column.Scalar{Data: column.ScalarOf(n).Data[:typ.Width()]}, 1)
				}
			}
			x, y, constant := columns[0], columns[1], Constant(typ, b.Columns[1].Scalar(0))
			exprs := []*Expr{must(Cast(x, double)), must(Cast(x, column.DecimalType(18, 4))), must(Cast(x, hugeint))}
			exprs = append(exprs, must(Cast(x, bigint)))
			for _, name := range strings.Fields("+ - *") {
				exprs = append(exprs, op(name, x, y), op(name, x, constant), op(name, constant, x))
			}
			for _, e := range exprs {
				checkBatch(t, e, layout, b, evalEach(t, e, layout, b))
			}
		}
	})
}

func TestRememberedDatePartsAgreeWithSingleRows(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(9, 10))
	days := []string{isNULL, "infinity", "-infinity", "1970-01-01", "1970-01-02"}
	for range 300 {
		days = append(days, fmt.Sprintf("%d-%d-%d", 1900+r.IntN(200), 1+r.IntN(12), 1+r.IntN(28)))
	}
	b, columns, layout := batchOf([]column.Type{date, timestamp}, days, days)
	for name := range parts {
		for _, instant := range columns {
			checkBatch(t, op(name, instant), layout, b, evalEach(t, op(name, instant), layout, b))
		}
	}
}

func TestRepeatedOperationsAreShared(t *testing.T) {
	t.Parallel()
	b, columns, layout := batchOf([]column.Type{varchar, integer}, strings.Fields("1 x"), []string{"2147483647", "0"})
	s, n := columns[0], columns[1]
	parsed := func() *Expr { return must(Cast(s, integer)) }
	guarded := func(e *Expr) *Expr { return op("case", op(">", n, num("0")), parsed(), e) }
	draw := op("+", op("random"), n)
	for want, exprs := range [][]*Expr{
		{guarded(n), op("coalesce", n, parsed()), op("-", draw, draw)},
		{op("-", parsed(), n), parsed(), guarded(n)},
	} {
		steps, _, _ := share(exprs, layout)
		if got := len(slices.DeleteFunc(steps, func(e *Expr) bool { return !e.Equal(parsed()) })); got != want {
			t.Errorf("the cast is shared %d times, not %d", got, want)
		}
	}
	if out := must(must(Compile([]*Expr{draw, draw}, layout)).Eval(b)); out.Columns[0] == out.Columns[1] {
		t.Error("a random number is shared")
	}
	_, err := must(Compile([]*Expr{op("+", n, n), parsed(), parsed()}, layout)).Eval(b)
	if err == nil || !strings.Contains(err.Error(), "overflows") {
		t.Errorf("the first error is %v", err)
	}
}

func TestLetterCaseAgreesWithPackageStrings(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(11, 12))
	pieces := strings.Split("@AZ[`az{\x7F\x00 éÉ世İ", "")
	for range 2000 {
		s := randomText(r, 30, pieces[:oneOf(r, 11, len(pieces))]...)
		lower, upper := string(lowerCase.append(nil, s)), string(upperCase.append(nil, s))
		if lower != strings.ToLower(string(s)) || upper != strings.ToUpper(string(s)) ||
			charCount(s) != len([]rune(string(s))) {
			t.Fatalf("%q gives %q and %q, and has %d characters", s, lower, upper, charCount(s))
		}
	}
}
