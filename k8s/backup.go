package k8s

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A backup is a further attempt at a task whose pod is slow or dead, in a Job of its own. The first commit wins.
const (
	mostBackups = 3 // of one task
	slowFactor  = 4 // over the median of the tasks that have committed
	leastSlow   = 20 * time.Second
	slowAlone   = time.Minute // with no peer to go by
	// silenceInterval is how often the log tells that no task commits.
	silenceInterval = 5 * time.Minute
)

func (s *stage) hasBackup(task int) bool {
	return s.backups[task] > 0 &&
		slices.ContainsFunc(s.jobs, func(j *taskJob) bool { return j.backup && j.tasks[0] == task })
}

// slowAfter returns how long an attempt may run before it counts as slow, and why. It is 0 if there is no telling.
func (s *stage) slowAfter() (limit time.Duration, basis string) {
	running := map[int]bool{}
	for _, a := range s.attempts {
		if a.state == stateRunning && !s.isCommitted(a.task) {
			running[a.task] = true
		}
	}
	switch {
	case len(running) == 0:
	case len(s.committed) >= len(running): // Before that, the median would be that of the quickest.
		median := slices.Sorted(maps.Values(s.committed))[len(s.committed)/2]
		return max(slowFactor*median, leastSlow), fmt.Sprintf("its peers took %s", median.Round(time.Second/10))
	case len(running) == 1 && s.Parallelism == 0: // A database is not made to repeat a long query on a mere guess.
		return slowAlone, "there is no peer to compare it with"
	}
	return 0, ""
}

// straggler is a task with no healthy attempt.
type straggler struct {
	task     int
	attempts []*attempt
	slow     int // how many of them still run
	reason   string
}

// stragglers returns the tasks that need a backup, and whether any other has an attempt that is likely to commit.
func (s *stage) stragglers() (found []straggler, othersWork bool) {
	byTask, hasPod := map[int][]*attempt{}, map[*taskJob]bool{}
	for _, a := range s.attempts {
		if a.state != stateFailed && !s.isCommitted(a.task) && !a.job.suspended() {
			byTask[a.task], hasPod[a.job] = append(byTask[a.task], a), true
		}
	}
	for _, j := range s.jobs {
		if j.backup && !hasPod[j] { // It is about to have one.
			delete(byTask, j.tasks[0])
			othersWork = true
		}
	}
	limit, basis := s.slowAfter()
	for _, task := range slices.Sorted(maps.Keys(byTask)) {
		t := straggler{task: task, attempts: byTask[task]}
		// With two slow attempts, it is the task that is long.
		if t.diagnose(limit, basis) && t.slow < 2 {
			found = append(found, t)
		} else {
			othersWork = true
		}
	}
	return found, othersWork
}

// diagnose reports whether all the attempts are dead or slow.
func (t *straggler) diagnose(limit time.Duration, basis string) bool {
	slices.SortFunc(t.attempts, func(a, b *attempt) int { return a.created.Compare(b.created) })
	for _, a := range t.attempts {
		switch age := time.Since(a.since); {
		case a.isDead():
			t.reason = fmt.Sprintf("pod %s: %s", a.pod, a.lingering())
		case a.state == stateRunning && limit > 0 && age > limit:
			t.slow++
			t.reason = fmt.Sprintf("pod %s: it has run for %s, and %s", a.pod, age.Round(time.Second), basis)
		default:
			return false
		}
	}
	return true
}

// backUp starts backups in up to so many places. If stragglers are all that the stage has, it starts one even without
// a place, as they might hold theirs for ever. A database's limit on connections always holds.
func (s *stage) backUp(ctx context.Context, free int) error {
	stragglers, othersWork := s.stragglers()
	if !othersWork {
		free = max(free, 1)
	}
	if s.Parallelism > 0 {
		free = min(free, s.Parallelism-s.held())
	}
	for _, t := range stragglers {
		switch {
		case s.backups[t.task] == mostBackups && t.slow == 0:
			return fmt.Errorf("stage %s: task %d has had %d backups in vain; %s", s.Name, t.task, mostBackups, t.reason)
		case s.backups[t.task] == mostBackups:
		case free > 0:
			free--
			if err := s.startBackup(ctx, t); err != nil {
				return err
			}
		case s.waitingForPlace.due(""):
			s.log.Warn("a backup attempt waits for a place", "stage", s.Name, "task", t.task, "reason", t.reason)
		}
	}
	return nil
}

func (s *stage) startBackup(ctx context.Context, t straggler) error {
	named := s.Stage
	named.Ref += fmt.Sprintf(" backup %d of %d", s.backups[t.task], t.task)
	manifest := s.manifest(stageJobName(s.spec.Name, named), []int{t.task}, 1)
	manifest.Labels[labelBackup], manifest.Spec.Template.Labels[labelBackup] = "true", "true"
	avoidNodes(manifest, t.attempts)
	before := len(s.jobs)
	created, err := s.create(ctx, manifest)
	if len(s.jobs) > before {
		s.backups[t.task]++
	}
	if created {
		s.log.Warn("started a backup attempt",
			"stage", s.Name, "task", t.task, "job", manifest.Name, "reason", t.reason)
	}
	return err
}

// avoidNodes makes a Job's pods prefer other nodes than those of some attempts.
func avoidNodes(manifest *batchv1.Job, attempts []*attempt) {
	var elsewhere corev1.NodeSelectorTerm
	for _, a := range attempts {
		if a.node != "" {
			elsewhere.MatchFields = append(elsewhere.MatchFields, corev1.NodeSelectorRequirement{
				Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{a.node},
			})
		}
	}
	pod := &manifest.Spec.Template.Spec
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	if pod.Affinity.NodeAffinity == nil {
		pod.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	preferred := &pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, corev1.PreferredSchedulingTerm{Weight: 100, Preference: elsewhere})
}

// reportSilence names the oldest pod of a stage in which nothing has committed for long.
func (s *stage) reportSilence() {
	var oldest *attempt
	for _, a := range s.attempts {
		if a.state != stateFailed && a.state != stateStarting && !s.isCommitted(a.task) &&
			(oldest == nil || a.created.Before(oldest.created)) {
			oldest = a
		}
	}
	if waited := time.Since(s.progressed); oldest != nil && waited >= silenceInterval && s.silence.due("") {
		s.log.Warn("no task has finished for long", "stage", s.Name, "minutes", int(waited.Minutes()),
			"oldestPod", oldest.pod, "node", oldest.node)
	}
}
