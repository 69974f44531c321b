package frame

import (
	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
)

const (
	fanOut = 4
	// shortSpan is the most nodes that are cheaper to take one by one.
	shortSpan = 2 * fanOut
)

// tree aggregates frames from a segment tree. Its lowest level is the arguments, and each node above has the state of
// fanOut nodes below. A span takes its ragged ends from one level, and asks the next for its middle.
//
// Neighbouring rows mostly ask for the same middle, which is found once. So a frame that moves steadily costs a few
// merges for each row, however long it is, and any other costs the logarithm of its length.
type tree struct {
	Call
	frames *frames
	rows   *Partitions
	levels []*level
	all    []uint32
}

type level struct {
	nodes  paged.Columns // nil until they are first needed
	count  int64
	states aggregate.Accumulator // of the distinct spans that the level was last asked for

	distinct, middles []span
	numbers           []uint32 // for each span that was asked for, its place in distinct
	askers            []uint32 // for each of middles, the same

	groups    []uint32
	positions []int64
	gathered  column.Batch
	selected  column.Batch
}

func (t *tree) level(number int) *level {
	if number == len(t.levels) {
		t.levels = append(t.levels, new(level))
	}
	l := t.levels[number]
	if l.states == nil {
		l.states = t.Function.New()
	}
	return l
}

func (t *tree) evaluate(p *Partitions) (_ *paged.Vector, err error) {
	for _, l := range t.levels {
		l.nodes, l.states = nil, nil
	}
	args := p.Columns.Pick(t.Args)
	if t.Distinct {
		args, err = firstOccurrences(p, args)
		if err != nil {
			return nil, err
		}
	}
	t.rows, t.level(0).nodes, t.level(0).count = p, args, p.Rows
	results, merged := p.Cache.NewVector(t.Function.Result), t.Function.New()
	return results, t.frames.each(p, paged.Step(args...), func() error {
		merged.Reset()
		merged.Grow(t.frames.count)
		t.all = column.Ascending(t.all, t.frames.count)
		for _, part := range t.frames.parts {
			if err := t.merge(merged, t.all, 0, part); err != nil {
				return err
			}
		}
		values, err := merged.Finish()
		if err != nil {
			return err
		}
		return results.Append(values)
	})
}

// merge takes the nodes of each span of a level into a group, in their order.
func (t *tree) merge(into aggregate.Accumulator, groups []uint32, number int, spans []span) error {
	l := t.level(number)
	if err := t.build(number); err != nil {
		return err
	}
	l.divide(spans)
	l.states.Reset()
	l.states.Grow(len(l.distinct))
	if err := t.take(number, l.states, l.distinct, span.head); err != nil {
		return err
	}
	if len(l.middles) > 0 {
		if err := t.merge(l.states, l.askers, number+1, l.middles); err != nil {
			return err
		}
		if err := t.take(number, l.states, l.distinct, span.tail); err != nil {
			return err
		}
	}
	states, err := l.states.State()
	if err != nil {
		return err
	}
	l.selected.SetSelection(&column.Batch{Rows: len(l.distinct), Columns: states}, l.numbers)
	into.Merge(groups, l.selected.Flat().Columns)
	return nil
}

// middle returns the part of s that nodes of the next level cover. If it isn't worth asking them, it lies at the end.
func (s span) middle() span {
	if s.to-s.from <= shortSpan {
		return span{s.to, s.to}
	}
	return span{(s.from + fanOut - 1) &^ (fanOut - 1), s.to &^ (fanOut - 1)}
}

func (s span) head() span { return span{s.from, s.middle().from} }
func (s span) tail() span { return span{s.middle().to, s.to} }

// divide drops the spans that repeat the one before them, and finds the middles of the others.
func (l *level) divide(spans []span) {
	l.distinct, l.middles, l.askers = l.distinct[:0], l.middles[:0], l.askers[:0]
	l.numbers = column.Sized(l.numbers, len(spans))
	for i, s := range spans {
		if i == 0 || s != spans[i-1] {
			if middle := s.middle(); middle.from < middle.to {
				l.middles = append(l.middles, span{middle.from / fanOut, middle.to / fanOut})
				l.askers = append(l.askers, uint32(len(l.distinct)))
			}
			l.distinct = append(l.distinct, s)
		}
		l.numbers[i] = uint32(len(l.distinct) - 1)
	}
}

// take takes some part of each span of a level into the group of its number, one node at a time.
func (t *tree) take(number int, into aggregate.Accumulator, spans []span, part func(span) span) error {
	l := t.levels[number]
	l.groups, l.positions = l.groups[:0], l.positions[:0]
	for group, s := range spans {
		for s = part(s); s.from < s.to; s.from++ {
			l.groups, l.positions = append(l.groups, uint32(group)), append(l.positions, s.from)
		}
	}
	for from, step := 0, paged.Step(l.nodes...); from < len(l.groups); from += step {
		to := min(from+step, len(l.groups))
		if err := l.nodes.Gather(&l.gathered, l.positions[from:to]); err != nil {
			return err
		}
		if number == 0 {
			into.Update(l.groups[from:to], l.gathered.Columns)
		} else {
			into.Merge(l.groups[from:to], l.gathered.Columns)
		}
	}
	return nil
}

// build makes the nodes of a level, unless it has them.
func (t *tree) build(number int) error {
	l := t.levels[number]
	if l.nodes != nil {
		return nil
	}
	below := t.levels[number-1]
	l.nodes, l.count = t.rows.Cache.NewColumns(t.Function.State), below.count/fanOut
	for done, step := int64(0), int64(paged.Step(below.nodes...)/fanOut+1); done < l.count; done += step {
		l.distinct = l.distinct[:0]
		for node := done; node < min(done+step, l.count); node++ {
			l.distinct = append(l.distinct, span{node * fanOut, (node + 1) * fanOut})
		}
		l.states.Reset()
		l.states.Grow(len(l.distinct))
		if err := t.take(number-1, l.states, l.distinct, func(s span) span { return s }); err != nil {
			return err
		}
		states, err := l.states.State()
		if err != nil {
			return err
		}
		if err := l.nodes.Append(states); err != nil {
			return err
		}
	}
	return nil
}
