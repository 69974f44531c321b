package operator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// rangeInput returns rows of a key, a name, and two values, of which the second is mostly a little greater.
func rangeInput(r *rand.Rand, count, keys, values, length int) []row {
	rows := make([]row, count)
	for i := range rows {
		low := r.IntN(values)
		high := low + r.IntN(3) + r.IntN(2)*r.IntN(2)*r.IntN(2)*(r.IntN(values/4+1)-2)
		rows[i] = row{padded(r.IntN(keys), 0), padded(i, length), fmt.Sprintf("%05d", low),
			fmt.Sprintf("%05d", max(high, 0))}
		if at := r.IntN(60); at < 4 && at != 1 {
			rows[i][at] = null
		}
	}
	return rows
}

// holds is the model of a JoinRange.
func (q JoinRange) holds(probe, table row) bool {
	p, t := probe[q.Probe], table[q.Table]
	if p == null || t == null {
		return p == null && q.ProbeNullPasses || t == null && q.TableNullPasses
	}
	return p == t && !q.Strict || p != t && t > p == q.Above
}

func rangeCondition(t *testing.T, ranges []JoinRange) *expr.Predicate {
	t.Helper()
	var terms []*expr.Expr
	for _, q := range ranges {
		probe, table := expr.Column(expr.ID(q.Probe), column.Text.Type()),
			expr.Column(expr.ID(4+q.Table), column.Text.Type())
		op := map[bool]string{false: ">", true: "<"}[q.Above] + map[bool]string{false: "=", true: ""}[q.Strict]
		branches := []*expr.Expr{expr.Comparison(op, probe, table)}
		for value, passes := range map[*expr.Expr]bool{probe: q.ProbeNullPasses, table: q.TableNullPasses} {
			if isNull, _ := expr.Call(expr.OpIsNull, value); passes {
				branches = append(branches, isNull)
			}
		}
		terms = append(terms, expr.Or(branches...))
	}
	predicate, err := expr.CompilePredicate(expr.And(terms...), []expr.ID{2, 3, 6, 7})
	check(t, err)
	return predicate
}

func TestRangeJoinsAgreeWithAModelInAnyMemory(t *testing.T) {
	t.Parallel()
	swept := 0
	for seed := range uint64(70) {
		r := rand.New(rand.NewPCG(seed, 1))
		spec := specOfKind(joinKinds[seed%7], JoinInput{Types: textTypes(4), Keys: []int{0}[:r.IntN(2)]})
		spec.Tested = []int{2, 3, 6, 7}
		oneIn := func(n int) bool { return r.IntN(n) == 0 }
		for i := range 2 {
			spec.Ranges = append(spec.Ranges, JoinRange{
				Probe: 2 + r.IntN(2), Table: 2 + i, Above: i == 1 != oneIn(8), Strict: oneIn(2),
				ProbeNullPasses: oneIn(4), TableNullPasses: oneIn(4),
			})
		}
		if oneIn(5) {
			spec.Ranges = spec.Ranges[r.IntN(2):][:1]
		}
		spec.Condition = rangeCondition(t, spec.Ranges)
		keys, values := 1+r.IntN(3), 1+r.IntN(500)
		probes, table := rangeInput(r, r.IntN(200), keys, values, 6000), rangeInput(r, r.IntN(300), keys, values, 6000)
		got, spill := newCollector(t)
		build, probe := NewPartitionedJoin(got.workspace(t, spill, 64<<20, 256<<10<<(2*r.IntN(4))), spec, got)
		check(t, push(build, batchesOf(r, table, 10)))
		check(t, build.Finish())
		if probe.(*partitionedJoin).sweep != nil {
			swept++
		}
		check(t, feed(probe, batchesOf(r, probes, 10)...))
		got.checkDone(t)
		want := joinModel(spec.Returns, probes, table, func(p, t row) bool {
			return (len(spec.Probe.Keys) == 0 || sameKey(p, t)) &&
				!slices.ContainsFunc(spec.Ranges, func(q JoinRange) bool { return !q.holds(p, t) })
		})
		if slices.Sort(got.rows); !slices.Equal(got.rows, want) {
			t.Errorf("seed %d, %+v, %+v: got %d rows, want %d", seed, spec.Returns, spec.Ranges, len(got.rows),
				len(want))
		}
	}
	if swept < 15 {
		t.Errorf("only %d joins overflowed", swept)
	}
}

// The Condition here lets every pair pass, so the pairs are those that the index offers.
func TestARangeIndexOffersOnlyRowsThatMatch(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	spec := specOfKind(joinKinds[0], JoinInput{Types: textTypes(4)})
	spec.Ranges = []JoinRange{{Probe: 2, Table: 2},
		{Probe: 2, Table: 3, Above: true, Strict: true, TableNullPasses: true}}
	always, err := expr.CompilePredicate(expr.Bool(true), nil)
	check(t, err)
	spec.Tested, spec.Condition = []int{6, 7}, always
	hasNull := func(each row) bool { return each[2] == null }
	probes, rows := slices.DeleteFunc(rangeInput(r, 500, 1, 300, 0), hasNull), rangeInput(r, 500, 1, 300, 0)
	table := NewTableBuilder(spec, 0, nil, nil)
	for _, b := range batchesOf(r, rows, 100) {
		table.Add(b)
	}
	got, _ := newCollector(t)
	check(t, feed(NewBroadcastJoin(t.Context(), spec, table.Finish(1), got), batchesOf(r, probes, 100)...))
	want := joinModel(spec.Returns, probes, rows, func(p, t row) bool {
		return spec.Ranges[0].holds(p, t) && spec.Ranges[1].holds(p, t)
	})
	if slices.Sort(got.rows); !slices.Equal(got.rows, want) {
		t.Errorf("got %d pairs, want %d", len(got.rows), len(want))
	}
}
