package k8s

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon/tenon/job"
)

func frozen(p *fakePod) { p.run() }

func heldInTerminating(p *fakePod) {
	p.run()
	p.DeletionTimestamp = &p.CreationTimestamp
}

func onALostNode(p *fakePod) {
	p.run()
	p.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionFalse},
		{Type: corev1.ContainersReady, Status: corev1.ConditionTrue},
	}
}

// withASidecar is a pod that runs on when its task has ended with a status.
func withASidecar(status int32) func(*fakePod) {
	return func(p *fakePod) {
		p.Spec.Containers = append(p.Spec.Containers[:1], corev1.Container{Name: "proxy"})
		if status != 0 || p.commitAfter(2*time.Second) {
			p.exit(corev1.PodRunning, status, "the task's words")
		}
	}
}

func TestAStuckPodGetsABackupWhateverTheParallelism(t *testing.T) {
	for reason, stuck := range map[string]func(*fakePod){
		"it has run for":           frozen,
		"has been Terminating":     heldInTerminating,
		"node node doesn't answer": onALostNode,
		"container proxy runs on":  withASidecar(1),
	} {
		for _, c := range []struct{ tasks, parallelism, stuck int }{
			{1, 1, 0}, {9, 1, 0}, {9, 1, 4}, {9, 3, 1}, {9, 20, 8},
		} {
			synctest.Test(t, func(t *testing.T) {
				cluster := newFakeCluster(func(p *fakePod) {
					if p.task == c.stuck && p.nth == 0 {
						stuck(p)
					} else {
						healthy(p)
					}
				})
				d := cluster.newDriver(t, job.Resources{Parallelism: c.parallelism})
				took, err := d.run(t.Context(), stagesOf(c.tasks))
				if err != nil || took > 3*time.Minute || len(cluster.pods) != c.tasks+1 || len(cluster.live()) > 0 ||
					cluster.mostAtWork > c.parallelism+1 || d.count("started a backup") != 1 || d.count(reason) == 0 {
					t.Errorf("%s, %+v: %v after %s, with %d pods, %d at once and %d left\n%s", reason, c, err, took,
						len(cluster.pods), cluster.mostAtWork, len(cluster.live()), d.logged)
				}
			})
		}
	}
}

func TestALongTaskGetsOneBackupOnAnotherNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(func(p *fakePod) { p.workFor(time.Duration(1+3600*(p.task/3)) * time.Second) })
		d := c.newDriver(t, job.Resources{})
		if _, err := d.run(t.Context(), stagesOf(4)); err != nil || len(c.pods) != 5 {
			t.Fatalf("%d pods: %v", len(c.pods), err)
		}
		avoided := c.pods[4].Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference
		if got := avoided.MatchFields[0]; got.Key != metav1.ObjectNameField || got.Values[0] != "node" {
			t.Errorf("got %v", got)
		}
		if d.count("no task has finished") != 11 && d.count("no task has finished") != 12 {
			t.Errorf("an hour's silence gave\n%s", d.logged)
		}
	})
}

func TestTasksThatAreAllLongGetNoBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(func(p *fakePod) { p.workFor(time.Duration(10+p.task) * time.Minute) })
		_, err := c.newDriver(t, job.Resources{Parallelism: 8}).run(t.Context(), stagesOf(12))
		if err != nil || len(c.pods) != 12 {
			t.Errorf("%d pods: %v", len(c.pods), err)
		}
	})
}

func TestABackupKeepsToADatabasesConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(func(p *fakePod) { p.workFor(time.Duration(1+600*(p.task%2)) * time.Second) })
		stages := stagesOf(2)
		stages[0].Parallelism = 1
		d := c.newDriver(t, job.Resources{})
		if _, err := d.run(t.Context(), stages); err != nil || len(c.pods) != 2 || d.count("waits for a place") == 0 {
			t.Errorf("%d pods: %v\n%s", len(c.pods), err, d.logged)
		}
	})
}

func TestSidecarsThatNeverExitDoNotHoldUpAStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeCluster(withASidecar(0))
		d := c.newDriver(t, job.Resources{Parallelism: 3})
		_, err := d.run(t.Context(), stagesOf(10))
		if err != nil || len(c.pods) != 10 || len(c.live()) > 0 || d.count("container proxy runs on") == 0 {
			t.Errorf("%d pods, and %d left: %v\n%s", len(c.pods), len(c.live()), err, d.logged)
		}
	})
}

func TestATaskThatNeverGetsThroughFailsItsStage(t *testing.T) {
	for want, c := range map[string]struct {
		kubelet func(*fakePod)
		invalid bool
	}{
		"3 backups in vain; pod task-0-3: its node": {onALostNode, false},
		"3 backups in vain; pod task-0-3: its task": {withASidecar(1), false},
		"pod task-0-0: the task's words":            {withASidecar(exitInvalid), true},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := newFakeCluster(c.kubelet)
			_, err := cluster.newDriver(t, job.Resources{}).run(t.Context(), stagesOf(1))
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, job.ErrInvalid) != c.invalid ||
				len(cluster.jobs) > 0 {
				t.Errorf("got %v and %d Jobs, want %q", err, len(cluster.jobs), want)
			}
		})
	}
}

// Any task's first pod may be lost, and one task of each stage may be frozen.
func TestRandomTroubleNeverHangsARound(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 3))
			stages, fates := stagesOf(1+random.IntN(12), 1+random.IntN(5)), map[string]func(*fakePod){}
			for _, stage := range stages {
				for task := range stage.Tasks {
					fates[fmt.Sprint(stage.Ref, task)] = []func(*fakePod){
						healthy, healthy, healthy, heldInTerminating, onALostNode, withASidecar(0), withASidecar(1),
						func(p *fakePod) { p.exit(corev1.PodFailed, 1, "") },
					}[random.IntN(8)]
				}
				fates[fmt.Sprint(stage.Ref, random.IntN(2*stage.Tasks))] = frozen
			}
			c := newFakeCluster(func(p *fakePod) {
				if p.nth == 0 {
					fates[fmt.Sprint(p.ref(), p.task)](p)
				} else {
					healthy(p)
				}
			})
			d := c.newDriver(t, job.Resources{Parallelism: 1 + random.IntN(6)})
			took, err := d.run(t.Context(), stages)
			time.Sleep(lease + time.Second)
			if err != nil || took > 10*time.Minute || len(c.live()) > 0 {
				t.Errorf("seed %d: %v after %s, with %d pods left\n%s", seed, err, took, len(c.live()), d.logged)
			}
		})
	}
}
