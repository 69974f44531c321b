package physical

import (
	"math"
	"sort"
)

const (
	mostUnmerged    = 256     // runs
	leastShareBytes = 1 << 20 // of one run for one piece: below this, requests cost more than a pass over the rows
)

// canStart looks at the reads of a node that is about to become a stage. Where each piece would fetch a sliver of each
// of very many runs, it adds a stage that merges them first, and reports that the node must wait. Without that,
// requests would grow as mappers times reducers.
func (p *planner) canStart(n Node) bool {
	reads := StreamedReads(n)
	total, _, pieceBytes := p.rangeBytes(reads)
	runs := 0
	for _, read := range reads {
		runs += len(read.Shuffle.Runs(p.outputs))
	}
	// Requests are fewest if a piece of the merge and a piece after it have as many runs to read.
	fanIn := int64(math.Sqrt(float64(runs)))
	ready := true
	for _, read := range reads {
		if len(p.Shuffles[read.result].Merged) == 0 {
			p.mergeRuns(read, ceilDiv(total, pieceBytes), fanIn)
		}
		// Another reader of a shared result may have begun the merge.
		ready = ready && len(p.Shuffles[read.result].Merged) == len(read.Shuffle.Merged)
	}
	return ready
}

// mergeRuns adds a stage that merges the runs of a read, if that saves requests for so many readers.
func (p *planner) mergeRuns(read *Read, readers, fanIn int64) {
	s := *read.Shuffle
	measured := s.Gather(p.outputs)
	runs, bytes := int64(len(measured.Runs)), measured.Bytes()
	isDivisible := !s.ByRuns && (len(s.Keys) > 0 || len(s.Order) > 0 || s.Spread)
	if !isDivisible || runs <= mostUnmerged || bytes/runs/max(readers, 1) >= leastShareBytes {
		return
	}
	groups := ceilDiv(runs, fanIn)
	_, taskBytes, pieceBytes := p.rangeBytes([]*Read{read})
	// A piece fetches from each of its runs at least once, so fewer and longer ranges than the readers' are what saves.
	count := max(min(ceilDiv(bytes/groups, pieceBytes), ceilDiv(readers, 4)), 1)
	if readers*groups+count*runs > readers*runs/2 {
		return
	}
	ranges := hashRanges(bytes, ceilDiv(bytes, count), nil)
	if len(s.Keys) == 0 && len(s.Order) > 0 {
		ranges = orderedRanges(measured.Samples, ceilDiv(bytes, count))
	}
	var pieces []weighted
	for _, piece := range ranges {
		piece.bytes /= float64(groups)
		for group := range groups {
			piece.Runs = map[int][2]int{0: {int(group * runs / groups), int((group + 1) * runs / groups)}}
			pieces = append(pieces, piece)
		}
	}
	stage := p.addStage(&MergeRuns{Unary: Unary{read}}, p.measured(read.result))
	for number, packed := range pack(pieces, taskBytes) {
		stage.Tasks = append(stage.Tasks, Task{Number: number, Pieces: packed})
	}
	s.Merged = []string{stage.Name}
	p.Shuffles[read.result] = &s
}

// narrowRuns tells each piece which of a merge's runs reach into its range. They are in the order of their ranges.
func (p *planner) narrowRuns(reads []*Read, pieces []weighted) {
	for i, read := range reads {
		if len(read.Shuffle.Merged) == 0 {
			continue
		}
		runs := read.Shuffle.Runs(p.outputs)
		for j := range pieces {
			piece := &pieces[j]
			from := sort.Search(len(runs), func(k int) bool { return !runs[k].Within.Precedes(piece.Range) })
			to := sort.Search(len(runs), func(k int) bool { return piece.Range.Precedes(*runs[k].Within) })
			if piece.Runs == nil {
				piece.Runs = map[int][2]int{}
			}
			piece.Runs[i] = [2]int{from, max(from, to)}
		}
	}
}
