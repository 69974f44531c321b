package job

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon/tenon/storage"
)

func newHoldingLake(t *testing.T, output Output) *lake {
	l := newLake(t, output)
	l.holdFor = heldToTheEnd
	return l
}

func isHeld(url string) bool {
	return slices.ContainsFunc([]string{"/rounds/", "/stages/", "/data/"}, func(folder string) bool {
		return strings.Contains(url, folder) && !strings.HasSuffix(url, folder)
	})
}

// afterStages returns an OnProgress that calls do once so many stages have finished.
func afterStages(count int, do func()) func(Progress) {
	finished, once := map[string]bool{}, sync.OnceFunc(do)
	return func(p Progress) {
		if p.Done == p.Tasks {
			finished[p.Stage] = true
		}
		if len(finished) == count {
			once()
		}
	}
}

// interruptAfter runs the run "new" until so many stages have finished.
func (l *lake) interruptAfter(stages int, store storage.Store, before func()) {
	l.t.Helper()
	ctx, cancel := context.WithCancel(l.t.Context())
	opts := l.options("new", store)
	opts.OnProgress = afterStages(stages, func() { before(); cancel() })
	if _, err := Run(ctx, l.spec("new"), opts); err == nil || errors.Is(err, ErrInvalid) {
		l.t.Fatalf("the interrupted run gave %v", err)
	}
}

// resume finishes the run "new", and returns the stages that it had to run.
func (l *lake) resume() []string {
	l.t.Helper()
	ran, opts := map[string]bool{}, l.options("new", l.reliable())
	opts.OnProgress = func(p Progress) { ran[p.Stage] = true }
	if _, err := Run(l.t.Context(), l.spec("new"), opts); err != nil {
		l.t.Fatal(err)
	}
	l.checkPublished("new")
	l.checkNoLeftovers()
	return slices.Sorted(maps.Keys(ran))
}

func TestAShortRunNeverTouchesWhatItHolds(t *testing.T) {
	l := newHoldingLake(t, outputKinds[0])
	store := l.through(func(kind, url string, do func() error) error {
		if isHeld(url) {
			t.Errorf("%s %s", kind, url)
		}
		return do()
	})
	if _, err := Run(t.Context(), l.spec("new"), l.options("new", store)); err != nil {
		t.Fatal(err)
	}
	l.checkPublished("new")
	l.checkNoLeftovers()
}

func TestAnInterruptKeepsHeldTasksAndAKillLosesThem(t *testing.T) {
	all := newHoldingLake(t, outputKinds[0]).resume()
	for killed, want := range map[bool]int{false: len(all) - 2, true: len(all)} {
		l, dead := newHoldingLake(t, outputKinds[0]), atomic.Bool{}
		l.interruptAfter(2, l.through(func(_, _ string, do func() error) error {
			if dead.Load() {
				return errCrashed
			}
			return do()
		}), func() { dead.Store(killed) })
		if ran := l.resume(); len(ran) != want {
			t.Errorf("killed: %t: resuming ran %v of %v", killed, ran, all)
		}
	}
}

func TestACrashAtEveryWriteOfWhatWasHeld(t *testing.T) {
	for number := int64(2); ; number++ {
		l, count := newHoldingLake(t, outputKinds[2]), new(atomic.Int64)
		crash := crashAt(number/2, number%2 == 1, count)
		l.interruptAfter(2, l.through(func(kind, url string, do func() error) error {
			if isHeld(url) || count.Load() >= number/2 {
				return crash(kind, url, do)
			}
			return do()
		}), func() {})
		l.resume()
		if count.Load() < number/2 {
			if number < 30 {
				t.Errorf("only %d writes were held", count.Load())
			}
			return
		}
	}
}

// pausedAt returns a store on which the first creation of a record waits for a function.
func (l *lake) pausedAt(name string, meanwhile func()) storage.Store {
	once := sync.OnceFunc(meanwhile)
	return l.through(func(kind, url string, do func() error) error {
		if kind == "create" && path.Base(url) == name {
			once()
		}
		return do()
	})
}

func TestAHoldingDriverIsOvertaken(t *testing.T) {
	for _, output := range outputKinds {
		for _, at := range []string{"plan", "decision"} {
			for _, finishes := range []bool{false, true} {
				l := newHoldingLake(t, output)
				store := l.pausedAt(at, func() { // The other driver holds its records too, if it is the first to plan.
					if finishes {
						l.finish("new")
					} else {
						l.interruptAfter(2, l.reliable(), func() {})
					}
				})
				result, err := Run(t.Context(), l.spec("new"), l.options("new", store))
				if err != nil || result.Output.Rows != lakeIDs {
					t.Fatalf("at the %s, the other finishing: %t: got %+v, %v", at, finishes, result, err)
				}
				l.checkPublished("new")
				l.checkNoLeftovers()
			}
		}
	}
}

func TestAHeldRoundThatLosesIsGivenUp(t *testing.T) {
	l := newLake(t, outputKinds[2])
	lost := make(chan struct{})
	opts := l.options("new", l.pausedAt("0", func() {
		defer close(lost)
		l.interruptAfter(1, l.reliable(), func() {})
	}))
	opts.holdFor, opts.OnProgress = new(writtenBehind), afterStages(1, func() { <-lost })
	if _, err := Run(t.Context(), l.spec("new"), opts); err != nil {
		t.Fatal(err)
	}
	l.checkPublished("new")
	l.checkNoLeftovers()
}

func TestAHoldingDriverIsNotGivenAnotherJobsResult(t *testing.T) {
	l := newHoldingLake(t, outputKinds[2])
	store := l.pausedAt("plan", func() { l.interruptAfter(1, l.reliable(), func() {}) })
	_, err := Run(t.Context(), l.spec("other"), l.options("new", store))
	if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "the param tag changed") {
		t.Errorf("got %v", err)
	}
	l.resume()
}

func TestAStoreThatIgnoresConditionsIsRefusedBeforeAnyWrite(t *testing.T) {
	for _, holdFor := range []time.Duration{writtenAtOnce, heldToTheEnd} {
		l := newLake(t, outputKinds[0])
		l.holdFor = holdFor
		_, err := Run(t.Context(), l.spec("new"), l.options("new", l.through(func(_, _ string, do func() error) error {
			if err := do(); !errors.Is(err, storage.ErrExists) {
				return err
			}
			return nil
		})))
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "ignores conditional writes") {
			t.Errorf("got %v", err)
		}
		if left := l.below(lakeWork); len(left)+len(l.uploads) > 0 {
			t.Errorf("the run left %v and %v", left, l.uploads)
		}
	}
}
