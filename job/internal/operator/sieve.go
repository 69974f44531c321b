package operator

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// SieveTest keeps the rows whose value at a position is in a set.
type SieveTest struct {
	Column int
	Set    *KeySet
}

type sieveTest struct {
	SieveTest
	tested, passed float64 // rows, of which the earlier count for less
}

func (t *sieveTest) share() float64 { return t.passed / max(t.tested, 1) }

type sieve struct {
	streaming
	tests   []*sieveTest
	batches int

	buffers     SetBuffers
	rows, found []uint32
	keys        column.Vector
	kept        column.Batch
}

// NewSieve drops rows that fail a test, as far as that pays.
func NewSieve(tests []SieveTest, next Operator) Operator {
	s := &sieve{streaming: streaming{next}}
	for _, test := range tests {
		s.tests = append(s.tests, &sieveTest{SieveTest: test})
	}
	return s
}

// Push puts first the tests that have lately passed the fewest rows. It skips those that pass most, except in a trial
// now and then.
func (s *sieve) Push(b *column.Batch) error {
	const batchesPerTrial, mostShare, memory = 16, 0.8, 0.75
	isTrial := s.batches%batchesPerTrial == 0
	s.batches++
	if isTrial {
		slices.SortStableFunc(s.tests, func(a, b *sieveTest) int { return cmp.Compare(a.share(), b.share()) })
	}
	count := b.Rows
	for _, test := range s.tests {
		if count > 0 && (isTrial || test.share() < mostShare) {
			tested := count
			count = s.apply(test, b.Columns[test.Column], count)
			test.tested, test.passed = memory*test.tested+float64(tested), memory*test.passed+float64(count)
		}
	}
	switch count {
	case 0:
		return nil
	case b.Rows:
		return s.next.Push(b)
	}
	s.kept.SetSelection(b, s.rows)
	return s.next.Push(&s.kept)
}

// apply narrows the rows that have passed so far, which are so many, and returns how many remain.
func (s *sieve) apply(test *sieveTest, v *column.Vector, count int) int {
	if count == v.Len {
		s.rows = test.Set.find(s.rows, v.Flat(), &s.buffers)
		return len(s.rows)
	}
	s.keys.SetSelection(v, s.rows)
	s.found = test.Set.find(s.found, s.keys.Flat(), &s.buffers)
	for i, at := range s.found {
		s.rows[i] = s.rows[at]
	}
	s.rows = s.rows[:len(s.found)]
	return len(s.rows)
}
