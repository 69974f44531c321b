package frame

import (
	"math"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
)

// This file has what a slider makes of its bag, for each kind of function.

// pickPlaces computes a holistic function.
func (s *slider) pickPlaces() error {
	values := s.args.Columns[0]
	null := uint32(values.Len)
	values.AppendNulls(1)
	low, high := column.NewVector(values.Type), column.NewVector(values.Type)
	lows, highs, places := make([]uint32, 0, s.step), make([]uint32, 0, s.step), make([]float64, 0, s.step)
	for row := range s.frames.count {
		s.moveTo(row, nil)
		lower, higher, place := null, null, 0.0
		if s.bag.size() > 0 {
			place = s.Function.Place(aggregate.Tally{Count: s.bag.size(), Commonest: s.bag.commonest()})
			lower, higher = s.holders[s.bag.at(int64(place))], s.holders[s.bag.at(int64(math.Ceil(place)))]
		}
		lows, highs, places = append(lows, lower), append(highs, higher), append(places, place)
		if len(places) < s.step && row < s.frames.count-1 {
			continue
		}
		low.Gather(values, lows)
		high.Gather(values, highs)
		aggregate.Blend(low, high, places)
		if err := s.results.Append(low); err != nil {
			return err
		}
		lows, highs, places = lows[:0], highs[:0], places[:0]
	}
	return nil
}

// feeder takes loaded rows into an accumulator, a batch at a time.
type feeder struct {
	*slider
	accumulator  aggregate.Accumulator
	groups, rows []uint32
	gathered     column.Batch
}

func (f *feeder) add(group int, rank uint32) {
	f.groups, f.rows = append(f.groups, uint32(group)), append(f.rows, f.holders[rank])
	if len(f.rows) == f.step {
		f.flush()
	}
}

func (f *feeder) flush() {
	f.gathered.SetSelection(&f.args, f.rows)
	f.accumulator.Update(f.groups, f.gathered.Flat().Columns)
	f.groups, f.rows = f.groups[:0], f.rows[:0]
}

// collect computes a function whose result is as long as its frame, and so may cost as much.
func (s *slider) collect() error {
	f, groups, before := feeder{slider: s, accumulator: s.Function.New()}, 0, s.account.Held()
	for row := range s.frames.count {
		s.moveTo(row, nil)
		groups++
		f.accumulator.Grow(groups)
		for place := range s.bag.size() {
			f.add(groups-1, s.bag.at(place))
		}
		if f.accumulator.Size() < column.BatchBytes && groups < s.step && row < s.frames.count-1 {
			continue
		}
		f.flush()
		if err := s.account.Hold(before + f.accumulator.Size()); err != nil {
			return err
		}
		values, err := f.accumulator.Finish()
		if err != nil {
			return err
		}
		if err := s.results.Append(values); err != nil {
			return err
		}
		f.accumulator.Reset()
		groups = 0
	}
	return nil
}

// aggregateDistinct computes any other function with DISTINCT. A value stays in the bag for a stretch of rows. It is
// added to the few nodes of a binary tree over the rows that make up that stretch, and then each node's state is
// handed down to its children.
func (s *slider) aggregateDistinct() error {
	count, row := s.frames.count, 0
	f, since := feeder{slider: s, accumulator: s.Function.New()}, make([]int32, len(s.holders))
	f.accumulator.Grow(2 * count)
	if err := s.account.Reserve(2 * f.accumulator.Size()); err != nil {
		return err
	}
	defer s.account.Release(2 * f.accumulator.Size())
	leave := func(rank uint32) {
		for from, to := count+int(since[rank]), count+row; from < to; from, to = (from+1)/2, to/2 {
			if from%2 == 1 {
				f.add(from, rank)
			}
			if to%2 == 1 {
				f.add(to-1, rank)
			}
		}
	}
	flipped := func(rank uint32) {
		if s.bag.counts[rank] == 0 {
			leave(rank)
		}
		since[rank] = int32(row)
	}
	for ; row < count; row++ {
		s.moveTo(row, flipped)
	}
	for place := range s.bag.size() {
		leave(s.bag.at(place))
	}
	f.flush()
	if err := handDown(f.accumulator, 2*count); err != nil {
		return err
	}
	values, err := f.accumulator.Finish()
	if err != nil {
		return err
	}
	return s.results.Append(new(values.View(count, 2*count)))
}

// handDown merges the state of each node of a binary tree, whose root is group 1, into all nodes below it.
func handDown(accumulator aggregate.Accumulator, nodes int) error {
	var parents column.Batch
	var children, rows []uint32
	for first := 2; first < nodes; first *= 2 {
		children, rows = children[:0], rows[:0]
		for child := first; child < min(2*first, nodes); child++ {
			children, rows = append(children, uint32(child)), append(rows, uint32(child/2))
		}
		states, err := accumulator.State()
		if err != nil {
			return err
		}
		parents.SetSelection(&column.Batch{Rows: nodes, Columns: states}, rows)
		accumulator.Merge(children, parents.Flat().Columns)
	}
	return nil
}
