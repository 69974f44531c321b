package sql

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

// null is how both engines write NULL in these tests.
const null = "NULL"

var strategies = []string{"auto", "sort-merge", "broadcast", "semi-join"}

// runTenon runs a job with its work folder and its output below dir, and returns the output's folder.
func runTenon(t *testing.T, spec job.Spec, output job.Output, dir string) (folder string, err error) {
	t.Helper()
	folder, _, err = runForResult(t, spec, output, dir)
	return folder, err
}

func runForResult(
	t *testing.T, spec job.Spec, output job.Output, dir string,
) (folder string, result *job.Result, err error) {
	t.Helper()
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	const hung = 2 * time.Minute
	ctx, cancel := context.WithTimeout(t.Context(), hung)
	defer cancel()
	output.URL = filepath.Join(dir, "out") + "/"
	spec.Name, spec.Output, spec.Work = "test", &output, filepath.Join(dir, "work")
	var opts job.Options
	if spec.Tuning.Join != "" && spec.Tuning.SplitSize == 0 {
		opts.Executor = podExecutor{&spec}
	}
	result, err = job.Run(ctx, &spec, opts)
	return output.URL, result, err
}

// podExecutor runs each task from the run's records, so that its plan goes through JSON.
type podExecutor struct{ spec *job.Spec }

func (e podExecutor) Execute(ctx context.Context, stages []job.Stage, _ func(stage, tasks int)) error {
	for _, stage := range stages {
		for index := range stage.Tasks {
			if err := job.RunTask(ctx, e.spec, stage.Ref, index); err != nil {
				return err
			}
		}
	}
	return nil
}

// runDuckDB runs statements in dir, going on after any that fails, and returns the errors that it printed.
func runDuckDB(t *testing.T, dir, script string) string {
	t.Helper()
	program := testenv.Program(t, "duckdb",
		"install DuckDB 1.5.1's command-line client, as with pip install duckdb-cli==1.5.1")
	cmd := exec.CommandContext(t.Context(), program, "-init", os.DevNull)
	cmd.Dir = dir
	// DuckDB 1.5.1 loses rows when it pushes a join's filter below an OFFSET.
	cmd.Stdin = strings.NewReader(".bail off\nSET autoinstall_known_extensions = false; SET threads = 1;\n" +
		"SET disabled_optimizers = 'join_filter_pushdown';\n" + script)
	var problems bytes.Buffer
	cmd.Stderr = &problems
	if err := cmd.Run(); err != nil && problems.Len() == 0 {
		t.Fatalf("run duckdb: %v", err)
	}
	return problems.String()
}

// copyToCSV is the statement by which DuckDB writes a query's rows for readCSV.
func copyToCSV(query, file string) string {
	return "COPY (" + query + "\n) TO " + quoted(file) + " (FORMAT csv, HEADER, NULLSTR '" + null +
		"', FORCE_QUOTE *);\n"
}

func quoted(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// readCSV returns a file's records, of which the first is its header.
func readCSV(path string) ([][]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return csv.NewReader(bytes.NewReader(data)).ReadAll()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
