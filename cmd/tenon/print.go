package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon/tenon/job"
)

const progressInterval = 5 * time.Second

// follow does a run, and reports its progress and its end on standard error, but only warnings until quiet has passed.
func (in *invocation) follow(quiet time.Duration, run func(job.Options) (*job.Result, error)) (err error) {
	log, start, logged := in.logger(quiet), time.Now(), time.Time{}
	in.result, err = run(job.Options{RunID: in.runID, Stdout: in.stdout, Logger: log, OnProgress: func(p job.Progress) {
		if p.Done == p.Tasks || time.Since(logged) >= progressInterval {
			logged = time.Now()
			log.Info("progress", "stage", p.Stage, "tasks", fmt.Sprintf("%d/%d", p.Done, p.Tasks))
		}
	}})
	if r := in.result; r != nil && err == nil {
		log.Info("succeeded", "run", r.Run, "rows", r.Output.Rows, "output", cmp.Or(r.Output.URL, "stdout"), "took", time.Since(start).Round(time.Millisecond))
	}
	return err
}

func (in *invocation) logger(quiet time.Duration) *slog.Logger {
	return slog.New(slog.NewTextHandler(in.stderr, &slog.HandlerOptions{
		Level: quietUntil(time.Now().Add(quiet)),
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
				return slog.String(a.Key, a.Value.Time().Format(time.TimeOnly))
			}
			return a
		},
	}))
}

type quietUntil time.Time

func (q quietUntil) Level() slog.Level {
	if time.Now().Before(time.Time(q)) {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// resumeCommand is this command line with the run's ID, quoted for a POSIX shell.
func (in *invocation) resumeCommand() string {
	words := append([]string{os.Args[0]}, in.args...)
	if in.runID == "" {
		end := slices.Index(words, "--")
		if end < 0 {
			end = len(words)
		}
		words = slices.Insert(words, end, "--run", in.result.Run)
	}
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
