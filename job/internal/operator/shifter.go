package operator

import (
	"errors"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// shift takes the column value from offset rows back, or if that is negative, ahead. Where no row lies so far off, it
// takes the column fallback, or if that is negative, NULL.
type shift struct{ value, fallback, offset int }

// shifter adds a column for each lag and lead. The rows wait in one queue until the farthest lead has its value. The
// values wait in a lane for each offset, which is ahead of the rows or behind them by that offset.
type shifter struct {
	calls       []shift
	partitionAt int // the column that numbers the partitions
	account     *memory.Account
	next        Operator

	ahead      int    // the farthest lead
	waiting    *queue // unused without a lead
	lanes      []*lane
	pieceBytes int // about the most that is taken of any queue at once; 0 before the first batch

	results          []*column.Vector // by call
	choices          *column.Vector
	rows             []uint32
	slice, view, all column.Batch
}

// lane holds the values of the calls of one offset, and after them the number of their partition.
type lane struct {
	calls   []int
	columns *picker
	queue   *queue
	unused  int // values still to come that no row takes, as they are too early for a lead
	missing int // rows still to go that have no value, as they are too early for a lag

	popped *column.Batch
	taken  int // of popped
	view   column.Batch
}

func newShifter(
	input []column.Type, partitionAt int, calls []shift, account *memory.Account, open func([]column.Type) *queue,
	next Operator,
) *shifter {
	s := &shifter{
		calls: calls, partitionAt: partitionAt, account: account, next: next, waiting: open(input),
		choices: new(column.Vector),
	}
	byOffset := map[int]*lane{}
	for i, call := range calls {
		l := byOffset[call.offset]
		if l == nil {
			l = &lane{unused: max(-call.offset, 0), missing: max(call.offset, 0), popped: new(column.Batch)}
			byOffset[call.offset], s.lanes, s.ahead = l, append(s.lanes, l), max(s.ahead, l.unused)
		}
		l.calls, s.results = append(l.calls, i), append(s.results, column.NewVector(input[call.value]))
	}
	for _, l := range s.lanes {
		var positions []int
		for _, i := range l.calls {
			positions = append(positions, calls[i].value)
		}
		l.columns = newPicker(append(positions, partitionAt))
		l.queue = open(typesAt(input, l.columns.positions))
	}
	return s
}

// scratchPieces returns how many pieces the shifter holds beside its queues: for the rows, and for each call, those
// that it has popped, chooses from and has chosen.
func (s *shifter) scratchPieces() int { return 1 + 4*len(s.calls) }

func (s *shifter) Push(b *column.Batch) error {
	if s.pieceBytes == 0 {
		const leastBytes, mostBytes = 4 << 10, column.BatchBytes / 2
		s.pieceBytes = min(max(s.account.Share()/4/s.scratchPieces(), leastBytes), mostBytes)
		if err := s.account.Reserve(s.pieceBytes * s.scratchPieces()); err != nil {
			return err
		}
	}
	return inSlices(b, rowsIn(s.pieceBytes, b.Size()/b.Rows), &s.slice, s.add)
}

func (s *shifter) add(b *column.Batch) error {
	for _, l := range s.lanes {
		skipped := min(l.unused, b.Rows)
		l.unused -= skipped
		if skipped == b.Rows {
			continue
		}
		l.view.SetView(l.columns.pick(b), skipped, b.Rows)
		if err := l.queue.push(&l.view, s.pieceBytes); err != nil {
			return err
		}
	}
	if s.ahead == 0 {
		return s.emit(b)
	}
	if err := s.waiting.push(b, s.pieceBytes); err != nil {
		return err
	}
	return s.emitAllBut(s.ahead)
}

func (s *shifter) emitAllBut(count int) error {
	for s.waiting.rows > count {
		b, err := s.waiting.pop(min(s.waiting.rows-count, column.BatchRows), s.pieceBytes)
		if err != nil {
			return err
		}
		if err := s.emit(b); err != nil {
			return err
		}
	}
	return nil
}

// emit passes on the next rows, as many at a time as all lanes have values ready for.
func (s *shifter) emit(b *column.Batch) error {
	for from := 0; from < b.Rows; from += s.view.Rows {
		count := b.Rows - from
		for _, l := range s.lanes {
			ready, err := l.prepare(b.Rows-from, s.pieceBytes)
			if err != nil {
				return err
			}
			count = min(count, ready)
		}
		s.view.SetView(b, from, from+count)
		for _, l := range s.lanes {
			s.choose(l, l.take(count))
		}
		if err := s.next.Push(sideBySide(&s.all, &s.view, s.results...)); err != nil {
			return err
		}
	}
	return nil
}

// prepare returns for how many rows take can be called, if so many are wanted.
func (l *lane) prepare(wanted, bytes int) (int, error) {
	switch {
	case l.missing > 0:
		return l.missing, nil
	case l.taken < l.popped.Rows:
		return l.popped.Rows - l.taken, nil
	case l.queue.rows == 0: // The last rows are too late for a lead.
		return wanted, nil
	}
	popped, err := l.queue.pop(wanted, bytes)
	if err != nil {
		return 0, err
	}
	l.popped, l.taken = popped, 0
	return popped.Rows, nil
}

// take returns the values for the next rows, or nil if they have none.
func (l *lane) take(count int) *column.Batch {
	if l.taken == l.popped.Rows {
		l.missing = max(l.missing-count, 0)
		return nil
	}
	l.view.SetView(l.popped, l.taken, l.taken+count)
	l.taken += count
	return &l.view
}

// choose sets the results of a lane's calls. Each is gathered from the rows' defaults, followed by the values.
func (s *shifter) choose(l *lane, values *column.Batch) {
	b := &s.view
	s.rows = column.Ascending(s.rows, b.Rows)
	if values != nil {
		own := column.Values[int64](b.Columns[s.partitionAt])
		for row, partition := range column.Values[int64](values.Columns[len(l.calls)]) {
			if partition == own[row] {
				s.rows[row] += uint32(b.Rows)
			}
		}
	}
	for position, i := range l.calls {
		s.choices.Type = s.results[i].Type
		s.choices.Reset()
		if at := s.calls[i].fallback; at < 0 {
			s.choices.AppendNulls(b.Rows)
		} else {
			s.choices.AppendRange(b.Columns[at], 0, b.Rows)
		}
		if values != nil {
			s.choices.AppendRange(values.Columns[position], 0, b.Rows)
		}
		s.results[i].Gather(s.choices, s.rows)
	}
}

func (s *shifter) EndPartition() error {
	if s.ahead > 0 {
		return nil
	}
	return s.next.EndPartition()
}

func (s *shifter) Finish() error {
	err := errors.Join(s.emitAllBut(0), s.waiting.close())
	for _, l := range s.lanes {
		err = errors.Join(err, l.queue.close())
	}
	s.account.Release(s.pieceBytes * s.scratchPieces())
	if err != nil {
		return err
	}
	return s.next.Finish()
}
