package csv

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

func write(t *testing.T, o WriteOptions, name string, vectors ...*column.Vector) string {
	t.Helper()
	var fields []column.Field
	for _, v := range vectors {
		fields = append(fields, column.Field{Name: name, Type: v.Type})
	}
	var out strings.Builder
	encoding, err := NewEncoding(fields, o, "")
	if err != nil {
		t.Fatal(err)
	}
	file, encoder := encoding.NewWriter(&out, nil), encoding.NewEncoder(1<<20)
	b := &column.Batch{Rows: vectors[0].Len, Columns: vectors}
	err = errors.Join(encoder.Append(b), encoder.Seal(), file.Add(encoder), file.Close())
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// textsAndNull returns the values, and then a NULL.
func textsAndNull(values ...string) *column.Vector {
	v := column.NewVector(column.Text.Type())
	for _, value := range values {
		v.AppendBytes([]byte(value))
	}
	v.AppendNulls(1)
	return v
}

func integersAndNull(values ...int64) *column.Vector {
	v := column.NewVector(column.Int64.Type())
	copy(column.Extend[int64](v, len(values)), values)
	v.AppendNulls(1)
	return v
}

func TestWrite(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{
			write(t, WriteOptions{Header: true}, "a,b", textsAndNull("", "x y", `5"`, "a\rb", "a;b")),
			"\"a,b\"\n\"\"\nx y\n\"5\"\"\"\n\"a\rb\"\na;b\n\n",
		},
		{
			write(t, WriteOptions{Delimiter: `\t`, NullAs: "NA"}, "", textsAndNull("NA", "a,b"),
				integersAndNull(-1, 0)), "\"NA\"\t-1\na,b\t0\nNA\tNA\n",
		},
		{write(t, WriteOptions{NullAs: "0"}, "", integersAndNull(0, 1)), "\"0\"\n1\n0\n"},
		{write(t, WriteOptions{Header: true}, "a", column.NewVector(column.Null.Type())), "a\n"},
		{
			write(t, WriteOptions{Header: true, Spreadsheet: true}, "@a", textsAndNull("=1+1", "-x", "\tx", "a=b"),
				integersAndNull(-1, -2, -3, math.MinInt64)),
			"\ufeff\"'@a\",\"'@a\"\n\"'=1+1\",-1\n\"'-x\",-2\n\"'\tx\",-3\na=b,-9223372036854775808\n,\n",
		},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestWriteIntegersOfEveryLength(t *testing.T) {
	for power := int64(1); power < 1e18; power *= 10 {
		for _, n := range []int64{power, power - 1, -power, 1 - power, 1234567890123456789 % power} {
			if got, want := write(t, WriteOptions{}, "", integersAndNull(n)), fmt.Sprint(n, "\n\n"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestWhatCannotBeWritten(t *testing.T) {
	for _, o := range []WriteOptions{{Delimiter: "ab"}, {Delimiter: `"`}, {Quote: "\n"}, {NullAs: "a,b"}} {
		if _, err := NewEncoding(nil, o, ""); !fault.IsInvalid(err) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}
