package physical

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/logical"
)

// The names of the ways to join, in Tuning.Join and in a run's result.
const (
	sortMergeStrategy = "sort-merge"
	broadcastStrategy = "broadcast"
	semiJoinStrategy  = "semi-join"
)

// Join is a node that builds a hash table of its second input, and probes it with its first.
type Join interface {
	Node
	Spec() JoinSpec
	// Strategy names the algorithm as tuning.join does.
	Strategy() string
}

// JoinSpec is what all joins have.
type JoinSpec struct {
	logical.Result
	logical.Matching
	Sides [2]Node `json:"-"`

	reason string  // for the algorithm, in words
	rows   float64 // that it is expected to give
}

// Spec implements Join.
func (j JoinSpec) Spec() JoinSpec { return j }

// Inputs implements Node.
func (j JoinSpec) Inputs() []Node { return j.Sides[:] }

func (j JoinSpec) swapped() JoinSpec {
	j.Matching, j.Sides = j.Swapped(), [2]Node{j.Sides[1], j.Sides[0]}
	return j
}

// onKeys returns the requirement that a side is partitioned on its keys.
func (j JoinSpec) onKeys(side int) partitioned {
	return partitioned{
		keys: j.Keys(side), forJoin: true, strict: j.StrictKeys(side), keepUnmatched: j.Kind.KeepsUnmatched(side),
	}
}

func (j JoinSpec) describeAs(algorithm string, d describer) string {
	step := fmt.Sprintf("%s %s join", algorithm, j.Kind) + d.List(" on ", j.Keys(0)) + d.List(" = ", j.Keys(1))
	if j.Condition != nil {
		step += " where " + d.Format(j.Condition)
	}
	if j.Ranges != nil {
		step += ", by an index of ranges"
	}
	return fmt.Sprintf("%s, giving about %s rows (%s)", step, humanize.Comma(int64(math.Round(j.rows))), j.reason)
}

// BroadcastJoin is the map-side join. Its second input is a Read, all of which every task holds.
type BroadcastJoin struct {
	JoinSpec

	tableBytes int64
}

// Table returns the second input.
func (n BroadcastJoin) Table() *Read { return n.Sides[1].(*Read) }

// Strategy implements Join.
func (BroadcastJoin) Strategy() string { return broadcastStrategy }

// WithInputs implements Node.
func (n BroadcastJoin) WithInputs(inputs ...Node) Node { n.Sides = [2]Node(inputs); return &n }

func (n BroadcastJoin) requires(side int) requirement {
	if side == 0 {
		return nil
	}
	return replicated{n.onKeys(side)}
}

func (n BroadcastJoin) provides() properties {
	p := n.Sides[0].provides()
	return properties{serial: p.serial, partitionings: p.partitionings}
}

func (n BroadcastJoin) describe(d describer) string { return n.describeAs(broadcastStrategy, d) }

// SortMergeJoin is the reduce-side join. It joins each partition of one input with the same one of the other.
type SortMergeJoin struct {
	JoinSpec

	hot []hotKey // whose rows it spreads over several pieces
}

// Strategy implements Join.
func (n SortMergeJoin) Strategy() string {
	for _, side := range n.Sides {
		if read, ok := side.(*Read); ok && read.Shuffle.Thinned {
			return semiJoinStrategy
		}
	}
	return sortMergeStrategy
}

// WithInputs implements Node.
func (n SortMergeJoin) WithInputs(inputs ...Node) Node { n.Sides = [2]Node(inputs); return &n }

func (n SortMergeJoin) requires(side int) requirement { return n.onKeys(side) }

func (n SortMergeJoin) provides() (p properties) {
	if len(n.hot) > 0 {
		return p
	}
	for side, input := range n.Sides {
		own, padded := input.provides(), n.Kind.KeepsUnmatched(1-side)
		p.serial = p.serial || own.serial
		p.partitionings = append(p.partitionings, mapKeys(own.partitionings, func(key partitionKey) partitionKey {
			return partitionKey{key.columns, key.scattered || padded}
		})...)
	}
	return p
}

func (n SortMergeJoin) describe(d describer) string { return n.describeAs(sortMergeStrategy, d) }
