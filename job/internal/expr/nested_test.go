package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/text"
)

// nestedCalls returns expressions of some nested columns, which they also return.
func nestedCalls() (calls, columns []*Expr) {
	types := []string{"INT[]", "INT[][]", "STRUCT(a SMALLINT, b TEXT[])", "MAP(TEXT, INT[])", "INT", "TEXT"}
	for i, name := range types {
		columns = append(columns, Column(ID(i+1), must(text.ParseType(name))))
	}
	list, lists, record, mapping, n, s := columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
	call := func(op string, args ...*Expr) *Expr { return must(Call(op, args...)) }
	cast := func(e *Expr, to string) *Expr { return must(TryCast(e, must(text.ParseType(to)))) }
	element, inner := Parameter(0, integer), Parameter(0, list.Type)
	calls = []*Expr{
		call(opList, list, list), call(opStruct, s, record), call(opElement, lists, n), Field(record, 1),
		call(opElement, mapping, s), call("map_extract", mapping, s), call("map_keys", mapping), call("len", list),
		call("list_slice", lists, n, OpenEnd()), call("list_reverse", list), call("list_concat", list, list),
		call("||", lists, lists), call("flatten", lists), call("list_contains", lists, list),
		call("list_position", list, n), call("list_sort", lists), call("list_distinct", list),
		call("list_intersect", list, call(opElement, lists, n)), call("@>", lists, call(opList, list)),
		call("list_sum", list), call("list_histogram", list), call("array_to_string", list, Literal("-")),
		call("string_split", s, Literal("a")), call(OpLess, list, call("flatten", lists)),
		call(opCoalesce, list, call(opList, n)), call("greatest", list, call(opList, n)),
		call(opTransform, list, Lambda(0, call(opStruct, element, Parameter(1, bigint), record))),
		call(opFilter, lists, Lambda(0, call("list_contains", inner, n))),
		cast(lists, "TINYINT[][]"), cast(record, "STRUCT(b INT[], c INT)"), cast(mapping, "MAP(INT, TEXT)"),
		cast(cast(record, "TEXT"), record.Type.String()), cast(cast(record, "JSON"), record.Type.String()),
		call("->>", call("to_json", record), Literal("$.b[*]")), call("json_keys", call("to_json", record)),
	}
	return calls, columns
}

// The vectors have any encoding, and the slots of their NULLs hold other values.
func TestNestedBatchesGiveWhatTheirRowsDoAlone(t *testing.T) {
	calls, columns := nestedCalls()
	program, random := must(Compile(calls, []ID{1, 2, 3, 4, 5, 6})), rand.New(rand.NewPCG(7, 8))
	for range 60 {
		b, values := &column.Batch{Rows: 1 + random.IntN(8)}, make([][]column.Scalar, len(columns))
		for i, c := range columns {
			var v *column.Vector
			v, values[i] = columntest.Vector(random, c.Type, b.Rows)
			b.Columns = append(b.Columns, v)
		}
		got := must(program.Eval(b))
		for row := range b.Rows {
			constants := map[ID]*Expr{}
			for i, c := range columns {
				constants[c.Column] = Constant(c.Type, values[i][row])
			}
			for i, e := range calls {
				alone := e.Substitute(constants)
				want := must(must(compile(alone, nil)).eval(&column.Batch{Rows: 1})).Scalar(0)
				if got := got.Columns[i].Scalar(row); !got.Equal(want) {
					t.Fatalf("%s is %s, not %s", alone.Format(nil), Constant(e.Type, got).Format(nil),
						Constant(e.Type, want).Format(nil))
				}
			}
		}
	}
}

func TestNestedKernelsAllocateNothingForEachRow(t *testing.T) {
	calls, columns := nestedCalls()
	b, random := &column.Batch{Rows: column.BatchRows}, rand.New(rand.NewPCG(9, 10))
	for _, c := range columns {
		b.Columns = append(b.Columns, columntest.Flat(random, c.Type, columntest.Values(random, c.Type, b.Rows)))
	}
	for _, e := range calls {
		program := must(Compile([]*Expr{e}, []ID{1, 2, 3, 4, 5, 6}))
		if count := testing.AllocsPerRun(3, func() { must(program.Eval(b)) }); count > column.BatchRows/16 {
			t.Errorf("%s allocates %v times for a batch", e.Format(func(ID) string { return "x" }), count)
		}
	}
}

func TestACastIgnoresTheSlotsOfNulls(t *testing.T) {
	element := column.StructOf(column.Field{Name: "a", Type: varchar})
	list := func(s string) column.Scalar {
		return column.Scalar{Children: []column.Scalar{{Children: []column.Scalar{{Data: []byte(s)}}}}}
	}
	v := column.NewVector(column.ListOf(element))
	for _, s := range []string{"x", "y", "1"} {
		v.AppendScalar(list(s), 1)
	}
	v.NullFlags()[0], v.Children[0].NullFlags()[1] = true, true
	cast := must(Cast(Column(1, v.Type), must(text.ParseType("STRUCT(A INT)[]"))))
	got := must(must(Compile([]*Expr{must(Cast(cast, varchar))}, []ID{1})).Eval(
		&column.Batch{Rows: v.Len, Columns: []*column.Vector{v}})).Columns[0]
	if string(got.Data) != "[NULL][{'A': 1}]" || !got.IsNull(0) {
		t.Errorf("got %q", got.Data)
	}
}

// A path finds only whole values, and nothing panics on text that a file wrongly calls JSON.
func FuzzJSONPaths(f *testing.F) {
	for _, path := range []string{"$.a[#-1].b", `$."a"[*]`, "/a/0/~1", "a", "$.*[1]", "$["} {
		f.Add(`{"a": [1.50, {"b": "\u00e9", "/": -0}, 1e2,], "c": [nan]}`, path)
	}
	f.Add("{\"\x030", "0")
	record := must(text.ParseType("STRUCT(a MAP(TEXT, INT)[], c JSON)"))
	f.Fuzz(func(t *testing.T, written, path string) {
		document := Constant(jsonText, column.Scalar{Data: []byte(written)})
		for _, to := range []column.Type{record, integer, date} {
			must(TryCast(document, to))
		}
		found, err := Call("json_extract", document, Literal(path))
		if err != nil || !found.isValue() {
			return
		}
		values := found.Value.Children
		if found.Type == jsonText {
			values = []column.Scalar{found.Value}
		}
		for _, value := range values {
			if !jsontext.Valid(value.Data) {
				t.Errorf("got %q", value.Data)
			}
		}
	})
}
