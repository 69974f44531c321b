package expr

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

func op(name string, args ...*Expr) *Expr { return must(Call(name, args...)) }
func num(digits string) *Expr             { return must(Number(digits)) }

// batchOf makes a column of each list of values, with the IDs 1, 2 and so on.
func batchOf(types []column.Type, lists ...[]string) (b *column.Batch, columns []*Expr, layout []ID) {
	b = column.NewBatch(types)
	for i, list := range lists {
		for _, value := range list {
			scalar := column.Scalar{Null: true}
			if value != isNULL {
				scalar = must(Cast(Literal(value), types[i])).Value
			}
			b.Columns[i].AppendScalar(scalar, 1)
		}
		b.Rows, columns, layout = len(list), append(columns, Column(ID(i+1), types[i])), append(layout, ID(i+1))
	}
	return b, columns, layout
}

func TestUnreachedRowsNeverFail(t *testing.T) {
	b, columns, layout := batchOf([]column.Type{varchar, integer}, strings.Fields("1 x 3 4 NULL"),
		strings.Fields("NULL 0 NULL 5 NULL"))
	s, n := columns[0], columns[1]
	parsed, sound := must(Cast(s, integer)), op("<>", s, Literal("x"))
	for _, c := range []struct {
		e    *Expr
		want string
	}{
		{op("case", sound, parsed, num("-1")), "1 -1 3 4 -1"},
		{op("case", op("not", sound), num("0"), op(">", parsed, num("2")), num("9"), Null()), "NULL 0 9 9 NULL"},
		{op("coalesce", n, parsed), "1 0 3 5 NULL"},
		{op("and", sound, op(">", parsed, num("2"))), "false false true true NULL"},
		{op("or", op("not", sound), op(">", parsed, num("2"))), "false true true true NULL"},
		{op("case", op(">", n, num("9")), must(Cast(Literal("x"), integer)), n), "NULL 0 NULL 5 NULL"},
		{op("case", op(">", n, num("9")), op("+", num("2147483647"), num("1")), n), "NULL 0 NULL 5 NULL"},
		{op("case", op(">", n, num("9")), Literal("x"), n), "NULL 0 NULL 5 NULL"},
	} {
		rows := evalEach(t, c.e, layout, b)
		if got := strings.ReplaceAll(strings.Join(rows, " "), "'", ""); got != c.want {
			t.Errorf("%s = %s, want %s", c.e.Format(columnName), got, c.want)
		}
		checkBatch(t, c.e, layout, b, rows)
	}
}

// Nested branches gather, skip and scatter rows in many ways, none of which a batch of one row takes.
func TestRandomNestingAgreesWithSingleRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lists := make([][]string, 3)
	for i := range lists {
		for range 60 {
			lists[i] = append(lists[i], []string{"0", "1", "2", "3", "-5", "2147483647", isNULL}[random.IntN(7-i/2)])
		}
	}
	b, columns, layout := batchOf([]column.Type{integer, integer, integer}, lists...)
	var value, condition func(depth int) *Expr
	pick := func(names string) string { return strings.Fields(names)[random.IntN(len(strings.Fields(names)))] }
	value = func(depth int) *Expr {
		switch choice := random.IntN(4); {
		case depth == 0:
			return append(columns[:3:3], must(Cast(num("2"), integer)), NullOf(integer))[random.IntN(5)]
		case choice == 0:
			return op("case", condition(depth-1), value(depth-1), condition(depth-1), value(depth-1), value(depth-1))
		case choice == 1:
			spelled := op("coalesce", must(Cast(value(depth-1), varchar)), Literal("7"))
			return must(Cast(op("if", condition(depth-1), spelled, Literal("1")), integer))
		}
		return op(pick("coalesce nullif greatest + * %"), value(depth-1), value(random.IntN(depth)))
	}
	condition = func(depth int) *Expr {
		if depth > 0 && random.IntN(2) == 0 {
			return op(pick("and or"), condition(depth-1), op("not", condition(depth-1)), condition(0))
		}
		return op(pick("= < >= <>"), value(depth), value(0))
	}
	for range 300 {
		for _, e := range []*Expr{value(3), op("not", op("and", condition(3), op("or", condition(2), condition(2))))} {
			if e.Op != OpAnd {
				checkBatch(t, e, layout, b, evalEach(t, e, layout, b))
			}
		}
	}
}

func TestCallShapesComparisonsForThePlanner(t *testing.T) {
	n, price, day := Column(1, column.Int16.Type()), Column(2, column.DecimalType(15, 2)), Column(3, date)
	earlier := op("-", must(Cast(Literal("1998-12-01"), date)), must(Interval(num("90"), "day")))
	for want, e := range map[string]*Expr{
		"c1 = 5":                            op("=", n, num("5.0")),
		"c1 > 5":                            op("<", Literal("5"), n),
		"c1 IN (1, 2)":                      op("in", n, num("1"), num("2")),
		"CAST(c1 AS INTEGER) < 100000":      op("<", n, num("100000")),
		"c2 >= 24.00":                       op("not", op("<", price, num("24"))),
		"CAST(c2 AS DECIMAL(16,3)) = 0.125": op("=", price, num("0.125")),
		"c3 <= DATE '1998-09-02'":           op("<=", day, earlier),
		"(year(c3) = 2008) AND (c1 IS NULL)": op("and", op("=", op("date_part", Literal("YEAR"), day), num("2008")),
			Bool(true), op("is null", n)),
	} {
		if got := e.Format(columnName); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRejectsNulls(t *testing.T) {
	a, b := Column(1, integer), Column(2, integer)
	positive := func(e *Expr) *Expr { return op(">", e, num("0")) }
	for e, want := range map[*Expr]bool{
		positive(op("+", a, b)):                        true,
		op("not", op("is null", a)):                    true,
		op("in", a, b, num("1")):                       true,
		op("and", positive(b), positive(a)):            true,
		op("in", b, a, num("1")):                       false,
		op("or", positive(b), positive(a)):             false,
		op("not", op("and", positive(b), positive(a))): false,
		positive(op("coalesce", a, b)):                 false,
	} {
		if got := e.RejectsNulls(func(id ID) bool { return id == 1 }); got != want {
			t.Errorf("%s: got %v", e.Format(columnName), got)
		}
	}
}

func TestRefusals(t *testing.T) {
	s, n := Column(1, varchar), Column(2, bigint)
	for _, c := range []struct {
		op       string
		args     []*Expr
		want     string
		mismatch bool
	}{
		{"=", []*Expr{s, n}, "cannot compare VARCHAR with BIGINT; add a CAST", true},
		{"=", []*Expr{n, Literal("AA")}, "cannot compare BIGINT with 'AA'", true},
		{"lower", []*Expr{n}, "lower does not take (BIGINT)", true},
		{"lowr", []*Expr{s}, `did you mean "lower"?`, false},
		{"lpad", []*Expr{s}, "lpad takes 3 arguments, not 1", false},
		{"strptime", []*Expr{s, s}, "the format must be a constant string", false},
		{"regexp_matches", []*Expr{s, Literal("(")}, "missing closing )", false},
	} {
		_, err := Call(c.op, c.args...)
		if !fault.IsInvalid(err) || !strings.Contains(err.Error(), c.want) ||
			errors.Is(err, ErrMismatch) != c.mismatch {
			t.Errorf("%s: got %v, want %q", c.op, err, c.want)
		}
	}
}

func TestErrorsShowTheRow(t *testing.T) {
	long := strings.Repeat("a", 10000)
	b, columns, layout := batchOf([]column.Type{varchar, integer}, []string{"1", "it's", long},
		[]string{"1", "2147483647", "0"})
	s, n := columns[0], columns[1]
	for e, want := range map[*Expr]string{
		must(Cast(s, integer)):            "CAST('it''s' AS INTEGER) fails",
		op("+", n, n):                     "2147483647 + 2147483647 overflows",
		op("single", n, s):                "more than one row returned by a subquery",
		op("lpad", s, n, s):               "lpad('it''s', 2147483647, 'it''s') makes too much text",
		op("replace", s, Literal("a"), s): "makes too much text",
		op("regexp_replace", s, Literal("a"), s, Literal("g")): "makes too much text",
	} {
		_, err := must(Compile([]*Expr{e}, layout)).Eval(b)
		if !fault.IsInvalid(err) || !strings.Contains(err.Error(), want) || len(err.Error()) > 600 {
			t.Errorf("%s: got %.700v, want %q", e.Format(columnName), err, want)
		}
	}
}

// Whatever Call accepts must run, also once the planner has put constants in place of its columns.
func TestAnyArgumentsAreRefusedOrRun(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	choices := slices.Concat(everyType, numerals, of(texts, texts, texts, counts, counts),
		literals("'day'", "'%Y'", "''", "'1'"))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for range 150 {
			tr := trial{}
			for range min(functions[name].least+random.IntN(2), 3) {
				tr.operands = append(tr.operands, choices[random.IntN(len(choices))])
			}
			args, layout, b := tr.inputs()
			e, err := Call(name, args...)
			if err != nil || strings.HasSuffix(name, "pad") || e.IsVolatile() { // test/sql checks random values.
				continue
			}
			row := uint32(random.IntN(b.Rows))
			b = gatherRows(b, row, row)
			constants := map[ID]*Expr{}
			for i, v := range b.Columns {
				constants[layout[i]] = Constant(v.Type, v.Scalar(0))
			}
			checkBatch(t, e.Substitute(constants), layout, b, evalEach(t, e, layout, b))
		}
	}
}

func TestDocsListEveryFunction(t *testing.T) {
	page := string(must(os.ReadFile("../../../docs/functions.md")))
	for _, name := range Functions() {
		if !regexp.MustCompile("`" + name + "[`(]").MatchString(page) {
			t.Errorf("docs/functions.md lacks %s", name)
		}
	}
}
