package job

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/plan"
	"github.com/tenon/tenon/job/internal/run"
)

// JoinResult is what a join met, after the filters below it. The planner may have exchanged its sides.
type JoinResult struct {
	Name      string `json:"name"` // the tables of its left side, "with", and those of its right
	Kind      string `json:"kind"` // inner, left, full, semi or anti
	Strategy  string `json:"strategy"`
	LeftRows  int64  `json:"leftRows"` // without the data that the other side's keys let a scan skip
	RightRows int64  `json:"rightRows"`
	RowsOut   int64  `json:"rowsOut"`
	// The rows that found no match; nil where counting them would have cost time.
	LeftUnmatched  *int64 `json:"leftUnmatched,omitempty"`
	RightUnmatched *int64 `json:"rightUnmatched,omitempty"`
}

func (r *Result) addJoins(stages []run.StageSummary) {
	for _, j := range uniteJoins(stages) {
		if j.Kind == plan.Right {
			j.Kind = plan.Left
			slices.Reverse(j.Sides[:])
			slices.Reverse(j.Rows[:])
			slices.Reverse(j.Unmatched[:])
		}
		name := j.Sides[0] + " with " + j.Sides[1]
		r.Joins = append(r.Joins, JoinResult{
			Name: name, Kind: string(j.Kind), Strategy: j.Strategy, LeftRows: j.Rows[0], RightRows: j.Rows[1], RowsOut: j.RowsOut,
			LeftUnmatched: j.Unmatched[0], RightUnmatched: j.Unmatched[1],
		})
		const manyTimes, manyRows = 10, 1000
		switch larger := max(j.Rows[0], j.Rows[1]); {
		case j.Matches == 0 && larger > 0 && j.Kind != plan.Anti && !j.Partial:
			r.Warnings = append(r.Warnings, fmt.Sprintf("the join of %s matched no rows; check its keys and filters", name))
		case j.Matches > manyTimes*larger && j.Matches > manyRows:
			r.Warnings = append(r.Warnings, fmt.Sprintf("the join of %s made %s rows of %s and %s; check for keys that repeat on both sides",
				name, humanize.Comma(j.RowsOut), humanize.Comma(j.Rows[0]), humanize.Comma(j.Rows[1])))
		}
	}
}

// uniteJoins adds up the stages of a join whose first input is a UNION. Each of them has all of the second.
func uniteJoins(stages []run.StageSummary) []run.JoinSummary {
	var joins []run.JoinSummary
	for _, stage := range stages {
		for _, part := range slices.Backward(stage.Joins) {
			at := slices.IndexFunc(joins, func(j run.JoinSummary) bool { return j.Number == part.Number })
			if at < 0 {
				joins = append(joins, part)
				continue
			}
			j := &joins[at]
			j.Rows[0], j.RowsOut, j.Matches, j.Partial = j.Rows[0]+part.Rows[0], j.RowsOut+part.RowsOut, j.Matches+part.Matches, j.Partial || part.Partial
			if j.Unmatched[0] == nil || part.Unmatched[0] == nil {
				j.Unmatched[0] = nil
			} else {
				j.Unmatched[0] = new(*j.Unmatched[0] + *part.Unmatched[0])
			}
		}
	}
	return joins
}
