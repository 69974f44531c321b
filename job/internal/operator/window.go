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
	types, places := slices.Clone(spec.Input), map[int]int{} // of the columns in the chain, by their places in Output
	rank := func(ranking func(place) int64) int {
		r.add(ranking)
		types = append(types, column.Int64.Type())
		return len(types) - 1
	}
	var shifted, framed []int
	var shifts []shift
	for i, call := range spec.Calls {
		if call.Pick == frame.Behind || call.Pick == frame.Ahead {
			if s, ok := call.shift(); ok {
				shifted, shifts = append(shifted, i), append(shifts, s)
				continue
			}
		}
		switch {
		case call.Ranking == "":
			framed, r.needsTies = append(framed, i), r.needsTies || call.Frame.NeedsPeers()
		case rankings[call.Ranking] == nil:
			return nil, fmt.Errorf("there is no window function %q", call.Ranking)
		default:
			places[len(spec.Input)+i] = rank(rankings[call.Ranking])
			r.needsTies = r.needsTies || call.Ranking != "row_number"
		}
	}
	chain := windowChain{WindowSpec: spec, places: places, rankAt: -1}
	if framed != nil {
		chain.numberAt = rank(rankings["row_number"])
		if r.needsTies {
			chain.rankAt = rank(rankings["rank"])
		}
	}
	if shifts == nil {
		r.next = chain.end(w, types, framed, next)
		return r, nil
	}
	partitionAt := rank(func(p place) int64 { return p.partition })
	ranked := slices.Clone(types)
	for i, s := range shifts {
		places[len(spec.Input)+shifted[i]], types = len(types), append(types, types[s.value])
	}
	account := w.Pool.Account("the window of a lag or lead", math.MaxInt)
	open := func(types []column.Type) *queue { return newQueue(w.Context, types, account, w.Spill) }
	r.next = newShifter(ranked, partitionAt, shifts, account, open, chain.end(w, types, framed, next))
	return r, nil
}

// windowChain says where the columns lie that a ranker and a shifter have added.
type windowChain struct {
	WindowSpec
	places           map[int]int // by the numbering of Output
	numberAt, rankAt int
}

// end returns the operator that takes columns of some types, computes the calls that remain, and arranges the output.
func (c windowChain) end(w Workspace, types []column.Type, framed []int, next Operator) Operator {
	output := slices.Clone(c.Output)
	for i, at := range output {
		if place, ok := c.places[at]; ok {
			output[i] = place
		}
	}
	if framed == nil {
		return &arranger{streaming{next}, newPicker(output)}
	}
	var kept []int // The framer copies no other columns.
	keep := func(at int) int {
		if !slices.Contains(kept, at) {
			kept = append(kept, at)
		}
		return slices.Index(kept, at)
	}
	var calls []frame.Call
	for _, i := range framed {
		calls = append(calls, c.Calls[i].WithColumns(keep))
	}
	result := func(i int) int { return slices.Index(framed, c.Output[i]-len(c.Input)) }
	for i, at := range output {
		if result(i) < 0 {
			output[i] = keep(at)
		}
	}
	for i := range output {
		if result(i) >= 0 {
			output[i] = len(kept) + result(i)
		}
	}
	f := newFramer(w, typesAt(types, kept), calls)
	f.output, f.next, f.numberAt, f.rankAt = output, next, len(kept), -1
	kept = append(kept, c.numberAt)
	if c.rankAt >= 0 {
		f.rankAt, kept = len(kept), append(kept, c.rankAt)
	}
	return &arranger{streaming{f}, newPicker(kept)}
}

// arranger passes on some of the columns.
type arranger struct {
	streaming
	output *picker
}

func (a *arranger) Push(b *column.Batch) error { return a.next.Push(a.output.pick(b)) }
