package run

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/storage"
)

// Explain describes the job's tables, and its stages as they would be if the planner's estimates came true. It
// writes nothing.
func (j *Job) Explain(ctx context.Context) (string, error) {
	tables, err := j.openTables(ctx)
	if err != nil {
		return "", err
	}
	start, err := j.bind(ctx, tables, retyping{})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, definition := range j.Tables {
		describeTable(&text, definition.Name, tables[definition.Name])
	}
	text.WriteString("result\n")
	for _, field := range start.Target.Fields {
		fmt.Fprintf(&text, "  %-24s %s\n", field.Name, field.Type)
	}
	names := map[expr.ID]string{}
	var requests storage.Requests
	tasks := 0
	for _, f := range plan.Simulate(start.Rest, j.settings(tables, start.Target)) {
		fmt.Fprintf(&text, "\nstage %s, in round %d: %s, giving about %s rows, %s\n",
			f.Name, f.Round, count(len(f.Tasks), "task"), humanize.Comma(f.Rows), humanize.IBytes(uint64(f.Expected)))
		for _, line := range f.Describe(tables, names) {
			fmt.Fprintf(&text, "  %s\n", line)
		}
		tasks, requests = tasks+len(f.Tasks), requests.Plus(j.forecastRequests(f, start.Target.URL))
	}
	fmt.Fprintf(&text, "\nabout %s (a pod each on Kubernetes), %s S3 GETs and %s PUTs\n",
		count(tasks, "task"), humanize.Comma(requests.Get), humanize.Comma(requests.Put))
	text.WriteString("These are estimates. A run measures each round before it plans the next, and may choose otherwise.\n")
	return text.String(), nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func describeTable(text *strings.Builder, name string, t *table.Table) {
	source := count(len(t.Files), "file")
	if t.Database != nil {
		source = "a database, read on up to " + count(t.Database.Readers, "connection")
	}
	fmt.Fprintf(text, "table %s: %s, %s, about %s rows\n", name, source, humanize.IBytes(uint64(t.Bytes())), humanize.Comma(t.Rows))
	for _, c := range t.Columns {
		fmt.Fprintf(text, "  %-24s %s\n", c.Name, c.Type)
	}
}

func (j *Job) forecastRequests(f plan.Forecast, outputURL string) storage.Requests {
	const transferBytes = 8 << 20 // about what one request moves of a large file
	var r storage.Requests
	tasks := int64(len(f.Tasks))
	if storage.IsRemote(j.Work) {
		// A task looks for its commit, reads its stage and the seals before it, commits, and looks for a decision.
		// The driver reads the commit.
		r.Get, r.Put = f.Gets+tasks*int64(4+len(f.Reads())), f.Puts+tasks+3
	}
	for _, task := range f.Tasks {
		for _, piece := range task.Pieces {
			if piece.Split != nil && storage.IsRemote(piece.Split.File.URL) {
				r.Get += 2 + piece.Split.Bytes/transferBytes
			}
		}
	}
	if f.Sink.IsOutput() && storage.IsRemote(outputURL) {
		r.Put += 4*tasks + f.Expected/2/transferBytes
	}
	return r
}
