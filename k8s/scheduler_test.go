package k8s

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"pgregory.net/rapid"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/storage"
)

func TestStagesShareTheParallelism(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, limit := range []int{1, 2, 7} {
			// A pod that has committed holds no place, so here it ends at once.
			c := newFakeCluster(func(p *fakePod) {
				if p.commitAfter(2 * time.Second) {
					p.exit(corev1.PodSucceeded, 0, "")
				}
			})
			stages := stagesOf(30, 1, 0, 5)
			if _, err := c.newDriver(t, job.Resources{Parallelism: limit}).run(t.Context(), stages); err != nil {
				t.Fatal(err)
			}
			largest := *c.jobs[stageJobName("test", stages[0])].Spec.Parallelism
			if len(c.pods) != 36 || c.mostAtWork != limit || int(largest) != limit || c.created != 3 || c.deleted > 0 {
				t.Errorf("limit %d: %d pods of %d Jobs, with %d at once and %d for the last stage",
					limit, len(c.pods), c.created, c.mostAtWork, largest)
			}
		}
	})
}

func TestARoundEndsWithItsCommitsAndNotWithItsPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(healthy)
		_, err := c.newDriver(t, job.Resources{}).run(t.Context(), stagesOf(3, 2))
		if err != nil || len(c.live()) != 5 || c.deleted > 0 {
			t.Errorf("%d pods have yet to end, and %d Jobs were deleted: %v", len(c.live()), c.deleted, err)
		}
	})
}

func TestAResumedStageStartsOnlyItsUnfinishedTasks(t *testing.T) {
	for tasks, finished := range map[int]func(task int) bool{
		18:               func(task int) bool { return task%7 != 2 },
		4*mostRanges + 9: func(task int) bool { return task%4 != 0 }, // too scattered for one Job
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newFakeCluster(healthy)
			var want, got []int
			for task := range tasks {
				if finished(task) {
					c.commitsOf("ref-0")[task] = time.Second
				} else {
					want = append(want, task)
				}
			}
			_, err := c.newDriver(t, job.Resources{Parallelism: 5000}).run(t.Context(), stagesOf(tasks))
			for _, p := range c.pods {
				got = append(got, p.task)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%d pods ran for %d tasks: %v", len(got), len(want), err)
			}
		})
	}
}

func TestTasksSurviveTheirText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, -1, rapid.ID).Draw(t, "tasks")
		slices.Sort(tasks)
		text, count := formatTasks(tasks)
		if got, err := parseTasks(text); err != nil || count != len(tasks) || !slices.Equal(got, tasks) {
			t.Fatalf("%q gives %v, %v", text, got, err)
		}
	})
}

func TestWhatAnInterruptedDriverLeaves(t *testing.T) {
	for name, c := range map[string]struct {
		replaced         bool
		meanwhile        time.Duration
		failure          string
		next             job.Resources
		created, deleted int
	}{
		"a Job is adopted":              {replaced: true, created: 1},
		"also by a driver that is late": {replaced: true, meanwhile: handoverLease, created: 1},
		"but it doesn't wait for ever":  {replaced: true, meanwhile: 2 * handoverLease, created: 2, deleted: 1},
		"with no successor, it stops":   {created: 2, deleted: 1},
		"new resources replace it": {
			replaced: true, next: job.Resources{Memory: 1 << 32}, created: 2, deleted: 1,
		},
		"a failed one is tried afresh": {
			replaced: true, failure: batchv1.JobReasonMaxFailedIndexesExceeded, created: 2, deleted: 1,
		},
		"and so is one that was refused": {
			replaced: true, failure: batchv1.JobReasonPodFailurePolicy, created: 2, deleted: 1,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			cluster := newFakeCluster(func(p *fakePod) { p.workFor(time.Hour) })
			first := cluster.newDriver(t, job.Resources{})
			first.replaced = c.replaced
			if _, err := first.run(ctx, stagesOf(5)); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s: %v", name, err)
			}
			for _, j := range cluster.jobs {
				if c.failure != "" {
					cluster.fail(j, c.failure)
				}
			}
			time.Sleep(c.meanwhile)
			_, err := cluster.newDriver(t, c.next).run(t.Context(), stagesOf(5))
			if err != nil || cluster.created != c.created || cluster.deleted != c.deleted {
				t.Errorf("%s: %d Jobs created and %d deleted: %v", name, cluster.created, cluster.deleted, err)
			}
		})
	}
}

// deafAPI is Kubernetes to a driver that has been killed.
type deafAPI struct{ api }

func (deafAPI) getJob(context.Context, string) (*batchv1.Job, error) { return nil, errors.New("dead") }

func TestTheJobOfAKilledDriverStopsWithinItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, kill := context.WithCancel(t.Context())
		defer kill()
		c := newFakeCluster(nil)
		d := c.newDriver(t, job.Resources{})
		c.kubelet = func(p *fakePod) {
			if p.run(); p.age() > time.Hour {
				d.api = deafAPI{c}
				kill()
			}
		}
		_, err := d.run(ctx, stagesOf(2))
		if !errors.Is(err, context.Canceled) || len(c.live()) != 2 || c.created != 1 {
			t.Fatalf("%d Jobs, with %d pods: %v", c.created, len(c.live()), err)
		}
		time.Sleep(lease + time.Second)
		if len(c.live()) > 0 {
			t.Error("the pods run on")
		}
	})
}

func TestAFailureGivesThePodsOwnCause(t *testing.T) {
	for want, c := range map[string]struct {
		end             func(*fakePod)
		invalid, denied bool
	}{
		"pod task-1-0: a.parquet is damaged": {
			end: func(p *fakePod) { p.exit(corev1.PodFailed, exitInvalid, "a.parquet is damaged") }, invalid: true,
		},
		"pod task-1-0: wrong password": {
			end:     func(p *fakePod) { p.exit(corev1.PodFailed, exitInvalid, deniedMark+"wrong password") },
			invalid: true, denied: true,
		},
		"pod task-1-3: OOMKilled at its limit of 1Gi": {end: func(p *fakePod) {
			p.exit(corev1.PodFailed, 137, "")
			p.Status.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled"
		}},
		"the Job's words": {end: func(p *fakePod) { p.cluster.fail(p.job, batchv1.JobReasonMaxFailedIndexesExceeded) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := newFakeCluster(func(p *fakePod) {
				if p.workFor(time.Hour); p.ref() == "ref-1" && p.task == 1 && p.age() > time.Second {
					c.end(p)
				}
			})
			d := cluster.newDriver(t, job.Resources{})
			d.replaced = true
			_, err := d.run(t.Context(), stagesOf(9, 2))
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, job.ErrInvalid) != c.invalid ||
				errors.Is(err, storage.ErrDenied) != c.denied {
				t.Errorf("got %v, want %q", err, want)
			}
			if cluster.deleted != 1 || cluster.jobs[stageJobName("test", stagesOf(9, 2)[1])] == nil {
				t.Errorf("only the failed Job should stay, but there are %d", len(cluster.jobs))
			}
		})
	}
}

func TestPodsThatSucceedWithoutCommittingFailTheStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(func(p *fakePod) { p.exit(corev1.PodSucceeded, 0, "") })
		_, err := c.newDriver(t, job.Resources{}).run(t.Context(), stagesOf(2))
		if err == nil || !strings.Contains(err.Error(), "task 0 has no commit") {
			t.Error(err)
		}
	})
}

func TestEvictionsAreLoggedAndBounded(t *testing.T) {
	for _, evictions := range []int{mostEvictions, mostEvictions + 1} {
		synctest.Test(t, func(t *testing.T) {
			c := newFakeCluster(func(p *fakePod) {
				if p.task == 0 || p.nth >= evictions {
					healthy(p)
				} else if p.run(); p.age() > 3*time.Second {
					p.exit(corev1.PodFailed, 137, "")
					p.Status.Conditions = []corev1.PodCondition{{
						Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
						Message: "low on ephemeral-storage",
					}}
				}
			})
			d := c.newDriver(t, job.Resources{})
			_, err := d.run(t.Context(), stagesOf(2))
			if d.count("a task was evicted") != mostEvictions || d.count("low on ephemeral") != mostEvictions ||
				(err != nil) != (evictions > mostEvictions) {
				t.Errorf("%d evictions: %v\n%s", evictions, err, d.logged)
			}
			if err != nil && (!strings.Contains(err.Error(), "low on ephemeral") || errors.Is(err, job.ErrInvalid)) {
				t.Error(err)
			}
		})
	}
}

func TestPodsThatCannotStartAreReportedAndThenGivenUp(t *testing.T) {
	waiting := corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{
		{State: corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"},
		}},
	}}
	for want, c := range map[string]struct {
		pod     corev1.PodStatus // without a phase, there is none
		event   corev1.Event
		admit   func(*batchv1.Job) error
		timeout time.Duration
	}{
		"no such image":    {pod: waiting, timeout: setupTimeout},
		"Insufficient cpu": {pod: unscheduled(), timeout: capacityTimeout},
		"exceeded quota: pods": {
			event: corev1.Event{Reason: "FailedCreate", Message: "exceeded quota: pods"}, timeout: capacityTimeout,
		},
		"violates PodSecurity": {
			event: corev1.Event{Reason: "FailedCreate", Message: "violates PodSecurity"}, timeout: setupTimeout,
		},
		"no volume": {
			pod:   corev1.PodStatus{Phase: corev1.PodPending},
			event: corev1.Event{Reason: "FailedMount", Message: "no volume"}, timeout: capacityTimeout,
		},
		"exceeded quota: jobs": {timeout: capacityTimeout, admit: func(*batchv1.Job) error {
			return apierrors.NewForbidden(batchv1.Resource("jobs"), "j", errors.New("exceeded quota: jobs"))
		}},
		"is suspended": {admit: suspend, timeout: capacityTimeout},
		"has no pod":   {timeout: capacityTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := newFakeCluster(func(p *fakePod) { p.Status = c.pod })
			cluster.events, cluster.paused = []corev1.Event{c.event}, c.pod.Phase == ""
			if c.admit != nil {
				cluster.admit = c.admit
			}
			d := cluster.newDriver(t, job.Resources{})
			took, err := d.run(t.Context(), stagesOf(1))
			if warnings := d.count(want); err == nil || !strings.Contains(err.Error(), want) || took < c.timeout ||
				took > c.timeout+90*time.Second || warnings < int(c.timeout.Minutes())-2 ||
				warnings > int(c.timeout.Minutes()) || len(cluster.jobs) > 0 {
				t.Errorf("%s: got %v after %s and %d warnings, with %d Jobs left",
					want, err, took, warnings, len(cluster.jobs))
			}
		})
	}
}

func unscheduled() corev1.PodStatus {
	return corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Reason: "Unschedulable", Message: "Insufficient cpu",
		},
	}}
}

func suspend(j *batchv1.Job) error {
	j.Spec.Suspend = new(true)
	return nil
}

func TestAQueuedJobWaitsAsLongAsTheTimeoutAllowsAndIsNeverScaled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(healthy)
		c.admit = suspend
		d := c.newDriver(t, job.Resources{Parallelism: 4})
		d.spec.Kubernetes.Timeout = 3 * capacityTimeout
		stages, start := stagesOf(20, 2), time.Now()
		err := d.Schedule(t.Context(), stages, func(i int) (map[int]time.Duration, error) {
			for _, j := range c.jobs {
				j.Spec.Suspend = new(time.Since(start) < 2*capacityTimeout)
			}
			c.sync()
			return c.commitsOf(stages[i].Ref), nil
		})
		large := c.jobs[stageJobName("test", stages[0])]
		if err != nil || c.created != 2 || *large.Spec.Parallelism != 2 || *large.Spec.ActiveDeadlineSeconds > 200 {
			t.Errorf("%d Jobs, of which the first has %+v: %v", c.created, large.Spec, err)
		}
	})
}

func TestARunOutlastsAnOutageAndADeletedJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(nil)
		c.kubelet = func(p *fakePod) {
			if healthy(p); c.created > 1 || p.task == 0 || p.age() < time.Second {
				return
			}
			_ = c.deleteJob(t.Context(), p.job)
			back := time.Now().Add(outageTimeout / 2)
			c.admit = func(*batchv1.Job) error {
				if time.Now().Before(back) {
					return apierrors.NewServiceUnavailable("upgrading")
				}
				return nil
			}
		}
		d := c.newDriver(t, job.Resources{Parallelism: 1})
		if _, err := d.run(t.Context(), stagesOf(3)); err != nil || c.created != 2 || len(c.pods) != 4 {
			t.Errorf("%d Jobs and %d pods: %v", c.created, len(c.pods), err)
		}
	})
}

func TestPatienceStartsAfreshWithAnotherObstacle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const busy, full = 2 * capacityTimeout, capacityTimeout / 2
		// The larger stage keeps the room for itself, then no stage has any, and then an image is slow to come.
		c := newFakeCluster(func(p *fakePod) {
			switch {
			case p.ref() == "ref-0":
				p.workFor(busy)
			case p.age() > busy+full+setupTimeout/2:
				healthy(p)
			case p.age() > busy+full:
				p.set(corev1.PodPending,
					corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}})
			default:
				p.Status = unscheduled()
			}
		})
		if took, err := c.newDriver(t, job.Resources{}).run(t.Context(), stagesOf(2, 1)); err != nil {
			t.Errorf("after %s: %v", took, err)
		}
	})
}
