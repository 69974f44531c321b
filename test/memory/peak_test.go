package memory

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon/tenon/test/testenv"
)

var (
	tables = flag.Int("tables", 7, "how many random tables to run jobs on")
	seed   = flag.Uint64("seed", 1, "the seed of the random tables and jobs")
)

const (
	mebibyte = 1 << 20
	// tableBytes is more than the smaller limits, and few enough to be quick.
	tableBytes = 100 * mebibyte
	// exitInvalid is the status of a fault in the job or its data.
	exitInvalid = 65
)

// input is a table of a unique id and Width columns, whose values each take Cell bytes and occur Repeats times.
type input struct {
	Path, Format, Compression  string
	Kind                       string // number, text or list
	Rows, Width, Cell, Repeats int
	GroupRows, PageBytes       int // of Parquet
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// between is as likely to give a number of any order of magnitude.
func between(rng *rand.Rand, least, most int) int {
	return int(float64(least) * math.Pow(float64(most)/float64(least), rng.Float64()))
}

func randomInput(rng *rand.Rand) input {
	in := input{Format: "parquet", Kind: pick(rng, "number", "text", "text", "list"), Repeats: pick(rng, 1, 1, 3, 50)}
	in.Compression = pick(rng, "snappy", "snappy", "zstd", "lz4", "none")
	longestRow := tableBytes / 2
	if in.Kind != "list" && rng.IntN(3) == 0 {
		in.Format, in.Compression, longestRow = "csv", pick(rng, "none", "none", "zstd"), 15*mebibyte
	}
	in.Width, in.Cell = between(rng, 1, 5000), 8
	if in.Kind != "number" {
		in.Cell = between(rng, 16, longestRow/in.Width)
	}
	in.Rows = min(tableBytes/(in.Width*in.Cell), 1_000_000)
	if in.Format == "csv" && in.Kind == "number" {
		in.Rows /= 2
	}
	in.GroupRows = max(in.Rows/pick(rng, 1, 1, 4, 100_000/in.Width), 1)
	in.PageBytes = pick(rng, mebibyte, mebibyte, tableBytes)
	return in
}

func (in *input) write(t *testing.T) {
	t.Helper()
	const howToGet = "install conda-forge's pyarrow and numpy"
	python := testenv.Program(t, "python3", howToGet)
	in.Path = filepath.Join(t.TempDir(), "t."+in.Format)
	spec, _ := json.Marshal(in)
	out, err := exec.Command(python, "testdata/write.py", string(spec)).CombinedOutput()
	if bytes.Contains(out, []byte("ModuleNotFoundError")) {
		testenv.Missing(t, "Python lacks pyarrow: %s", howToGet)
	}
	if err != nil {
		t.Fatalf("write the table: %v\n%s", err, out)
	}
}

// job is a query that returns as many rows as its table has.
type job struct {
	shape, output string
	limit, cpus   int
}

func randomJob(rng *rand.Rand, in input) job {
	j := job{
		shape:  pick(rng, "copy", "join", "group", "sort", "frame", "ordered", "asof"),
		output: pick(rng, "parquet", "parquet", "csv"),
		limit:  pick(rng, 64, 96, 128, 192, 256) * mebibyte, cpus: pick(rng, 1, 2, 4),
	}
	if in.Kind == "list" {
		j.output = "parquet"
	}
	return j
}

func (j job) query(in input) string {
	switch j.shape {
	case "join":
		return "SELECT a.*, b.c0 AS other FROM t a JOIN t b USING (id)"
	case "sort":
		return "SELECT * FROM t ORDER BY id"
	case "frame":
		return "SELECT *, last(c0 ORDER BY id) OVER (ORDER BY id ROWS BETWEEN 9 PRECEDING AND 99 FOLLOWING) x FROM t"
	case "ordered":
		if in.Kind == "list" {
			return "SELECT id, median(id) AS m, first(c0) AS f FROM t GROUP BY id"
		}
		return "SELECT id, median(id) AS m, string_agg(c0 ORDER BY id) AS s FROM t GROUP BY id"
	case "asof":
		return "SELECT a.*, b.c0 AS other FROM t a ASOF LEFT JOIN t b ON a.id > b.id"
	case "group":
		function, results := "max", []string{"id"}
		if in.Kind == "list" {
			function = "count"
		}
		for i := range min(in.Width, 200) {
			results = append(results, fmt.Sprintf("%s(c%d) AS c%[2]d", function, i))
		}
		return "SELECT " + strings.Join(results, ", ") + " FROM t GROUP BY id"
	}
	return "SELECT * FROM t"
}

// mustFit reports whether the input is so far within the limit that a refusal would be wrong.
func (j job) mustFit(in input) bool {
	const programBytes, batchRows = 40 * mebibyte, 1024 // pyarrow ends a page or a dictionary only after a batch
	worker := (j.limit - programBytes) / j.cpus
	page := min(in.GroupRows*in.Cell, in.PageBytes+batchRows*in.Cell)
	return in.Width*(in.Cell+2048) < worker/32 && (in.Format == "csv" || page < worker/8)
}

type outcome struct {
	status, peak, rows int
	message            string
}

func (j job) run(t *testing.T, in input) outcome {
	t.Helper()
	folder := t.TempDir()
	command := exec.Command(testenv.Tenon(t), "query", "--json", "-t", "t="+in.Path, j.query(in),
		"-o", filepath.Join(folder, "out")+"/", "--set=output.format="+j.output,
		fmt.Sprint("--set=resources.memory=", j.limit), fmt.Sprint("--set=resources.cpu=", j.cpus))
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = folder, &stdout, &stderr
	command.Env = append(os.Environ(), "TENON_PROGRESS=none", "TMPDIR="+folder, "XDG_CACHE_HOME="+folder)
	command.Env = append(command.Env, testenv.EndpointEnv("http://127.0.0.1:1")...)
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	var result struct{ Output struct{ Rows int } }
	_ = json.Unmarshal(stdout.Bytes(), &result) // a failure shows as missing rows
	peak := int(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return outcome{command.ProcessState.ExitCode(), peak, result.Output.Rows, stderr.String()}
}

func (o outcome) isRefusal() bool {
	return o.status == exitInvalid && strings.Contains(o.message, "resources.memory")
}

func (o outcome) String() string {
	return fmt.Sprintf(
		"exit %d with %d rows, at a peak of %d MiB: %.400s",
		o.status,
		o.rows,
		o.peak/mebibyte,
		o.message,
	)
}

func TestPeakStaysUnderTheLimit(t *testing.T) {
	t.Parallel()
	for number := range *tables {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(*seed, uint64(number)))
			in := randomInput(rng)
			in.write(t)
			t.Logf("repeat with -seed %d -tables %d -run '/^%d$': %+v", *seed, number+1, number, in)
			for range 2 {
				j := randomJob(rng, in)
				got := j.run(t, in)
				t.Logf("%s to %s in %d MiB on %d CPUs: %v", j.shape, j.output, j.limit/mebibyte, j.cpus, got)
				switch {
				case got.peak > j.limit:
					t.Error("it went over the limit")
				case got.isRefusal() && j.mustFit(in):
					t.Error("it was refused, though it fits")
				case !got.isRefusal() && (got.status != 0 || got.rows != in.Rows):
					t.Error("it neither gave the rows nor asked for more memory")
				}
			}
		})
	}
}

func TestWhatCannotFitIsRefusedWithinTheLimit(t *testing.T) {
	t.Parallel()
	for name, in := range map[string]input{
		"a value":      {Format: "parquet", Kind: "text", Rows: 1, Width: 1, Cell: 70 * mebibyte},
		"a row":        {Format: "parquet", Kind: "text", Rows: 1, Width: 70, Cell: mebibyte},
		"a list":       {Format: "parquet", Kind: "list", Rows: 1, Width: 1, Cell: 70 * mebibyte},
		"a CSV record": {Format: "csv", Kind: "text", Rows: 2, Width: 1, Cell: 15 * mebibyte},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in.Compression, in.Repeats, in.GroupRows, in.PageBytes = "none", 1, in.Rows, mebibyte
			in.write(t)
			j := job{shape: "copy", output: "parquet", limit: 64 * mebibyte, cpus: 2}
			if got := j.run(t, in); !got.isRefusal() || got.peak > j.limit {
				t.Error(got)
			}
		})
	}
}
