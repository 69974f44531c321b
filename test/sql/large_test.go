package sql

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/job"
)

// Nine in ten of the rows have one key, and they take twice the memory that tenon has for rows here.
const largeTable = `SELECT (i % 10 = 0)::INTEGER * (i % 77) k, i * 7919 % 300007 t,
	nullif(hash(i) % 5000, 7)::INTEGER v, CASE WHEN i % 3 > 0 THEN repeat(md5((i % 90000)::VARCHAR), 5) END s
	FROM range(300000) r(i)`

func TestOneKeyLargerThanMemory(t *testing.T) {
	t.Parallel()
	const window = " FROM a WINDOW w AS (PARTITION BY k ORDER BY t)"
	compareLarge(t, largeTable, 64<<20, []string{
		"SELECT t, s, sum(v) OVER w, max(s) OVER (w ROWS BETWEEN 70000 PRECEDING AND 9 FOLLOWING), ntile(7) OVER w" +
			window,
		"SELECT t, count(DISTINCT s) OVER w, lag(s, 300 IGNORE NULLS) OVER w, lead(s, 50000) OVER w, " +
			"min(v) OVER (w RANGE 900 PRECEDING)" + window,
		"SELECT t, s, median(v) OVER (w ROWS 5000 PRECEDING), sum(DISTINCT v) OVER (w ROWS 3000 PRECEDING)" + window,
		"SELECT t, median(t * 7919 % 100003) OVER w, " +
			"quantile_disc(t * 7919 % 100003, -0.2) OVER (w ROWS BETWEEN 9 PRECEDING AND 99999 FOLLOWING)" + window,
		"SELECT t, s, quantile_disc(s, 0.3) OVER (PARTITION BY k), count(DISTINCT v) OVER (), " +
			"sum(v) OVER (PARTITION BY k) FROM a",
		"SELECT k, median(s), mode(v ORDER BY v), count(DISTINCT s), " +
			"md5(string_agg(left(s, 2) ORDER BY s, t)) FROM a GROUP BY k",
		"SELECT a.t, a.s, b.s FROM a ASOF LEFT JOIN (FROM a WHERE t % 4 > 0) b ON a.k = b.k AND a.t > b.t",
		"SELECT a.t, a.s, b.t u, b.s w FROM a FULL JOIN a b ON a.t * 2 BETWEEN b.t AND b.t + b.v % 3",
	})
}

func TestAListOfAMillionItems(t *testing.T) {
	t.Parallel()
	const lists = `SELECT i, repeat('x', 100) AS note,
		list_transform(range(CASE WHEN i = 7 THEN 1000000 ELSE i % 3 END), lambda n: {n: n, s: 's' || n % 1000}) AS l
		FROM range(20000) r(i)`
	compareLarge(t, lists, 256<<20, []string{
		"SELECT i, note, unnest(l, recursive := true) FROM a",
		"SELECT i, count(*) c, sum(e.n) s, max(len(l)) m FROM a LEFT JOIN unnest(l) u(e) ON e.n % 2 = 1 GROUP BY i" +
			inDuckDB + "SELECT i, greatest(len(l) // 2, 1) c, nullif(len(l) // 2, 0) * c s, len(l) m FROM a",
		"SELECT i, len(list_filter(l, lambda e: e.n < len(l) / 2)), list_sort(l, 'DESC')[1] FROM a",
		"SELECT i, list(e.s ORDER BY e.n DESC)[1:3], cardinality(histogram(e.s)) FROM (SELECT i, unnest(l) e FROM a) " +
			"GROUP BY i",
		"SELECT len(k), count(*) FROM (SELECT list_transform(l, lambda e: e.n) k FROM a) GROUP BY k",
	})
}

// compareLarge runs queries on the table a, in some bytes of memory.
func compareLarge(t *testing.T, rows string, memory int64, queries []string) {
	dir := t.TempDir()
	table := filepath.Join(dir, "a.parquet")
	if problems := runDuckDB(t, dir, "COPY ("+rows+") TO 'a.parquet' (ROW_GROUP_SIZE 10000);"); problems != "" {
		t.Fatal(problems)
	}
	for number, both := range queries {
		query, wanted, found := strings.Cut(both, inDuckDB)
		if !found {
			wanted = query
		}
		t.Run(strconv.Itoa(number), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			spec := job.Spec{
				Tables: map[string]job.Table{"a": {URL: []string{table}}}, Query: query,
				Resources: job.Resources{Memory: memory},
			}
			folder, err := runTenon(t, spec, job.Output{Format: "parquet"}, dir)
			check(t, err)
			const fingerprint = "SELECT count(*), sum(hash(r::VARCHAR)) FROM (%s) r(a)"
			written := "FROM " + quoted(folder+"*.parquet")
			if problems := runDuckDB(t, dir, "CREATE VIEW a AS FROM "+quoted(table)+";\n"+
				copyToCSV(fmt.Sprintf(fingerprint, wanted), "want")+
				copyToCSV(fmt.Sprintf(fingerprint, written), "got"),
			); problems != "" {
				t.Fatal(problems)
			}
			want, err := readCSV(filepath.Join(dir, "want"))
			check(t, err)
			got, err := readCSV(filepath.Join(dir, "got"))
			check(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", query, diff)
			}
		})
	}
}

func TestApproximateCountsAreWithinTwoPercent(t *testing.T) {
	t.Parallel()
	spec := job.Spec{Query: `SELECT count(*) FILTER (WHERE abs(estimate - n) <= n / 50) FROM (
		SELECT (4 ** range)::BIGINT n, approx_count_distinct(i::VARCHAR) estimate
		FROM range(11), range(1048576) r(i) WHERE i < n GROUP BY n)`}
	spec.Tables = newFixture(t).tables
	folder, err := runTenon(t, spec, job.Output{Format: "csv"}, t.TempDir())
	check(t, err)
	files, err := filepath.Glob(folder + "part-*")
	check(t, err)
	if got, err := readCSV(files[0]); err != nil || got[1][0] != "11" {
		t.Errorf("got %v of 11 near the truth; %v", got, err)
	}
}
