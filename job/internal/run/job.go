package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/output"
	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/sql"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/storage"
)

// Job is what a driver is asked to do.
type Job struct {
	Store  storage.Store
	Work   string
	Folder string // the run's own, below Work

	Query  *sql.Statement
	Params map[string]string
	Tables []table.Definition // those that the query uses
	Target output.Target      // without a URL, the rows are printed
	Stdout io.Writer
	Expect Expect
	// Fingerprint has a digest of each part of the job that decides its rows, under the part's name in words.
	Fingerprint map[string]string

	Resources plan.Resources
	Tuning    plan.Tuning
	Logger    *slog.Logger
	// Describe returns the contents of result.json.
	Describe func(*Outcome) ([]byte, error)
}

// Expect is what must hold of the number of rows.
type Expect struct {
	MinRows, MaxRows *int64
	SameRowsAs       string
}

// version tells apart the programs that may not share a run: its records, and its hashes, are private to one.
func version() string {
	const recordFormat = "1"
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/tenon/tenon" {
				return recordFormat + " " + module.Version
			}
		}
	}
	return recordFormat
}

func (j *Job) openTables(ctx context.Context) (plan.Tables, error) {
	opened, faults := make([]*table.Table, len(j.Tables)), make([]error, len(j.Tables))
	err := inParallel(ctx, len(j.Tables), func(ctx context.Context, i int) error {
		opened[i], faults[i] = table.Open(ctx, j.Store, j.Tables[i])
		return nil
	})
	tables := plan.Tables{}
	for i, definition := range j.Tables {
		if faults[i] != nil { // Always the first table's, whichever failed first.
			return nil, faults[i]
		}
		tables[definition.Name] = opened[i]
	}
	return tables, err
}

func (t retyping) set(name string, position int, to column.Type) {
	if t[name] == nil {
		t[name] = map[int]column.Type{}
	}
	t[name][position] = to
}

func (t retyping) clone() retyping {
	cloned := retyping{}
	for name, types := range t {
		cloned[name] = maps.Clone(types)
	}
	return cloned
}

func (t retyping) apply(tables plan.Tables) {
	for name, types := range t {
		for position, to := range types {
			tables[name].Retype(position, to)
		}
	}
}

// bind returns the state before the first round: the whole query, under the given types and any that it needs itself.
func (j *Job) bind(tables plan.Tables, types retyping) (*roundRecord, error) {
	types.apply(tables)
	catalog := map[string][]sql.Column{}
	for name, t := range tables {
		for _, c := range t.Columns {
			catalog[name] = append(catalog[name], sql.Column{Field: c.Field, Inferred: c.Inferred})
		}
	}
	query, asText, err := j.Query.Bind(catalog, j.Params)
	if err != nil {
		return nil, err
	}
	for name, positions := range asText {
		for _, position := range positions {
			types.set(name, position, column.Text.Type())
		}
	}
	types.apply(tables)
	query = plan.Optimize(query, tables)
	if name := j.Expect.SameRowsAs; name != "" && !query.Scans(name) {
		return nil, fault.Invalidf("expect.sameRowsAs is %q, but the query doesn't read that table", name)
	}
	target := j.Target
	if target.Ordered = query.Ordered(); j.prints() {
		target.URL, target.Format = j.Folder+printFolder, "csv"
	}
	for i, c := range query.Root.Columns {
		target.Fields = append(target.Fields, column.Field{Name: query.Names[i], Type: c.Type})
	}
	target, err = target.Resolve()
	return &roundRecord{Rest: query, Types: types, Target: target}, err
}

func (j *Job) prints() bool { return j.Target.URL == "" }

func (j *Job) settings(tables plan.Tables, target output.Target) plan.Settings {
	return plan.Settings{
		Tables: tables, Resources: j.Resources, Tuning: j.Tuning,
		SingleFile: target.SingleFile(), Counted: j.Expect.SameRowsAs,
	}
}

// prepare opens the inputs and makes every check that can come before the work.
func (j *Job) prepare(ctx context.Context) (plan.Tables, *roundRecord, error) {
	tables, err := j.openTables(ctx)
	if err != nil {
		return nil, nil, err
	}
	start, err := j.bind(tables, retyping{})
	if err != nil || j.prints() {
		return tables, start, err
	}
	var inputs []string
	for _, t := range tables {
		for _, file := range t.Files {
			inputs = append(inputs, file.URL)
		}
	}
	return tables, start, start.Target.Check(ctx, j.Store, inputs, j.Work)
}

// checkFingerprint refuses to go on with a run that was started for another job.
func (j *Job) checkFingerprint(recorded map[string]string) error {
	var changed []string
	all := maps.Clone(j.Fingerprint)
	maps.Copy(all, recorded)
	for _, part := range slices.Sorted(maps.Keys(all)) {
		if recorded[part] != j.Fingerprint[part] {
			changed = append(changed, part)
		}
	}
	if len(changed) > 0 {
		return j.refuse(strings.Join(changed, " and ") + " changed")
	}
	return nil
}

func (j *Job) refuse(difference string) error {
	return fault.Invalidf("the run in %s can't be resumed: %s since it started; use a new run ID", j.Folder, difference)
}

// checkResumable compares a run's plan with the job, the program and the inputs of today.
func (j *Job) checkResumable(ctx context.Context, recorded *planRecord) error {
	if recorded.Version != version() {
		return j.refuse(fmt.Sprintf("tenon's version changed from %q to %q", recorded.Version, version()))
	}
	if err := j.checkFingerprint(recorded.Fingerprint); err != nil {
		return err
	}
	for _, definition := range j.Tables {
		listed, err := table.List(ctx, j.Store, definition)
		if err != nil {
			return err
		}
		if err := compareFiles(recorded.Tables[definition.Name].Files, listed); err != nil {
			return j.refuse(err.Error())
		}
	}
	return nil
}

func compareFiles(pinned []table.File, listed []storage.Object) error {
	now := map[string]storage.Object{}
	for _, object := range listed {
		now[object.URL] = object
	}
	for _, file := range pinned {
		switch object, ok := now[file.URL]; {
		case !ok:
			return errors.New("the input " + file.URL + " was removed")
		case object != file.Object:
			return errors.New("the input " + file.URL + " changed")
		}
		delete(now, file.URL)
	}
	if len(now) > 0 {
		return errors.New("the input " + slices.Min(slices.Collect(maps.Keys(now))) + " was added")
	}
	return nil
}
