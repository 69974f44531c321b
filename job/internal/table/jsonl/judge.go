package jsonl

import (
	"errors"
	"fmt"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Judge returns the types to widen, if any; else the first failure. No split has to be redone, as a line end never lies
// within a record of a file that is split.
func (c *contents) Judge(s table.Schema, splits []table.Split, reports []table.Report) (table.Verdict, error) {
	j := judge{Schema: s, ledger: textfile.Ledger{Table: s.Name, MaxBadRows: c.Options.MaxBadRows}}
	j.wider, j.keys = map[int]*shape{}, len(s.Columns)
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

	wider map[int]*shape
	late  shape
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
	j.mergeRecords(&j.late, &found.Late)
	return j.check()
}

func (j *judge) verdict() (table.Verdict, error) {
	if len(j.wider)+len(j.late.Fields) > 0 {
		return j.widen()
	}
	if j.ledger.Failure != nil {
		return table.Verdict{}, j.ledger.Failure
	}
	return table.Verdict{BadRows: j.ledger.BadRows}, nil
}

func (j *judge) widen() (table.Verdict, error) {
	types := map[int]column.Type{}
	for position, s := range j.wider {
		if to := s.inferType(); to != j.Columns[position].WholeType() {
			types[position] = to
		}
	}
	if len(j.late.Fields) > 0 {
		types[table.LateColumns] = j.lateColumns()
	}
	if len(types) == 0 {
		return table.Verdict{}, fmt.Errorf("table %q: a value didn't fit its column, but needs no wider type", j.Name)
	}
	return table.Verdict{Widen: types}, nil
}

// lateColumns names them as if the sample had had them last.
func (j *judge) lateColumns() column.Type {
	var all shape
	for _, c := range j.Columns {
		all.Fields = append(all.Fields, &field{Key: c.Name})
	}
	all.Fields = append(all.Fields, j.late.Fields...)
	return column.StructOf(all.inferFields()[len(j.Columns):]...)
}
