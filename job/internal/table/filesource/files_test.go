package filesource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/parquet"
	"github.com/tenon/tenon/job/internal/text"
	"github.com/tenon/tenon/storage"
	"github.com/tenon/tenon/test/testenv"
)

type files = map[string]string

// parquetOf returns a file with columns such as "a INTEGER, b TEXT", and a row group for each row, such as "1|x".
func parquetOf(t *testing.T, columns string, rows ...string) string {
	t.Helper()
	var fields []column.Field
	for field := range strings.SplitSeq(columns, ", ") {
		name, typeName, _ := strings.Cut(field, " ")
		parsed, err := text.ParseType(typeName)
		if err != nil {
			t.Fatal(err)
		}
		fields = append(fields, column.Field{Name: name, Type: parsed})
	}
	var groups []*column.Batch
	for _, row := range rows {
		b := &column.Batch{Rows: 1}
		for i, value := range strings.Split(row, "|") {
			v, err := castText(value, fields[i].Type)
			if err != nil {
				t.Fatal(err)
			}
			b.Columns = append(b.Columns, v)
		}
		groups = append(groups, b)
	}
	return encodeParquet(t, fields, groups)
}

func encodeParquet(t testing.TB, fields []column.Field, groups []*column.Batch) string {
	t.Helper()
	var out bytes.Buffer
	file, encoder := parquet.NewFile(&out, fields, nil), parquet.NewEncoder(fields, parquet.WriteOptions{}, 8<<20)
	for _, b := range groups {
		if err := errors.Join(encoder.Append(b), encoder.Seal(), file.Add(encoder)); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestManyFiles(t *testing.T) {
	whole := parquetOf(t, "a INTEGER", "1")
	for _, c := range []struct {
		name  string
		files files
		types types
		want  outcome
	}{
		{
			"BOMs", files{"1.csv": "\ufeff\"sku\",qty\nA,4\n", "2.csv": "\ufeffsku,qty\nB,5\n"}, nil,
			rowsOf("sku VARCHAR, qty BIGINT", "A|4", "B|5"),
		},
		{"a new column last", files{
			"1.csv": "src,dst\n1,2\n", "2.csv": "DST;src\n30;40\n", "3.csv": "src,dst,fee\n5,6,7\n",
		}, nil,
			rowsOf("src BIGINT, dst BIGINT, fee BIGINT", "1|2|∅", "40|30|∅", "5|6|7")},
		{"a new column first", files{
			"1.csv": "src,dst\n1,2\n", "2.csv": "dst,src\n30,40\n", "0.csv": "src,dst,fee\n5,6,7\n",
		}, nil,
			rowsOf("src BIGINT, dst BIGINT, fee BIGINT", "5|6|7", "1|2|∅", "40|30|∅")},
		{
			"empty files", files{"1.csv": "", "2.csv": "a\n", "3.csv": "a\n1\n", "4.csv": "\n"}, nil,
			rowsOf("a BIGINT", "1"),
		},
		{"tsv", files{"1.tsv": "a\nx,y\n"}, nil, rowsOf("a VARCHAR", "x,y")},
		{
			"a header in the first only", files{"1.csv": "a,b\n1,2\n", "2.csv": "3,4\n"}, nil,
			errorOf("2.csv...set `header`"),
		},
		{
			"a header in the first only, above text", files{"1.csv": "a,b\np,q\n", "2.csv": "r,s\nt,u\n"}, nil,
			errorOf("2.csv...set `header`"),
		},
		{
			"a bad row in the second", files{"1.csv": "a,b\n1,2\n", "2.csv": "Title\nb,a\n1,2\n3,4\n5,6,7\n"}, nil,
			errorOf("2.csv, line 5"),
		},
		{"two formats", files{"1.csv": "a\n1\n", "2.parquet": whole}, nil, errorOf("two formats")},
		{"a foreign format", files{"1.csv": "a\n1\n", "notes.json": "{}"}, nil, errorOf("notes.json...**/*.csv")},

		{"Parquet by its first bytes", files{"000_0": whole, "marker": ""}, nil, rowsOf("a INTEGER", "1")},
		{"Parquet cut off", files{"1.parquet": whole, "2.parquet": whole[:len(whole)-5]}, nil, errorOf("2.parquet")},
		{"Parquet empty", files{"1.parquet": whole, "2.parquet": ""}, nil, errorOf("2.parquet")},
		{"Parquet types widen", files{
			"1.parquet": parquetOf(t, "i INTEGER, f FLOAT, d DECIMAL(5,2), m DATE, s INTEGER",
				"-1|0.5|1.25|2024-01-31|7"),
			"2.parquet": parquetOf(t, "s TEXT, M TIMESTAMP, d DECIMAL(9,0), f INTEGER, i UINTEGER, x BOOLEAN",
				"y|2024-01-31 10:00:00|123456789|16777217|4000000000|true"),
		}, nil, rowsOf("i BIGINT, f DOUBLE, d DECIMAL(11,2), m TIMESTAMP, s VARCHAR, x BOOLEAN",
			"-1|0.5|1.25|2024-01-31 00:00:00|7|∅", "4000000000|16777217.0|123456789.00|2024-01-31 10:00:00|y|true")},
		{
			"Parquet types clash", files{"1.parquet": whole, "2.parquet": parquetOf(t, "a DATE", "2024-01-31")}, nil,
			errorOf("1.parquet...2.parquet...`types`"),
		},
		{
			"Parquet types declared", files{"1.parquet": whole, "2.parquet": parquetOf(t, "a DATE", "2024-01-31")},
			types{"a": "text"}, rowsOf("a VARCHAR", "1", "2024-01-31"),
		},
		{
			"Parquet value too large", files{"1.parquet": parquetOf(t, "a INTEGER", "300")}, types{"a": "tinyint"},
			errorOf("1.parquet...300"),
		},

		{"folders", files{
			"y=2023/d=2023-01-02/m=01/f.csv": "a\n1\n", "y=NULL/d=__HIVE_DEFAULT_PARTITION__/m=10/f.csv": "a\n2\n",
			"f.csv": "a\n3\n",
		}, nil,
			rowsOf("a BIGINT, y BIGINT, d DATE, m VARCHAR", "3|∅|∅|∅", "1|2023|2023-01-02|01", "2|∅|∅|10")},
		{
			"a folder's type declared", files{"m=01/f.parquet": whole}, types{"m": "int"},
			rowsOf("a INTEGER, m INTEGER", "1|1"),
		},
		{
			"a folder's value is not of its type", files{"m=x/f.parquet": whole}, types{"m": "int"},
			errorOf("m=x...`types`"),
		},
		{
			"a file's own column wins", files{"a=5/f.csv": "a,b\n1,1\n", "a=6/f.csv": "b\n2\n"}, nil,
			rowsOf("a BIGINT, b BIGINT", "1|1", "6|2"),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			check(t, readEveryWay(t, definition{URLs: []string{writeFiles(t, c.files)}, Types: c.types},
				sizesUpTo(8)...), c.want)
		})
	}
}

func TestFolderValuesAreKeptAndPruned(t *testing.T) {
	values := map[string]string{
		"x%2Fy": "x/y", "p%3Dq": "p=q", "5%25": "5%", "6%": "6%", "m+n": "m+n", "m%20n": "m n", "007": "007",
		"NULL": "NULL", "": "", hiveNull: null,
	}
	content := files{}
	for folder := range values {
		content["k="+folder+"/f.csv"] = "a\n1\n"
	}
	d := definition{URLs: []string{writeFiles(t, content)}}
	if got := readEveryWay(t, d); len(got.Rows) != len(values) {
		t.Errorf("got %+v", got)
	}
	delete(values, hiveNull)
	for _, value := range values {
		only := &column.Scalar{Data: []byte(value)}
		q := query{definition: d, fields: []int{1}, bounds: []column.Bound{{Min: only, Max: only}}, splitSize: 1}
		check(t, q.run(t), rowsOf("k VARCHAR", value))
	}
}

func TestRowGroupsArePruned(t *testing.T) {
	q := query{fields: []int{1, 0, 1}, splitSize: math.MaxInt64}
	q.URLs = []string{writeFiles(t, files{"f.parquet": parquetOf(t, "a BIGINT, b TEXT", "1|x", "2|y", "3|z")})}
	q.bounds = []column.Bound{{Column: 1, Min: new(column.ScalarOf(int64(2))), Max: new(column.ScalarOf(int64(2)))}}
	check(t, q.run(t), rowsOf("b VARCHAR, a BIGINT, b VARCHAR", "y|2|y"))
}

func TestUnusedColumnsCauseNoError(t *testing.T) {
	q := query{definition: oneFile(t, "a,day\n1,01/02/2024\n2,01/02/2024\n"), fields: []int{0}, splitSize: 5}
	check(t, q.run(t), rowsOf("a BIGINT", "1", "2"))
	q.fields = []int{}
	check(t, q.run(t), rowsOf("", "", ""))
}

// testListing writes files with put, and lists them below root.
func testListing(t *testing.T, root string, put func(path string)) {
	for _, path := range []string{
		"a.csv", "b.csv", "b.txt", "_SUCCESS", ".a.csv.crc", "x_$folder$", "_tmp/c.csv", "x/d.csv", "x/y/e.csv",
		"x/_f.csv", "_k=1/g.csv", "z[1]/h.csv",
	} {
		put(path)
	}
	for patterns, want := range map[string]string{
		"":                  "_k=1/g.csv a.csv b.csv b.txt x/d.csv x/y/e.csv z[1]/h.csv",
		"x":                 "x/d.csv x/y/e.csv",
		"x/ x/d.csv a.csv":  "a.csv x/d.csv x/y/e.csv",
		"_tmp x/_f.csv":     "_tmp/c.csv x/_f.csv",
		"*.csv":             "a.csv b.csv",
		"?.{txt,tsv} _t*/*": "_tmp/c.csv b.txt",
		"*/[de].csv":        "x/d.csv",
		"x/**/*.csv":        "x/d.csv x/y/e.csv",
		"**/y":              "x/y/e.csv",
		"{x/y,z}/*.csv":     "x/y/e.csv",
		"[x]":               "x/d.csv x/y/e.csv",
		"z[1] z[1]/*.csv":   "z[1]/h.csv",
		"a.csv missing.csv": "missing.csv is not a file",
		"*.parquet":         "no file matches",
		"[a":                "no file matches",
	} {
		var d table.Definition
		for pattern := range strings.SplitSeq(patterns, " ") {
			d.URLs = append(d.URLs, root+pattern)
		}
		objects, err := testKind.newLister(storage.New(), d).listAll(t.Context())
		var paths []string
		for _, object := range objects {
			paths = append(paths, strings.TrimPrefix(object.URL, root))
		}
		if got := strings.Join(paths, " "); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q lists %q, %v; want %q", patterns, got, err, want)
		}
	}
}

func TestFoldersGiveBounds(t *testing.T) {
	d := definition{URLs: []string{writeFiles(t, files{
		"n=9/f.csv": "a\n1\n", "n=-2/f.csv": "a\n1\n", "n=10/f.csv": "a\n1\n", "n=" + hiveNull + "/f.csv": "a\n1\n",
	})}}
	want := table.Statistics{Least: new(column.ScalarOf[int64](-2)), Greatest: new(column.ScalarOf[int64](10))}
	for _, declared := range []types{nil, {"n": "VARCHAR"}} {
		d.Types = declared
		opened, err := open(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		got := opened.Columns[1].Stats
		got.Bytes, got.Distinct = 0, 0
		if !reflect.DeepEqual(got, want) {
			t.Errorf("with the types %v, the bounds are %v and %v", declared, got.Least, got.Greatest)
		}
		want = table.Statistics{} // Text is in another order.
	}
}

func create(t *testing.T, url, content string) {
	t.Helper()
	if err := storage.New().Create(t.Context(), url, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func TestLocalListing(t *testing.T) {
	root := t.TempDir() + "/"
	testListing(t, root, func(path string) { create(t, root+path, "a\n") })
}

func TestS3(t *testing.T) {
	server := testenv.MinIO(t)
	root := server.Bucket(t)
	testListing(t, root, func(path string) { create(t, root+path, "a\n") })

	var content strings.Builder
	content.WriteString("n,memo\n")
	for i := range 30_000 {
		fmt.Fprintf(&content, "%d,\"a\n%s\"\n", i, strings.Repeat("z", i%50+i%10_000/9_999*200_000))
	}
	bucket := server.Bucket(t)
	create(t, bucket+"f.csv", content.String())
	d := definition{URLs: []string{strings.TrimSuffix(bucket, "/")}}
	check(t, readEveryWay(t, d, 100_000), readEveryWay(t, oneFile(t, content.String())))

	opened, err := open(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	ctx, requests := storage.Count(context.Background())
	split := opened.Splits([]int{0}, nil, math.MaxInt64)[0]
	_, err = scanOnce(ctx, t, opened, split, nil)
	if err != nil || requests().Get != 1 {
		t.Errorf("a scan takes %d requests: %v", requests().Get, err)
	}
}

func BenchmarkOpenTinyFile(b *testing.B) {
	d := oneFile(b, "id,name,born\n1,Ann,1990-01-31\n2,Bo,1985-12-01\n")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := open(b.Context(), d); err != nil {
			b.Fatal(err)
		}
	}
}
