package plan

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/expr"
)

// The values of Tuning.Join that force a strategy wherever it is legal.
const (
	forceSortMerge = "sort-merge"
	forceBroadcast = "broadcast"
	forceSemiJoin  = "semi-join"
)

// resolveJoin takes the next step for a join whose inputs are ready. The smaller input is shuffled first, which
// measures it. Then it is broadcast if it fits. If not, the other input is shuffled too, through a Bloom filter if
// that promises to pay, and the two are merged.
func (p *planner) resolveJoin(n *Node) (resolved *Node, ready bool) {
	if len(n.Pairs) == 0 {
		return p.resolveKeyless(n)
	}
	small := p.smallerInput(n)
	placed := [2]bool{p.isPlaced(n, 0), p.isPlaced(n, 1)}
	if copied, ok := p.inputToCopy(n, small, placed); ok {
		return p.broadcast(n, copied, "it fits in memory"), true
	}
	switch {
	case placed[0] && placed[1]:
		return p.sortMerge(n)
	case placed[small] || placed[1-small] && isShuffledFor(n, 1-small):
		if !placed[small] {
			small = 1 - small
		}
		return p.shuffleOther(n, small), false
	case placed[1-small] || p.worthMeasuring(n, small):
		return p.shuffleInput(n, small, ""), false
	}
	return p.shuffleInput(p.shuffleInput(n, 0, ""), 1, ""), false
}

// resolveKeyless copies one input to every task, however large. A full join can copy neither, and runs in one task.
func (p *planner) resolveKeyless(n *Node) (resolved *Node, ready bool) {
	copied := p.smallerInput(n)
	if !n.Kind.canCopy(copied) {
		copied = 1 - copied
	}
	for _, side := range []int{copied, 1 - copied} {
		switch {
		case isShuffledFor(n, side) && n.Kind.canCopy(side):
			return p.broadcast(n, side, "the join has no key"), true
		case isShuffledFor(n, side) && isShuffledFor(n, 1-side):
			return p.sortMerge(n)
		}
	}
	if isShuffledFor(n, copied) {
		copied = 1 - copied
	}
	return p.shuffleInput(n, copied, ""), false
}

// smallerInput returns the input to measure first: the smaller, unless only the other can be copied and it should fit.
func (p *planner) smallerInput(n *Node) int {
	small := 1
	if p.tableBytes(n.Inputs[0]) < p.tableBytes(n.Inputs[1]) {
		small = 0
	}
	if !n.Kind.canCopy(small) && p.shouldFit(n, 1-small) {
		return 1 - small
	}
	return small
}

func (p *planner) tableBytes(n *Node) int64 {
	size := p.estimate(n)
	return TableBytes(int64(min(size.rows, 1e15)), int64(min(size.bytes(), 1e18)))
}

// shouldFit reports whether an input may be broadcast, beside those that the other input's stage holds already.
func (p *planner) shouldFit(n *Node, side int) bool {
	room := p.BroadcastBudget()
	n.Inputs[1-side].Walk(func(node *Node) {
		if node.Strategy == Broadcast {
			room -= p.tableBytes(node.Inputs[1])
		}
	})
	return p.Join != forceSortMerge && p.Join != forceSemiJoin && n.Kind.canCopy(side) && p.tableBytes(n.Inputs[side]) <= room
}

// inputToCopy finds a measured input that fits. Once the other input is shuffled too, a copy saves nothing.
func (p *planner) inputToCopy(n *Node, small int, placed [2]bool) (side int, ok bool) {
	for _, side := range []int{small, 1 - small} {
		if isShuffledFor(n, side) && p.shouldFit(n, side) && (!placed[1-side] || p.Join == forceBroadcast) {
			return side, true
		}
	}
	return 0, false
}

// worthMeasuring reports whether the size or the keys of one input could change what is done with the other.
func (p *planner) worthMeasuring(n *Node, side int) bool {
	switch p.Join {
	case forceSortMerge:
		return false
	case forceSemiJoin, forceBroadcast:
		return true
	}
	return n.Kind.canCopy(side) && p.tableBytes(n.Inputs[side]) < 4*p.BroadcastBudget() || p.filterPays(n, side)
}

// filterPays reports whether an input's keys are likely to rule out most rows of the other.
func (p *planner) filterPays(n *Node, side int) bool {
	if p.Join == forceSortMerge || n.Kind.KeepsUnmatched(1-side) {
		return false
	}
	keys, other := p.estimate(n.Inputs[side]), p.estimate(n.Inputs[1-side])
	if keys.rows > float64(p.maxFilterBytes()) { // A filter needs a byte or so for each key.
		return false
	}
	const leastBytes = 32 << 20 // below which one more stage costs more than it can save
	return p.Join == forceSemiJoin || other.bytes() > leastBytes && (keys.fraction < 0.5 || keys.rows*50 < other.rows)
}

func (p *planner) maxFilterBytes() int64 { return p.Budget() / 6 }

// isShuffledFor reports whether an input is a read of rows that were shuffled for this very join.
func isShuffledFor(n *Node, side int) bool {
	input := n.Inputs[side]
	return input.Op == OpRead && input.Shuffle.ForJoin
}

// isPlaced reports whether an input's rows are partitioned as the join needs them.
func (p *planner) isPlaced(n *Node, side int) bool {
	if isShuffledFor(n, side) {
		return true
	}
	if other := n.Inputs[1-side]; isShuffledFor(n, 1-side) && len(p.hotHashes([]*Node{other})) > 0 {
		return false // Only a join of two reads can spread a hot key.
	}
	nullsMatch := len(n.StrictKeys(side)) < len(n.Pairs)
	return p.partitionedOn(n.Inputs[side], n.JoinKeys(side), nullsMatch)
}

// partitionedOn reports whether each of n's rows lies in the window of the hash of the given keys. Without nullsToo,
// rows with a NULL key may lie anywhere.
func (p *planner) partitionedOn(n *Node, keys []Column, nullsToo bool) bool {
	switch {
	case n.Op == OpRead:
		s := n.Shuffle
		spread := len(s.Strict) > 0 && s.KeepUnmatched
		return len(s.Order) == 0 && slices.Equal(s.Keys, keys) && (!nullsToo || !spread)
	case n.Op == OpProject:
		keys = slices.Clone(keys)
		for i := range keys {
			keys[i].ID = n.source(keys[i].ID)
		}
		return p.partitionedOn(n.Inputs[0], keys, nullsToo)
	case n.Op == OpFilter, n.Op == OpAggregate && n.Strategy == Complete, n.Strategy == Broadcast:
		return p.partitionedOn(n.Inputs[0], keys, nullsToo)
	case n.Strategy == SortMerge && len(p.hotKeys(n)) == 0:
		for side, input := range n.Inputs {
			padded := n.Kind.KeepsUnmatched(1 - side)
			if (!nullsToo || !padded) && p.partitionedOn(input, keys, nullsToo) {
				return true
			}
		}
	}
	return false
}

// shuffleInput replaces an input by a read of its rows, shuffled on the join's keys. If the input's own runs need
// merging first, this round does only that.
func (p *planner) shuffleInput(n *Node, side int, filter string) *Node {
	input, ready := p.mergeRuns(n.Inputs[side])
	if ready {
		s := Shuffle{
			Columns: Among(input.Columns, n.usedColumns()), Keys: n.JoinKeys(side),
			ForJoin: true, Strict: n.StrictKeys(side), KeepUnmatched: n.Kind.KeepsUnmatched(side),
		}
		input = p.shuffle(input, s, filter)
	}
	n = n.with(slices.Clone(n.Inputs)...)
	n.Inputs[side] = input
	return n
}

// shuffleOther shuffles the input opposite a placed one, after a round that makes a filter if one pays.
func (p *planner) shuffleOther(n *Node, placed int) *Node {
	if !isShuffledFor(n, placed) || !p.filterPays(n, placed) {
		return p.shuffleInput(n, 1-placed, "")
	}
	n = n.with(slices.Clone(n.Inputs)...)
	read := n.Inputs[placed]
	if read.Shuffle.Filter == "" {
		const bytesPerKey = 2
		s := *read.Shuffle
		size := min(bytesPerKey*s.Gather(p.outputs).Rows+1, p.maxFilterBytes())
		s.Filter = p.addStages(read, Sink{FilterBytes: size})[0]
		n.Inputs[placed] = &Node{Op: OpRead, Columns: s.Columns, Shuffle: &s}
		return n
	}
	n.Inputs[1-placed] = p.boundByKeys(n, placed)
	n.Thinned = true
	return p.shuffleInput(n, 1-placed, read.Shuffle.Filter)
}

func (p *planner) broadcast(n *Node, copied int, why string) *Node {
	if copied == 0 {
		n = n.swapped()
	}
	n = n.with(p.boundByKeys(n, 1), n.Inputs[1])
	n.Strategy = Broadcast
	n.Reason = fmt.Sprintf("%s is copied to every task: %s", humanize.IBytes(uint64(p.estimate(n.Inputs[1]).bytes())), why)
	return n
}

func (p *planner) sortMerge(n *Node) (resolved *Node, ready bool) {
	if n.Kind.ReturnsPairs() && p.tableBytes(n.Inputs[0]) < p.tableBytes(n.Inputs[1]) {
		n = n.swapped()
	}
	n = n.with(n.Inputs...)
	n.Strategy = SortMerge
	switch {
	case n.Thinned:
		n.Reason = "semi-join: a Bloom filter of one side's keys thins the other before the shuffle"
	case !isShuffledFor(n, 0) || !isShuffledFor(n, 1):
		n.Reason = "it shares the shuffle of the step before it"
	case p.Join == forceSortMerge:
		n.Reason = "tuning.join asks for it"
	case n.Kind == Full:
		n.Reason = "a full join can copy neither side"
	default:
		n.Reason = "no side that may be copied fits in memory"
	}
	return n, true
}

// passesOn returns the column of n's first input that n returns unchanged as id, or 0. It gives 0 too where dropping
// a row of that input could change other rows of the result.
func (n *Node) passesOn(id expr.ID) expr.ID {
	switch {
	case n.Op == OpProject:
		return n.source(id)
	case n.Op == OpFilter, n.Strategy == Broadcast:
		return id
	}
	return 0
}
