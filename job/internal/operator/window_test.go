package operator

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tenon/tenon/job/internal/frame"
)

// windowModel takes rows of a partition's key, an order's key, a value and a default.
func windowModel(rows []row, calls []WindowCall) []string {
	var results []string
	var number, rank, denseRank int
	for i, each := range rows {
		if i == 0 || each[0] != rows[i-1][0] {
			number, denseRank = 0, 0
		}
		number++
		if number == 1 || each[1] != rows[i-1][1] {
			rank, denseRank = number, denseRank+1
		}
		result := row{each[2]}
		for _, call := range calls {
			value := map[string]int{"row_number": number, "rank": rank, "dense_rank": denseRank}[call.Ranking]
			switch source := i - int(call.N.Constant); {
			case call.Ranking != "":
				result = append(result, strconv.Itoa(value))
			case source >= 0 && source < len(rows) && rows[source][0] == each[0]:
				result = append(result, rows[source][call.Args[0]])
			case len(call.Args) > 1:
				result = append(result, each[call.Args[1]])
			default:
				result = append(result, null)
			}
		}
		results = append(results, short(result))
	}
	return results
}

func TestWindowsAgreeWithAModelInAnyMemory(t *testing.T) {
	t.Parallel()
	spilled := 0
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		count, length, partitionRows := 1+r.IntN(300), 0, 1+r.IntN(40)
		if seed%5 == 0 {
			count, length, partitionRows = 3000, 4000, 2500
		}
		var rows []row
		for i := range count {
			rows = append(rows, row{padded(i/partitionRows, 0), padded(i/3, 0), padded(i, length), padded(-i, 0)})
			if r.IntN(10) == 0 {
				rows[i][2] = null
			}
		}
		spec := WindowSpec{Input: textTypes(4), PartitionBy: []int{0}, OrderBy: []int{1}, Output: []int{2}}
		for i := range 1 + r.IntN(4) {
			call := WindowCall{Ranking: []string{"row_number", "rank", "dense_rank"}[r.IntN(3)]}
			if i == 0 || r.IntN(2) == 0 {
				offset := frame.Amount{Column: -1, Constant: int64((1 + r.IntN(partitionRows)) * (1 - 2*r.IntN(2)))}
				call = WindowCall{Call: frame.Call{Pick: frame.Behind, Args: []int{2, 3}[:1+r.IntN(2)], N: offset}}
			}
			spec.Calls, spec.Output = append(spec.Calls, call), append(spec.Output, 4+i)
		}
		got, spill := newCollector(t)
		w := got.workspace(t, spill, 16<<20, 5<<20)
		window, err := NewWindow(w, spec, got)
		check(t, err)
		check(t, feed(window, batchesOf(r, rows, 50)...))
		got.checkDone(t)
		if !slices.Equal(got.rows, windowModel(rows, spec.Calls)) || w.Pool.Free() != 16<<20 {
			t.Errorf("seed %d, %v: the rows differ, or only %d bytes are free", seed, spec.Calls, w.Pool.Free())
		}
		if got.spilled {
			spilled++
		}
	}
	if spilled < 2 {
		t.Errorf("only %d trials spilled", spilled)
	}
}

func TestAnUnknownWindowFunctionIsAnError(t *testing.T) {
	t.Parallel()
	next, spill := newCollector(t)
	spec := WindowSpec{Calls: []WindowCall{{Ranking: "ntile"}}}
	if _, err := NewWindow(next.workspace(t, spill, 1, 1), spec, next); err == nil {
		t.Error("it was accepted")
	}
}
