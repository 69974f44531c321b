package job

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNestedParquetTypesUniteByName(t *testing.T) {
	t.Parallel()
	s := localSite(t)
	s.put("t/_SUCCESS", "")
	s.duckdb(`
		COPY (SELECT 1 AS id, {z: 1, b: 'é'} AS s, [{x: 1}] AS l, MAP {'k': {p: 1}} AS m, [1] AS odd) TO 't/a.parquet';
		COPY (SELECT 2 AS id, {B: '\xFF'::BLOB, c: [true], z: 2.5::DOUBLE} AS s, [NULL, {y: 'q'}] AS l,
			MAP {'j': {q: 2}} AS m, {a: 1} AS odd) TO 't/b.parquet'`)
	s.run(tableAt("t"), "SELECT s, l, m FROM t ORDER BY id", nil).gives(
		`"{'z': 1.0, 'b': \xC3\xA9, 'c': NULL}","[{'x': 1, 'y': NULL}]","{k={'p': 1, 'q': NULL}}"; ` +
			`"{'z': 2.5, 'b': \xFF, 'c': [true]}","[NULL, {'x': NULL, 'y': q}]","{j={'p': NULL, 'q': 2}}"`)
	advised := s.run(tableAt("t"), "SELECT odd FROM t", nil).refuses(`"odd".*make it (\w+) in`)
	declared := Table{URL: []string{"t"}, Types: map[string]string{"odd": advised[0], "l": "STRUCT(y VARCHAR)[]"}}
	s.run(declared, "SELECT odd, l FROM t ORDER BY id", nil).gives(`[1],[{'y': NULL}]; "{""a"":1}","[NULL, {'y': q}]"`)
}

// The pages of the other leaves are overwritten, so a scan that read them would fail.
func TestOnlyTheWantedLeavesAreRead(t *testing.T) {
	t.Parallel()
	s := localSite(t)
	s.duckdb(writeEvents + "COPY events TO 't.parquet' (ROW_GROUP_SIZE 8192)")
	const pageType, itemsType = "STRUCT(size STRUCT(wide BOOLEAN, w BIGINT))", "STRUCT(days DATE[])[]"
	s.duckdb("COPY (SELECT id, page::" + pageType + " AS page, items::" + itemsType + " AS items FROM 't.parquet') " +
		"TO 'want.jsonl' (FORMAT json)")
	chunks := s.duckdb(`SELECT coalesce(dictionary_page_offset, data_page_offset), total_compressed_size
		FROM parquet_metadata('t.parquet') WHERE regexp_matches(path_in_schema, '(url|ratio|sku)$')`)
	data, err := os.ReadFile(s.root + "t.parquet")
	if err != nil {
		t.Fatal(err)
	}
	for chunk := range strings.SplitSeq(chunks, "; ") {
		var start, size int
		if _, err := fmt.Sscanf(chunk, "%d,%d", &start, &size); err != nil {
			t.Fatal(err)
		}
		clear(data[start : start+size])
	}
	s.put("holes.parquet", string(data))
	s.run(tableAt("holes.parquet"), allRows, nil).refuses("damaged")
	const leaves = "SELECT max(page.size.w), count(page.size.wide) FROM "
	s.run(tableAt("holes.parquet"), leaves+"t", nil).gives(s.duckdb(leaves + "'t.parquet'"))
	narrow := Table{URL: []string{"holes.parquet"}, Types: map[string]string{"page": pageType, "items": itemsType}}
	s.run(narrow, "SELECT id, page, items FROM t ORDER BY id", &Output{URL: "got.jsonl"}).succeeds()
	if s.duckdb("SELECT count(DISTINCT content) FROM read_blob(['got.jsonl', 'want.jsonl'])") != "1" {
		t.Error("the rows are not DuckDB's")
	}
}

func TestOtherEnginesReadNestedOutput(t *testing.T) {
	t.Parallel()
	s := localSite(t)
	s.put("in.jsonl", `{"id":1,"l":[[1,null],[],null],"s":{"a":[{"b":"é"}],"none":null},"m":{"k":[2]},"j":1,"e":[]}
		{"id":2,"l":[],"s":{"a":null},"m":{},"j":"x"}
		{"id":3}`)
	in := Table{URL: []string{"in.jsonl"}, Types: map[string]string{"m": "MAP(VARCHAR, BIGINT[])"}}
	s.run(in, allRows, &Output{URL: "parquet"}).succeeds()
	s.run(in, "SELECT id, l FROM t", &Output{URL: "jsonl", Format: "jsonl", Compression: "gzip"}).succeeds()
	s.run(in, "SELECT id FROM t", &Output{URL: "csv", Format: "csv", Compression: "gzip"}).succeeds()
	s.put("long.jsonl", `{"l":["a"]}{"l":[`+strings.Repeat(`"in several pages",null,"x",`, 100_000)+`"z"]}{"l":[]}`)
	s.run(tableAt("long.jsonl"), allRows, &Output{URL: "long.parquet"}).succeeds()
	s.run(tableAt("long.parquet"), allRows, &Output{URL: "again.parquet"}).succeeds()
	s.python("python3", "duckdb, polars, pyarrow, pyspark", "install those from conda-forge, and Java", `
import glob, duckdb, polars, pyarrow.csv, pyarrow.json, pyarrow.parquet
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config(map={
    "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}).getOrCreate()
want = [
    dict(id=1, l=[[1, None], [], None], s=dict(a=[dict(b="é")], none=None), m=dict(k=[2]), j="1", e=[]),
    dict(id=2, l=[], s=dict(a=None, none=None), m={}, j='"x"', e=None),
    dict(id=3, l=None, s=None, m=None, j=None, e=None)]
def check(engine, rows, names):
    for row in rows:
        if isinstance(row.get("m"), list):
            row["m"] = dict(tuple(e.values()) if isinstance(e, dict) else e for e in row["m"])
    assert rows == [{name: row[name] for name in names} for row in want], (engine, rows)
for folder, names, by_polars, by_pyarrow, by_spark in (
    ("parquet", want[0], polars.read_parquet, pyarrow.parquet.read_table, spark.read.parquet),
    ("jsonl", ["id", "l"], polars.read_ndjson, pyarrow.json.read_json, spark.read.json),
    ("csv", ["id"], polars.read_csv, pyarrow.csv.read_csv, lambda f: spark.read.csv(f, header=True, inferSchema=True)),
):
    file, = glob.glob(folder + "/part-*")
    rows = duckdb.sql(f"FROM '{file}'")
    check("duckdb", [dict(zip(rows.columns, row)) for row in rows.fetchall()], names)
    check("polars", by_polars(file).to_dicts(), names)
    check("pyarrow", by_pyarrow(file).to_pylist(), names)
    check("spark", [row.asDict(True) for row in by_spark(folder).collect()], names)
for engine, lists in dict(
    duckdb=[l for l, in duckdb.sql("FROM 'again.parquet'").fetchall()],
    polars=polars.read_parquet("again.parquet")["l"].to_list(),
    pyarrow=pyarrow.parquet.read_table("again.parquet")["l"].to_pylist(),
    spark=[l for l, in spark.read.parquet("again.parquet").collect()],
).items():
    assert lists == [["a"], ["in several pages", None, "x"] * 100000 + ["z"], []], engine`)
}
