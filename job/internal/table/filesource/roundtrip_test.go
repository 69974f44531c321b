package filesource

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/job/internal/text"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomVector(r *rand.Rand, rows int) *column.Vector {
	v := column.NewVector(pick(r,
		column.Text.Type(), column.Text.Type(), column.Text.Type(), column.Binary.Type(), column.Boolean.Type(),
		column.Int8.Type(), column.Int32.Type(), column.Int64.Type(), column.Uint64.Type(), column.Float32.Type(),
		column.Float64.Type(), column.DecimalType(18, 3), column.DecimalType(38, 10), column.Date.Type(),
		column.Time.Type(), column.Timestamp.Type(), column.TimestampNS.Type(), column.TimestampTZ.Type()))
	shift := r.IntN(64)
	for range rows {
		n := int64(r.Uint64()) >> shift >> r.IntN(8)
		value := column.ScalarOf(column.Int128Of(n))
		switch kind := v.Type.Kind; {
		case r.IntN(6) == 0:
			value = column.Scalar{Null: true}
		case v.Type.Width() == 0:
			value.Data = nil
			for range pick(r, 0, 1, 1, 2, 5, 30) {
				value.Data = append(value.Data, pick(r, "a", "é", "7", ",", ";", "\t", `"`, "'", "\n", "\r", "\r\n",
					" ", "NA", `\N`, "\n1,2\n")...)
			}
		case kind == column.Boolean:
			value = column.ScalarOf(n%2 == 0)
		case kind == column.Float32:
			value = column.ScalarOf(float32(n) / 7)
		case kind == column.Float64:
			value = column.ScalarOf(pick(r, float64(n)/100, math.Float64frombits(r.Uint64()), math.Inf(-1)))
		case kind == column.Date:
			value = column.ScalarOf(int32(n % 700_000))
		case kind == column.Time:
			value = column.ScalarOf(r.Int64N(text.MicrosPerDay))
		case kind == column.Decimal && v.Type.Width() == 8, kind == column.Timestamp, kind == column.TimestampTZ:
			value = column.ScalarOf(n % 5e16)
		default:
			value.Data = value.Data[:v.Type.Width()]
		}
		v.AppendScalar(value, 1)
	}
	return v
}

func encodeCSV(t testing.TB, fields []column.Field, b *column.Batch, o csv.WriteOptions) string {
	t.Helper()
	var out bytes.Buffer
	encoding, err := csv.NewEncoding(fields, o, "")
	if err != nil {
		t.Fatal(err)
	}
	file, encoder := encoding.NewWriter(&out, nil), encoding.NewEncoder(1<<20)
	if err := errors.Join(encoder.Append(b), encoder.Seal(), file.Add(encoder), file.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			b := &column.Batch{Rows: pick(r, 0, 1, 3, 6, 6, 6, 700)}
			var fields []column.Field
			var columns []string
			d := definition{Types: types{}}
			for i := range 1 + r.IntN(4) {
				v, name := randomVector(r, b.Rows), fmt.Sprint("c", i)
				b.Columns, fields = append(b.Columns, v), append(fields, column.Field{Name: name, Type: v.Type})
				columns, d.CSV.Names, d.Types[name] = append(columns, name+" "+v.Type.String()), append(d.CSV.Names,
					name), v.Type.String()
			}
			want := rowsOf(strings.Join(columns, ", "), append([]string(nil), showRows(b)...)...)

			o := csv.WriteOptions{
				Header: r.IntN(2) == 0, Delimiter: pick(r, ",", ";", "\t", "-", " "), Quote: pick(r, "", "'"),
				NullAs: pick(r, "", "", "NA", `\N`, "a_long_word_for_nothing"),
			}
			d.CSV.Header, d.CSV.Delimiter, d.CSV.Quote, d.CSV.Nulls = &o.Header, o.Delimiter, o.Quote, []string{
				o.NullAs,
			}
			written := encodeCSV(t, fields, b, o)
			d.URLs = oneFile(t, written).URLs
			sizes := []int64{97, 1000}
			if b.Rows < 10 {
				sizes = sizesUpTo(len(written)/2 + 1)
			}
			check(t, readEveryWay(t, d, sizes...), want)

			groups := []*column.Batch{new(column.Batch), new(column.Batch)}
			groups[0].SetView(b, 0, b.Rows/2)
			groups[1].SetView(b, b.Rows/2, b.Rows)
			folder := writeFiles(t, files{"f.parquet": encodeParquet(t, fields, groups)})
			check(t, readEveryWay(t, definition{URLs: []string{folder}}, 1, 100), want)
		})
	}
}

func TestEveryDoubleIsInferredAsOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	b := column.NewBatch([]column.Type{column.Float64.Type()})
	for b.Rows = 0; b.Rows < 20_000; b.Rows++ {
		f := pick(r, math.Float64frombits(r.Uint64()), r.Float64()*math.Pow10(r.IntN(40)-20),
			math.Ldexp(1, r.IntN(2098)-1074))
		b.Columns[0].AppendScalar(column.ScalarOf(f), 1)
	}
	written := encodeCSV(t, []column.Field{{Name: "f", Type: column.Float64.Type()}}, b, csv.WriteOptions{Header: true})
	check(t, readEveryWay(t, oneFile(t, written)), rowsOf("f DOUBLE", showRows(b)...))
}
