package aggregate

import "github.com/tenon/tenon/job/internal/column"

// fixedState is the part of an Accumulator that keeps a state of fixed-width columns. A new group's values are zero.
type fixedState struct {
	columns []*column.Vector
	// startsNull has a new group's values flagged as NULL too.
	startsNull bool
}

func newFixedState(startsNull bool, types ...column.Type) fixedState {
	return fixedState{column.NewBatch(types).Columns, startsNull}
}

func (s *fixedState) Reserve(groups int) {
	for _, v := range s.columns {
		v.Reserve(groups, 0)
	}
}

func (s *fixedState) Grow(groups int) {
	for _, v := range s.columns {
		if s.startsNull {
			v.AppendNulls(groups - v.Len)
		} else {
			clear(column.Extend[byte](v, groups-v.Len))
		}
	}
}

func (s *fixedState) State() ([]*column.Vector, error) { return s.columns, nil }

func (s *fixedState) Size() int {
	size := 0
	for _, v := range s.columns {
		size += v.Size()
	}
	return size
}

func (s *fixedState) Reset() {
	for _, v := range s.columns {
		v.Reset()
	}
}

// fetch returns the state's columns, and starts to load the rows of some groups.
func (s *fixedState) fetch(groups []uint32) []*column.Vector {
	for _, v := range s.columns {
		v.Prefetch(groups)
	}
	return s.columns
}

// mostResultBytes keeps the results that grow with their rows within what offsets can count.
const mostResultBytes = 1 << 30

func resultAsState(acc Accumulator) ([]*column.Vector, error) {
	results, err := acc.Finish()
	return []*column.Vector{results}, err
}

// layOut gives a vector rows of some lengths, of which a negative one is NULL. It returns where each row starts. The
// caller moves that to the row's end as it fills the row.
func layOut(v *column.Vector, lengths []int) (ends []uint32) {
	v.Reset()
	v.Len, v.Offsets = len(lengths), column.Sized(v.Offsets, len(lengths)+1)
	nulls, ends, start := v.NullFlags(), v.Offsets[1:], 0
	for row, length := range lengths {
		nulls[row], ends[row], start = length < 0, uint32(start), start+max(length, 0)
	}
	return ends
}

// withoutValues adds the lengths of NULLs, until there are so many.
func withoutValues(lengths []int, count int) []int {
	for len(lengths) < count {
		lengths = append(lengths, -1)
	}
	return lengths
}
