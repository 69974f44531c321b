package exec

import (
	"bytes"
	"context"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/plan"
)

// pairBytes bounds each side of a batch of pairs.
const pairBytes = 2 * column.BatchBytes

// prober matches batches of a join's first input against a table.
type prober struct {
	ctx          context.Context
	node         *plan.Node
	table        *joinTable
	keys, strict *picker
	lookup       lookup
	count        JoinCount

	result    *pairing
	condition *expr.Predicate // nil if equal keys are enough
	tested    *pairing

	tracksProbe, tracksTable   bool
	probeMatched, tableMatched []bool
	probeRows, tableRows       []uint32 // pairs not yet emitted
	probeWidest                int
}

// pairing puts columns of both inputs side by side.
type pairing struct {
	probe, table selector
	arrange      *picker
	both         column.Batch
}

func newPairing(join *plan.Node, wanted []plan.Column) *pairing {
	ids, held := plan.IDs(wanted), heldColumns(join)
	probe, table := plan.Among(join.Inputs[0].Columns, ids), plan.Among(held, ids)
	p := &pairing{probe: newSelector(join.Inputs[0].Columns, probe), table: newSelector(held, table)}
	if mark := plan.Among(wanted, []expr.ID{join.Mark}); len(mark) > 0 { // It takes the place of the table's columns.
		table, p.table.gathered = mark, column.NewBatch(plan.Types(mark))
	}
	p.arrange = newPicker(slices.Concat(probe, table), wanted)
	return p
}

func (p *pairing) combine(probe, table *column.Batch) *column.Batch {
	p.both.Rows = probe.Rows
	p.both.Columns = append(append(p.both.Columns[:0], probe.Columns...), table.Columns...)
	return p.arrange.pick(&p.both)
}

func (s selector) nulls(count int) *column.Batch {
	s.gathered.Reset()
	s.gathered.Rows = count
	for _, v := range s.gathered.Columns {
		v.AppendNulls(count)
	}
	return s.gathered
}

func newProber(ctx context.Context, n *plan.Node) (*prober, error) {
	input := n.Inputs[0].Columns
	p := &prober{
		ctx: ctx, node: n, keys: newPicker(input, n.JoinKeys(0)), strict: newPicker(input, n.StrictKeys(0)), result: newPairing(n, n.Columns),
		tracksProbe: n.Kind.KeepsUnmatched(0) || n.Kind == plan.Semi, tracksTable: n.Kind.KeepsUnmatched(1),
		probeRows: make([]uint32, 0, column.BatchRows), tableRows: make([]uint32, 0, column.BatchRows),
	}
	if n.Condition == nil {
		return p, nil
	}
	tested := plan.Among(slices.Concat(input, n.Inputs[1].Columns), n.Condition.AppendColumns(nil))
	p.tested = newPairing(n, tested)
	var err error
	p.condition, err = expr.CompilePredicate(n.Condition, plan.IDs(tested))
	return p, err
}

func (p *prober) use(t *joinTable) {
	p.table = t
	if p.tracksTable {
		p.tableMatched = column.Sized(p.tableMatched, t.rows.Rows)
		clear(p.tableMatched)
	}
}

// joinAll joins with a table that holds all rows that can match.
func (p *prober) joinAll(t *joinTable, probe operator, emit column.Emit) error {
	p.use(t)
	err := probe(func(b *column.Batch) error {
		if err := p.match(b, emit); err != nil {
			return err
		}
		return p.finishProbeRows(b, emit)
	})
	if err != nil {
		return err
	}
	return p.emitUnmatchedTableRows(emit)
}

// match emits a batch's pairs, and notes which rows had one.
func (p *prober) match(b *column.Batch, emit column.Emit) error {
	t := p.table
	numbers := p.lookup.find(t.index, p.keys.pick(b))
	for _, v := range p.strict.pick(b).Columns {
		for row, null := range v.Nulls {
			if null {
				numbers[row] = absent
			}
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
		return p.matchMany(b, numbers, emit)
	}
	p.probeWidest = 0 // No row is repeated, so the pairs are no larger than the batch.
	probeRows, tableRows, count := column.Sized(p.probeRows, b.Rows), column.Sized(p.tableRows, b.Rows), 0
	for row, number := range numbers {
		probeRows[count], tableRows[count] = uint32(row), number
		if number != absent {
			count++
		}
	}
	p.probeRows, p.tableRows = probeRows[:count], tableRows[:count]
	return p.flush(b, emit)
}

// matchMany pairs each row with all rows of its key, a batch of pairs at a time.
func (p *prober) matchMany(b *column.Batch, numbers []uint32, emit column.Emit) error {
	oneIsEnough := !p.node.Kind.ReturnsPairs()
	p.probeRows, p.tableRows = p.probeRows[:0], p.tableRows[:0]
	for row, number := range numbers {
		if number == absent {
			continue
		}
		for _, member := range p.table.members[p.table.starts[number]:p.table.starts[number+1]] {
			p.probeRows, p.tableRows = append(p.probeRows, uint32(row)), append(p.tableRows, member)
			if len(p.probeRows) < column.BatchRows {
				continue
			}
			if err := p.flush(b, emit); err != nil {
				return err
			}
			if oneIsEnough && p.probeMatched[row] {
				break
			}
		}
	}
	return p.flush(b, emit)
}

func (p *prober) flush(b *column.Batch, emit column.Emit) error {
	probeRows, tableRows := p.probeRows, p.tableRows
	p.probeRows, p.tableRows = probeRows[:0], tableRows[:0]
	for len(probeRows) > 0 {
		count := p.table.rows.FitRows(tableRows, p.table.widest, pairBytes)
		count = b.FitRows(probeRows[:count], p.probeWidest, pairBytes)
		if err := p.emitPairs(b, probeRows[:count], tableRows[:count], emit); err != nil {
			return err
		}
		probeRows, tableRows = probeRows[count:], tableRows[count:]
	}
	return p.ctx.Err() // One batch can have billions of pairs.
}

func (p *prober) pair(columns *pairing, b *column.Batch, probeRows, tableRows []uint32) *column.Batch {
	table := columns.table.gather(p.table.rows, tableRows)
	if len(p.table.starts) == 0 {
		return columns.combine(columns.probe.subset(b, probeRows), table)
	}
	return columns.combine(columns.probe.gather(b, probeRows), table)
}

func (p *prober) emitPairs(b *column.Batch, probeRows, tableRows []uint32, emit column.Emit) error {
	if p.condition != nil {
		passed, err := p.condition.Select(p.pair(p.tested, b, probeRows, tableRows))
		if err != nil {
			return err
		}
		for i, at := range passed {
			probeRows[i], tableRows[i] = probeRows[at], tableRows[at]
		}
		probeRows, tableRows = probeRows[:len(passed)], tableRows[:len(passed)]
	}
	setAll(p.probeMatched, probeRows)
	if p.tracksTable {
		setAll(p.tableMatched, tableRows)
	}
	if len(probeRows) == 0 || !p.node.Kind.ReturnsPairs() {
		return nil
	}
	p.count.Pairs += int64(len(probeRows))
	return emit(p.pair(p.result, b, probeRows, tableRows))
}

func setAll(flags []bool, rows []uint32) {
	for _, row := range rows {
		flags[row] = true
	}
}

// rowsWhere returns, in buffer's memory, the rows whose flags have the wanted value.
func rowsWhere(buffer []uint32, flags []bool, wanted bool) []uint32 {
	rows, count := column.Sized(buffer, len(flags)), 0
	for row, flag := range flags {
		rows[count] = uint32(row)
		if flag == wanted {
			count++
		}
	}
	return rows[:count]
}

// finishProbeRows emits what the join makes of a batch's rows for having a match or none.
func (p *prober) finishProbeRows(b *column.Batch, emit column.Emit) error {
	p.count.ProbeRows += int64(b.Rows)
	p.count.ProbeMatched += int64(bytes.Count(column.Cast[byte](p.probeMatched), []byte{1}))
	if !p.tracksProbe {
		return nil
	}
	if p.node.Kind == plan.Mark {
		marks := p.result.table.gathered
		copy(column.Resize[bool](marks.Columns[0], b.Rows), p.probeMatched)
		return emit(p.result.combine(p.result.probe.pick(b), marks))
	}
	if p.probeRows = rowsWhere(p.probeRows, p.probeMatched, p.node.Kind == plan.Semi); len(p.probeRows) == 0 {
		return nil
	}
	return emit(p.result.combine(p.result.probe.subset(b, p.probeRows), p.result.table.nulls(len(p.probeRows))))
}

func (p *prober) emitUnmatchedTableRows(emit column.Emit) error {
	p.tableRows = rowsWhere(p.tableRows, p.tableMatched, false)
	p.count.TableUnmatched += int64(len(p.tableRows))
	for rows := p.tableRows; len(rows) > 0; {
		count := p.table.rows.FitRows(rows[:min(len(rows), column.BatchRows)], p.table.widest, pairBytes)
		if err := emit(p.result.combine(p.result.probe.nulls(count), p.result.table.gather(p.table.rows, rows[:count]))); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}
