package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
)

// withEachKernel runs a test with the portable kernels, and with those in AVX2 if the CPU has that. Such a test must
// not be parallel.
func withEachKernel(t *testing.T, test func(t *testing.T)) {
	detected := hasAVX2
	defer func() { hasAVX2 = detected }()
	for _, hasAVX2 = range slices.Compact([]bool{false, detected}) {
		t.Run(fmt.Sprint("AVX2=", hasAVX2), test)
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// conditions makes random conditions on two columns of one type.
type conditions struct {
	*rand.Rand
	typ    column.Type
	values []column.Scalar
}

// newConditions has values at the ends of the type's range too.
func newConditions(r *rand.Rand, t column.Type) conditions {
	values := columntest.Values(r, t, oneOf(r, 4, 40, 400))
	if t.Kind.IsInteger() || t.Kind.IsFloat() {
		for _, ends := range [][2]byte{{0, 0x80}, {0xFF, 0x7F}, {0xFF, 0xFF}, {0, 0}} {
			data := append(slices.Repeat(ends[:1], t.Width()-1), ends[1])
			values = append(values, column.Scalar{Data: data})
		}
	}
	return conditions{r, t, values}
}

func (c conditions) constant() *Expr { return Constant(c.typ, oneOf(c.Rand, c.values...)) }

func (c conditions) next(depth int) *Expr {
	value, compare := Column(ID(1+c.IntN(2)), c.typ), oneOf(c.Rand, strings.Fields("= <> < <= > >=")...)
	if c.IntN(3) == 0 {
		value = Coalesce(Column(1, c.typ), Column(2, c.typ))
	}
	switch c.IntN(5 + 5*min(depth, 1)) {
	case 0:
		return op(oneOf(c.Rand, OpIsNull, OpIsNotNull), value)
	case 1:
		return op(compare, Column(1, c.typ), Column(2, c.typ))
	case 2:
		list := []*Expr{value}
		for range 1 + c.IntN(12) {
			list = append(list, c.constant())
		}
		return op(OpIn, list...)
	case 3, 4:
		return op(compare, value, c.constant())
	case 5:
		return op(OpNot, c.next(depth-1))
	}
	var terms []*Expr
	for range oneOf(c.Rand, 2, 3, 3, 20) {
		terms = append(terms, c.next(depth-1))
	}
	if len(terms) > longList {
		for i := range terms[2:] {
			terms[i] = op(OpEqual, value, c.constant())
		}
	}
	return op(oneOf(c.Rand, OpAnd, OpOr), terms...)
}

func (c conditions) vector(d *column.Dictionary, rows int) *column.Vector {
	v, indices := new(column.Vector), columntest.Rows(c.Rand, d.Values.Len, rows)
	switch c.IntN(4) {
	case 0:
		v.SetSelection(d.Values, indices)
		return v.Flat()
	case 1:
		v.SetSelection(d.Values, indices)
	default:
		v.SetDictionary(d, indices, nil)
	}
	return v
}

// truth is the model of a condition: it takes one row, and returns 0 for false, 1 for NULL and 2 for true.
func truth(e *Expr, b *column.Batch, row int) uint8 {
	value := func(e *Expr) column.Scalar {
		if e.Op == opCoalesce {
			e = e.Args[bit(b.Columns[0].IsNull(row))]
		}
		if e.Op == OpColumn {
			return b.Columns[e.Column-1].Scalar(row)
		}
		return e.Value
	}
	var terms []uint8
	switch e.Op {
	case OpConstant:
		if e.isNull() {
			return 1
		}
		return 2 * e.Value.Data[0]
	case OpIsNull, OpIsNotNull:
		return 2 * bit(value(e.Args[0]).Null == (e.Op == OpIsNull))
	case OpNot:
		return 2 - truth(e.Args[0], b, row)
	case OpIn:
		for _, item := range e.Args[1:] {
			terms = append(terms, truth(Comparison(OpEqual, e.Args[0], item), b, row))
		}
		return slices.Max(terms)
	case OpAnd, OpOr:
		for _, arg := range e.Args {
			terms = append(terms, truth(arg, b, row))
		}
		return [...]uint8{slices.Min(terms), slices.Max(terms)}[bit(e.Op == OpOr)]
	}
	left, right := value(e.Args[0]), value(e.Args[1])
	if left.Null || right.Null {
		return 1
	}
	order := column.Compare(e.Args[0].Type, left.Data, right.Data)
	return 2 * bit(strings.Contains(e.Op, [...]string{"<", "=", ">"}[1+max(min(order, 1), -1)]))
}

func TestFiltersAgreeWithAModel(t *testing.T) {
	withEachKernel(t, func(t *testing.T) {
		types := slices.DeleteFunc(columntest.Leaves(), func(t column.Type) bool {
			return !t.IsKey() || t.Kind == column.Null
		})
		for seed := range uint64(600) {
			r := rand.New(rand.NewPCG(seed, 1))
			c := newConditions(r, oneOf(r, types...))
			e, d := c.next(r.IntN(3)), &column.Dictionary{Values: columntest.Flat(r, c.typ, c.values)}
			p := must(CompilePredicate(e, []ID{1, 2}))
			for range 4 {
				b := &column.Batch{Rows: oneOf(r, 1, 64, 128, r.IntN(300))}
				b.Columns = []*column.Vector{c.vector(d, b.Rows), c.vector(d, b.Rows)}
				want := slices.DeleteFunc(column.Ascending(nil, b.Rows), func(row uint32) bool {
					return truth(e, b, int(row)) != 2
				})
				if got := must(p.Select(b)); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %s selects %v, not %v", seed, e.Format(columnName), got, want)
				}
			}
		}
	})
}

func TestTermsThatCanFailKeepTheirPlace(t *testing.T) {
	t.Parallel()
	types, numbers := []column.Type{varchar, integer}, strings.Fields("1 2 3")
	sound, columns, layout := batchOf(types, strings.Fields("1 x 3"), numbers)
	faulty, _, _ := batchOf(types, strings.Fields("1 x y"), numbers)
	s, n := columns[0], columns[1]
	p := must(CompilePredicate(op("and",
		op("not", op("ilike", s, Literal("%X%"))), op(">", must(Cast(s, integer)), num("0")), op("=", n, num("1")),
	), layout))
	for range 2 * timedBatchPeriod {
		if rows, err := p.Select(sound); err != nil || !slices.Equal(rows, []uint32{0}) {
			t.Fatalf("got %v, %v", rows, err)
		}
	}
	if _, err := p.Select(faulty); err == nil {
		t.Error("a later term hid an error")
	}
}
