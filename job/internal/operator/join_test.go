package operator

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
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
