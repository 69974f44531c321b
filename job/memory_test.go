package job

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/fault"
)

// longSortKeys orders two rows by keys of 14 MB each.
func longSortKeys(t *testing.T, resources Resources) Spec {
	var terms []string
	for i := range 140 {
		terms = append(terms, fmt.Sprintf("s || '%d'", i))
	}
	table := csvTable(t, nil, "id,s", "1,"+strings.Repeat("y", 100_000), "2,"+strings.Repeat("x", 100_000))
	return Spec{
		Tables: map[string]Table{"t": table}, Query: "SELECT id FROM t ORDER BY " + strings.Join(terms, ", "),
		Resources: resources, Work: t.TempDir(),
	}
}

func TestMoreCoresNeverMakeAJobRunOutOfMemory(t *testing.T) {
	t.Parallel()
	rows, _ := runRows(t, longSortKeys(t, Resources{Memory: 192 << 20, CPU: 8}))
	if !slices.Equal(rows, []string{"2", "1"}) {
		t.Errorf("got %v", rows)
	}
}

func TestWhatCannotFitIsRefusedByName(t *testing.T) {
	t.Parallel()
	spec := longSortKeys(t, Resources{Memory: 64 << 20, CPU: 8})
	_, err := Run(t.Context(), &spec, Options{Stdout: io.Discard})
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), "resources.memory") {
		t.Errorf("got %v", err)
	}
}

func TestWhateverSpillsKeepsToTheDiskLimit(t *testing.T) {
	t.Parallel()
	rows := []string{"id,one,s"}
	for id := range 40_000 {
		rows = append(rows, fmt.Sprintf("%d,1,%s", id, strings.Repeat(fmt.Sprintf("%08d", id), 100)))
	}
	table := csvTable(t, nil, rows...)
	for name, c := range map[string]struct {
		query       string
		partitionBy []string
	}{
		"a window": {query: "SELECT max(s) OVER (ORDER BY id ROWS BETWEEN 9 PRECEDING AND 99 FOLLOWING) m FROM t"},
		"a join": {
			query: "SELECT a.s, b.s AS other FROM t a FULL JOIN t b ON a.one = b.one AND a.id < b.id - 39990",
		},
		"a quantile":  {query: "SELECT one, median(s) m FROM t GROUP BY one"},
		"a partition": {query: "SELECT id % 200 AS k, s FROM t", partitionBy: []string{"k"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for disk, fits := range map[int64]bool{64 << 10: false, 1 << 30: true} {
				_, err := Run(t.Context(), &Spec{
					Tables: map[string]Table{"t": table}, Query: c.query, Work: t.TempDir(),
					Output:    &Output{URL: t.TempDir() + "/out/", PartitionBy: c.partitionBy},
					Resources: Resources{Memory: 64 << 20, CPU: 1, Disk: disk},
				}, Options{})
				refused := fault.IsInvalid(err) && strings.Contains(err.Error(), "resources.disk")
				if fits && err != nil || !fits && !refused {
					t.Errorf("with %d bytes: %v", disk, err)
				}
			}
		})
	}
}
