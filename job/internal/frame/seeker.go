package frame

import (
	"sort"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
)

// seeker finds values among sorted keys. It starts where it found the last, and doubles its steps from there.
type seeker struct {
	keys      *paged.Vector
	order     column.Order
	pastEqual bool
	found     int64
	err       error

	page *column.Vector
	on   span // the positions of page
}

// seek returns the first position of a partition whose key doesn't come before a value, or with pastEqual, comes after.
func (s *seeker) seek(value []byte, partition span) int64 {
	low := partition.clamp(s.found)
	high := low
	for step := int64(1); high < partition.to && s.precedes(high, value); step *= 2 {
		low, high = high+1, partition.clamp(high+step)
	}
	if low == partition.clamp(s.found) {
		for step := int64(1); low > partition.from && !s.precedes(low-1, value); step *= 2 {
			low, high = partition.clamp(low-step), low-1
		}
	}
	s.found = low + int64(sort.Search(int(high-low), func(i int) bool { return !s.precedes(low+int64(i), value) }))
	return s.found
}

func (s *seeker) precedes(position int64, value []byte) bool {
	if position < s.on.from || position >= s.on.to {
		page, first, err := s.keys.Page(position)
		if err != nil {
			s.err = err
			return false
		}
		s.page, s.on = page, span{first, first + int64(page.Len)}
	}
	row := int(position - s.on.from)
	if s.page.IsNull(row) {
		return s.order.NullsFirst
	}
	order := column.Compare(s.keys.Type, s.page.Raw(row), value)
	if order == 0 {
		return s.pastEqual
	}
	return order < 0 != s.order.Descending
}
