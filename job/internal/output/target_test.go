package output

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table"
)

func TestResolve(t *testing.T) {
	l := localLake(t)
	for _, c := range []struct{ given, want Target }{
		{Target{URL: "s3://b.csv"}, Target{URL: "s3://b.csv/", Format: "parquet", FileSize: defaultFileSize}},
		{Target{URL: "/a//b/../x.TSV"}, Target{URL: "/a/x.TSV", Format: "tsv"}},
		{
			Target{URL: "/x.csv/", PartitionBy: []string{"K"}, FileSize: 9},
			Target{URL: "/x.csv/", Format: "parquet", PartitionBy: []string{"k"}, FileSize: 9},
		},
	} {
		c.given.Fields, c.want.Fields, c.want.Mode = testFields, testFields, modeError
		for range 2 {
			resolved, err := c.given.Resolve(testFormats)
			l.must(err)
			data, err := json.Marshal(resolved)
			l.must(err)
			l.must(json.Unmarshal(data, &c.given))
			if diff := cmp.Diff(c.want, c.given, cmpopts.IgnoreUnexported(Target{})); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestAFileNamedTSVHasTabs(t *testing.T) {
	l := localLake(t)
	target, err := Target{URL: l.root + "x.TSV", Fields: testFields}.Resolve(testFormats)
	l.must(err)
	l.run(target, []row{{"a", 1}})
	if got, err := os.ReadFile(target.URL); string(got) != "k\tid\na\t1\n" {
		t.Errorf("wrote %q, %v", got, err)
	}
}

func TestResolveRefuses(t *testing.T) {
	by := func(names ...string) Target { return Target{URL: "/o", PartitionBy: names} }
	with := func(field column.Field) Target {
		return Target{
			URL: "/o", PartitionBy: []string{field.Name}, Fields: append([]column.Field{field}, testFields...),
		}
	}
	for message, target := range map[string]Target{
		"url is empty":               {},
		"doesn't write .gz":          {URL: "/o.parquet.gz"},
		"fileSize needs a folder":    {URL: "/o.csv", FileSize: 1},
		"must be positive":           {URL: "/o", FileSize: -1},
		"append needs a folder":      {URL: "/o.csv", Mode: modeAppend},
		"partitionBy needs a folder": {URL: "/o.csv", PartitionBy: []string{"k"}},
		"is named as csv":            {URL: "/o.csv", Format: formatParquet},
		"format is \"orc\"":          {URL: "/o", Format: "orc"},
		"mode is \"replace\"":        {URL: "/o", Mode: "replace"},
		"end the URL in .csv.zst":    {URL: "/o.csv", Options: table.Opaque(`{"compression":"zstd"}`)},
		"has no delimiter":           {URL: "/o", Options: table.Opaque(`{"delimiter":";"}`)},
		"rar":                        {URL: "/o", Options: table.Opaque(`{"compression":"rar"}`)},
		"needs output.replace":       {URL: "/o", Mode: modeOverwrite, PartitionBy: []string{"k"}},
		"replace is \"some\"":        {URL: "/o", Mode: modeOverwrite, PartitionBy: []string{"k"}, Replace: "some"},
		"replace needs mode":         {URL: "/o", Mode: modeOverwrite, Replace: replacePartitions},
		"did you mean \"id\"":        by("idd"),
		"twice":                      by("k", "K"),
		"takes every column":         by("k", "id"),
		"two columns named":          with(testFields[0]),
		"can't name a folder":        with(column.Field{Name: "b", Type: column.Binary.Type()}),
		"readers would skip":         with(column.Field{Name: "_day", Type: column.Date.Type()}),
	} {
		if target.Fields == nil {
			target.Fields = testFields
		}
		_, err := target.Resolve(testFormats)
		lake{TB: t}.wantInvalid(err, message)
	}
}

func TestGuards(t *testing.T) {
	overwrite, partitions := Target{Mode: modeOverwrite}, Target{
		Mode: modeOverwrite, PartitionBy: []string{"k"}, Replace: replacePartitions,
	}
	for name, c := range map[string]struct {
		target        Target
		exists, input string
		refusal       string
	}{
		"empty":            {},
		"a sibling":        {exists: "out2/x", input: "out2/x", target: overwrite},
		"only a marker":    {exists: "out/_SUCCESS", refusal: "not empty"},
		"a file":           {exists: "out", refusal: "is a file"},
		"work inside":      {target: Target{URL: "work/", Mode: modeAppend}, refusal: "holds the work folder"},
		"another engine's": {target: overwrite, exists: "out/a=1/b=2/.part-0.orc.crc"},
		"notes":            {target: overwrite, exists: "out/notes.txt", refusal: "notes.txt"},
		"raw data":         {target: overwrite, exists: "out/day=1/events.csv", refusal: "events.csv"},
		"another table":    {target: overwrite, exists: "out/sales/part-0.csv", refusal: "sales/part-0.csv"},
		"an input": {
			target: overwrite, exists: "out/part-0.csv", input: "out/part-0.csv", refusal: "delete the input",
		},
		"a linked input": {
			target: overwrite, exists: "out/part-0.csv", input: "link/part-0.csv", refusal: "delete the input",
		},
		"a linked output": {
			target: Target{URL: "link", Mode: modeOverwrite}, exists: "out/part-0.csv", input: "out/part-0.csv",
			refusal: "delete the input",
		},
		"same partitions":    {target: partitions, exists: "out/K=1/part-0.csv"},
		"other partitions":   {target: partitions, exists: "out/day=1/part-0.csv", refusal: "don't match partitionBy"},
		"append to an input": {target: Target{Mode: modeAppend}, exists: "out/x.csv", input: "out/x.csv"},
		"append beside logs": {target: Target{Mode: modeAppend}, exists: "out/_logs/x.parquet"},
		"append a format": {
			target: Target{Mode: modeAppend}, exists: "out/x.parquet", refusal: "this job writes csv",
		},
		"append flat files": {
			target: Target{Mode: modeAppend}, exists: "out/k=1/x.csv", refusal: "don't match partitionBy",
		},
		"one file exists": {target: Target{URL: "x.csv"}, exists: "x.csv", refusal: "exists already"},
		"one file is input": {
			target: Target{URL: "x.csv", Mode: modeOverwrite}, exists: "x.csv", input: "x.csv",
			refusal: "delete the input",
		},
		"one file, a folder": {
			target: Target{URL: "x.csv", Mode: modeOverwrite}, exists: "x.csv/part-0", refusal: "is a folder",
		},
		"one file, like name": {
			target: Target{URL: "x.csv", Mode: modeOverwrite}, exists: "x.csv.gz", input: "x.csv.gz",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := localLake(t)
			l.must(os.Symlink("out", l.root+"link"))
			if c.exists != "" {
				l.create(c.exists)
			}
			err := l.resolve(c.target).Check(t.Context(), l.store, []string{l.root + c.input}, l.work)
			if c.refusal == "" {
				l.must(err)
			} else {
				l.wantInvalid(err, c.refusal)
			}
		})
	}
}
