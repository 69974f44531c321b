package run

import (
	"context"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/physical"
)

func TestASmallStageThatNeedsMoreMemoryIsLeftToRunAlone(t *testing.T) {
	stages := []Stage{{Name: "hungry", Small: true}, {Name: "large"}, {Name: "modest", Small: true}}
	run := func(_ context.Context, stage Stage, r physical.Resources) error {
		if r.Memory != 512<<20 || !stage.Small {
			t.Errorf("%s ran with %d bytes", stage.Name, r.Memory)
		}
		if stage.Name == "hungry" {
			return memory.ErrExhausted
		}
		return nil
	}
	for bytes, want := range map[int64][]Stage{1 << 30: stages[:2], 256 << 20: stages} {
		left, err := runSmallStages(t.Context(), stages, physical.Resources{Memory: bytes}, run)
		if err != nil || !slices.Equal(left, want) {
			t.Errorf("with %d bytes, %v was left: %v", bytes, left, err)
		}
	}
}
