package jsonl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Judge returns the types to widen, if any; else the first failure. No split has to be redone, as a line end never lies
// within a record of a file that is split.
func (c *contents) Judge(s table.Schema, splits []table.Split, reports []table.Report) (table.Verdict, error) {
	j := judge{Schema: s, ledger: textfile.Ledger{Table: s.Name, MaxBadRows: c.Options.MaxBadRows}}
	j.wider = map[int]*shape{}
	for i, split := range splits {
		state, splitErr := table.Decode[fileformat.Split[part]](split.State)
		found, reportErr := table.Decode[report](reports[i].State)
		if err := errors.Join(splitErr, reportErr); err != nil {
			return table.Verdict{}, err
		}
		if state.File.URL != j.url {
			j.url, j.lines = state.File.URL, 0
		}
		found.BadRows, found.Stopped = reports[i].BadRows, found.Stopped || !reports[i].Ran
		if err := j.add(found); err != nil {
			return table.Verdict{}, fileformat.FileError(s.Name, j.url, err)
		}
	}
	return j.verdict()
}

// judge walks the splits of each file from its start.
type judge struct {
	table.Schema
	learner
	ledger textfile.Ledger
	url    string
	lines  int64 // before the next split, or -1 if that is not known

	wider    map[int]*shape
	late     shape
	lateIn   string // the first file with late fields
	readsAll bool
}

func (j *judge) add(found report) error {
	j.ledger.Add(j.url, j.lines, found.Findings)
	if j.lines >= 0 {
		j.lines += found.Lines
	}
	if found.Stopped {
		j.lines = -1
	}
	for position, misfits := range found.Misfits {
		if j.wider[position] == nil {
			j.wider[position] = shapeOf(j.Columns[position].WholeType())
			j.keys += j.wider[position].countKeys()
		}
		j.merge(j.wider[position], misfits)
	}
	if len(found.Late.Fields) > 0 {
		j.mergeRecords(&j.late, &found.Late)
		j.lateIn, j.readsAll = cmp.Or(j.lateIn, j.url), found.ReadsAll
	}
	return j.check()
}

func (j *judge) verdict() (v table.Verdict, _ error) {
	if j.readsAll {
		return v, fault.Invalidf("table %q: %s", j.Name, j.describeLate())
	}
	if len(j.wider) > 0 {
		return j.widen()
	}
	if j.ledger.Failure != nil {
		return v, j.ledger.Failure
	}
	if j.lateIn != "" {
		v.Warnings = []string{j.describeLate()}
	}
	v.BadRows = j.ledger.BadRows
	return v, nil
}

func (j *judge) widen() (table.Verdict, error) {
	types := map[int]column.Type{}
	for position, s := range j.wider {
		if to := s.inferType(); to != j.Columns[position].WholeType() {
			types[position] = to
		}
	}
	if len(types) == 0 {
		return table.Verdict{}, fmt.Errorf("table %q: a value didn't fit its column, but needs no wider type", j.Name)
	}
	return table.Verdict{Widen: types}, nil
}

func (j *judge) describeLate() string {
	const mostShown = 20
	var entries []string
	for _, f := range j.late.Fields[:min(len(j.late.Fields), mostShown)] {
		t := strings.ReplaceAll(f.inferType().String(), "NULL", "JSON") // which no job can name
		entries = append(entries, fmt.Sprintf("%q: %q", f.Key, t))
	}
	return fmt.Sprintf("%s has fields that the sample lacks, and so are no columns; to read them, "+
		"give the table types: {%s}", j.lateIn, strings.Join(entries, ", "))
}
