package operator

import (
	"bytes"
	"context"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// pairBytes bounds each side of a batch of pairs.
const pairBytes = 2 * column.BatchBytes

// prober matches batches against a table.
type prober struct {
	ctx    context.Context
	spec   JoinSpec
	emit   column.Emit
	table  *JoinTable
	keys   *picker
	finder finder
	count  JoinCount

	result, tested *pairing
	encoder        rangeKeys
	bounds         [2]*column.Vector // the probing rows' keys for the table's rangeIndex

	probeMatched, tableMatched []bool
	probeRows, tableRows       []uint32 // pairs not yet emitted
	probeWidest                int
}

// pairing puts columns of both inputs side by side. The probing rows are selected. The table's are copied, unless it
// refers to them: they lie anywhere in memory, and each later use would miss the cache again.
type pairing struct {
	refers     bool
	probe      *selector
	probeNulls *column.Batch
	table      *picker
	gathered   *column.Batch // the table's columns, or the mark
	arrange    *picker
	both       column.Batch
	places     []uint32
}

func newPairing(spec JoinSpec, wanted []int) *pairing {
	var probe, table, held []int
	for _, at := range wanted {
		if at < len(spec.Probe.Types) {
			probe = append(probe, at)
		} else {
			table = append(table, at)
		}
	}
	heldColumns := spec.heldColumns()
	for _, at := range table {
		if i := slices.Index(heldColumns, at-len(spec.Probe.Types)); i >= 0 {
			held = append(held, i)
		}
	}
	both, arranged := slices.Concat(probe, table), make([]int, len(wanted))
	for i, at := range wanted {
		arranged[i] = slices.Index(both, at)
	}
	types := slices.Concat(spec.Probe.Types, spec.Table.Types, []column.Type{column.Boolean.Type()})
	return &pairing{
		refers: spec.Refers, probe: newSelector(probe), probeNulls: column.NewBatch(typesAt(types, probe)),
		table: newPicker(held), gathered: column.NewBatch(typesAt(types, table)), arrange: newPicker(arranged),
	}
}

func (p *pairing) combine(probe, table *column.Batch) *column.Batch {
	return p.arrange.pick(sideBySide(&p.both, probe, table.Columns...))
}

func (p *pairing) gather(t *JoinTable, rows []uint32) *column.Batch {
	p.gathered.Rows = len(rows)
	if r := t.index.records; r != nil {
		places := r.locate(&p.places, rows)
		if len(t.starts) > 0 { // Otherwise their keys have just been compared.
			r.prefetch(places)
		}
		for i, at := range p.table.positions {
			r.gather(p.gathered.Columns[i], t.fields[at], places)
		}
		return p.gathered
	}
	for i, at := range p.table.positions {
		if p.refers && t.dictionaries != nil && t.dictionaries[at] != nil {
			p.gathered.Columns[i].SetDictionary(t.dictionaries[at], rows, nil)
		} else {
			p.gathered.Columns[i].Gather(t.rows.Columns[at], rows)
		}
	}
	return p.gathered
}

func newProber(ctx context.Context, spec JoinSpec, emit column.Emit) *prober {
	return &prober{
		ctx: ctx, spec: spec, emit: emit, keys: newPicker(spec.Probe.Keys),
		result: newPairing(spec, spec.Output), tested: newPairing(spec, spec.Tested),
		bounds:    [2]*column.Vector{column.NewVector(column.Binary.Type()), column.NewVector(column.Binary.Type())},
		probeRows: make([]uint32, 0, column.BatchRows), tableRows: make([]uint32, 0, column.BatchRows),
	}
}

func (p *prober) Count() JoinCount { return p.count }

func (p *prober) use(t *JoinTable) {
	p.table = t
	if p.spec.Returns.UnmatchedTable {
		p.tableMatched = column.Sized(p.tableMatched, t.rows.Rows)
		clear(p.tableMatched)
	}
}

// join joins a batch with a table that holds all rows that can match it.
func (p *prober) join(b *column.Batch) error {
	if err := p.match(b); err != nil {
		return err
	}
	return p.finishProbeRows(b)
}

// match emits a batch's pairs, and notes which rows had one.
func (p *prober) match(b *column.Batch) error {
	t := p.table
	numbers := p.finder.find(t, p.keys.pick(b).Flat())
	for _, at := range p.spec.Strict {
		for row, null := range column.Cast[uint8](b.Columns[at].Nulls) {
			numbers[row] |= absent * uint32(null)
		}
	}
	p.probeMatched = column.Sized(p.probeMatched, b.Rows)
	if t.keysOnly {
		for row, number := range numbers {
			p.probeMatched[row] = number != absent
		}
		return nil
	}
	clear(p.probeMatched)
	if len(t.starts) > 0 {
		p.probeWidest = b.WidestRow()
		return p.matchMany(b, numbers)
	}
	p.probeWidest = 0 // No row is repeated, so the pairs are no larger than the batch.
	p.probeRows, p.tableRows = present(column.Sized(p.probeRows, b.Rows), column.Sized(p.tableRows, b.Rows), numbers)
	if len(t.members) > 0 {
		column.Prefetch(t.members, p.tableRows)
		for i, number := range p.tableRows {
			p.tableRows[i] = *column.At(t.members, int(number))
		}
	}
	return p.flush(b)
}

// present fills rows and found with the numbers that are not absent, and their positions.
func present(rows, found, numbers []uint32) (_, _ []uint32) {
	count := 0
	for row, number := range numbers {
		*column.At(rows, count), *column.At(found, count) = uint32(row), number
		count += int((uint64(number) - absent) >> 63)
	}
	return rows[:count], found[:count]
}

// matchMany pairs each row with the rows of its key, a batch of pairs at a time.
func (p *prober) matchMany(b *column.Batch, numbers []uint32) error {
	t := p.table
	p.probeRows, p.tableRows = p.probeRows[:0], p.tableRows[:0]
	if t.ordered != nil {
		for i, r := range p.spec.Ranges {
			p.bounds[i].Reset()
			p.encoder.appendKeys(p.bounds[i], r, false, b.Columns[r.Probe], nil, column.Order{})
		}
	}
	for row, number := range numbers {
		if number == absent {
			continue
		}
		from, to := t.starts[number], t.starts[number+1]
		if t.ordered == nil && p.spec.Returns.Pairs && len(p.probeRows)+int(to-from) < column.BatchRows {
			for _, member := range t.members[from:to] {
				p.probeRows, p.tableRows = append(p.probeRows, uint32(row)), append(p.tableRows, member)
			}
		} else if err := p.matchRow(b, row, from, to); err != nil {
			return err
		}
	}
	return p.flush(b)
}

// matchRow pairs a row with those of the members in [from, to) that can match it. Where one match is enough, it looks
// for one after a few pairs, and then after twice as many.
func (p *prober) matchRow(b *column.Batch, row int, from, to uint32) error {
	x := p.table.ordered
	if to-from <= unindexedRows {
		x = nil
	} else if x != nil {
		to = x.prefix(from, to, p.bounds[0].Bytes(row))
	}
	oneIsEnough, testAt := !p.spec.Returns.Pairs, unindexedRows
	for pairs := 1; to > from; pairs, to = pairs+1, to-1 {
		if x != nil && x.parents != nil {
			if to = x.last(to, p.bounds[1].Bytes(row)); to == 0 {
				break
			}
		}
		p.probeRows, p.tableRows = append(p.probeRows, uint32(row)), append(p.tableRows, p.table.members[to-1])
		if len(p.probeRows) == column.BatchRows || oneIsEnough && pairs == testAt {
			if err := p.flush(b); err != nil || oneIsEnough && p.probeMatched[row] {
				return err
			}
			testAt = 2 * pairs
		}
	}
	return nil
}

func (p *prober) flush(b *column.Batch) error {
	probeRows, tableRows := p.probeRows, p.tableRows
	p.probeRows, p.tableRows = probeRows[:0], tableRows[:0]
	for len(probeRows) > 0 {
		count := p.table.fit(tableRows, pairBytes)
		count = b.FitRows(probeRows[:count], p.probeWidest, pairBytes)
		if err := p.emitPairs(b, probeRows[:count], tableRows[:count]); err != nil {
			return err
		}
		probeRows, tableRows = probeRows[count:], tableRows[count:]
	}
	return p.ctx.Err() // One batch can have billions of pairs.
}

func (p *prober) pair(columns *pairing, b *column.Batch, probeRows, tableRows []uint32) *column.Batch {
	table := columns.gather(p.table, tableRows)
	if len(p.table.starts) == 0 {
		return columns.combine(columns.probe.subset(b, probeRows), table)
	}
	return columns.combine(columns.probe.selection(b, probeRows), table)
}

func (p *prober) emitPairs(b *column.Batch, probeRows, tableRows []uint32) error {
	if p.spec.Condition != nil {
		passed, err := p.spec.Condition.Select(p.pair(p.tested, b, probeRows, tableRows))
		if err != nil {
			return err
		}
		for i, at := range passed {
			probeRows[i], tableRows[i] = probeRows[at], tableRows[at]
		}
		probeRows, tableRows = probeRows[:len(passed)], tableRows[:len(passed)]
	}
	setAll(p.probeMatched, probeRows)
	if p.spec.Returns.UnmatchedTable {
		setAll(p.tableMatched, tableRows)
	}
	if len(probeRows) == 0 || !p.spec.Returns.Pairs {
		return nil
	}
	p.count.Pairs += int64(len(probeRows))
	return p.emit(p.pair(p.result, b, probeRows, tableRows))
}

func setAll(flags []bool, rows []uint32) {
	for _, row := range rows {
		flags[row] = true
	}
}

// rowsWhere returns, in buffer's memory, the rows whose flags have the wanted value.
func rowsWhere(buffer []uint32, flags []bool, wanted bool) []uint32 {
	rows, count := column.Sized(buffer, len(flags)), 0
	unwanted := column.Cast[uint8]([]bool{!wanted})[0]
	for row, flag := range column.Cast[uint8](flags) {
		*column.At(rows, count) = uint32(row)
		count += int(flag ^ unwanted)
	}
	return rows[:count]
}

// finishProbeRows emits what the join makes of a batch's rows for having a match or none.
func (p *prober) finishProbeRows(b *column.Batch) error {
	p.count.ProbeRows += int64(b.Rows)
	p.count.ProbeMatched += int64(bytes.Count(column.Cast[byte](p.probeMatched), []byte{1}))
	returns, result := p.spec.Returns, p.result
	switch {
	case returns.Marked:
		for _, marks := range result.gathered.Columns {
			copy(column.Resize[bool](marks, b.Rows), p.probeMatched)
		}
		return p.emit(result.combine(result.probe.pick(b), result.gathered))
	case !returns.MatchedProbe && !returns.UnmatchedProbe:
		return nil
	}
	p.probeRows = rowsWhere(p.probeRows, p.probeMatched, returns.MatchedProbe)
	if len(p.probeRows) == 0 {
		return nil
	}
	return p.emit(result.combine(result.probe.subset(b, p.probeRows), result.gathered.SetNulls(len(p.probeRows))))
}

func (p *prober) emitUnmatchedTableRows() error {
	p.tableRows = rowsWhere(p.tableRows, p.tableMatched, false)
	p.count.TableUnmatched += int64(len(p.tableRows))
	for rows := p.tableRows; len(rows) > 0; {
		count := p.table.rows.FitRows(rows[:min(len(rows), column.BatchRows)], p.table.widest, pairBytes)
		unmatched := p.result.combine(p.result.probeNulls.SetNulls(count), p.result.gather(p.table, rows[:count]))
		if err := p.emit(unmatched); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}
