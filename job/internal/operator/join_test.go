package operator

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/column/columntest"
)

var joinKinds = []JoinRows{
	{Pairs: true},
	{Pairs: true, UnmatchedProbe: true},
	{Pairs: true, UnmatchedTable: true},
	{Pairs: true, UnmatchedProbe: true, UnmatchedTable: true},
	{MatchedProbe: true},
	{UnmatchedProbe: true},
	{Marked: true},
}

// specOfKind returns a join of two like inputs that has the output of joinModel.
func specOfKind(returns JoinRows, input JoinInput) JoinSpec {
	spec := JoinSpec{Probe: input, Table: input, Strict: input.Keys, Returns: returns, Output: []int{1}}
	if returns.Pairs {
		spec.Output = []int{1, len(input.Types) + 1}
	} else if returns.Marked {
		spec.Output = []int{1, 2 * len(input.Types)}
	}
	return spec
}

func sameKey(a, b row) bool { return a[0] == b[0] && a[0] != null }

// joinModel joins rows of a key and a value, and returns both values, or the probing one and any mark.
func joinModel(returns JoinRows, probe, table []row, match func(probe, table row) bool) []string {
	var results []string
	add := func(values ...string) { results = append(results, short(values)) }
	tableMatched := make([]bool, len(table))
	for _, p := range probe {
		matched := false
		for i, each := range table {
			if match(p, each) {
				matched, tableMatched[i] = true, true
				if returns.Pairs {
					add(p[1], each[1])
				}
			}
		}
		switch {
		case returns.Marked:
			add(p[1], strconv.FormatBool(matched))
		case returns.Pairs && !matched && returns.UnmatchedProbe:
			add(p[1], null)
		case !returns.Pairs && matched == returns.MatchedProbe:
			add(p[1])
		}
	}
	for i, each := range table {
		if returns.UnmatchedTable && !tableMatched[i] {
			add(null, each[1])
		}
	}
	slices.Sort(results)
	return results
}

func joinInput(r *rand.Rand, partition, count, keys, length int) []row {
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{padded(1000*partition+r.IntN(keys), length), padded(i, length)}
		if r.IntN(20) == 0 {
			rows[i][0] = null
		}
	}
	return rows
}

func TestJoinsAgreeWithAModelInAnyMemory(t *testing.T) {
	t.Parallel()
	spilled := 0
	for seed := range uint64(84) {
		r := rand.New(rand.NewPCG(seed, 0))
		spec := specOfKind(joinKinds[seed%7], JoinInput{Types: textTypes(2), Keys: []int{0}})
		var probes, tables [3][]row
		keys := 1 + r.IntN(400)
		for i := range probes {
			probes[i] = joinInput(r, i, r.IntN(3)*r.IntN(60), keys, 100)
			tables[i] = joinInput(r, i, r.IntN(3)*r.IntN(200), keys, 100)
		}
		got, spill := newCollector(t)
		spill.BatchBytes = 2000
		strategy := r.IntN(3)
		if spec.Returns.UnmatchedTable {
			strategy = 0
		}
		w := got.workspace(t, spill, 2<<20, 24<<10<<r.IntN(4))
		whole := batchesOf(r, slices.Concat(tables[:]...), 30)
		var probe Operator
		var build Operator = emitter(func(*column.Batch) error { return nil })
		switch strategy {
		case 0:
			build, probe = NewPartitionedJoin(w, spec, got)
		case 1:
			read := func(emit column.Emit) error { return push(emitter(emit), whole) }
			probe = NewReplayingJoin(w, spec, read, true, got)
		default:
			table := NewTableBuilder(spec, 0, nil, nil)
			var adding sync.WaitGroup
			for _, b := range whole {
				adding.Go(func() { table.Add(b) })
			}
			adding.Wait()
			probe = NewBroadcastJoin(t.Context(), spec, table.Finish(3), got)
		}
		for i := range probes {
			before := len(got.rows)
			check(t, push(build, batchesOf(r, tables[i], 30)))
			check(t, build.EndPartition())
			check(t, push(probe, batchesOf(r, probes[i], 30)))
			check(t, probe.EndPartition())
			want := joinModel(spec.Returns, probes[i], tables[i], sameKey)
			if !slices.Equal(slices.Sorted(slices.Values(got.rows[before:])), want) || len(got.ends) != i+1 {
				t.Fatalf("seed %d, strategy %d, %+v: partition %d is wrong", seed, strategy, spec.Returns, i)
			}
		}
		check(t, build.Finish())
		check(t, probe.Finish())
		got.checkDone(t)
		if len(got.rows) != got.ends[2] || spoolBytes(probe) != 0 {
			t.Errorf("seed %d: rows came after the last partition, or spools hold %d bytes", seed, spoolBytes(probe))
		}
		if got.spilled && strategy == 0 {
			spilled++
		}
	}
	if spilled < 10 {
		t.Errorf("only %d partitioned joins spilled", spilled)
	}
}

func spoolBytes(join Operator) int {
	switch j := join.(type) {
	case *partitionedJoin:
		return j.spillAccount.Held()
	case *replayingJoin:
		return j.spillAccount.Held()
	}
	return 0
}

// A table of many megabytes holds its rows as records.
func TestALargeBroadcastTableJoinsLikeASmallOne(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		types := []column.Type{[]column.Kind{column.Text, column.Int64}[seed%2].Type()}
		for len(types) < 5 {
			types = append(types, columntest.Type(r, 0))
		}
		const rows = 3000
		b, keys := &column.Batch{Rows: rows}, column.NewVector(types[0])
		for row := range int64(rows) {
			keys.AppendScalar(column.ScalarOf(row/int64(1+seed/2%2*2)|0x41<<56), 1)
		}
		sizes := []int64{int64(keys.Size()) + 16<<20}
		for b.Columns = []*column.Vector{keys}; len(b.Columns) < len(types); {
			v, _ := columntest.Vector(r, types[len(b.Columns)], rows)
			b.Columns, sizes = append(b.Columns, v), append(sizes, int64(v.Size()))
		}
		spec := JoinSpec{
			Probe: JoinInput{types[:1], []int{0}}, Table: JoinInput{types, []int{0}}, Returns: JoinRows{Pairs: true},
			Output: []int{0, 5, 3, 1, 2, 4},
		}
		probe := &column.Batch{Rows: 2 * rows, Columns: []*column.Vector{column.NewVector(types[0])}}
		for range probe.Rows {
			probe.Columns[0].AppendScalar(column.ScalarOf(r.Int64N(rows*3/2)|0x41<<56), 1)
		}
		var results [2][]string
		for i := range results {
			spec.Refers = i == 0
			builder := NewTableBuilder(spec, rows, sizes, nil)
			check(t, inSlices(b, 700, new(column.Batch), func(b *column.Batch) error { builder.Add(b); return nil }))
			table := builder.Finish(2)
			check(t, inSlices(probe, column.BatchRows, new(column.Batch),
				NewBroadcastJoin(t.Context(), spec, table, emitter(func(b *column.Batch) error {
					for row := range b.Rows {
						results[i] = append(results[i], keyOf(b.Columns, row))
					}
					return nil
				})).Push))
			if (table.index.records != nil) != (i == 1) {
				t.Fatalf("seed %d: table %d has the wrong layout", seed, i)
			}
		}
		if len(results[0]) < rows || !slices.Equal(results[0], results[1]) {
			t.Errorf("seed %d, %v: %d rows differ from %d", seed, types, len(results[1]), len(results[0]))
		}
	}
}
