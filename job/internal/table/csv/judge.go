package csv

import (
	"errors"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Judge believes a report only if its split began where the one before it ended. By induction from the start of the
// file, that makes the rows, the errors and the types the same wherever the splits fall. It returns the splits to redo
// if there are any; else the types to widen, if any; else the first failure.
func (c *contents) Judge(s table.Schema, splits []table.Split, reports []table.Report) (table.Verdict, error) {
	j := judge{redo: map[int]table.Split{}, misfits: map[int]Evidence{}}
	j.Table, j.MaxBadRows = s.Name, c.Options.MaxBadRows
	for i, split := range splits {
		state, splitErr := table.Decode[fileformat.Split[part]](split.State)
		found, reportErr := table.Decode[Report](reports[i].State)
		if err := errors.Join(splitErr, reportErr); err != nil {
			return table.Verdict{}, err
		}
		if p := state.Part; state.File.URL != j.url {
			j.url, j.at, j.line, j.known, j.proven = state.File.URL, p.Start, p.Line, true, true
		}
		found.BadRows = reports[i].BadRows
		if redone, wrong := j.follow(state.Part, reports[i].Ran, found); wrong {
			split.State = table.Encode(fileformat.Split[part]{File: state.File, Part: redone})
			j.redo[i] = split
		}
	}
	if len(j.redo) > 0 {
		return table.Verdict{Redo: j.redo}, nil
	}
	if len(j.misfits) > 0 {
		widen := map[int]column.Type{}
		for position, misfits := range j.misfits {
			widen[position] = Widen(s.Columns[position].Type, c.Orders[position], misfits)
		}
		return table.Verdict{Widen: widen}, nil
	}
	if j.Failure != nil {
		return table.Verdict{}, j.Failure
	}
	return table.Verdict{BadRows: j.BadRows, Warnings: j.warnings}, nil
}

// judge walks the splits of each file from its start.
type judge struct {
	textfile.Ledger

	url      string
	at, line int64 // where the next record starts
	known    bool  // the last split told at
	proven   bool  // and so did all before it, each from the right start

	redo     map[int]table.Split
	misfits  map[int]Evidence
	warnedOf Oddities
	warnings []string
}

// follow goes past a part. If that began at the wrong place, it returns the part to scan instead.
func (j *judge) follow(p part, ran bool, report Report) (redone part, wrong bool) {
	// A record that began earlier may cover the whole split.
	covered := j.known && p.Splittable() && j.at >= p.Span.To
	switch {
	case !ran:
		j.known, j.proven = covered, j.proven && covered
		return p, false
	case covered && report.Start >= p.Span.To:
		return p, false
	case j.known && p.Splittable() && report.Start != j.at && (p.Span.Guess || p.Span.From != j.at):
		p.Span.From, p.Span.Guess, wrong = j.at, false, j.Failure == nil
		if covered {
			return p, wrong
		}
		// A wrong start usually finds its way back to the right records, so its end is worth going on with.
		j.proven = false
	case j.proven || j.Failure == nil:
		j.accept(p.fileLayout, report)
	}
	j.at, j.line, j.known = report.End, j.line+report.Lines, !report.Stopped
	j.proven = j.proven && j.known
	return p, wrong
}

func (j *judge) accept(file fileLayout, report Report) {
	for field, misfits := range report.Misfits {
		if file.Positions != nil {
			field = file.Positions[field]
		}
		j.misfits[field] |= misfits
	}
	if j.Failure != nil {
		return
	}
	for _, warning := range (report.Oddities &^ j.warnedOf).Warnings() {
		j.warnings = append(j.warnings, j.url+" "+warning)
	}
	j.warnedOf |= report.Oddities
	lines := j.line
	if !j.proven {
		lines = -1
	}
	j.Add(j.url, lines, report.Findings)
}
