package operator

import (
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// KeySet holds the values of a column, and maybe others. Signed integers of all widths are alike to it. Once filled it
// is read-only, and safe for concurrent use.
type KeySet struct {
	bits  []uint32 // for each integer from least on; the last is never set
	least int64
	bloom shuffle.Filter // in their place
}

// NewRangeSet returns an exact set for integers within bounds.
func NewRangeSet(bounds Bounds) *KeySet {
	return &KeySet{bits: make([]uint32, (uint64(bounds.Greatest-bounds.Least)+1)/32+1), least: bounds.Least}
}

// NewBloomSet returns a set of about so many bytes, for any values.
func NewBloomSet(bytes int64) *KeySet { return &KeySet{bloom: shuffle.NewFilter(bytes)} }

// SetBuffers is one goroutine's scratch memory for using sets.
type SetBuffers struct {
	hasher column.Hasher
	wide   column.Vector
}

// words returns the values of a flat vector of signed integers.
func (u *SetBuffers) words(v *column.Vector) *column.Vector {
	if v.Type.Width() == 8 {
		return v
	}
	u.wide.Type, u.wide.Nulls = column.Int64.Type(), nil
	switch words := column.Resize[int64](&u.wide, v.Len); v.Type.Width() {
	case 1:
		widen(words, column.Values[int8](v))
	case 2:
		widen(words, column.Values[int16](v))
	default:
		widen(words, column.Values[int32](v))
	}
	u.wide.Nulls = v.Nulls
	return &u.wide
}

func widen[T int8 | int16 | int32](words []int64, values []T) {
	for i, value := range values[:len(words)] {
		words[i] = int64(value)
	}
}

func (u *SetBuffers) hashes(v *column.Vector) []uint64 {
	if v.Type.Kind.IsSigned() {
		v = u.words(v)
	}
	return u.hasher.Hash([]*column.Vector{v}, v.Len)
}

// Add includes a vector's values.
func (s *KeySet) Add(v *column.Vector, u *SetBuffers) {
	v = v.Flat()
	if s.bloom != nil {
		s.bloom.Add(u.hashes(v))
		return
	}
	for row, value := range column.Values[int64](u.words(v)) {
		if at := uint64(value - s.least); !v.IsNull(row) {
			s.bits[at/32] |= 1 << (at % 32)
		}
	}
}

// find returns, in buffer's memory, the rows of a flat vector whose values may be in the set. It may count NULLs in.
func (s *KeySet) find(buffer []uint32, v *column.Vector, u *SetBuffers) []uint32 {
	switch {
	case s.bloom != nil:
		return s.bloom.Narrow(column.Ascending(buffer, v.Len), u.hashes(v))
	case v.Type.Width() == 4:
		return findBits(column.Sized(buffer, v.Len), column.Values[int32](v), s.bits, s.least)
	}
	return findBits(column.Sized(buffer, v.Len), column.Values[int64](u.words(v)), s.bits, s.least)
}

func findBits[T int32 | int64](rows []uint32, values []T, bits []uint32, least int64) []uint32 {
	count, last := 0, uint64(len(bits))*32-1
	for row, value := range values {
		at := atMost(uint64(int64(value)-least), last)
		*column.At(rows, count) = uint32(row)
		count += int(*column.At(bits, int(at/32)) >> (at % 32) & 1)
	}
	return rows[:count]
}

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
