package job

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/table/compression"
	"github.com/tenon/tenon/test/testenv"
)

// duckdb runs statements in a local site's folder, and returns their rows as ending does.
func (s site) duckdb(sql string) string {
	s.Helper()
	program := testenv.Program(s, "duckdb", "install conda-forge's duckdb-cli")
	cmd := exec.CommandContext(s.Context(), program, "-bail", "-list", "-noheader", "-separator", ",", "-c",
		"SET autoinstall_known_extensions = false; "+sql)
	cmd.Dir = s.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %s", err, out)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "; ")
}

const writeEvents = `
CREATE MACRO pick(i, n) AS (hash(i) % n::UBIGINT)::BIGINT;
CREATE MACRO maybe(i, v) AS if(pick(i * 31, 7) = 0, NULL, v);
CREATE TABLE events AS SELECT i AS id, maybe(i, TIMESTAMP '2026-01-01' + to_seconds(i)) AS ts,
	maybe(i + 1, {url: maybe(i + 2, ['a,b', '"q"\', 'é' || chr(10) || chr(1), '', 'null'][pick(i, 5) + 1]),
		size: maybe(i + 3, {w: (hash(i) // 2)::BIGINT, ratio: 1 / (1 + pick(i, 999)), wide: i % 2 = 0})}) AS page,
	maybe(i + 4, [maybe(i + k, {sku: 'S' || k, days: [DATE '2026-01-01' + d::INT FOR d IN range(k)]})
		FOR k IN range(pick(i, 5))]) AS items
FROM range(20000) t(i);`

func TestJSONLinesAgreeWithDuckDB(t *testing.T) {
	t.Parallel()
	s := localSite(t)
	s.duckdb(writeEvents + `COPY events TO 'in.jsonl' (FORMAT json); COPY events TO 'in.json' (ARRAY);
		COPY events TO 'in.ndjson.zst' (FORMAT json); COPY events TO 'want.csv'`)
	for _, c := range [][2]string{
		{"in.jsonl", "out.jsonl"}, {"in.json", "out.json.gz"}, {"in.ndjson.zst", "out.ndjson.zst"},
		{"in.jsonl", "out.parquet"}, {"in.jsonl", "out.csv"}, {"in.jsonl", "out.csv.gz"},
	} {
		s.runSpec(&Spec{
			Tables: map[string]Table{"t": tableAt(s.root + c[0])}, Query: allRows + " ORDER BY id",
			Output: &Output{URL: s.root + c[1]}, Tuning: Tuning{SplitSize: 300_000},
		}).succeeds().warns("")
		want := "'in.jsonl'"
		if strings.Contains(c[1], ".csv") {
			want = "'want.csv'"
		}
		got := s.duckdb(fmt.Sprintf(`CREATE TABLE got AS FROM '%s'; CREATE TABLE want AS FROM %s;
			SELECT count(*), count(*) FILTER (got IS DISTINCT FROM want OR typeof(got) <> typeof(want))
			FROM got FULL JOIN want USING (id)`, c[1], want))
		if got != "20000,0" {
			t.Errorf("%s to %s: the rows, and those that differ, are %s", c[0], c[1], got)
		}
	}
	const leaves = "SELECT count(page.url), max(page.size.w), sum(len(items)) FROM "
	s.run(tableAt("in.jsonl"), leaves+"t", nil).gives(s.duckdb(leaves + "'in.jsonl'"))
	same := "SELECT count(DISTINCT content) FROM read_blob(['in.jsonl', 'out.jsonl'])"
	if got := s.duckdb(same); got != "1" {
		t.Error("the lines are not spelled as DuckDB's")
	}
}

// putLate makes a table t whose last line no sample sees.
func (s site) putLate(usual, late string) {
	s.put("t/01.jsonl", strings.Repeat(usual+"\n", 64)+late)
	for i := range 8 {
		s.put(fmt.Sprintf("t/%d0.jsonl", i), "")
	}
}

func TestLateJSONValues(t *testing.T) {
	s := localSite(t)
	s.putLate(`{"id":1,"n":1,"s":{"a":1},"word":"a"}`, `{"id":2,"n":0.5,"s":{"b":2},"word":3}`)
	s.run(tableAt("t"), allRows+" WHERE id = 2", nil).gives(`2,0.5,"{'a': NULL, 'b': 2}",3`).warns("starts again")
	s.run(tableAt("t"), "SELECT min(word), max(word) FROM t", nil).gives(`"""a""",3`)
	s.run(tableAt("t"), "SELECT sum(s.a) FROM t", nil).gives("64").warns("starts again")
	s.run(tableAt("t"), countRows+" WHERE n LIKE '0.%'", nil).gives("1").warns("")
}

func TestALateFieldIsNeverLost(t *testing.T) {
	s := localSite(t)
	s.putLate(`{"id":1,"n":1}`, `{"id":2,"error":{"code":5,"why":null},"N":7}`)
	s.run(tableAt("t"), "SELECT sum(id) FROM t", nil).gives("66").warns("t.error")
	s.run(tableAt("t"), "SELECT * EXCLUDE (n) FROM t WHERE id = 2", nil).gives(`2,"{'code': 5, 'why': NULL}",7`)
	s.run(tableAt("t"), "SELECT * FROM t a JOIN t b USING (id) WHERE id = 2", nil).
		gives(`2,,"{'code': 5, 'why': NULL}",7,,"{'code': 5, 'why': NULL}",7`)
	declared := Table{URL: []string{"t"}, Types: map[string]string{"error": "JSON"}}
	s.run(declared, "SELECT count(error) FROM t", nil).gives("1")
}

func TestJSONLinesInPartitions(t *testing.T) {
	s := localSite(t)
	s.put("in.csv", "id,day\n1,2026-01-01\n2,2026-01-02\n")
	output := &Output{URL: "t", Format: "jsonl", Compression: "gzip", PartitionBy: []string{"day"}}
	s.run(tableAt("in.csv"), allRows, output).succeeds()
	if names := s.names("t/"); strings.Count(names, ".jsonl.gz") != 2 {
		t.Errorf("the files are %s", names)
	}
	typed := Table{URL: []string{"t"}, Types: map[string]string{"day": "TIMESTAMP", "idd": "DATE"}}
	s.run(typed, allRows+" WHERE day > '2026-01-01'", nil).gives("2,2026-01-02 00:00:00,").warns("did you mean")
	s.run(Table{URL: []string{"t"}, Delimiter: ";"}, allRows, nil).refuses("settings for CSV")
	output.Format, output.Mode = "csv", "append"
	s.run(tableAt("in.csv"), allRows, output).refuses("set output.format to jsonl")
}

func TestCompressedOutput(t *testing.T) {
	s := localSite(t)
	s.put("in.csv", "id\n1\n2\n")
	for _, name := range []string{"a.csv.gz", "a.tsv.zst", "a.jsonl.gz", "a.json.zst"} {
		output, written := &Output{URL: name, Mode: "overwrite"}, Table{URL: []string{name}}
		s.run(tableAt("in.csv"), allRows, output).succeeds()
		s.run(written, "SELECT sum(id) FROM t", nil).gives("3")
		s.run(tableAt("in.csv"), allRows+" WHERE id > 2", output).warns("rows with none")
		s.run(tableAt("in.csv"), allRows+" WHERE id > 2", output).succeeds().warns("")
		written.Types = map[string]string{"id": "BIGINT"}
		s.run(written, countRows, nil).gives("0")
		if data, err := os.ReadFile(s.root + name); err != nil || compression.Recognise(data) == "" {
			t.Errorf("%s is %q: %v", name, data, err)
		}
	}
	s.run(tableAt("in.csv"), allRows, &Output{URL: "b.csv", Compression: "gzip"}).refuses(`end the URL in \.csv\.gz`)
	s.run(tableAt("in.csv"), allRows, &Output{URL: "b", Format: "jsonl", Compression: "lz4"}).refuses("gzip, zstd")
	s.run(tableAt("in.csv"), allRows, &Output{URL: "b.jsonl", NullAs: "NA"}).refuses("settings for CSV")
	s.run(tableAt("in.csv"), allRows, &Output{URL: "folder.json/"}).succeeds()
	s.put("folder.json/schema.json", "{}")
	s.run(tableAt("in.csv"), allRows, &Output{URL: "folder.json/", Mode: "append"}).succeeds()
	s.run(tableAt("folder.json/*.parquet"), countRows, nil).gives("4")
}

func TestOthersJSONDoesNotStopAnAppend(t *testing.T) {
	s := localSite(t)
	s.put("t.csv", "id\n1\n", "out/schema.json", "{}", "out/log.jsonl", "{}", "out/part-00000-c000.json", "{}")
	s.run(tableAt("t.csv"), allRows, &Output{URL: "out/", Mode: "append"}).succeeds()
}
