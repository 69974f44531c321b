package frame

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
)

// wideQuantile computes a quantile of frames that are too long to load. It sorts all values, so that a frame is a set
// of ranks, which takes under a byte of memory for each row. The quantile of a long frame moves slowly, and so its
// values come from few pages.
type wideQuantile struct {
	Call
	sorted *paged.Vector // the values by rank
	ranks  *paged.Vector // by position; NULL where the value is

	present []uint64 // a bit for each rank
	words   bag      // how many bits each of those has
	err     error
}

// hasWideFrames reports whether a slider might lack the memory for some frame.
func hasWideFrames(p *Partitions, f *frames, widest int) (wide bool, err error) {
	const loadedFrames = 3
	most := int64(p.Account.Share() / loadedFrames / (rankBytes + frameBytes + 2*widest))
	if p.Rows <= max(most, column.BatchRows) {
		return false, nil
	}
	err = f.each(p, column.BatchRows, func() error {
		for row, first := range f.parts[0] {
			wide = wide || f.parts[len(f.parts)-1][row].to-first.from > most
		}
		return nil
	})
	return wide, err
}

func (q *wideQuantile) evaluate(p *Partitions, f *frames) (*paged.Vector, error) {
	words := int(p.Rows/64 + 1)
	const wordBytes = 8 + 40 // with the bag
	if err := p.Account.Reserve(wordBytes * words); err != nil {
		return nil, err
	}
	if err := q.rank(p); err != nil {
		return nil, err
	}
	q.present = make([]uint64, words)
	q.words.reset(words, false, false)
	results, held := p.Cache.NewVector(q.sorted.Type), make([]span, mostParts)
	var low, high column.Vector
	var lows, highs []int64
	var places []float64
	return results, f.each(p, paged.Step(q.sorted), func() error {
		lows, highs, places = lows[:0], highs[:0], places[:0]
		for row := range f.count {
			for i, part := range f.parts {
				held[i].eachMissingIn(part[row], q.flip)
				part[row].eachMissingIn(held[i], q.flip)
				held[i] = part[row]
			}
			lower, higher, place := int64(none), int64(none), 0.0
			if size := q.words.size(); size > 0 {
				place = q.Function.Place(aggregate.Tally{Count: size})
				lower, higher = q.at(int64(place)), q.at(int64(math.Ceil(place)))
			}
			lows, highs, places = append(lows, lower), append(highs, higher), append(places, place)
		}
		if err := cmp.Or(q.err, q.sorted.Gather(&low, lows), q.sorted.Gather(&high, highs)); err != nil {
			return err
		}
		aggregate.Blend(&low, &high, places)
		return results.Append(&low)
	})
}

func (q *wideQuantile) rank(p *Partitions) error {
	values := p.Columns.Pick(q.Args)
	q.sorted, q.ranks = p.Cache.NewVector(values[0].Type), p.Cache.NewVector(bigint)
	byPosition, ranks := p.newRowSort(bigint), column.NewVector(bigint)
	defer byPosition.Close()
	err := sortByValue(p, values, q.Orders, func(b *column.Batch) error {
		copy(counting(ranks, q.sorted.Len, b.Rows).NullFlags(), b.Columns[1].Nulls)
		if err := byPosition.add([]*column.Vector{ranks}, b.Columns[:1], []column.Order{{}}); err != nil {
			return err
		}
		return q.sorted.Append(b.Columns[1])
	})
	if err != nil {
		return err
	}
	return byPosition.Drain(func(b *column.Batch) error { return q.ranks.Append(b.Columns[0]) })
}

// flip adds the ranks of some rows to the set, or takes them out.
func (q *wideQuantile) flip(rows span) {
	for ; rows.from < rows.to && q.err == nil; rows.from++ {
		page, first, err := q.ranks.Page(rows.from)
		if q.err = err; err != nil || page.IsNull(int(rows.from-first)) {
			continue
		}
		rank := column.Values[int64](page)[rows.from-first]
		q.present[rank/64] ^= 1 << (rank % 64)
		q.words.change(uint32(rank/64), 2*int64(q.present[rank/64]>>(rank%64)&1)-1)
	}
}

// at returns the rank at a place in the set.
func (q *wideQuantile) at(place int64) int64 {
	word, before := q.words.locate(place)
	rest := q.present[word]
	for range before {
		rest &= rest - 1
	}
	return 64*int64(word) + int64(bits.TrailingZeros64(rest))
}
