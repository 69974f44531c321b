// Tenon joins and aggregates big tables in S3 or on disk with SQL, on one machine or on Kubernetes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tenon/tenon/job"
)

const (
	exitFailed  = 1
	exitInvalid = 65 // EX_DATAERR
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)   // a second signal ends the process at once
	signal.Ignore(syscall.SIGPIPE) // so that a run piped into head cleans up after itself
	os.Exit((&invocation{args: os.Args[1:], stdout: os.Stdout, stderr: os.Stderr}).execute(ctx))
}

// invocation is one command line: its flags, and what came of it.
type invocation struct {
	args           []string
	stdout, stderr io.Writer

	settings []string
	runID    string
	json     bool

	parsed bool // the flags and arguments were in order
	result *job.Result
}

func (in *invocation) execute(ctx context.Context) (status int) {
	root := in.rootCommand()
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !in.parsed {
		in.json = slices.Contains(in.args, "--json")
		err = fmt.Errorf("%w (see %s --help)", err, command.CommandPath())
	}
	if in.json {
		err = errors.Join(err, in.printResult(err))
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE) && in.result != nil && in.result.Output.URL == "":
		return exitFailed // the reader of the rows has seen enough
	case ctx.Err() != nil:
		fmt.Fprintln(in.stderr, "tenon: interrupted")
	default:
		fmt.Fprintln(in.stderr, "tenon:", err)
		if !in.parsed || errors.Is(err, job.ErrInvalid) {
			return exitInvalid
		}
	}
	if in.result != nil && in.result.Run != "" && !command.Hidden {
		fmt.Fprintf(in.stderr, "To resume:\n  %s\n", in.resumeCommand())
	}
	return exitFailed
}

func (in *invocation) printResult(failure error) error {
	result := in.result
	if result == nil && failure == nil { // as after --help
		return nil
	}
	if result == nil {
		result = &job.Result{Version: 1, State: job.Failed, Error: failure.Error()}
	}
	encoder := json.NewEncoder(in.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
