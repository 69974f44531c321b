package run

import (
	"context"
	"time"

	"github.com/tenon/tenon/job/internal/exec"
	"github.com/tenon/tenon/storage"
)

// Timeline is when the tasks of a run's finished stages ran. It outlives the run, so its JSON may only gain fields.
type Timeline struct {
	Stages []StageTimeline `json:"stages"`
}

// StageTimeline is the attempts at one stage's tasks. One that was killed outright leaves no trace.
type StageTimeline struct {
	Name     string    `json:"name"`
	Attempts []Attempt `json:"attempts"`
}

const (
	outcomeWon    = "won"
	outcomeLost   = "lost" // to a duplicate, or to a repair
	outcomeFailed = "failed"
)

// Attempt is one try of a task.
type Attempt struct {
	Task        int       `json:"task"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished"`
	Outcome     string    `json:"outcome,omitempty"`
	RowsIn      int64     `json:"rowsIn"`
	BytesIn     int64     `json:"bytesIn"`
	RowsOut     int64     `json:"rowsOut"`
	PeakMemory  int64     `json:"peakMemory"` // of its process, so far
	MemoryLimit int64     `json:"memoryLimit"`
}

func (a *Attempt) finish(result *exec.Result, memoryLimit int64) {
	a.RowsIn, a.BytesIn, a.RowsOut = result.RowsIn, result.BytesIn, result.RowsOut
	a.Finished, a.PeakMemory, a.MemoryLimit = time.Now().UTC(), peakMemory(), memoryLimit
}

func (a *Attempt) as(outcome string) Attempt {
	marked := *a
	marked.Outcome = outcome
	return marked
}

func attemptsFolder(stageFolder string) string { return stageFolder + "attempts/" }

// recordUnused leaves a trace of an attempt that didn't count, if that is quickly done.
func (a *attempt) recordUnused(ctx context.Context, outcome string) {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	// Without the stage's record, the run has been cleaned up.
	if stage, err := getIfExists[struct{}](ctx, a.store, stageURL(a.folder)); stage != nil && err == nil {
		_, _ = createOrGet(ctx, a.store, attemptsFolder(a.folder)+a.commit.Nonce, new(a.commit.Attempt.as(outcome)))
	}
}

func (s *sealRecord) addUnusedAttempts(ctx context.Context, store storage.Store, stageFolder string) error {
	const maxAttempts = 1000
	var urls []string
	for object, err := range store.List(ctx, attemptsFolder(stageFolder)) {
		if err != nil {
			return err
		}
		urls = append(urls, object.URL)
		if len(urls) == maxAttempts {
			break
		}
	}
	attempts := make([]Attempt, len(urls))
	err := inParallel(ctx, len(urls), func(ctx context.Context, i int) error {
		attempt, err := get[Attempt](ctx, store, urls[i])
		if err == nil {
			attempts[i] = *attempt
		}
		return err
	})
	s.Attempts = append(s.Attempts, attempts...)
	return err
}

func (d *driver) timeline() *Timeline {
	t := new(Timeline)
	for _, seal := range d.validSeals() {
		t.Stages = append(t.Stages, StageTimeline{seal.Summary.Name, seal.Attempts})
	}
	return t
}

// ReadTimeline returns that of the finished run in a folder, or nil if it has none.
func ReadTimeline(ctx context.Context, store storage.Store, folder string) (*Timeline, error) {
	return getIfExists[Timeline](ctx, store, folder+timelineName)
}
