package k8s

import (
	"context"
	"maps"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	taskRetries   = 3
	stageLifetime = 60 * 60 // seconds, once the Job has finished
	noteDigest    = "tenon/digest"
	noteTasks     = "tenon/tasks"
)

// A Job's activeDeadlineSeconds is a lease that its driver renews. So Kubernetes stops the Jobs of a driver that has
// gone for good, even if their owner stays, as a terminated Workflow does.
const (
	lease         = time.Minute
	renewInterval = lease / 4
	handoverLease = 10 * time.Minute // for the next driver, which may have to wait for a node
)

// taskJob is an Indexed Job that runs some tasks of a stage.
type taskJob struct {
	*batchv1.Job       // as last seen
	tasks        []int // by the Job's own indexes
	backup       bool
	places       int       // that it has been given, of resources.parallelism
	queued       bool      // it has been suspended, as by Kueue, which would queue it again if it were scaled
	renewed      time.Time // when its lease was last whole
}

func (j *taskJob) unfinished() int { return len(j.tasks) - int(j.Status.Succeeded) }

// mostPods is how many pods Kubernetes wants the Job to have now.
func (j *taskJob) mostPods() int { return min(int(*j.Spec.Parallelism), j.unfinished()) }

func (j *taskJob) suspended() bool { return j.Spec.Suspend != nil && *j.Spec.Suspend }

func failedCondition(j *batchv1.Job) *batchv1.JobCondition {
	for _, c := range j.Status.Conditions {
		if (c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget) && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// manifest describes a Job for as many of some tasks as one can name.
func (s *stage) manifest(name string, tasks []int, pods int) *batchv1.Job {
	template := s.template.DeepCopy()
	container := &template.Spec.Containers[0]
	container.Args = []string{commandTask, literal(s.Ref), literal(s.taskConfig)}
	container.Env = append(container.Env, argoParamsIn(s.taskConfig)...)
	container.Env = append(container.Env, fromField(envTasks, "metadata.annotations['"+noteTasks+"']"))
	object := jobMeta(s.spec, name)
	object.Namespace, object.OwnerReferences = "", s.owners
	maps.Copy(object.Labels, s.labels())
	maps.Copy(template.Labels, s.labels())
	encoded, _ := template.Marshal() // deterministic, and it can't fail
	metav1.SetMetaDataAnnotation(&object, noteDigest, digest(string(encoded)))
	list, count := formatTasks(tasks)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, noteTasks, list)
	return &batchv1.Job{
		TypeMeta: kind(batchv1.SchemeGroupVersion, "Job"), ObjectMeta: object,
		Spec: batchv1.JobSpec{
			CompletionMode:          new(batchv1.IndexedCompletion),
			Completions:             new(int32(count)),
			Parallelism:             new(int32(pods)),
			BackoffLimitPerIndex:    new(int32(taskRetries)),
			MaxFailedIndexes:        new(int32(0)),
			PodFailurePolicy:        failurePolicy(),
			ActiveDeadlineSeconds:   new(int64(lease.Seconds())),
			TTLSecondsAfterFinished: new(int32(stageLifetime)),
			Template:                *template,
		},
	}
}

// labels are those that tell a stage's Jobs and pods from others.
func (s *stage) labels() map[string]string {
	return map[string]string{labelRole: "task", labelRun: objectName(s.Run), labelStage: objectName(s.Name)}
}

// create makes a Job. If there is one of that name already, it adopts that, or deletes it for the next try.
func (s *stage) create(ctx context.Context, manifest *batchv1.Job) (created bool, err error) {
	s.requested = append(s.requested, manifest.Name)
	standing, err := s.api.createJob(ctx, manifest)
	switch {
	case err == nil:
		s.follow(standing, time.Now())
		s.lastActive = time.Now()
		return true, nil
	case apierrors.IsAlreadyExists(err): // another driver's, or ours if the reply was lost
		return false, s.adopt(ctx, manifest.Name)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "quota"):
		return false, s.stalled(obstacle{reason: "FailedCreate", message: err.Error(), timeout: capacityTimeout})
	case apierrors.IsInvalid(err):
		return false, invalidf(
			"Kubernetes refuses the Job of stage %s; check the job's kubernetes keys: %v", s.Name, err)
	}
	return false, requestFailed("create", manifest.Name, err)
}

// adopt follows the Job of a name, if there is one. It deletes one that is no use: one that has ended, or whose pods
// are not what we would run now, as after a change of resources.
func (s *stage) adopt(ctx context.Context, name string) error {
	earlier, err := s.api.getJob(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return requestFailed("get", name, err)
	case earlier.DeletionTimestamp != nil:
		return s.stalled(obstacle{"Terminating", "the earlier Job " + name + " has yet to go", setupTimeout})
	case failedCondition(earlier) != nil, earlier.Status.Succeeded == *earlier.Spec.Completions,
		earlier.Annotations[noteDigest] != s.manifest(name, nil, 0).Annotations[noteDigest]:
		return s.delete(ctx, earlier)
	}
	s.log.Info("adopted a Job", "run", s.Run, "stage", s.Name, "job", name)
	s.follow(earlier, time.Now().Add(-lease)) // Its lease may be about to end.
	return nil
}

func (s *stage) follow(standing *batchv1.Job, renewed time.Time) {
	tasks, _ := parseTasks(standing.Spec.Template.Annotations[noteTasks]) // Its digest says that we wrote them.
	j := &taskJob{
		Job: standing, tasks: tasks, backup: standing.Name != s.name, renewed: renewed,
		places: min(int(*standing.Spec.Parallelism), s.spec.Resources.Parallelism),
	}
	j.queued = j.suspended()
	s.jobs = append(s.jobs, j)
}

func (s *stage) delete(ctx context.Context, j *batchv1.Job) error {
	if err := s.api.deleteJob(ctx, j); err != nil && !apierrors.IsNotFound(err) {
		return requestFailed("delete", j.Name, err)
	}
	s.forget(j)
	return nil
}

// update renews a Job's lease when that is due, and lets it have a pod for each of its places. Kubernetes counts lost
// pods against its parallelism until they are gone, which may be never.
func (s *stage) update(ctx context.Context, j *taskJob) error {
	var patch jobPatch
	if pods := int32(j.places + s.lostPods(j)); pods != *j.Spec.Parallelism && !j.queued && !j.backup {
		patch.Parallelism = &pods
	}
	// Only lengths of time count, so the driver's clock need not agree with the cluster's.
	used := time.Since(j.renewed).Truncate(time.Second)
	switch {
	case used < renewInterval:
		used = 0
	case j.suspended(): // Its deadline will count from when it is resumed.
		patch.ActiveDeadlineSeconds = new(int64(lease.Seconds()))
	default:
		patch.ActiveDeadlineSeconds = j.extendedBy(used)
	}
	if patch == (jobPatch{}) {
		return nil
	}
	patched, err := s.api.patchJob(ctx, j.Name, patch)
	if apierrors.IsNotFound(err) {
		s.forget(j.Job)
		return nil
	} else if err != nil {
		return requestFailed("patch", j.Name, err)
	}
	j.Job, j.renewed = patched, j.renewed.Add(used)
	return nil
}

// extendedBy returns a later deadline, or nil if someone has removed the Job's.
func (j *taskJob) extendedBy(more time.Duration) *int64 {
	if j.Spec.ActiveDeadlineSeconds == nil {
		return nil
	}
	return new(*j.Spec.ActiveDeadlineSeconds + int64(more.Seconds()))
}
