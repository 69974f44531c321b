package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/memory"
)

// A reader that holds one byte at a time never takes the quick way.
func TestStructsAreSkippedAlikeInBothWays(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 8))
	f := footerOf(t, encode(t, randomTable(rng, flatTypes[:6], 100), "", 1<<20, 100))
	group := f.encoded[f.Groups[0].encoded.start-f.dataEnd : f.Groups[0].encoded.end-f.dataEnd]
	var refused int
	const cases = 2000
	for i := range cases {
		data := slices.Clone(group)
		data[rng.IntN(len(data))] = byte(rng.Uint32())
		skipped := func(step int) *thriftReader {
			r := &thriftReader{r: bytes.NewReader(data), step: step, end: int64(len(data)), kind: thriftStruct}
			r.meter = &meter{Meter: memory.NewMeter(unlimited(), nil)}
			r.skip()
			return r
		}
		quick, slow := skipped(len(data)), skipped(1)
		if (quick.err == nil) != (slow.err == nil) || slow.err == nil && quick.offset() != slow.offset() {
			t.Fatalf("case %d: it ends at %d with %v, or at %d with %v",
				i, quick.offset(), quick.err, slow.offset(), slow.err)
		}
		if slow.err != nil {
			refused++
		}
	}
	if refused == 0 || refused == cases {
		t.Errorf("%d of %d were refused", refused, cases)
	}
}
