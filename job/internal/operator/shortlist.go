package operator

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// ShortlistSpec says which rows are wanted: the first Count of each key, in an order whose first term is given.
type ShortlistSpec struct {
	Input   []column.Type
	Keys    []int
	OrderBy int
	Order   column.Order
	Count   int
	Dense   bool // Count is one of distinct values, and not of rows
}

type shortlist struct {
	streaming
	spec    ShortlistSpec
	account *memory.Account
	groups  *groupTable
	best    []uint64 // for each group, a heap of the Count least prefixes so far, with the greatest on top

	tested, passed, resting int

	prefixes    []uint64
	rows        []uint32
	slice, kept column.Batch
}

// NewShortlist drops rows that too many earlier ones of their key precede. So it spares a sort most of its rows, unless
// they come in the reverse of the order.
func NewShortlist(spec ShortlistSpec, account *memory.Account, next Operator) Operator {
	s := &shortlist{streaming: streaming{next}, spec: spec, account: account}
	s.forget()
	return s
}

func (s *shortlist) forget() {
	s.groups, s.best = newGroupTable(AggregateSpec{Input: s.spec.Input, Keys: s.spec.Keys}), nil
	s.account.Release(s.account.Held())
}

func (s *shortlist) Push(b *column.Batch) error {
	if s.resting > 0 {
		s.resting -= b.Rows
		return s.next.Push(b)
	}
	return inSlices(b, s.groups.step, &s.slice, s.narrow)
}

func (s *shortlist) narrow(b *column.Batch) error {
	s.groups.prepare(b)
	groups := s.groups.add(b)
	heapBytes := 8 * s.spec.Count * s.groups.groups()
	if !s.account.TryHold(growthFactor * (s.groups.sizeWith() + heapBytes)) {
		s.judge(b.Rows, b.Rows, true)
		s.forget()
		return s.next.Push(b)
	}
	for len(s.best) < heapBytes/8 {
		s.best = append(s.best, math.MaxUint64)
	}
	s.prefixes, s.rows = column.OrderPrefixes(s.prefixes, b.Columns[s.spec.OrderBy].Flat(), s.spec.Order), s.rows[:0]
	for row, prefix := range s.prefixes {
		at := int(groups[row]) * s.spec.Count
		if prefix > s.best[at] {
			continue
		}
		s.rows = append(s.rows, uint32(row))
		if heap := s.best[at:][:s.spec.Count]; !s.spec.Dense || !slices.Contains(heap, prefix) {
			replaceTop(heap, prefix)
		}
	}
	s.judge(b.Rows, len(s.rows), false)
	switch len(s.rows) {
	case 0:
		return nil
	case b.Rows:
		return s.next.Push(b)
	}
	s.kept.SetSelection(b, s.rows)
	return s.next.Push(&s.kept)
}

// judge has the shortlist rest if it passes nearly all rows.
func (s *shortlist) judge(tested, passed int, isFull bool) {
	const trialRows, restFactor = 1 << 20, 8
	s.tested, s.passed = s.tested+tested, s.passed+passed
	if s.tested < trialRows && !isFull {
		return
	}
	if s.passed > s.tested*7/8 {
		s.resting = restFactor * s.tested
	}
	s.tested, s.passed = 0, 0
}

func replaceTop(heap []uint64, value uint64) {
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= value {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = value
}
