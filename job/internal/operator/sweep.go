package operator

import (
	"bytes"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// sweep takes the rows that overflow the table of a join with Ranges. It sorts both inputs, so that each block of the
// table need meet only the few zones of the probing rows that reach into it.
//
// A row has two bounds, which are order keys of the join's keys and then of an inequality: the first with the join's
// keys ascending, the second descending. A pair matches only if neither of the table's is greater than the probing
// row's.
type sweep struct {
	*blockJoin
	table, probe *sweepInput
	cache        *paged.Cache
	probing      paged.Columns
	zones        []zone
	least        [2][]byte // the bounds of the block's rows, or nil if they are not known
	batch        column.Batch
}

// zone is some consecutive probing rows, and their greatest bounds.
type zone struct {
	from, to int64
	most     [2][]byte
}

// sweepInput sorts one input by one of its bounds.
type sweepInput struct {
	JoinInput
	ranges   []JoinRange
	isTable  bool
	sortedBy int
	sorter   *shuffle.LocalSort

	keys           *picker
	encoder        rangeKeys
	hashes, bounds *column.Vector
	placed, rows   column.Batch
}

func newSweep(j *blockJoin) *sweep {
	input := func(in JoinInput, isTable bool, sortedBy int) *sweepInput {
		return &sweepInput{
			JoinInput: in, ranges: j.spec.Ranges, isTable: isTable, sortedBy: sortedBy, keys: newPicker(in.Keys),
			sorter: j.space.newSort("sorting the rows of a range join",
				shuffle.Layout{Payload: in.Types, Ordered: true}),
			hashes: column.NewVector(column.Uint32.Type()), bounds: column.NewVector(column.Binary.Type()),
		}
	}
	last := min(1, len(j.spec.Ranges)-1)
	return &sweep{blockJoin: j, table: input(j.spec.Table, true, 0), probe: input(j.spec.Probe, false, last)}
}

// boundsOf returns one bound of each row, valid until the next call.
func (in *sweepInput) boundsOf(b *column.Batch, which int) *column.Vector {
	keys, order := in.keys.pick(b).Flat().Columns, column.Order{Descending: which == 1}
	in.bounds.Reset()
	if which == len(in.ranges) {
		column.AppendOrderKeys(in.bounds, keys, slices.Repeat([]column.Order{order}, len(keys)), b.Rows)
		return in.bounds
	}
	r := in.ranges[which]
	at := r.Probe
	if in.isTable {
		at = r.Table
	}
	in.encoder.appendKeys(in.bounds, r, in.isTable, b.Columns[at], keys, order)
	return in.bounds
}

func (in *sweepInput) add(b *column.Batch) error {
	clear(column.Resize[uint32](in.hashes, b.Rows))
	return in.sorter.Add(sideBySide(&in.placed, b, in.hashes, in.boundsOf(b, in.sortedBy)))
}

// drain emits the sorted rows, with the table's least bounds among them, or the probing input's greatest.
func (in *sweepInput) drain(emit func(b *column.Batch, extremes [2][]byte) error) error {
	defer in.sorter.Close()
	return in.sorter.Drain(func(b *column.Batch) error {
		in.rows.Rows, in.rows.Columns = b.Rows, b.Columns[:len(in.Types)]
		var extremes [2][]byte
		for which := range extremes {
			bounds := b.Columns[len(in.Types)+1]
			if which != in.sortedBy {
				bounds = in.boundsOf(&in.rows, which)
			}
			extreme := bounds.Bytes(0)
			for row := range b.Rows {
				if bytes.Compare(bounds.Bytes(row), extreme) < 0 == in.isTable {
					extreme = bounds.Bytes(row)
				}
			}
			extremes[which] = append([]byte{}, extreme...)
		}
		return emit(&in.rows, extremes)
	})
}

// join joins the probing rows with those in the block and those that overflowed it.
func (s *sweep) join() error {
	s.cache = s.space.newCache("the rows of a range join")
	defer s.cache.Close()
	s.probing = s.cache.NewColumns(s.probe.Types)
	if err := s.probe.drain(s.addZone); err != nil {
		return err
	}
	if err := s.joinZones(); err != nil {
		return err
	}
	s.block = newJoinTable(s.spec) // The next blocks are smaller.
	s.use(s.block)
	if err := s.account.Resize(0); err != nil {
		return err
	}
	if err := s.table.drain(s.addToBlock); err != nil {
		return err
	}
	if err := s.joinZones(); err != nil {
		return err
	}
	for _, z := range s.zones {
		if err := s.replay(z, func(b *column.Batch) error {
			s.probeMatched = column.Sized(s.probeMatched, b.Rows)
			clear(s.probeMatched)
			return nil
		}); err != nil {
			return err
		}
		if err := s.finishProbeRows(&s.batch); err != nil {
			return err
		}
	}
	return s.empty()
}

func (s *sweep) addZone(b *column.Batch, most [2][]byte) error {
	const zoneBytes = 64
	if err := s.spillAccount.Reserve(zoneBytes + len(most[0]) + len(most[1])); err != nil {
		return err
	}
	from := s.probing[0].Len
	s.zones = append(s.zones, zone{from, from + int64(b.Rows), most})
	return s.probing.Append(b.Columns)
}

func (s *sweep) addToBlock(b *column.Batch, least [2][]byte) error {
	// A large block leaves the cache. But each looks at the bounds of all zones.
	mostRows := max(1<<16, len(s.zones))
	added, err := false, error(nil)
	if s.block.rows.Rows < mostRows {
		added, err = s.add(b)
	}
	if !added && err == nil {
		if err = s.joinZones(); err == nil {
			_, err = s.add(b)
		}
	}
	for which, bound := range least {
		if s.least[which] == nil || bytes.Compare(bound, s.least[which]) < 0 {
			s.least[which] = bound
		}
	}
	return err
}

// joinZones joins the block with the zones that may match it, and empties it.
func (s *sweep) joinZones() error {
	s.block.Finish()
	s.use(s.block)
	for _, z := range s.zones {
		if bytes.Compare(s.least[0], z.most[0]) <= 0 && bytes.Compare(s.least[1], z.most[1]) <= 0 {
			if err := s.replay(z, s.match); err != nil {
				return err
			}
		}
	}
	err := s.emitUnmatchedTableRows()
	s.block.reset()
	s.least = [2][]byte{}
	return err
}

// replay has match say which rows of a zone have a match, and unites that with what earlier blocks found.
func (s *sweep) replay(z zone, match column.Emit) error {
	if err := s.probing.Read(&s.batch, z.from, z.to); err != nil {
		return err
	}
	if err := match(&s.batch); err != nil {
		return err
	}
	return s.remember(int(z.from))
}
