package sql

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon/tenon/job"
)

var (
	queries = flag.Int("queries", 300, "how many random queries to run")
	seed    = flag.Uint64("seed", 1, "the seed of the random tables and queries")
	only    = flag.Int("only", -1, "run just the random query of this number")
	keep    = flag.String("keep", "", "a folder in which to leave the random tables and the results")
)

// batchSize queries share their tables, and two runs of DuckDB.
const batchSize = 50

const attach = "ATTACH 'tables.duckdb'; USE tables;\n"

// trial is one random query, and how tenon fared.
type trial struct {
	number int
	spec   job.Spec
	folder string // of its output
	err    error
}

func TestRandomQueries(t *testing.T) {
	first, end := 0, *queries
	if *only >= 0 {
		first, end = *only, *only+1
	}
	for first < end {
		from, to := first, min(end, (first/batchSize+1)*batchSize)
		t.Run(fmt.Sprintf("%d to %d", from, to-1), func(t *testing.T) {
			t.Parallel()
			runBatch(t, from, to)
		})
		first = to
	}
}

func runBatch(t *testing.T, from, to int) {
	dir := t.TempDir()
	if *keep != "" {
		dir = filepath.Join(*keep, fmt.Sprintf("%d-%d", *seed, from))
		check(t, os.Mkdir(dir, 0o755))
	}
	tables := newTables(dice{rand.New(rand.NewPCG(*seed, ^uint64(from/batchSize)))})
	script := attach
	specs := map[string]job.Table{}
	for _, table := range tables {
		script += table.create()
		specs[table.name] = table.spec(dir)
	}
	if problems := runDuckDB(t, dir, script); problems != "" {
		t.Fatalf("make the tables: %s", problems)
	}

	var trials []trial
	for number := from; number < to; number++ {
		tr := newTrial(number, tables)
		tr.spec.Tables = specs
		own := filepath.Join(dir, strconv.Itoa(number))
		tr.folder, tr.err = runTenon(t, tr.spec, job.Output{Format: "parquet"}, own)
		trials = append(trials, tr)
	}
	compareTrials(t, dir, trials)
}

// compareTrials runs their queries on the tables that DuckDB has in dir.
func compareTrials(t *testing.T, dir string, trials []trial) {
	script := attach
	for _, tr := range trials {
		script += dump(tr.spec.Query, tr.file("want"))
		if tr.err == nil {
			script += dump("FROM read_parquet("+quoted(tr.folder+"*.parquet")+", hive_partitioning = false)",
				tr.file("got"))
		}
	}
	problems := runDuckDB(t, dir, script)

	unanswered := 0
	for _, tr := range trials {
		want, err := readResult(filepath.Join(dir, tr.file("want")), tr.ordered())
		if errors.Is(err, fs.ErrNotExist) && tr.err == nil {
			unanswered++
			t.Logf("DuckDB has no answer to query %d:\n%s\n%s", tr.number, tr.spec.Query, problems)
			continue
		}
		if err := cmp.Or(tr.err, err, tr.compare(dir, want)); err != nil {
			t.Errorf("-seed %d -only %d: %+v %+v\n%s\n%v",
				*seed, tr.number, tr.spec.Tuning, tr.spec.Resources, tr.spec.Query, err)
		}
	}
	if unanswered > len(trials)/10 {
		t.Errorf("DuckDB failed on %d of %d queries:\n%s", unanswered, len(trials), problems)
	}
}

func newTrial(number int, tables []table) trial {
	d := dice{rand.New(rand.NewPCG(*seed, uint64(number)))}
	g := generator{dice: d, tables: tables, room: mostRows}
	spec := job.Spec{Query: g.statement()}
	// The sizes grow with the rows, or a large query would have thousands of tasks.
	size := func() int64 { return pick[int64](d, 0, 200, 1000, 20_000) * int64(1+g.peak/200) }
	spec.Tuning = job.Tuning{Join: pick(d, strategies...), SplitSize: size(), PartitionSize: size()}
	spec.Resources = job.Resources{Memory: pick[int64](d, 64, 100, 256, 1024) << 20, CPU: float64(1 + d.IntN(3))}
	return trial{number: number, spec: spec}
}

func (tr trial) file(side string) string { return fmt.Sprintf("%d.%s", tr.number, side) }

func (tr trial) ordered() bool {
	query := tr.spec.Query
	return strings.HasPrefix(query[strings.LastIndex(query, "\n")+1:], "ORDER BY") && !strings.HasSuffix(query, ")")
}

func (tr trial) compare(dir string, want result) error {
	got, err := readResult(filepath.Join(dir, tr.file("got")), tr.ordered())
	if err != nil {
		return fmt.Errorf("DuckDB can't read the output: %w", err)
	}
	if !slices.Equal(got.columns, want.columns) {
		return fmt.Errorf("got the columns %q, want %q", got.columns, want.columns)
	}
	same := 0
	for same < min(len(got.rows), len(want.rows)) && got.rows[same] == want.rows[same] {
		same++
	}
	if same == len(got.rows) && same == len(want.rows) {
		return nil
	}
	excerpt := func(rows []string) []string { return rows[same:min(len(rows), same+3)] }
	return fmt.Errorf("got %d rows, want %d; after %d equal rows,\ngot  %q\nwant %q",
		len(got.rows), len(want.rows), same, excerpt(got.rows), excerpt(want.rows))
}

// dump returns the statements by which DuckDB writes a query's result for readResult.
func dump(query, path string) string {
	return "CREATE TEMP TABLE result AS " + query + ";\n" +
		copyToCSV("SELECT column_name, column_type FROM (DESCRIBE result)", path+".columns") +
		copyToCSV("FROM result", path+".rows") + "DROP TABLE IF EXISTS result;\n"
}

type result struct{ columns, rows []string }

func readResult(path string, ordered bool) (result, error) {
	columns, err := readCSV(path + ".columns")
	if err != nil {
		return result{}, err
	}
	records, err := readCSV(path + ".rows")
	if err != nil {
		return result{}, err
	}
	var r result
	for i, c := range columns[1:] {
		r.columns = append(r.columns, c[0]+" "+strings.Replace(c[1], "HUGEINT", "DECIMAL(38,0)", 1))
		for _, record := range records {
			// The zeros are equal, and so are the NaNs: any of them may stand for its group.
			if (c[1] == "DOUBLE" || c[1] == "FLOAT") && (record[i] == "-0.0" || record[i] == "-nan") {
				record[i] = record[i][1:]
			}
		}
	}
	r.rows = answerOf(records, ordered)[1:]
	return r, nil
}
