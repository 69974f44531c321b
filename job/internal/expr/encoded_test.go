package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/fault"
)

// asDictionaries returns some rows of b, with each of b's columns as a dictionary.
func asDictionaries(b *column.Batch, rows []uint32) *column.Batch {
	encoded := &column.Batch{Rows: len(rows)}
	for i, v := range b.Columns {
		encoded.Columns = append(encoded.Columns, new(column.Vector))
		encoded.Columns[i].SetDictionary(&column.Dictionary{Values: v}, rows, nil)
	}
	return encoded
}

// checkEncoded evaluates the rows of b that don't fail, in each encoding. Those that fail stay in the bases, unused.
func checkEncoded(t *testing.T, e *Expr, layout []ID, b *column.Batch, sound []uint32, want []string) {
	if len(sound) == 0 {
		return
	}
	p := must(Compile([]*Expr{e}, layout))
	check := func(encoding string, encoded *column.Batch, want []string) {
		out, err := p.Eval(encoded)
		if err != nil {
			t.Errorf("%s of a %s: %v", e.Format(columnName), encoding, err)
		} else if got := outcomes(out.Columns[0].Flat()); !slices.Equal(got, want) {
			t.Errorf("%s gives %v of a %s, but %v row by row", e.Format(columnName), got, encoding, want)
		}
	}
	dictionaries := asDictionaries(b, sound)
	check("dictionary", dictionaries, want)
	check("dictionary seen before", dictionaries, want)

	var selected column.Batch
	selected.SetSelection(b, sound)
	check("selection", &selected, want)

	constants := gatherRows(b, sound[0], sound[0])
	for i, v := range gatherRows(b, sound[0]).Columns {
		constants.Columns[i].SetConstant(v, constants.Rows)
	}
	check("constant", constants, []string{want[0], want[0]})
}

func TestRandomEncodingsAgreeWithFlatVectors(t *testing.T) {
	t.Parallel()
	list := column.ListOf(varchar)
	s, n, l, layout := Column(1, varchar), Column(2, integer), Column(3, list), []ID{1, 2, 3}
	short, positive := op("<", op("length", s), num("2")), op(">", n, num("0"))
	conditions := []*Expr{
		short, op("is null", s), op("is not null", l), op("and", positive, short), op("or", short, positive),
		op("and", short, op("=", op("%", n, num("2")), num("0")), op("like", s, Literal("a%"))),
	}
	exprs := append([]*Expr{
		l, op("coalesce", s, Literal("none")), op("upper", s), op("concat", s, n), op("nullif", n, num("1")),
		op("case", short, op("lower", s), positive, must(Cast(n, varchar)), s),
		op("case", positive, l, Null()), op("coalesce", l, l), op("single", num("1"), l),
	}, conditions...)
	program, reference := must(Compile(exprs, layout)), must(Compile(exprs, layout))
	var predicates []*Predicate
	for _, condition := range conditions {
		predicates = append(predicates, must(CompilePredicate(condition, layout)))
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		b := &column.Batch{Rows: r.IntN(60)}
		flat := &column.Batch{Rows: b.Rows}
		for _, typ := range []column.Type{varchar, integer, list} {
			v, values := columntest.Vector(r, typ, b.Rows)
			b.Columns, flat.Columns = append(b.Columns, v), append(flat.Columns, columntest.Flat(r, typ, values))
		}
		got, want := must(program.Eval(b)).Flat(), must(reference.Eval(flat))
		for i, e := range exprs {
			if !columntest.Same(columntest.Read(got.Columns[i]), columntest.Read(want.Columns[i])) {
				t.Fatalf("seed %d: %s differs", seed, e.Format(columnName))
			}
		}
		for i, p := range predicates {
			if rows := slices.Clone(must(p.Select(b))); !slices.Equal(rows, must(p.Select(flat))) {
				t.Fatalf("seed %d: %s selects other rows", seed, conditions[i].Format(columnName))
			}
		}
	}
}

func TestDictionariesAreEvaluatedOnceWhereThatIsCheaper(t *testing.T) {
	t.Parallel()
	entries, columns, layout := batchOf([]column.Type{varchar}, strings.Fields("1 2 3 4 5"))
	p, b := must(Compile([]*Expr{must(Cast(columns[0], integer))}, layout)), asDictionaries(entries, []uint32{4, 0})
	var results []*column.Dictionary
	for range 4 {
		results = append(results, must(p.Eval(b)).Columns[0].Dictionary())
	}
	if results[1] != nil || results[2] == nil || results[3] != results[2] {
		t.Errorf("the results have the dictionaries %v", results)
	}

	entries, _, _ = batchOf([]column.Type{varchar}, strings.Fields("7 x"))
	if got := outcomes(must(p.Eval(asDictionaries(entries, []uint32{0, 0, 0}))).Flat().Columns[0]); got[2] != "'7'" {
		t.Errorf("got %v", got)
	}
	_, err := p.Eval(asDictionaries(entries, []uint32{0, 1, 0}))
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), "CAST('x'") {
		t.Errorf("an entry that a row uses gives %v", err)
	}
}

func TestPackedListsAgreeWithShortOnes(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	types := []column.Type{integer, bigint, double, varchar, column.DecimalType(30, 2), column.Uint64.Type()}
	for _, typ := range types {
		values := []string{isNULL}
		for range 200 {
			values = append(values, fmt.Sprint(r.IntN(3*leastPacked)))
		}
		b, columns, layout := batchOf([]column.Type{typ, typ}, values,
			slices.Concat(values[:9], values[:len(values)-9]))
		var list []*Expr
		for range leastPacked + 1 {
			list = append(list, must(Cast(Literal(fmt.Sprint(100+r.IntN(2*leastPacked))), typ)))
		}
		for _, others := range [][]*Expr{nil, {Null()}, {columns[1], list[0]}} {
			for _, value := range []*Expr{columns[0], op("coalesce", columns[0], columns[1]), list[5], NullOf(typ)} {
				in := func(items ...*Expr) *Expr { return op("in", append([]*Expr{value}, items...)...) }
				packed := in(slices.Concat(list, others)...)
				plain := op("or", in(list[:500]...), in(slices.Concat(list[500:], others)...))
				if shown := packed.Format(columnName); len(shown) > 300 || packed.CanFail() {
					t.Errorf("%.300s is not packed, or can fail", shown)
				}
				checkBatch(t, packed, layout, b, evalEach(t, plain, layout, b))
			}
		}
	}
}
