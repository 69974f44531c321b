package plan

import (
	"math"

	"github.com/tenon/tenon/job/internal/shuffle"
)

const (
	mergeFanIn      = 256     // runs that one task merges
	leastShareBytes = 1 << 20 // of one run for one piece: below this, requests cost more than a pass over the rows
)

// mergeRuns looks at the reads of a node that is about to become a stage. Where each piece would fetch a sliver of
// each of very many runs, it adds a stage that merges them first, and reports that the node must wait. Without that,
// requests would grow as mappers times reducers.
func (p *planner) mergeRuns(n *Node) (merged *Node, ready bool) {
	var reads []*Node
	for _, leaf := range n.Leaves() {
		if leaf.Op == OpRead {
			reads = append(reads, leaf)
		}
	}
	total, _, pieceBytes := p.rangeBytes(reads)
	before := len(p.stages)
	var replace func(*Node) *Node
	replace = func(n *Node) *Node {
		switch {
		case n.Op == OpRead:
			return p.mergeRead(n, ceilDiv(total, pieceBytes))
		case n.Strategy == Broadcast:
			return n.withFirst(replace(n.Inputs[0]))
		}
		return n.mapInputs(replace)
	}
	merged = replace(n)
	return merged, len(p.stages) == before
}

func (p *planner) mergeRead(read *Node, readers int64) *Node {
	s := *read.Shuffle
	measured := s.Gather(p.outputs)
	runs := int64(len(measured.Runs))
	if len(s.Merged) > 0 || len(s.Keys) == 0 || runs <= mergeFanIn || measured.Bytes()/runs/max(readers, 1) >= leastShareBytes {
		return read
	}
	groups := ceilDiv(runs, mergeFanIn)
	ranges := ceilDiv(measured.Bytes()/groups, p.taskBytes(p.PartitionSize, measured.Bytes()))
	// A merge task fetches from each of its runs once, so fewer and longer ranges than the readers' are what saves.
	ranges = max(min(ranges, int64(math.Ceil(float64(readers)/4))), 1)
	if readers*groups+ranges*runs > readers*runs/2 {
		return read
	}
	stage := p.addStage(read, Sink{Merge: true})
	for group := range groups {
		for i := range ranges {
			piece := Piece{
				Range: shuffle.HashRange(i*shuffle.HashSpace/ranges, (i+1)*shuffle.HashSpace/ranges),
				Runs:  [2]int{int(group * runs / groups), int((group + 1) * runs / groups)},
			}
			stage.Tasks = append(stage.Tasks, Task{Number: len(stage.Tasks), Pieces: []Piece{piece}})
		}
	}
	s.Merged = []string{stage.Name}
	return &Node{Op: OpRead, Columns: s.Columns, Shuffle: &s}
}
