package k8s

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon/tenon/job"
)

// stage follows the Jobs of one stage: its main Job, for the tasks that had not committed when that was made, and one
// for each backup. Their names follow from the stage, so a restarted driver adopts them.
type stage struct {
	*scheduler
	job.Stage
	name    string // of the main Job
	commits func() (map[int]time.Duration, error)

	committed  map[int]time.Duration
	progressed time.Time // when the stage began, or a task was last seen to have committed
	jobs       []*taskJob
	requested  []string // the names of the Jobs that may exist because of this driver
	inspected  bool     // an earlier driver's main Job has been looked for

	attempts map[types.UID]*attempt
	listed   time.Time   // when they were last read
	backups  map[int]int // how many each task has had

	stall           stall
	silence, spent  logThrottle
	waitingForPlace logThrottle
}

func (e *scheduler) newStage(released job.Stage, commits func() (map[int]time.Duration, error)) *stage {
	return &stage{
		scheduler: e, Stage: released, name: stageJobName(e.spec.Name, released), commits: commits,
		progressed: time.Now(), backups: map[int]int{}, silence: logThrottle{interval: silenceInterval},
	}
}

func (s *stage) finished() bool { return len(s.committed) == s.Tasks }

func (s *stage) isCommitted(task int) bool {
	_, found := s.committed[task]
	return found
}

func (s *stage) readCommits() (err error) {
	before := len(s.committed)
	s.committed, err = s.commits()
	if len(s.committed) > before {
		s.progressed, s.lastActive = time.Now(), time.Now()
	}
	return err
}

// main returns nil if the stage has no main Job.
func (s *stage) main() *taskJob {
	if i := slices.IndexFunc(s.jobs, func(j *taskJob) bool { return !j.backup }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

func (s *stage) forget(gone *batchv1.Job) {
	s.jobs = slices.DeleteFunc(slices.Clone(s.jobs), func(j *taskJob) bool { return j.UID == gone.UID })
	for id, a := range s.attempts {
		if a.job.UID == gone.UID {
			delete(s.attempts, id)
		}
	}
}

// observe reads the state of the stage's Jobs and pods.
func (s *stage) observe(ctx context.Context) error {
	if !s.inspected {
		if err := s.adopt(ctx, s.name); err != nil {
			return err
		}
		s.inspected = true
	}
	failed := false
	for _, j := range s.jobs {
		current, err := s.api.getJob(ctx, j.Name)
		switch {
		case apierrors.IsNotFound(err), err == nil && (current.UID != j.UID || current.DeletionTimestamp != nil):
			s.log.Warn("a Job was deleted, so its unfinished tasks get another", "stage", s.Name, "job", j.Name)
			s.forget(j.Job)
		case err != nil:
			return requestFailed("get", j.Name, err)
		default:
			j.Job = current
			j.queued = j.queued || j.suspended()
			failed = failed || failedCondition(current) != nil
		}
	}
	// Pods are large, so a stage with thousands lists them less often.
	const intervalPerPod = 5 * time.Millisecond
	if len(s.jobs) == 0 || !failed && time.Since(s.listed) < time.Duration(len(s.attempts))*intervalPerPod {
		return nil
	}
	return s.readAttempts(ctx)
}

// review acts on what observe found: it tells of trouble, and removes the Jobs that can do no more.
func (s *stage) review(ctx context.Context) error {
	if err := s.reportEndings(); err != nil {
		return err
	}
	for _, j := range s.jobs {
		over, err := s.isOver(j)
		switch {
		case err != nil:
		case over:
			err = s.delete(ctx, j.Job)
		default:
			err = s.update(ctx, j)
		}
		if err != nil {
			return err
		}
	}
	s.reportSilence()
	return s.checkObstacles(ctx)
}

// isOver reports whether a Job should make way, or else why the stage has failed.
func (s *stage) isOver(j *taskJob) (bool, error) {
	open := slices.IndexFunc(j.tasks, func(task int) bool { return !s.isCommitted(task) })
	switch condition := failedCondition(j.Job); {
	case open < 0 && j.backup:
		return true, nil
	case open >= 0 && j.unfinished() == 0:
		return false, fmt.Errorf("stage %s: Job %s has succeeded, but task %d has no commit; "+
			"check that the pods run tenon, and use the same S3 endpoint as the driver", s.Name, j.Name, j.tasks[open])
	case condition == nil:
		return !j.backup && s.isSpent(j), nil
	case condition.Reason == batchv1.JobReasonDeadlineExceeded:
		s.log.Warn("a Job's lease ran out, so its unfinished tasks get another", "stage", s.Name, "job", j.Name)
		return true, nil
	case open < 0, j.backup && condition.Reason != batchv1.JobReasonPodFailurePolicy:
		return true, nil
	default:
		return false, s.failure(j, condition)
	}
}

// isSpent reports whether the main Job will start no more pods, while there are tasks that need one. It never
// replaces a pod that doesn't end, so those may fill all its places.
func (s *stage) isSpent(j *taskJob) bool {
	blocked, example := 0, (*attempt)(nil)
	for _, a := range s.attempts {
		if a.job != j || a.state == stateFailed {
			continue
		}
		if !s.isSuperseded(a) {
			return false
		}
		blocked, example = blocked+1, a
	}
	if blocked < j.mostPods() || len(s.uncovered()) == 0 {
		return false
	}
	if example != nil && s.spent.due("") {
		s.log.Warn("a Job is full of pods that don't end, so its unfinished tasks get another",
			"stage", s.Name, "job", j.Name, "pod", example.pod, "reason", example.lingering())
	}
	return true
}

// uncovered returns the tasks that have neither committed nor a backup.
func (s *stage) uncovered() (tasks []int) {
	for task := range s.Tasks {
		if !s.isCommitted(task) && !s.hasBackup(task) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

func (s *stage) heldBy(j *taskJob) int { return max(j.mostPods()-s.lostPods(j), 0) }

// held is the most pods that the stage may have at work.
func (s *stage) held() (places int) {
	for _, j := range s.jobs {
		places += s.heldBy(j)
	}
	return places
}

// wanted is how many places the stage could use.
func (s *stage) wanted() int {
	places := s.held()
	if j := s.main(); j == nil {
		places += len(s.uncovered())
	} else if !j.queued {
		places += j.unfinished() - j.mostPods()
	}
	if s.Parallelism > 0 {
		return min(places, s.Parallelism)
	}
	return places
}

// grow gives the main Job more places, and creates it if need be.
func (s *stage) grow(ctx context.Context, more int) error {
	if j := s.main(); j != nil {
		j.places += more
		return s.update(ctx, j)
	}
	manifest := s.manifest(s.name, s.uncovered(), more)
	created, err := s.create(ctx, manifest)
	if created {
		s.log.Info("created a Job",
			"run", s.Run, "stage", s.Name, "job", s.name, "tasks", *manifest.Spec.Completions, "pods", more)
	}
	return err
}

// dismiss deletes the Jobs of a finished stage that would not end by themselves. The others stay, for their pods' logs.
// The lease ends any that this misses.
func (s *stage) dismiss(ctx context.Context) {
	if len(s.backups) == 0 && !s.hasSidecars() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for _, j := range s.jobs {
		if err := s.delete(ctx, j.Job); err != nil {
			s.log.Warn("a Job may still be running", "job", j.Name, "error", err)
		}
	}
}

// bequeath keeps the Jobs running for the next driver.
func (s *stage) bequeath(ctx context.Context) {
	if s.finished() {
		return
	}
	for _, j := range s.jobs {
		_, err := s.api.patchJob(ctx, j.Name, jobPatch{ActiveDeadlineSeconds: j.extendedBy(handoverLease)})
		if err != nil && !apierrors.IsNotFound(err) {
			s.log.Warn("a Job may stop before the next driver starts", "job", j.Name, "error", err)
		}
	}
}

// stop deletes the Jobs that still run. One that has failed stays, for the sake of its pods' logs.
func (s *stage) stop(ctx context.Context) {
	if s.finished() {
		return
	}
	names := s.requested // A Job may exist although its creation was cut short.
	for _, j := range s.jobs {
		names = append(names, j.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		current, err := s.api.getJob(ctx, name)
		if err == nil && failedCondition(current) == nil {
			err = s.api.deleteJob(ctx, current)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			s.log.Warn("a Job may still be running", "job", name, "error", err)
		}
	}
}
