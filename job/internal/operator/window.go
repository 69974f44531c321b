package operator

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/frame"
)

// WindowSpec describes the window functions of one OVER clause.
type WindowSpec struct {
	Input                []column.Type
	PartitionBy, OrderBy []int
	Calls                []WindowCall
	Output               []int // positions among the input's columns, followed by the calls' results
}

// WindowCall is one use of a window function.
type WindowCall struct {
	Ranking string // one of rankings, or else empty
	frame.Call
}

// mostStreamedOffset bounds the lags and leads that are computed as rows pass.
const mostStreamedOffset = 10_000

// shift returns the call as one for a shifter, if it can be.
func (c WindowCall) shift() (s shift, ok bool) {
	if c.Pick != frame.Behind && c.Pick != frame.Ahead {
		return s, false
	}
	s = shift{value: c.Args[0], fallback: append(slices.Clip(c.Args), -1)[1], offset: int(c.N.Constant)}
	if c.Pick == frame.Ahead {
		s.offset = -s.offset
	}
	return s, !c.IgnoreNulls && c.N.Column < 0 && s.offset != 0 &&
		-mostStreamedOffset <= s.offset && s.offset <= mostStreamedOffset
}

// NewWindow computes window functions over rows that come sorted by PartitionBy and OrderBy. Rankings, lags and leads
// hold only the rows that they can reach. Other calls hold a partition. Both spill, so it may be of any size.
//
// The work is a chain, in which each step adds columns: a ranker, a shifter and a framer.
func NewWindow(w Workspace, spec WindowSpec, next Operator) (Operator, error) {
	r := &ranker{partitions: newChanges(spec.Input, spec.PartitionBy), ties: newChanges(spec.Input, spec.OrderBy)}
	types, places := slices.Clone(spec.Input), make([]int, len(spec.Calls)) // where in the chain each result lies
	rank := func(ranking func(place) int64) int {
		r.add(ranking)
		types = append(types, column.Int64.Type())
		return len(types) - 1
	}
	var shifted, framed []int
	var shifts []shift
	for i, call := range spec.Calls {
		switch s, streams := call.shift(); {
		case streams:
			shifted, shifts = append(shifted, i), append(shifts, s)
		case call.Ranking == "":
			framed, r.needsTies = append(framed, i), r.needsTies || call.Frame.NeedsPeers()
		case rankings[call.Ranking] == nil:
			return nil, fmt.Errorf("there is no window function %q", call.Ranking)
		default:
			places[i], r.needsTies = rank(rankings[call.Ranking]), r.needsTies || call.Ranking != "row_number"
		}
	}
	last, partitionAt := framerSpec{rankAt: -1}, 0
	if framed != nil {
		last.numberAt = rank(rankings["row_number"])
	}
	if framed != nil && r.needsTies {
		last.rankAt = rank(rankings["rank"])
	}
	if shifts != nil {
		partitionAt = rank(func(p place) int64 { return p.partition })
	}
	last.input = slices.Clone(types)
	for i, s := range shifts {
		places[shifted[i]], last.input = len(last.input), append(last.input, types[s.value])
	}
	for _, i := range framed {
		places[i], last.calls = len(last.input)+len(last.calls), append(last.calls, spec.Calls[i].Call)
	}
	for _, at := range spec.Output {
		if at >= len(spec.Input) {
			at = places[at-len(spec.Input)]
		}
		last.output = append(last.output, at)
	}
	r.next = &arranger{streaming{next}, newPicker(last.output)}
	if framed != nil {
		r.next = newFramer(w, last, next)
	}
	if shifts != nil {
		account := w.Pool.Account("the window of a lag or lead", math.MaxInt)
		open := func(types []column.Type) *queue { return newQueue(w.Context, types, account, w.Spill) }
		r.next = newShifter(types, partitionAt, shifts, account, open, r.next)
	}
	return r, nil
}

// arranger passes on some of the columns.
type arranger struct {
	streaming
	output *picker
}

func (a *arranger) Push(b *column.Batch) error { return a.next.Push(a.output.pick(b)) }
