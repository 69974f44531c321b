package job

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon/tenon/storage"
)

// someStages is a kubernetes.smallStageSize that leaves some stages of a lake's job to the driver, and not others.
const someStages = 1000

type commitFinder = func(stage int) (map[int]time.Duration, error)

// eachUnfinished calls start for each task that has not committed, and then checks that all have.
func eachUnfinished(stages []Stage, committed commitFinder, start func(stage, task int) error) error {
	for i, stage := range stages {
		done, err := committed(i)
		for task := 0; task < stage.Tasks && err == nil; task++ {
			if _, found := done[task]; !found {
				err = start(i, task)
			}
		}
		if err == nil {
			done, err = committed(i)
		}
		if err == nil && len(done) < stage.Tasks {
			err = errors.New("the commits are gone, as the run has ended")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overtakingScheduler has a backup run the whole of each stage's first task, just as the first attempt is to commit.
type overtakingScheduler struct {
	*lake
	store   storage.Store
	started []Stage // once for each task
}

// commitHook calls before ahead of a commit.
type commitHook struct {
	storage.Store
	before func() error
}

func (h commitHook) Create(ctx context.Context, url string, data []byte) error {
	if strings.Contains(url, "/commits/") {
		if err := h.before(); err != nil {
			return err
		}
	}
	return h.Store.Create(ctx, url, data)
}

func (s *overtakingScheduler) Schedule(ctx context.Context, stages []Stage, committed commitFinder) error {
	return eachUnfinished(stages, committed, func(i, task int) error {
		s.started = append(s.started, stages[i])
		return s.attempt(ctx, commitHook{s.store, func() error {
			if task > 0 {
				return nil
			}
			return s.attempt(ctx, s.store, stages[i], task)
		}}, stages[i], task)
	})
}

// racingScheduler starts each task as a process of its own, and backs it up if it is slow to commit. It waits for no
// process, so they run on into later rounds, and past the run's end.
type racingScheduler struct {
	*schedule
	store storage.Store
}

func (s racingScheduler) Schedule(ctx context.Context, stages []Stage, committed commitFinder) error {
	return eachUnfinished(stages, committed, func(i, task int) error {
		s.spawn(12, func(store storage.Store) { _ = s.attempt(s.t.Context(), store, stages[i], task) })
		for range s.intN(400) {
			runtime.Gosched()
		}
		done, err := committed(i)
		if _, found := done[task]; found || err != nil {
			return err
		}
		return s.attempt(ctx, s.store, stages[i], task)
	})
}

func TestTheDriverRunsTheSmallStages(t *testing.T) {
	var elsewhere []int
	for _, size := range []int64{0, someStages, 1 << 20} {
		l := newLake(t, outputKinds[0])
		l.smallStages = &size
		opts, finished := l.options("new", l.reliable()), map[string]bool{}
		opts.OnProgress = func(p Progress) { finished[p.Stage] = p.Done == p.Tasks && p.Rows > 0 }
		result, err := Run(t.Context(), l.spec("new"), opts)
		if err != nil {
			t.Fatal(err)
		}
		l.checkPublished("new")
		for _, stage := range result.Stages {
			if !finished[stage.Name] {
				t.Errorf("%d bytes: the progress of %s never reached its end", size, stage.Name)
			}
		}
		elsewhere = append(elsewhere, len(slices.Compact(opts.Scheduler.(*overtakingScheduler).started)))
	}
	if elsewhere[0] <= elsewhere[1] || elsewhere[1] == 0 || elsewhere[2] != 0 {
		t.Errorf("with ever larger small stages, the scheduler got %v", elsewhere)
	}
}

func TestAStageThatIsSlowInTheDriverGoesToTheSchedulerWithWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, outputKinds[0])
		l.smallStages = new(int64(1 << 20))
		var once sync.Once
		opts := l.options("new", l.through(func(kind, url string, do func() error) (err error) {
			if kind == "create" && strings.HasSuffix(url, "/commits/1") {
				once.Do(func() {
					time.Sleep(time.Minute)
					err = context.DeadlineExceeded
				})
			}
			if err != nil {
				return err
			}
			return do()
		}))
		if _, err := Run(t.Context(), l.spec("new"), opts); err != nil {
			t.Fatal(err)
		}
		l.checkPublished("new")
		l.checkNoLeftovers()
		var started []string
		for _, stage := range opts.Scheduler.(*overtakingScheduler).started {
			started = append(started, stage.Name)
		}
		// Each of the first round's two stages has two tasks.
		if !slices.Equal(started, []string{"1-map-t", "2-map-t", "2-map-t"}) {
			t.Errorf("the scheduler ran tasks of %v", started)
		}
	})
}
