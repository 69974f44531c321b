package operator

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// UnnestSpec describes the repeating of each row for each element of its longest list.
type UnnestSpec struct {
	Input      []column.Type
	Lists      []int
	KeepsEmpty bool // a row without elements gives one row
	// Output counts the input's columns, then the element of each list, and then the elements' position, from 1.
	Output []int
}

type unnest struct {
	streaming
	UnnestSpec
	account *memory.Account
	passed  *picker // the input's columns that are in the output
	lists   []unnestedList

	// The rows that wait to be passed on, as the input's row and the place in its lists.
	parents, places []uint32
	positions       *column.Vector
	repeated, out   column.Batch
}

type unnestedList struct {
	column.Lists
	rows   []uint32
	values *column.Vector
}

// NewUnnest passes on batches of the usual size, however long a list is.
func NewUnnest(spec UnnestSpec, account *memory.Account, next Operator) Operator {
	passed := slices.DeleteFunc(slices.Clone(spec.Output), func(at int) bool { return at >= len(spec.Input) })
	u := &unnest{
		streaming: streaming{next}, UnnestSpec: spec, account: account, passed: newPicker(passed),
		positions: column.NewVector(column.Int64.Type()),
	}
	for _, at := range spec.Lists {
		u.lists = append(u.lists, unnestedList{values: column.NewVector(spec.Input[at].Element())})
	}
	return u
}

func (u *unnest) Push(b *column.Batch) error {
	for i, at := range u.Lists {
		u.lists[i].Lists = b.Columns[at].Lists()
	}
	passed := u.passed.pick(b)
	widest := passed.WidestRow()
	for row := range b.Rows {
		count := u.longest(row)
		if count == 0 && u.KeepsEmpty {
			u.parents, u.places = append(u.parents, uint32(row)), append(u.places, column.NoRow)
		}
		for place := uint32(0); place < count || len(u.parents) == column.BatchRows; {
			for ; place < count && len(u.parents) < column.BatchRows; place++ {
				u.parents, u.places = append(u.parents, uint32(row)), append(u.places, place)
			}
			if len(u.parents) < column.BatchRows {
				break
			}
			if err := u.flush(passed, widest); err != nil {
				return err
			}
		}
	}
	return u.flush(passed, widest)
}

func (u *unnest) longest(row int) (count uint32) {
	for i := range u.lists {
		from, to := u.lists[i].Span(row)
		count = max(count, to-from)
	}
	return count
}

// flush passes on the rows that wait, in batches that stay small when what they repeat is copied.
func (u *unnest) flush(passed *column.Batch, widest int) error {
	parents, places := u.parents, u.places
	u.parents, u.places = parents[:0], places[:0]
	for len(parents) > 0 {
		count := passed.FitRows(parents, widest, column.BatchBytes)
		if err := u.emit(passed, parents[:count], places[:count]); err != nil {
			return err
		}
		parents, places = parents[count:], places[count:]
	}
	return nil
}

func (u *unnest) emit(passed *column.Batch, parents, places []uint32) error {
	u.repeated.SetSelection(passed, parents)
	u.out.Rows, u.out.Columns = len(parents), u.out.Columns[:0]
	repeated, held := u.repeated.Columns, 0
	for _, at := range u.Output {
		var v *column.Vector
		switch list := at - len(u.Input); {
		case list < 0:
			v, repeated = repeated[0], repeated[1:]
		case list < len(u.lists):
			v = u.lists[list].gather(parents, places)
			held += v.Size()
		default:
			v = u.number(places)
		}
		u.out.Columns = append(u.out.Columns, v)
	}
	if err := u.account.Hold(held); err != nil {
		return err
	}
	return u.next.Push(&u.out)
}

func (l *unnestedList) gather(parents, places []uint32) *column.Vector {
	l.rows = column.Sized(l.rows, len(parents))
	for i, row := range parents {
		l.rows[i] = column.NoRow
		if from, to := l.Span(int(row)); places[i] < to-from {
			l.rows[i] = from + places[i]
		}
	}
	l.values.Reset()
	l.values.AppendRowsOrNulls(l.Elements, l.rows)
	return l.values
}

func (u *unnest) number(places []uint32) *column.Vector {
	positions := column.Resize[int64](u.positions, len(places))
	for i, place := range places {
		if positions[i] = int64(place) + 1; place == column.NoRow {
			u.positions.NullFlags()[i] = true
		}
	}
	return u.positions
}
