package operator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
	"github.com/tenon/tenon/job/internal/memory"
)

// encodedKeys makes batches of three keys. The first two are of one table, and sometimes share their indices.
type encodedKeys struct {
	*rand.Rand
	types        []column.Type
	dictionaries [3]*column.Dictionary
}

func (k *encodedKeys) next() *column.Batch {
	if k.dictionaries[0] == nil || k.IntN(30) == 0 {
		entries := []int{1, 5, 900}[k.IntN(3)]
		for i, t := range k.types {
			if i < 2 || k.dictionaries[i] == nil || k.IntN(2) == 0 {
				values := columntest.Values(k.Rand, t, entries)
				k.dictionaries[i] = &column.Dictionary{Values: columntest.Flat(k.Rand, t, values)}
			}
		}
	}
	b := column.NewBatch(k.types)
	b.Rows = 1 + k.IntN(300)
	var indices []uint32
	for i, v := range b.Columns {
		if i != 1 || k.IntN(5) == 0 {
			indices = columntest.Rows(k.Rand, k.dictionaries[i].Values.Len, b.Rows)
		}
		var nulls []bool
		for hasNulls := k.IntN(8) == 0; hasNulls && len(nulls) < b.Rows; {
			nulls = append(nulls, k.IntN(4) == 0)
		}
		v.SetDictionary(k.dictionaries[i], indices, nulls)
	}
	if k.IntN(2) == 0 {
		return b
	}
	selected := new(column.Batch)
	selected.SetSelection(b, columntest.Rows(k.Rand, b.Rows, b.Rows))
	return selected
}

func TestCodesFindTheGroupsThatValuesDo(t *testing.T) {
	cached := 0
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		keys := encodedKeys{Rand: r}
		for range 3 {
			keys.types = append(keys.types, []column.Kind{column.Text, column.Int32, column.Boolean}[r.IntN(3)].Type())
		}
		table := newGroupTable(AggregateSpec{Input: keys.types, Keys: []int{0, 1, 2}})
		for range 150 {
			if r.IntN(60) == 0 {
				check(t, table.flush(func(*column.Batch) error { return nil }))
			}
			b := keys.next()
			table.prepare(b)
			cached += b.Rows - table.novel.Rows
			for row, group := range table.add(b) {
				for i, v := range b.Columns {
					if !column.Equal(v, row, table.index.keys.Columns[i], int(group)) {
						t.Fatalf("seed %d: row %d is in a group of another key %d", seed, row, i)
					}
				}
			}
		}
	}
	if cached < 100_000 {
		t.Errorf("the cache knew only %d rows", cached)
	}
}

func TestAShortlistKeepsTheFirstRowsOfEachKey(t *testing.T) {
	dropped := 0
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 0))
		of := slices.DeleteFunc(columntest.Leaves(), func(t column.Type) bool { return !t.IsKey() })
		spec := ShortlistSpec{
			Input: []column.Type{column.Boolean.Type(), of[int(seed)%len(of)], column.Int32.Type()}, Keys: []int{0},
			OrderBy: 1, Order: column.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0},
			Count: 1 + r.IntN(5), Dense: r.IntN(2) == 0,
		}
		const rows = 200
		b := &column.Batch{Rows: rows, Columns: []*column.Vector{nil, nil, column.NewVector(spec.Input[2])}}
		for i := range 2 {
			b.Columns[i], _ = columntest.Vector(r, spec.Input[i], rows)
		}
		column.Ascending(column.Extend[uint32](b.Columns[2], rows), rows)
		kept := make([]bool, rows)
		check(t, NewShortlist(spec, memory.NewPool(1<<20).Account("", 1<<20), emitter(func(b *column.Batch) error {
			setAll(kept, column.Values[uint32](b.Columns[2]))
			return nil
		})).Push(b))
		order := column.NewVector(column.Binary.Type())
		column.AppendOrderKeys(order, b.Flat().Columns[1:2], []column.Order{spec.Order}, rows)
		for _, row := range rowsWhere(nil, kept, false) {
			var before []string
			for other := range rows {
				if key := string(order.Bytes(other)); key < string(order.Bytes(int(row))) &&
					column.Equal(b.Columns[0], other, b.Columns[0], int(row)) &&
					(!spec.Dense || !slices.Contains(before, key)) {
					before = append(before, key)
				}
			}
			if dropped++; len(before) < spec.Count {
				t.Fatalf("seed %d, %+v: row %d was dropped, with only %d before it", seed, spec, row, len(before))
			}
		}
	}
	if dropped < 5000 {
		t.Errorf("only %d rows were dropped", dropped)
	}
}
