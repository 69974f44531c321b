package frame

import (
	"bytes"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// slider computes an aggregate that needs its frame's values in order, or each once. It loads and ranks all that some
// rows' frames cover, and then moves a bag from frame to frame. It takes about as many rows at a time as a frame has,
// so that each is loaded only a few times.
type slider struct {
	Call
	frames  *frames
	account *memory.Account
	before  int // what it held at the start
	results *paged.Vector
	step    int

	loaded      span
	args, batch column.Batch
	keys        *column.Vector
	ranks       []uint32 // of each loaded row, or skipped
	holders     []uint32 // for each rank, a loaded row that has it
	bag         bag
	held        []span // by the bag, of each part of the frame
}

const (
	// skipped is the rank of a row whose arguments are all NULL.
	skipped = math.MaxUint32
	// These are what a loaded row takes beside its values, and what the frame of a row does.
	rankBytes, frameBytes = 80, 96
)

func (s *slider) evaluate(p *Partitions) (*paged.Vector, error) {
	results, inputs := p.Cache.NewVector(s.Function.Result), p.Columns.Pick(slices.Concat(s.Args, s.OrderBy))
	s.results, s.account, s.step = results, p.Account, paged.Step(inputs...)
	if f := s.Function; f.Place != nil && !f.NeedsCommonest && !s.Distinct {
		if wide, err := hasWideFrames(p, s.frames, inputs[0].Widest); err != nil {
			return nil, err
		} else if wide {
			return (&wideQuantile{Call: s.Call}).evaluate(p, s.frames)
		}
	}
	s.args, s.keys = *column.NewBatch(s.Function.Args), column.NewVector(column.Binary.Type())
	finish := s.aggregateDistinct
	if s.Function.Place != nil {
		finish = s.pickPlaces
	} else if s.Function.Collects {
		finish = s.collect
	}
	for s.frames.start(p); !s.frames.done(); {
		if err := s.frames.advance(max(s.step, int(s.loaded.to-s.loaded.from)-s.frames.count)); err != nil {
			return nil, err
		}
		if err := s.load(inputs); err != nil {
			return nil, err
		}
		if err := finish(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// load reads and ranks what the current frames cover.
func (s *slider) load(inputs paged.Columns) error {
	s.loaded = span{math.MaxInt64, 0}
	for _, part := range s.frames.parts {
		for _, each := range part {
			s.loaded = span{min(s.loaded.from, each.from), max(s.loaded.to, each.to)}
		}
	}
	// The next frames are found before they are loaded, so there must be room for them too.
	length := int(s.loaded.to - s.loaded.from)
	if err := s.account.Hold(s.before + length*rankBytes + max(length, s.frames.count)*frameBytes); err != nil {
		return err
	}
	s.args.Reset()
	s.keys.Reset()
	s.args.Rows = length
	reserved := s.before + length*(rankBytes+frameBytes)
	err := inputs.Scan(&s.batch, s.loaded.from, s.loaded.to, func(b *column.Batch) error {
		for i, v := range s.args.Columns {
			v.AppendRange(b.Columns[i], 0, b.Rows)
		}
		column.AppendOrderKeys(s.keys, b.Columns[len(s.Args):], s.Orders, b.Rows)
		return s.account.Hold(reserved + s.args.Size() + s.keys.Size())
	})
	if err == nil {
		s.rank(s.keys)
	}
	return err
}

func (s *slider) rank(keys *column.Vector) {
	s.ranks, s.holders = column.Sized(s.ranks, keys.Len), s.holders[:0]
	unitesEqual := s.Distinct || !s.Function.Collects
	for _, row := range shuffle.Order(make([]uint32, keys.Len), keys) {
		last := len(s.holders) - 1
		switch {
		case column.AllNull(s.args.Columns, int(row)):
			s.ranks[row] = skipped
		case unitesEqual && last >= 0 && bytes.Equal(keys.Bytes(int(row)), keys.Bytes(int(s.holders[last]))):
			s.ranks[row] = uint32(last)
		default:
			s.ranks[row], s.holders = uint32(last+1), append(s.holders, row)
		}
	}
	s.bag.reset(len(s.holders), s.Distinct, s.Function.NeedsCommonest)
	s.held = slices.Repeat([]span{{s.loaded.from, s.loaded.from}}, len(s.frames.parts))
}

// moveTo gives the bag the frame of one of the current rows. flipped, unless nil, is told of each value that comes or
// goes.
func (s *slider) moveTo(row int, flipped func(rank uint32)) {
	var by int64
	change := func(rows span) {
		for ; rows.from < rows.to; rows.from++ {
			if rank := s.ranks[rows.from-s.loaded.from]; rank != skipped && s.bag.change(rank, by) && flipped != nil {
				flipped(rank)
			}
		}
	}
	for i, old := range s.held {
		s.held[i], by = s.frames.parts[i][row], 1
		s.held[i].eachMissingIn(old, change)
		by = -1
		old.eachMissingIn(s.held[i], change)
	}
}
