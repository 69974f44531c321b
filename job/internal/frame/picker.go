package frame

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
)

// picker returns another row's value. To ignore NULLs, it counts and fetches among the other values alone.
type picker struct {
	Call
	frames *frames
	values *paged.Vector
	before *paged.Vector // with IgnoreNulls: for each position and the end, how many of values come before it

	amounts, positions, ends []int64
	spans                    []span
	nulls                    []bool // of amounts
	rows                     []uint32

	amountValues, counts, picked, fallbacks, results column.Vector
}

func (k *picker) evaluate(p *Partitions) (*paged.Vector, error) {
	k.values, k.before = p.Columns[k.Args[0]], nil
	if k.IgnoreNulls {
		if err := k.dropNulls(p); err != nil {
			return nil, err
		}
	}
	results := p.Cache.NewVector(k.values.Type)
	return results, k.frames.each(p, paged.Step(p.Columns.Pick(k.Args)...), func() error {
		values, err := k.pick(p)
		if err != nil {
			return err
		}
		return results.Append(values)
	})
}

func (k *picker) dropNulls(p *Partitions) error {
	all := paged.Columns{k.values}
	k.values, k.before = p.Cache.NewVector(k.values.Type), p.Cache.NewVector(bigint)
	var kept column.Vector
	err := all.Scan(new(column.Batch), 0, p.Rows, func(b *column.Batch) error {
		k.rows, k.positions = k.rows[:0], k.positions[:0]
		for row := range b.Rows {
			k.positions = append(k.positions, k.values.Len+int64(len(k.rows)))
			if !b.Columns[0].IsNull(row) {
				k.rows = append(k.rows, uint32(row))
			}
		}
		if err := k.before.AppendIntegers(k.positions); err != nil {
			return err
		}
		kept.SetSelection(b.Columns[0], k.rows)
		return k.values.Append(&kept)
	})
	if err != nil {
		return err
	}
	return k.before.AppendIntegers([]int64{k.values.Len})
}

// amongValues turns spans of rows into spans of values.
func (k *picker) amongValues(spans []span) ([]span, error) {
	if k.before == nil {
		return spans, nil
	}
	k.ends, k.spans = column.Sized(k.ends, 2*len(spans)), column.Sized(k.spans, len(spans))
	for row, s := range spans {
		k.ends[row], k.ends[len(spans)+row] = s.from, s.to
	}
	if err := k.before.Gather(&k.counts, k.ends); err != nil {
		return nil, err
	}
	counts := column.Values[int64](&k.counts)
	for row := range spans {
		k.spans[row] = span{counts[row], counts[len(spans)+row]}
	}
	return k.spans, nil
}

const none = -1

func (k *picker) pick(p *Partitions) (_ *column.Vector, err error) {
	f := k.frames
	k.amounts, k.positions = column.Sized(k.amounts, f.count), column.Sized(k.positions, f.count)
	k.nulls, err = f.read(k.N, k.amounts, &k.amountValues)
	if err != nil {
		return nil, err
	}
	isShift, parts := k.Pick == Behind || k.Pick == Ahead, f.parts
	if isShift {
		parts = k.turnIntoFrames()
	}
	for row := range k.positions {
		k.positions[row] = none
	}
	for i, part := range parts {
		if k.Pick == FromEnd {
			part = parts[len(parts)-1-i]
		}
		spans, err := k.amongValues(part)
		if err != nil {
			return nil, err
		}
		k.count(spans)
	}
	if err := k.values.Gather(&k.picked, k.positions); err != nil || !isShift {
		return &k.picked, err
	}
	return k.withFallbacks(p)
}

// turnIntoFrames gives each row of a shift the part of its partition that lies in its direction. An amount then counts
// from the start of that, or if it is negative, from the end.
func (k *picker) turnIntoFrames() [][]span {
	part := k.frames.parts[0]
	for row := range part {
		own := k.frames.first + int64(row)
		if k.Pick == Behind {
			k.amounts[row] = -k.amounts[row]
		}
		switch amount := k.amounts[row]; {
		case amount < 0:
			part[row].to = own
		case amount > 0:
			part[row].from = own + 1
		default:
			part[row], k.amounts[row] = span{own, own + 1}, 1
		}
	}
	return k.frames.parts
}

// count finds the positions that lie in one part of the frames, and takes that part's length from the other amounts.
func (k *picker) count(spans []span) {
	for row, s := range spans {
		n, fromEnd := k.amounts[row], k.Pick == FromEnd
		if n < 0 && k.Pick >= Behind {
			n, fromEnd = -n, true
		}
		switch {
		case n < 1 || n > s.to-s.from || len(k.nulls) > 0 && k.nulls[row]:
		case fromEnd:
			k.positions[row] = s.to - n
		default:
			k.positions[row] = s.from + n - 1
		}
		k.amounts[row] = n - (s.to - s.from)
	}
}

// withFallbacks gives a shift's second argument to the rows that reach past their partition.
func (k *picker) withFallbacks(p *Partitions) (*column.Vector, error) {
	f := k.frames
	if len(k.Args) == 1 {
		return &k.picked, nil
	}
	if err := p.Columns[k.Args[1]].Read(&k.fallbacks, f.first, f.first+int64(f.count)); err != nil {
		return nil, err
	}
	k.picked.AppendRange(&k.fallbacks, 0, f.count)
	k.rows = column.Sized(k.rows, f.count)
	for row, position := range k.positions {
		k.rows[row] = uint32(row)
		isOwn := f.parts[0][row].from == f.first+int64(row) && f.parts[0][row].to > f.parts[0][row].from
		if position == none && !isOwn && (len(k.nulls) == 0 || !k.nulls[row]) {
			k.rows[row] += uint32(f.count)
		}
	}
	k.results.SetSelection(&k.picked, k.rows)
	return &k.results, nil
}
