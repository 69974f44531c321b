package frame

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/paged"
)

// span is the positions in [from, to).
type span struct{ from, to int64 }

func (s span) clamp(position int64) int64 { return min(max(position, s.from), s.to) }

// eachMissingIn visits the parts of s that another span lacks. They may be empty, or end before they start.
func (s span) eachMissingIn(other span, visit func(span)) {
	visit(span{s.from, min(s.to, other.from)})
	visit(span{max(s.from, other.to), s.to})
}

const mostParts = 3

// frames finds the frames of consecutive rows.
type frames struct {
	Frame
	rows  *Partitions
	first int64 // the position of the first of the current rows
	count int
	// parts has, for each stretch that an exclusion leaves of a frame, that stretch for each current row.
	parts [][]span

	partitions, peers stretches
	seekers           [2]seeker
	edges             [2][]int64
	values            column.Vector
}

func (f *frames) start(p *Partitions) {
	f.rows, f.first, f.count = p, 0, 0
	f.partitions.start(p.Starts)
	f.peers.start(p.PeerStarts)
	f.seekers = [2]seeker{{}, {pastEqual: true}}
}

// each goes through all rows, so many at a time.
func (f *frames) each(p *Partitions, step int, visit func() error) error {
	for f.start(p); !f.done(); {
		if err := f.advance(step); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return nil
}

func (f *frames) done() bool { return f.first+int64(f.count) == f.rows.Rows }

// advance moves to the next rows, of which there must be one.
func (f *frames) advance(count int) error {
	f.first += int64(f.count)
	f.count = int(min(int64(count), f.rows.Rows-f.first))
	if err := f.partitions.advance(f.first, f.count); err != nil {
		return err
	}
	if f.NeedsPeers() {
		if err := f.peers.advance(f.first, f.count); err != nil {
			return err
		}
	}
	for side := range f.edges {
		f.edges[side] = column.Sized(f.edges[side], f.count)
		if err := f.findEdges(side); err != nil {
			return err
		}
	}
	f.cutParts()
	return f.rows.Context.Err()
}

// findEdges finds where the frames start, on side 0, or the positions after their ends. They may lie outside the
// partition.
func (f *frames) findEdges(side int) error {
	edges := f.edges[side]
	switch edge := f.Edges[side]; {
	case edge == Unbounded:
		f.partitions.copyEdges(edges, side)
	case edge == Current && f.Unit == Rows:
		for row := range edges {
			edges[row] = f.first + int64(row+side)
		}
	case edge == Current:
		f.peers.copyEdges(edges, side)
	case f.Unit == Range:
		return f.seekEdges(side)
	default:
		return f.countEdges(side)
	}
	return nil
}

// countEdges finds edges that lie some rows or groups away.
func (f *frames) countEdges(side int) error {
	edges := f.edges[side]
	if nulls, err := f.read(f.Offsets[side], edges, &f.values); err != nil {
		return err
	} else if slices.Contains(nulls, true) {
		return fault.Invalidf("the offset of a window frame is NULL")
	}
	direction := int64(1)
	if f.Edges[side] == Preceding {
		direction = -1
	}
	if f.Unit == Rows {
		for row, offset := range edges {
			edges[row] = f.first + int64(row+side) + direction*offset
		}
		return nil
	}
	groups := span{0, f.rows.PeerStarts.Len - 1}
	for row, offset := range edges {
		edges[row] = groups.clamp(f.peers.numbers[row] + int64(side) + direction*offset)
	}
	err := f.rows.PeerStarts.Gather(&f.values, edges)
	copy(edges, column.Values[int64](&f.values))
	return err
}

// read fills in an amount for each current row, cut to a size that is safe to add, and returns their NULL flags.
func (f *frames) read(a Amount, amounts []int64, buffer *column.Vector) (nulls []bool, err error) {
	safe := span{-1 << 60, 1 << 60}
	if a.Column < 0 {
		for row := range amounts {
			amounts[row] = safe.clamp(a.Constant)
		}
		return nil, nil
	}
	err = f.rows.Columns[a.Column].Read(buffer, f.first, f.first+int64(f.count))
	for row, amount := range column.Values[int64](buffer) {
		amounts[row] = safe.clamp(amount)
	}
	return buffer.Nulls, err
}

// seekEdges finds edges by the key's values at them. A row whose key is NULL has its peers as its neighbours.
func (f *frames) seekEdges(side int) error {
	edges, s := f.edges[side], &f.seekers[side]
	s.keys, s.order = f.rows.Columns[f.Key], f.Order
	f.peers.copyEdges(edges, side)
	if err := f.rows.Columns[f.Offsets[side].Column].Read(&f.values, f.first, f.first+int64(f.count)); err != nil {
		return err
	}
	for row := range edges {
		if !f.values.IsNull(row) {
			edges[row] = s.seek(f.values.Raw(row), f.partitions.spans[row])
		}
	}
	return s.err
}

func (f *frames) cutParts() {
	count := map[Exclusion]int{NoOthers: 1, CurrentRow: 2, Group: 2, Ties: mostParts}[f.Exclude]
	f.parts = column.Sized(f.parts, count)
	for i := range f.parts {
		f.parts[i] = column.Sized(f.parts[i], f.count)
	}
	for row, partition := range f.partitions.spans {
		from := partition.clamp(f.edges[0][row])
		f.parts[0][row] = span{from, max(from, partition.clamp(f.edges[1][row]))}
	}
	if f.Exclude == NoOthers {
		return
	}
	for row, whole := range f.parts[0] {
		own := span{f.first + int64(row), f.first + int64(row) + 1}
		left := own
		if f.Exclude != CurrentRow {
			left = f.peers.spans[row]
		}
		f.parts[0][row].to, f.parts[count-1][row] = whole.clamp(left.from), span{whole.clamp(left.to), whole.to}
		if f.Exclude == Ties {
			f.parts[1][row] = span{whole.clamp(own.from), whole.clamp(own.to)}
		}
	}
}

// stretches tells which partition, or which group of peers, each of some consecutive rows lies in.
type stretches struct {
	starts  *paged.Vector
	current int64 // the number of the last row's stretch
	numbers []int64
	spans   []span
	near    column.Vector
}

func (s *stretches) start(starts *paged.Vector) { s.starts, s.current = starts, 0 }

func (s *stretches) advance(first int64, count int) error {
	if err := s.starts.Read(&s.near, s.current, min(s.current+int64(count)+2, s.starts.Len)); err != nil {
		return err
	}
	s.numbers, s.spans = column.Sized(s.numbers, count), column.Sized(s.spans, count)
	starts := column.Values[int64](&s.near)
	for row := range s.spans {
		if first+int64(row) == starts[1] {
			starts, s.current = starts[1:], s.current+1
		}
		s.numbers[row], s.spans[row] = s.current, span{starts[0], starts[1]}
	}
	return nil
}

func (s *stretches) copyEdges(edges []int64, side int) {
	for row, each := range s.spans {
		edges[row] = [2]int64{each.from, each.to}[side]
	}
}
