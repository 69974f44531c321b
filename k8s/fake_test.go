package k8s

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon/tenon/job"
)

// fakeCluster models the Job controller, and the store that tasks commit to. It moves on whenever it is asked anything,
// by the clock of a synctest bubble.
type fakeCluster struct {
	jobs    map[string]*batchv1.Job
	pods    []*fakePod                       // all that there have been
	commits map[string]map[int]time.Duration // by the stage's Ref
	events  []corev1.Event

	kubelet func(*fakePod)           // moves on a pod that has not ended
	admit   func(*batchv1.Job) error // sees each Job as it is created
	paused  bool                     // no pod is created

	created, deleted int
	mostAtWork       int
}

type fakePod struct {
	corev1.Pod
	cluster     *fakeCluster
	job         *batchv1.Job
	index, task int
	nth         int // among the pods of its task, from 0
	gone        bool
}

func newFakeCluster(kubelet func(*fakePod)) *fakeCluster {
	return &fakeCluster{
		jobs: map[string]*batchv1.Job{}, commits: map[string]map[int]time.Duration{}, kubelet: kubelet,
		admit: func(*batchv1.Job) error { return nil },
	}
}

func (p *fakePod) ref() string        { return p.Spec.Containers[0].Args[1] }
func (p *fakePod) age() time.Duration { return time.Since(p.CreationTimestamp.Time) }

func (p *fakePod) ended() bool {
	return p.gone || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func (p *fakePod) set(phase corev1.PodPhase, state corev1.ContainerState) {
	p.Status.Phase = phase
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: containerName, State: state}}
}

func (p *fakePod) run() {
	p.set(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
}

func (p *fakePod) exit(phase corev1.PodPhase, code int32, message string) {
	p.set(phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}})
}

// commitAfter runs the task, and reports whether it is done.
func (p *fakePod) commitAfter(work time.Duration) bool {
	commits := p.cluster.commitsOf(p.ref())
	_, done := commits[p.task]
	if p.run(); !done && p.age() >= work {
		commits[p.task], done = work, true
	}
	return done
}

// workFor is a healthy pod, whose end shows seconds after its commit.
func (p *fakePod) workFor(work time.Duration) {
	if p.commitAfter(work) && p.age() >= work+3*time.Second {
		p.exit(corev1.PodSucceeded, 0, "")
	}
}

func healthy(p *fakePod) { p.workFor(2 * time.Second) }

func (c *fakeCluster) commitsOf(ref string) map[int]time.Duration {
	if c.commits[ref] == nil {
		c.commits[ref] = map[int]time.Duration{}
	}
	return c.commits[ref]
}

func (c *fakeCluster) sync() {
	atWork := 0
	for _, p := range c.pods {
		if !p.ended() {
			c.kubelet(p)
		}
		if !p.ended() && stateOf(&p.Pod) <= stateRunning {
			atWork++
		}
	}
	c.mostAtWork = max(c.mostAtWork, atWork)
	for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
		c.syncJob(c.jobs[name])
	}
}

func (c *fakeCluster) syncJob(j *batchv1.Job) {
	if *j.Spec.Suspend {
		j.Status.StartTime = nil
	}
	if failedCondition(j) != nil || j.Status.Succeeded == *j.Spec.Completions || *j.Spec.Suspend {
		return
	}
	if j.Status.StartTime == nil {
		j.Status.StartTime = new(metav1.Now())
	}
	taken, failures, evictions, live := map[int]bool{}, map[int]int{}, map[int]int{}, 0
	j.Status.Succeeded = 0
	for _, p := range c.podsOf(j) {
		switch e := endingOf(&p.Pod); {
		case p.Status.Phase == corev1.PodSucceeded:
			taken[p.index] = true
			j.Status.Succeeded++
		case !p.ended():
			taken[p.index] = true
			live++
		case e.evictions > 0:
			evictions[p.index]++
		case e.invalid:
			c.fail(j, batchv1.JobReasonPodFailurePolicy)
		default:
			if failures[p.index]++; failures[p.index] > taskRetries {
				c.fail(j, batchv1.JobReasonMaxFailedIndexesExceeded)
			}
		}
	}
	if time.Since(j.Status.StartTime.Time).Seconds() > float64(*j.Spec.ActiveDeadlineSeconds) {
		c.fail(j, batchv1.JobReasonDeadlineExceeded)
	}
	for index := 0; index < int(*j.Spec.Completions) && live < int(*j.Spec.Parallelism); index++ {
		if !taken[index] && failedCondition(j) == nil && !c.paused {
			c.startPod(j, index, failures[index], evictions[index])
			live++
		}
	}
}

func (c *fakeCluster) podsOf(j *batchv1.Job) []*fakePod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(p *fakePod) bool { return p.job != j })
}

func (c *fakeCluster) fail(j *batchv1.Job, reason string) {
	j.Status.Conditions = []batchv1.JobCondition{
		{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue, Reason: reason, Message: "the Job's words"},
	}
	for _, p := range c.podsOf(j) {
		p.gone = p.gone || !p.ended()
	}
}

func (c *fakeCluster) startPod(j *batchv1.Job, index, failures, evictions int) {
	template := j.Spec.Template.DeepCopy()
	tasks, _ := parseTasks(template.Annotations[noteTasks])
	p := &fakePod{
		Pod: corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, cluster: c, job: j,
		index: index, task: tasks[index],
	}
	for _, other := range c.pods {
		if other.ref() == p.ref() && other.task == p.task {
			p.nth++
		}
	}
	p.Name, p.CreationTimestamp, p.Spec.NodeName = fmt.Sprintf("task-%d-%d", p.task, p.nth), metav1.Now(), "node"
	p.UID, p.Status.Phase = types.UID(fmt.Sprint("pod-", len(c.pods))), corev1.PodPending
	p.Labels[batchv1.ControllerUidLabel] = string(j.UID)
	p.Annotations[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(index)
	p.Annotations[batchv1.JobIndexFailureCountAnnotation] = strconv.Itoa(failures)
	p.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] = strconv.Itoa(evictions)
	c.pods = append(c.pods, p)
}

func (c *fakeCluster) getJob(_ context.Context, name string) (*batchv1.Job, error) {
	if c.sync(); c.jobs[name] == nil {
		return nil, apierrors.NewNotFound(batchv1.Resource("jobs"), name)
	}
	return c.jobs[name].DeepCopy(), nil
}

func (c *fakeCluster) createJob(_ context.Context, j *batchv1.Job) (*batchv1.Job, error) {
	j = j.DeepCopy()
	j.UID, j.Spec.Suspend = types.UID(fmt.Sprint("job-", c.created)), new(false)
	if c.jobs[j.Name] != nil {
		return nil, apierrors.NewAlreadyExists(batchv1.Resource("jobs"), j.Name)
	}
	if err := c.admit(j); err != nil {
		return nil, err
	}
	c.jobs[j.Name] = j
	c.created++
	c.sync()
	return j.DeepCopy(), nil
}

func (c *fakeCluster) patchJob(ctx context.Context, name string, patch jobPatch) (*batchv1.Job, error) {
	if j := c.jobs[name]; j != nil && patch.Parallelism != nil {
		j.Spec.Parallelism = patch.Parallelism
	}
	if j := c.jobs[name]; j != nil && patch.ActiveDeadlineSeconds != nil {
		j.Spec.ActiveDeadlineSeconds = patch.ActiveDeadlineSeconds
	}
	return c.getJob(ctx, name)
}

func (c *fakeCluster) deleteJob(_ context.Context, j *batchv1.Job) error {
	for _, p := range c.podsOf(c.jobs[j.Name]) {
		p.gone = true
	}
	delete(c.jobs, j.Name)
	c.deleted++
	return nil
}

func (c *fakeCluster) eachPod(_ context.Context, selector string, visit func(*corev1.Pod)) error {
	for _, p := range c.pods {
		if !p.gone && p.Status.Phase != corev1.PodSucceeded &&
			strings.Contains(selector, labelStage+"="+p.Labels[labelStage]) {
			visit(p.DeepCopy())
		}
	}
	return nil
}

func (c *fakeCluster) warnings(context.Context, types.UID) ([]corev1.Event, error) {
	return c.events, nil
}

// live returns the pods that have not ended.
func (c *fakeCluster) live() []*fakePod {
	c.sync()
	return slices.DeleteFunc(slices.Clone(c.pods), (*fakePod).ended)
}

// fakeDriver is a scheduler on a fakeCluster.
type fakeDriver struct {
	*scheduler
	cluster *fakeCluster
	logged  *strings.Builder
}

func (c *fakeCluster) newDriver(t *testing.T, resources job.Resources) fakeDriver {
	t.Helper()
	spec, err := prepare(&job.Spec{
		Name: "test", Work: "s3://b/", Resources: resources, Kubernetes: job.Kubernetes{Image: "i"},
	})
	if err != nil {
		t.Fatal(err)
	}
	template, err := taskTemplate(spec)
	if err != nil {
		t.Fatal(err)
	}
	log := &strings.Builder{}
	e := &scheduler{spec: spec, template: template, api: c, log: slog.New(slog.NewTextHandler(log, nil))}
	return fakeDriver{e, c, log}
}

// run schedules stages, and returns how long that took by the bubble's clock. A hang ends as an error.
func (d fakeDriver) run(ctx context.Context, stages []job.Stage) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Hour)
	defer cancel()
	d.interrupted = func() bool { return ctx.Err() != nil }
	start := time.Now()
	err := d.Schedule(ctx, stages, func(i int) (map[int]time.Duration, error) {
		d.cluster.sync()
		return maps.Clone(d.cluster.commitsOf(stages[i].Ref)), nil
	})
	return time.Since(start), err
}

func (d fakeDriver) count(text string) int { return strings.Count(d.logged.String(), text) }

func stagesOf(tasks ...int) (stages []job.Stage) {
	for i, n := range tasks {
		stages = append(stages, job.Stage{
			Run: "run", Name: fmt.Sprint(i, "-map"), Ref: fmt.Sprint("ref-", i), Tasks: n,
		})
	}
	return stages
}
