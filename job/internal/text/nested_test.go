package text

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
)

func TestParseNestedTypes(t *testing.T) {
	deepest := "INTEGER" + strings.Repeat("[]", column.MaxDepth)
	for name, want := range map[string]string{
		"json [ ] array": "JSON[][]", "map(text,decimal(4,1)[])": "MAP(VARCHAR, DECIMAL(4,1)[])", deepest: deepest,
		`row("a,""(" int, B struct(c double precision),)`: `STRUCT("a,""(" INTEGER, B STRUCT(c DOUBLE))`,
		deepest + "[]": "", "int[3]": "", "struct()": "", "struct(a)": "", "struct(a int, A int)": "", "map(int)": "",
		"list": "", "struct(a int": "", "[]": "", "json(3)": "",
	} {
		if got, err := ParseType(name); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

// Neither the encoding, nor a row's neighbours, nor what the slots of NULLs hold may show.
func TestNestedValuesPrintAsTheyDoAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		v, values := columntest.Vector(random, columntest.Type(random, 3), random.IntN(9))
		for i, appendAll := range []func(dst, src *column.Vector){AppendText, AppendJSON} {
			all, alone := column.NewVector(column.Text.Type()), column.NewVector(column.Text.Type())
			appendAll(all, v)
			for _, value := range values {
				one := column.NewVector(v.Type)
				one.AppendScalar(value, 1)
				appendAll(alone, one)
			}
			if !columntest.Same(columntest.Read(all), columntest.Read(alone)) {
				t.Fatalf("%s: got %q, want %q", v.Type, all.Data, alone.Data)
			}
			for row := 0; i == 1 && row < all.Len; row++ {
				s := strings.ReplaceAll(string(all.Bytes(row)), "NaN", "0")
				if !all.IsNull(row) && !json.Valid([]byte(s)) {
					t.Fatalf("%s: %s is no JSON", v.Type, s)
				}
			}
		}
	}
}

// Any text is split or refused, and comes back as it was from within each kind of value.
func FuzzSplitter(f *testing.F) {
	for _, s := range []string{
		`[a, 'b\'', [c,"]"], NULL]`, `{a: (1, 2), b: \"}`, `{a=1, b=}`, "STRUCT(a INT[])", "", " ",
	} {
		f.Add(s)
	}
	varchar := column.Text.Type()
	types := []column.Type{
		column.ListOf(varchar), column.MapOf(varchar, varchar),
		column.StructOf(column.Field{Name: "a", Type: varchar}, column.Field{Name: "b'", Type: varchar}),
	}
	f.Fuzz(func(t *testing.T, s string) {
		if parsed, err := ParseType(s); err == nil {
			if again, err := ParseType(parsed.String()); err != nil || again != parsed {
				t.Fatalf("%s comes back as %s, %v", parsed, again, err)
			}
		}
		var splitter Splitter
		pair := column.Scalar{Children: []column.Scalar{{Data: []byte(s)}, {Data: []byte(s)}}}
		for _, nested := range types {
			value, v, printed := pair, column.NewVector(nested), column.NewVector(varchar)
			if nested.Kind == column.Map {
				value = column.Scalar{Children: []column.Scalar{pair}}
			}
			splitter.Split(v, []byte(s))
			v.AppendScalar(value, 1)
			AppendText(printed, v)
			if last := printed.Bytes(v.Len - 1); !splitter.Split(v, last) || !v.Scalar(v.Len-1).Equal(value) {
				t.Fatalf("%s doesn't come back", last)
			}
		}
	})
}
