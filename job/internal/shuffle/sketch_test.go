package shuffle

import (
	"math"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

func TestSketchesCountTheDistinctHashesOfAllTheirParts(t *testing.T) {
	for _, distinct := range []int{1, 10, 300, 700, 5000, 400_000} {
		hashes := make([]uint64, distinct)
		for i := range hashes {
			hashes[i] = column.Mix(0, uint64(i))
		}
		rows, first, second := column.Ascending(nil, distinct), NewSketch(), NewSketch()
		first.Add(hashes, rows[:distinct*2/3])
		second.Add(hashes, rows[distinct/3:])
		if got := Sketch(nil).With(first).With(nil).With(second).Count(); math.Abs(got/float64(distinct)-1) > 0.2 {
			t.Errorf("%d hashes count as %.0f", distinct, got)
		}
	}
}
