package physical

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tenon/tenon/job/internal/estimate"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/tree"
)

// joinPlanner takes the next step for a join. A side that is not ready is nil.
type joinPlanner struct {
	*planner
	join *logical.Join
	JoinSpec
	isAwaited bool // some scan of the larger side waits for the keys of the smaller
}

// mostEarlyBytes is the size from which a side rather waits for the other, whose keys may thin it.
const mostEarlyBytes = 8 << 20

// join measures the smaller side as soon as it is ready, so that all the small tables of a query share a round.
func (p *planner) join(n *logical.Join) part {
	j := joinPlanner{planner: p, join: n, JoinSpec: JoinSpec{Result: n.Result, Matching: n.Matching}}
	j.rows = p.sizes.Of(n).Rows
	first := j.smallerSide()
	j.isAwaited = p.awaitKeys(n, first)
	left, right := p.plan(n.Sides[0]), p.plan(n.Sides[1])
	j.join, j.Sides = n.WithInputs(left.rest, right.rest).(*logical.Join), [2]Node{left.node, right.node}
	switch {
	case left.node != nil && right.node != nil:
		return j.choose()
	case j.Sides[first] == nil || j.isMeasured(first):
	case j.isAwaited || j.shouldFit(first) && j.size(first).Bytes() < mostEarlyBytes:
		return j.measure(first)
	}
	return part{rest: j.join}
}

// choose writes the smaller side first, which measures it. Then it is broadcast if it fits. If not, both sides are
// shuffled, the larger through a Bloom filter if that promises to pay, and the two are merged.
func (j joinPlanner) choose() part {
	if len(j.Pairs) == 0 {
		return j.chooseWithoutKeys()
	}
	small := j.sideToMeasure()
	placed := [2]bool{j.isPlaced(0), j.isPlaced(1)}
	if copied, ok := j.sideToCopy(small, placed); ok {
		return j.broadcast(copied, "it fits in memory")
	}
	switch {
	case placed[0] && placed[1]:
		return j.sortMerge()
	case placed[small]:
		return j.shuffleOpposite(small)
	case placed[1-small] && j.isMeasured(1-small):
		return j.shuffleOpposite(1 - small)
	case placed[1-small]:
		return j.shuffle(small)
	case j.worthMeasuring(small):
		return j.measure(small)
	}
	j.join = j.shuffle(0).rest.(*logical.Join)
	return j.shuffle(1)
}

// chooseWithoutKeys copies one side to every task, however large. A full join can copy neither, and runs in one task.
// So does a range join that has no side to fit in memory, or else each task would sort all of one.
func (j joinPlanner) chooseWithoutKeys() part {
	copied := j.sideToMeasure()
	if !j.Kind.CanCopy(copied) {
		copied = 1 - copied
	}
	for _, side := range []int{copied, 1 - copied} {
		if j.isMeasured(side) && j.Kind.CanCopy(side) &&
			(j.Ranges == nil || j.tableBytes(side) <= j.BroadcastBudget()) {
			return j.broadcast(side, "the join has no key")
		}
	}
	if !j.isMeasured(copied) && j.Kind.CanCopy(copied) {
		return j.measure(copied)
	}
	for _, side := range []int{copied, 1 - copied} {
		if !j.isMeasured(side) || !j.onKeys(side).metBy(j.Sides[side]) {
			return j.shuffle(side)
		}
	}
	return j.sortMerge()
}

func (j joinPlanner) size(side int) estimate.Size { return j.sizes.Of(j.join.Sides[side]) }

func (j joinPlanner) tableBytes(side int) int64 {
	size := j.size(side)
	return TableBytes(int64(min(size.Rows, 1e15)), int64(size.Bytes()), len(j.Ranges))
}

func (j joinPlanner) isMeasured(side int) bool { return isShuffledForJoin(j.Sides[side]) }

func (j joinPlanner) smallerSide() int {
	if j.tableBytes(0) < j.tableBytes(1) {
		return 0
	}
	return 1
}

// sideToMeasure returns the smaller side, unless only the other can be copied and it should fit.
func (j joinPlanner) sideToMeasure() int {
	small := j.smallerSide()
	if !j.Kind.CanCopy(small) && j.shouldFit(1-small) {
		return 1 - small
	}
	return small
}

// shouldFit reports whether a side may be broadcast, beside those that the other side's stage holds already.
func (j joinPlanner) shouldFit(side int) bool {
	room := j.BroadcastBudget()
	if other := j.Sides[1-side]; other != nil {
		for _, held := range tree.All[*BroadcastJoin](other) {
			room -= held.tableBytes
		}
		for _, sieve := range tree.All[*Sieve](other) {
			for _, test := range sieve.Tests {
				room -= test.Bytes
			}
		}
	}
	return j.Join != sortMergeStrategy && j.Join != semiJoinStrategy && j.Kind.CanCopy(side) &&
		j.tableBytes(side) <= room
}

// sideToCopy finds a measured side that fits. Once both sides are shuffled, a copy saves nothing.
func (j joinPlanner) sideToCopy(small int, placed [2]bool) (side int, ok bool) {
	for _, side := range []int{small, 1 - small} {
		if j.isMeasured(side) && j.shouldFit(side) && (!placed[0] || !placed[1] || j.Join == broadcastStrategy) {
			return side, true
		}
	}
	return 0, false
}

// worthMeasuring reports whether the size or the keys of one side could change what is done with the other.
func (j joinPlanner) worthMeasuring(side int) bool {
	switch j.Join {
	case sortMergeStrategy:
		return false
	case semiJoinStrategy, broadcastStrategy:
		return true
	}
	return j.Kind.CanCopy(side) && j.tableBytes(side) < 4*j.BroadcastBudget() || j.filterPays(side)
}

// filterPays reports whether a side's keys are likely to rule out most rows of the other.
func (j joinPlanner) filterPays(side int) bool {
	if j.Join == sortMergeStrategy || j.Kind.KeepsUnmatched(1-side) {
		return false
	}
	keys, other := j.size(side), j.size(1-side)
	if keys.Rows > float64(j.maxFilterBytes()) { // A filter needs a byte or so for each key.
		return false
	}
	const leastBytes = 32 << 20 // below which one more stage costs more than it can save
	return j.Join == semiJoinStrategy ||
		other.Bytes() > leastBytes && (keys.Fraction < 0.5 || keys.Rows*50 < other.Rows)
}

func (j joinPlanner) maxFilterBytes() int64 { return j.Budget() / 6 }

// isPlaced reports whether a side's rows are partitioned as a sort-merge join needs them.
func (j joinPlanner) isPlaced(side int) bool {
	if !j.isMeasured(side) && j.isMeasured(1-side) && len(j.hotHashes([]*Read{j.Sides[1-side].(*Read)})) > 0 {
		return false // Only a join of two Reads can spread a hot key.
	}
	return j.onKeys(side).metBy(j.Sides[side])
}

func (j joinPlanner) shuffle(side int) part {
	return part{rest: j.exchangeInput(j.join, side, j.Sides[side], j.onKeys(side), "")}
}

// measure writes a side, and leaves it unsorted if it is likely to be copied, or to thin the other until that is.
func (j joinPlanner) measure(side int) part {
	if j.isMeasured(side) || !j.shouldFit(side) && (j.Kind.CanCopy(side) || !j.isAwaited) {
		return j.shuffle(side)
	}
	return part{rest: j.exchangeInput(j.join, side, j.Sides[side], replicated{j.onKeys(side)}, "")}
}

// shuffleOpposite shuffles the side opposite a placed one, after a round that makes a filter if one pays.
func (j joinPlanner) shuffleOpposite(placed int) part {
	other := 1 - placed
	if !j.isMeasured(placed) || !j.filterPays(placed) {
		return j.shuffle(other)
	}
	read := j.Sides[placed].(*Read)
	if filter := read.Shuffle.Filter; filter != "" {
		return part{rest: j.exchangeInput(j.join, other, j.boundByKeys(j.JoinSpec, placed), j.onKeys(other), filter)}
	}
	s := *read.Shuffle
	bytes := min(bloomBytesPerKey*s.Gather(j.outputs).Rows+1, j.maxFilterBytes())
	build := &BuildFilter{Unary: Unary{read}, Bytes: bytes}
	s.Filter = j.addStages(build, j.join.Sides[placed])[0]
	j.Shuffles[read.result] = &s
	return part{rest: j.join}
}

func (j joinPlanner) broadcast(copied int, why string) part {
	join := &BroadcastJoin{j.JoinSpec, j.tableBytes(copied)}
	if copied == 0 {
		join.JoinSpec = j.swapped()
	}
	join.Sides[0] = j.boundByKeys(join.JoinSpec, 1)
	join.reason = fmt.Sprintf("%s is copied to every task: %s", humanize.IBytes(uint64(j.size(copied).Bytes())), why)
	return part{j.join, join}
}

func (j joinPlanner) sortMerge() part {
	join := &SortMergeJoin{JoinSpec: j.JoinSpec}
	if j.Kind.ReturnsPairs() && j.tableBytes(0) < j.tableBytes(1) {
		join.JoinSpec = j.swapped()
	}
	join.hot = j.hotKeys(join.JoinSpec)
	switch {
	case join.Strategy() == semiJoinStrategy:
		join.reason = "semi-join: a Bloom filter of one side's keys thins the other before the shuffle"
	case !j.isMeasured(0) || !j.isMeasured(1):
		join.reason = "it shares the shuffle of the step before it"
	case j.Join == sortMergeStrategy:
		join.reason = "tuning.join asks for it"
	case j.Kind == logical.Full:
		join.reason = "a full join can copy neither side"
	default:
		join.reason = "no side that may be copied fits in memory"
	}
	return part{j.join, join}
}
