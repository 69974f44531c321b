package operator

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// PlacerSpec says where in a shuffle rows go. All positions are those of the input's columns.
type PlacerSpec struct {
	Payload, Keys []int
	OrderBy       []int // within a hash
	Orders        []column.Order
	// Strict are the keys under which a NULL matches nothing. Rows that have such a NULL are dropped, or with
	// KeepUnmatched, spread evenly over all hashes.
	Strict        []int
	KeepUnmatched bool
	Spread        bool           // spreads rows without keys over all hashes
	Unsorted      bool           // gives all rows the hash 0
	Filter        shuffle.Filter // unless nil, what a row's keys must pass

	Bounded    []int // signed integers of 32 or 64 bits, whose bounds are wanted
	CountsKeys bool
}

// Bounds are the least and the greatest value of a column. Without a value, Least is greater than Greatest.
type Bounds struct{ Least, Greatest int64 }

// Placer gives rows their positions in a shuffle, and drops those that can't matter. Its output has the shuffle's
// layout.
type Placer struct {
	Bounds  []Bounds       // of each Bounded column
	Keys    shuffle.Sketch // if they are counted
	Dropped int64

	streaming
	spec                  PlacerSpec
	account               *memory.Account
	payload, keys, sorted *picker
	hasher                column.Hasher
	scattered             uint64
	tested, passed        int // by the filter

	rows         []uint32
	hash, key    *column.Vector
	placed, kept column.Batch
}

// NewPlacer returns a Placer, which reserves the sort keys of a batch from account.
func NewPlacer(spec PlacerSpec, account *memory.Account, next Operator) *Placer {
	p := &Placer{
		Bounds:    slices.Repeat([]Bounds{{Least: math.MaxInt64, Greatest: math.MinInt64}}, len(spec.Bounded)),
		streaming: streaming{next}, spec: spec, account: account,
		payload: newPicker(spec.Payload), keys: newPicker(spec.Keys), sorted: newPicker(spec.OrderBy),
		hash: column.NewVector(column.Uint32.Type()), key: column.NewVector(column.Binary.Type()),
	}
	if spec.CountsKeys {
		p.Keys = shuffle.NewSketch()
	}
	return p
}

// Push implements Operator.
func (p *Placer) Push(b *column.Batch) error {
	for i, at := range p.spec.Bounded {
		p.Bounds[i].widen(b.Columns[at].Flat())
	}
	hashes := p.hasher.Hash(p.keys.pick(b).Columns, b.Rows)
	p.rows = column.Ascending(p.rows, b.Rows)
	for _, at := range p.spec.Strict {
		p.handleNulls(b.Columns[at].Nulls, hashes)
	}
	p.applyFilter(hashes)
	p.Dropped += int64(b.Rows - len(p.rows))
	if len(p.rows) == 0 {
		return nil
	}
	if p.spec.CountsKeys {
		p.Keys.Add(hashes, p.rows)
	}
	if p.spec.Spread {
		scatterBatch(hashes)
	} else if p.spec.Unsorted {
		clear(hashes)
	}
	upper := column.Resize[uint32](p.hash, b.Rows)
	for i, hash := range hashes {
		upper[i] = uint32(hash >> 32)
	}
	placed := sideBySide(&p.placed, p.payload.pick(b), p.hash)
	if len(p.spec.OrderBy) > 0 {
		terms := p.sorted.pick(b).Flat()
		if err := p.account.Hold(growthFactor * terms.Size()); err != nil {
			return err
		}
		p.key.Reset()
		column.AppendOrderKeys(p.key, terms.Columns, p.spec.Orders, b.Rows)
		placed.Columns = append(placed.Columns, p.key)
	}
	if len(p.rows) == b.Rows {
		return p.next.Push(placed)
	}
	p.kept.SetSelection(placed, p.rows)
	return p.next.Push(&p.kept)
}

// handleNulls deals with the rows that can match nothing. If they are wanted they may go anywhere, so they go
// everywhere, rather than make a hot key.
func (p *Placer) handleNulls(nulls []bool, hashes []uint64) {
	if len(nulls) > 0 && !p.spec.KeepUnmatched {
		p.rows = slices.DeleteFunc(p.rows, func(row uint32) bool { return nulls[row] })
		return
	}
	for row, null := range nulls {
		if null {
			p.scattered++
			hashes[row] = column.Mix(0, p.scattered)
		}
	}
}

// scatterBatch gives a batch's rows one random hash, which keeps them together and so is cheap to sort.
func scatterBatch(hashes []uint64) {
	hash := rand.Uint64()
	for row := range hashes {
		hashes[row] = hash
	}
}

// applyFilter gives up on a filter that drops hardly anything.
func (p *Placer) applyFilter(hashes []uint64) {
	const trialRows = 1 << 20
	if p.spec.Filter == nil || p.tested > trialRows && p.passed > p.tested/20*19 {
		return
	}
	p.tested += len(p.rows)
	p.rows = p.spec.Filter.Narrow(p.rows, hashes)
	p.passed += len(p.rows)
}

func (b *Bounds) widen(v *column.Vector) {
	if v.Type.Width() == 4 {
		widenOver(b, column.Values[int32](v), v.Nulls)
	} else {
		widenOver(b, column.Values[int64](v), v.Nulls)
	}
}

func widenOver[T int32 | int64](b *Bounds, values []T, nulls []bool) {
	least, greatest := b.Least, b.Greatest
	for row, value := range values {
		if len(nulls) == 0 || !nulls[row] {
			least, greatest = min(least, int64(value)), max(greatest, int64(value))
		}
	}
	b.Least, b.Greatest = least, greatest
}
