// Package frame computes the window functions that look at other rows of a partition. Its rows are paged, so a
// partition may be larger than memory.
//
// Each call goes through the rows once, finds their frames as ranges of positions, and adds a column. A value is
// fetched by its position. An aggregate is merged from a tree of partial states. Only one that has no such states, as a
// median has none, slides over its frame, which must then fit in memory.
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
	Account *memory.Account // which holds nothing between calls
	NewSort func(shuffle.Layout) *shuffle.LocalSort
}

// Evaluator computes one call, for any number of Partitions in turn.
type Evaluator interface {
	// Evaluate returns a value for each row, in the Cache of the Partitions.
	Evaluate(*Partitions) (*paged.Vector, error)
}

// NewEvaluator chooses how to compute a call.
func NewEvaluator(call Call) Evaluator {
	frames := &frames{Frame: call.Frame}
	isRunning := call.Frame.Edges[0] == Unbounded && call.Frame.Exclude == NoOthers
	switch f := call.Function; {
	case call.Pick != 0:
		return &picker{Call: call, frames: frames}
	case len(call.Args) == 0:
		return &rowCounter{frames: frames}
	case f.Place != nil || f.Collects || call.Distinct && !isRunning:
		return &slider{Call: call, frames: frames}
	}
	return &tree{Call: call, frames: frames, results: call.Function.New()}
}

// rowCounter is count(*).
type rowCounter struct {
	frames *frames
	counts []int64
}

func (c *rowCounter) Evaluate(p *Partitions) (*paged.Vector, error) {
	results := p.Cache.NewVector(bigint)
	return results, c.frames.each(p, column.BatchRows, func() error {
		c.counts = column.Sized(c.counts, c.frames.count)
		clear(c.counts)
		for _, part := range c.frames.parts {
			for row, s := range part {
				c.counts[row] += s.to - s.from
			}
		}
		return results.AppendIntegers(c.counts)
	})
}

var bigint = column.Int64.Type()
