package k8s

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/storage"
)

// mostEvictions bounds those of one task in one Job. They cost no retry, so a task that fills its node's disk would
// otherwise be evicted for ever.
const mostEvictions = 5

// deniedMark starts the termination message of a task that was refused access. Its exit status is that of a wrong job,
// but its run can be resumed.
const deniedMark = "[denied] "

// ending is how a pod is ending badly, and zero if it is not.
type ending struct {
	cause     string
	invalid   bool // it exited with 65
	deleted   bool
	failures  int // of its index, before it
	evictions int // of its index, with its own; 0 unless it was evicted
}

func endingOf(pod *corev1.Pod) ending {
	ended, deleted := termination(pod), pod.DeletionTimestamp != nil
	failed, disruption := pod.Status.Phase == corev1.PodFailed, condition(pod, corev1.DisruptionTarget)
	count := func(annotation string) int {
		n, _ := strconv.Atoi(pod.Annotations[annotation]) // It is absent for 0.
		return n
	}
	switch {
	case disruption.Status == corev1.ConditionTrue && (deleted || failed):
		return ending{
			cause:   disruption.Reason + ": " + disruption.Message,
			deleted: deleted, evictions: count(batchv1.JobIndexIgnoredFailureCountAnnotation) + 1,
		}
	case failed || ended.ExitCode != 0:
		return ending{
			cause: cause(pod, ended), invalid: ended.ExitCode == exitInvalid,
			deleted: deleted, failures: count(batchv1.JobIndexFailureCountAnnotation),
		}
	}
	return ending{}
}

// termination is how a pod's task or init containers failed, and zero if none did. A sidecar may end as it likes.
func termination(pod *corev1.Pod) corev1.ContainerStateTerminated {
	statuses := slices.DeleteFunc(slices.Clone(pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.Name != containerName
	})
	if pod.Status.Phase == corev1.PodFailed {
		statuses = slices.Concat(statuses, pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	}
	for _, status := range statuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return *ended
		}
	}
	return corev1.ContainerStateTerminated{}
}

func cause(pod *corev1.Pod, ended corev1.ContainerStateTerminated) string {
	switch {
	case ended.Reason == "OOMKilled":
		own := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == containerName })
		return fmt.Sprintf("OOMKilled at its limit of %s; raise resources.memory",
			pod.Spec.Containers[max(own, 0)].Resources.Limits.Memory())
	case pod.Status.Reason != "": // the kubelet's doing, as when the pod outgrows its ephemeral storage
		return pod.Status.Reason + ": " + pod.Status.Message
	case ended.Message != "":
		return strings.TrimSpace(ended.Message)
	default:
		return fmt.Sprintf("exit status %d (%s)", ended.ExitCode, ended.Reason)
	}
}

// reportEndings tells of each pod that failed or was evicted, and returns an error if that ends the stage.
func (s *stage) reportEndings() error {
	for _, a := range s.attempts {
		switch e := a.ending; {
		case e.cause == "" || a.reported || s.isCommitted(a.task) || a.job.suspended():
			continue
		case e.invalid && a.state == stateExited && a.sidecar != "": // Its Job will never fail.
			return s.podError(a)
		case e.evictions > mostEvictions:
			return fmt.Errorf("stage %s: task %d has been evicted %d times; pod %s: %s; "+
				"if its node ran out of disk space, set resources.disk", s.Name, a.task, e.evictions, a.pod, e.cause)
		case e.evictions > 0:
			s.log.Warn("a task was evicted",
				"stage", s.Name, "task", a.task, "pod", a.pod, "evictions", e.evictions, "cause", e.cause)
		case !e.invalid:
			s.log.Warn("a task failed", "stage", s.Name, "task", a.task, "pod", a.pod, "cause", e.cause)
		}
		a.reported = true
	}
	return nil
}

// failure explains a failed Job in the words of the pod that made it fail.
func (s *stage) failure(j *taskJob, condition *batchv1.JobCondition) error {
	invalid := condition.Reason == batchv1.JobReasonPodFailurePolicy
	suspects := slices.DeleteFunc(slices.Collect(maps.Values(s.attempts)), func(a *attempt) bool {
		// One that was deleted was stopped, as the Job had failed already.
		return a.job != j || a.ending.cause == "" || a.ending.invalid != invalid || !invalid && a.ending.deleted
	})
	if len(suspects) > 0 {
		return s.podError(slices.MaxFunc(suspects, func(a, b *attempt) int {
			return cmp.Or(cmp.Compare(a.ending.failures, b.ending.failures), cmp.Compare(b.pod, a.pod))
		}))
	}
	message := fmt.Sprintf("stage %s: Job %s failed: %s", s.Name, j.Name, condition.Message)
	if invalid {
		return invalidError(message)
	}
	return errors.New(message)
}

func (s *stage) podError(a *attempt) error {
	cause, denied := strings.CutPrefix(a.ending.cause, deniedMark)
	message := fmt.Sprintf("stage %s, pod %s: %s", s.Name, a.pod, cause)
	switch {
	case denied:
		return deniedError(message)
	case a.ending.invalid:
		return invalidError(message)
	}
	return errors.New(message)
}

// deniedError is a task's lack of access. A retry can't mend it, but new credentials can.
type deniedError string

func (e deniedError) Error() string { return string(e) }
func (e deniedError) Is(target error) bool {
	return target == job.ErrInvalid || target == storage.ErrDenied
}
