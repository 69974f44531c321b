package operator

import (
	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
)

// AggregateSpec describes a GROUP BY. Its output is the keys, and then each call's result or the columns of its state.
type AggregateSpec struct {
	Input []column.Type
	Keys  []int // without any, there is one group, even of no rows
	Calls []AggregateCall
}

// AggregateCall is one step of an aggregate function.
type AggregateCall struct {
	Function aggregate.Function
	Step     aggregate.Step
	Inputs   []int // the arguments, or if the step takes a state, its columns

	// With OrderBy, the function gets each group's rows in that order, and with Distinct only the first of those that
	// are equal in it. A holistic function needs an order. The step must then be the whole work.
	OrderBy  []int
	Orders   []column.Order
	Distinct bool
}

// groupTable holds groups and their states.
type groupTable struct {
	AggregateSpec
	keys         *picker
	inputs       []*picker
	index        *keyIndex
	lookup       lookup
	packer       packer // unless nil, the index holds packed keys
	cache        *groupCache
	accumulators []aggregate.Accumulator // by call

	novel    *column.Batch // the flat keys of the batch at hand that need to be looked up
	isCached bool          // The cache knows the others.
	fresh    column.Batch

	groupBytes int // what a new group takes, beside the bytes of values that vary in length
	step       int // the most rows to add at once

	slice, all, view, unpacked column.Batch
}

// slotBytes is about what an index takes for a key, beside the key itself.
const slotBytes = 12

func newGroupTable(spec AggregateSpec) *groupTable {
	t := &groupTable{AggregateSpec: spec, keys: newPicker(spec.Keys), cache: newGroupCache(), groupBytes: slotBytes}
	types := typesAt(spec.Input, spec.Keys)
	t.index = newKeyIndex(types)
	for _, call := range spec.Calls {
		var acc aggregate.Accumulator = &picked{}
		if call.Function.New != nil {
			acc = call.Function.New()
		}
		t.inputs, t.accumulators = append(t.inputs, newPicker(call.Inputs)), append(t.accumulators, acc)
		types = append(types, call.Function.State...)
	}
	for _, each := range types {
		t.groupBytes += max(each.Width(), 4) + 1
	}
	t.step = rowsIn(column.BatchBytes, t.groupBytes)
	if len(spec.Keys) == 0 {
		t.lookup.insert(t.index, &column.Batch{Rows: 1})
		t.step = column.BatchRows
	}
	return t
}

func (t *groupTable) groups() int { return t.index.keys.Rows }

func (t *groupTable) size() int {
	size := t.index.keys.Size() + slotBytes*t.groups()
	for _, acc := range t.accumulators {
		size += acc.Size()
	}
	return size
}

// prepare starts on a batch. add or flush must follow. It reports false if the packer has given up.
func (t *groupTable) prepare(b *column.Batch) bool {
	t.novel, t.isCached = t.keys.pick(b), false
	if len(t.Keys) == 0 {
		return true
	}
	if rows, ok := t.cache.start(t.novel); ok {
		t.fresh.SetSelection(t.novel, rows)
		t.novel, t.isCached = &t.fresh, true
	}
	if t.packer != nil {
		t.novel = t.packer.pack(t.novel)
		return t.novel != nil
	}
	t.novel = t.novel.Flat()
	return true
}

// sizeWith returns the most that the table could take with the batch that it is prepared for.
func (t *groupTable) sizeWith() int {
	if len(t.Keys) == 0 {
		return t.size()
	}
	return t.size() + t.cache.size() + t.novel.Rows*t.groupBytes + t.novel.Size()
}

func (t *groupTable) findGroups(rows int) (groups []uint32) {
	if len(t.Keys) == 0 {
		return column.Zeros(rows)
	}
	if t.novel.Rows > 0 {
		groups = t.lookup.insert(t.index, t.novel)
	}
	if t.isCached {
		return t.cache.finish(groups)
	}
	return groups
}

// add takes the batch that it is prepared for. It returns the group of each row, for the calls that sort their rows,
// which it leaves out.
func (t *groupTable) add(b *column.Batch) []uint32 {
	groups := t.findGroups(b.Rows)
	for i, acc := range t.accumulators {
		acc.Grow(t.groups())
		switch call := t.Calls[i]; {
		case len(call.OrderBy) > 0:
		case call.Step.TakesState():
			acc.Merge(groups, t.inputs[i].pick(b).Flat().Columns)
		default:
			acc.Update(groups, t.inputs[i].pick(b).Flat().Columns)
		}
	}
	return groups
}

// flush emits the groups, and empties the table.
func (t *groupTable) flush(emit column.Emit) error {
	t.cache.reset()
	if t.groups() == 0 {
		return nil
	}
	sideBySide(&t.all, t.index.keys)
	for i, acc := range t.accumulators {
		acc.Grow(t.groups())
		output, err := t.Calls[i].Step.Output(acc)
		if err != nil {
			return err
		}
		t.all.Columns = append(t.all.Columns, output...)
	}
	rowBytes := t.all.Size()/t.all.Rows + 1
	if t.packer != nil {
		rowBytes += t.packer.widest()
	}
	err := inSlices(&t.all, rowsIn(column.BatchBytes, rowBytes), &t.view, func(b *column.Batch) error {
		return emit(t.unpack(b))
	})
	t.index.reset()
	for _, acc := range t.accumulators {
		acc.Reset()
	}
	return err
}

func (t *groupTable) unpack(groups *column.Batch) *column.Batch {
	if t.packer == nil {
		return groups
	}
	return sideBySide(&t.unpacked, t.packer.unpack(groups.Columns[0]), groups.Columns[1:]...)
}

// growthFactor is how much more than its contents a table holds while its buffers grow as they fill.
const growthFactor = 2

type reducer struct {
	table   *groupTable
	sorted  []*sortedInput
	account *memory.Account
	next    Operator
}

// NewAggregate returns each group once. If there are keys, its input must be partitioned on them. It then holds only
// the groups of one partition, which are few.
func NewAggregate(w Workspace, spec AggregateSpec, next Operator) Operator {
	r := &reducer{table: newGroupTable(spec), account: w.Pool.Account("the table of a GROUP BY", 0), next: next}
	r.sorted = newSortedInputs(w, r.table)
	return r
}

func (r *reducer) Push(b *column.Batch) error {
	return inSlices(b, r.table.step, &r.table.slice, r.add)
}

func (r *reducer) add(b *column.Batch) error {
	r.table.prepare(b)
	if err := r.account.Hold(growthFactor * r.table.sizeWith()); err != nil {
		return err
	}
	groups := r.table.add(b)
	for _, input := range r.sorted {
		if err := input.add(b, groups); err != nil {
			return err
		}
	}
	return nil
}

func (r *reducer) flush() error {
	for _, input := range r.sorted {
		if err := input.drain(func() error { return r.account.Hold(r.table.size()) }); err != nil {
			return err
		}
	}
	return r.table.flush(r.next.Push)
}

func (r *reducer) EndPartition() error {
	if len(r.table.Keys) == 0 {
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	return r.next.EndPartition()
}

func (r *reducer) Finish() error {
	if err := r.flush(); err != nil {
		return err
	}
	for _, input := range r.sorted {
		input.close()
	}
	return r.next.Finish()
}
