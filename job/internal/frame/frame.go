// Package frame computes the window functions that look at other rows of a partition. Its rows are paged, so a
// partition may be larger than memory.
//
// Each call goes through the rows once, finds their frames as ranges of positions, and adds a column. A value is
// fetched by its position. An aggregate is merged from a tree of partial states. One that has no such states, as a
// median has none, slides over its frame.
package frame

import (
	"context"
	"slices"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// Unit is what the offsets of a frame count.
type Unit string

// The units.
const (
	Rows   Unit = "rows"
	Range  Unit = "range"  // distances between values of the one sort key
	Groups Unit = "groups" // of peers, which are rows that the order doesn't tell apart
)

// Edge says where a frame starts or ends.
type Edge string

// The edges.
const (
	Unbounded Edge = ""
	Preceding Edge = "preceding"
	Current   Edge = "current"
	Following Edge = "following"
)

// HasOffset reports whether the edge lies at some distance from the current row.
func (e Edge) HasOffset() bool { return e == Preceding || e == Following }

// Exclusion is the rows that a frame leaves out.
type Exclusion string

// The exclusions.
const (
	NoOthers   Exclusion = ""
	CurrentRow Exclusion = "current row"
	Group      Exclusion = "group" // the row and its peers
	Ties       Exclusion = "ties"  // only its peers
)

// Shape is a frame without its offsets. The zero Shape is the whole partition.
type Shape struct {
	Unit    Unit      `json:"unit,omitempty"`
	Edges   [2]Edge   `json:"edges,omitzero"`
	Exclude Exclusion `json:"exclude,omitempty"`
}

// NeedsPeers reports whether the frame depends on which rows are peers.
func (s Shape) NeedsPeers() bool {
	return s.Unit != Rows && s.Edges != [2]Edge{} || s.Exclude == Group || s.Exclude == Ties
}

// Amount is a BIGINT for each row: that in a column, or if that is negative, a constant.
type Amount struct {
	Column   int
	Constant int64
}

// Frame is the rows that a call looks at. All columns here are positions among those of the Partitions.
type Frame struct {
	Shape
	// Offsets are those of the edges that have one. Under Range, each is a column with the value of Key at that edge.
	Offsets [2]Amount
	Key     int          // negative if no offset needs it
	Order   column.Order // of Key
}

// Pick says which row's value a call returns.
type Pick uint8

// The picks.
const (
	FromStart Pick = iota + 1 // the Nth of the frame
	FromEnd
	Behind // N rows before the current one, whatever the frame
	Ahead
)

// Call is one use of a function.
type Call struct {
	Frame Frame
	Args  []int

	// With a Pick, the arguments are the value, and maybe what to return in place of NULL if there is no such row.
	Pick        Pick
	N           Amount
	IgnoreNulls bool

	// Otherwise the call is of an aggregate. One that is holistic or has DISTINCT needs an order.
	Function aggregate.Function
	OrderBy  []int
	Orders   []column.Order
	Distinct bool
}

// WithColumns returns the call with each column at another position.
func (c Call) WithColumns(move func(int) int) Call {
	c.Args, c.OrderBy = slices.Clone(c.Args), slices.Clone(c.OrderBy)
	for _, positions := range [][]int{c.Args, c.OrderBy} {
		for i, at := range positions {
			positions[i] = move(at)
		}
	}
	for _, at := range []*int{&c.N.Column, &c.Frame.Offsets[0].Column, &c.Frame.Offsets[1].Column, &c.Frame.Key} {
		if *at >= 0 {
			*at = move(*at)
		}
	}
	return c
}

// Partitions is the sorted rows of some whole partitions.
type Partitions struct {
	Columns paged.Columns
	Rows    int64
	// Starts and PeerStarts hold the position of the first row of each partition and of each group of peers, and then
	// Rows. The second may be empty if no frame needs it.
	Starts, PeerStarts *paged.Vector

	Context context.Context
	Cache   *paged.Cache
	Account *memory.Account
	NewSort func(shuffle.Layout) *shuffle.LocalSort
}

// Evaluator computes calls, one at a time, so that all share its buffers. Its zero value is ready.
type Evaluator struct {
	frames frames
	picker picker
	tree   tree
	counts []int64
}

// Evaluate returns a value for each row, in the Cache of the Partitions.
func (e *Evaluator) Evaluate(p *Partitions, call Call) (*paged.Vector, error) {
	const rowBytes, copies = 384, 16 // in the buffers: of spans and positions, and how often each value is there
	args := p.Columns.Pick(call.Args)
	step := min(int64(paged.Step(args...)), p.Rows)
	if err := p.Account.Hold(int(step) * (rowBytes + copies*args.Widest())); err != nil {
		return nil, err
	}
	held := p.Account.Held()
	defer func() { p.Account.Release(p.Account.Held() - held) }()
	e.frames.Frame = call.Frame
	isRunning := call.Frame.Edges[0] == Unbounded && call.Frame.Exclude == NoOthers
	switch f := call.Function; {
	case call.Pick != 0:
		e.picker.Call, e.picker.frames = call, &e.frames
		return e.picker.evaluate(p)
	case len(call.Args) == 0:
		return e.countRows(p)
	case f.Place != nil || f.Collects || call.Distinct && !isRunning:
		return (&slider{Call: call, frames: &frames{Frame: call.Frame}, before: held}).evaluate(p)
	}
	e.tree.Call, e.tree.frames = call, &e.frames
	return e.tree.evaluate(p)
}

func (e *Evaluator) countRows(p *Partitions) (*paged.Vector, error) {
	results := p.Cache.NewVector(bigint)
	return results, e.frames.each(p, column.BatchRows, func() error {
		e.counts = column.Sized(e.counts, e.frames.count)
		clear(e.counts)
		for _, part := range e.frames.parts {
			for row, s := range part {
				e.counts[row] += s.to - s.from
			}
		}
		return results.AppendIntegers(e.counts)
	})
}

var bigint = column.Int64.Type()
