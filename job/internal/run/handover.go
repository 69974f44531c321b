package run

import (
	"context"
	"slices"

	"github.com/tenon/tenon/job/internal/backlog"
)

// handover is a stage that a holding driver gives its worker as it is. Encoding and decoding a small stage's plan would
// take as long as its tasks, so the round is recorded while they run. Neither the driver nor they change the plan.
type handover struct {
	record *stageRecord
	// recorded waits for the round's records, which must precede a commit, and the planning of the next round.
	recorded func() error
}

// handOver releases a round at once, and records it in the background.
func (d *driver) handOver(ctx context.Context, url string, round *roundRecord, records []*stageRecord) {
	var failure error
	store, done := d.job.Store, make(chan struct{})
	recorded := func() error { <-done; return failure }
	for i := range round.Stages {
		round.Stages[i].handover = &handover{records[i], recorded}
	}
	go func() {
		defer close(done)
		var standing *roundRecord
		standing, failure = writeRound(ctx, store, url, round, records)
		if failure == nil && standing != round {
			failure = backlog.ErrOvertaken
		}
	}()
}

// take spares a worker the reading of its stage, if it is given one.
func (w *Worker) take(h *handover) {
	if w.handover = h; h != nil {
		for page, tasks := range slices.Collect(slices.Chunk(h.record.Stage.Tasks, TasksPerPage)) {
			w.pages[page] = tasks
		}
	}
}

// awaitRecords returns at once for a stage that was not handed over.
func (h *handover) awaitRecords() error {
	if h == nil {
		return nil
	}
	return h.recorded()
}
