package k8s

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// endTimeout is far longer than a pod takes to end, once its task has committed or been told to stop.
const endTimeout = 10 * time.Second

type podState int

const (
	stateStarting podState = iota
	stateRunning
	stateExited      // the task's process has ended, but the pod has not
	stateTerminating // it has been deleted
	stateUnreachable // its node doesn't answer
	stateFailed
)

// attempt is what a driver keeps of a pod that has not succeeded. Its times are the driver's own.
type attempt struct {
	job       *taskJob
	task      int
	pod, node string
	created   time.Time
	state     podState
	since     time.Time // in that state
	outdone   time.Time // since when its task is known to have committed, if it has

	sidecar  string   // a container that the pod will wait for, if there is one
	obstacle obstacle // while it is starting
	ending   ending
	reported bool // the log has told of its ending
}

func (s *stage) readAttempts(ctx context.Context) error {
	jobs, attempts := map[string]*taskJob{}, map[types.UID]*attempt{}
	for _, j := range s.jobs {
		jobs[string(j.UID)] = j
	}
	err := s.api.eachPod(ctx, k8slabels.Set(s.labels()).String(), func(pod *corev1.Pod) {
		j := jobs[pod.Labels[batchv1.ControllerUidLabel]]
		index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
		if j == nil || err != nil || index >= len(j.tasks) {
			return
		}
		a := s.attempts[pod.UID]
		if a == nil {
			a = &attempt{job: j, task: j.tasks[index], pod: pod.Name, created: time.Now(), since: time.Now()}
		}
		if a.read(pod); a.outdone.IsZero() && s.isCommitted(a.task) {
			a.outdone = time.Now()
		}
		if attempts[pod.UID] = a; a.state == stateRunning {
			s.lastActive = time.Now()
		}
	})
	if err != nil {
		return requestFailed("list the pods of", s.name, err)
	}
	s.attempts, s.listed = attempts, time.Now()
	return nil
}

func (a *attempt) read(pod *corev1.Pod) {
	if state := stateOf(pod); state != a.state {
		a.state, a.since = state, time.Now()
	}
	a.node, a.obstacle, a.ending = pod.Spec.NodeName, podObstacle(pod), endingOf(pod)
	for _, container := range pod.Spec.Containers { // A webhook may have added one.
		if container.Name != containerName {
			a.sidecar = container.Name
		}
	}
}

func stateOf(pod *corev1.Pod) podState {
	var task corev1.ContainerState
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName {
			task = status.State
		}
	}
	// When a node falls silent, its controller changes Ready, but only a kubelet changes ContainersReady.
	unreachable := len(pod.Spec.ReadinessGates) == 0 &&
		condition(pod, corev1.PodReady).Status == corev1.ConditionFalse &&
		condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		return stateFailed
	case unreachable, pod.Status.Phase == corev1.PodUnknown:
		return stateUnreachable
	case pod.DeletionTimestamp != nil:
		return stateTerminating
	case task.Terminated != nil:
		return stateExited
	case task.Running != nil:
		return stateRunning
	}
	return stateStarting
}

// condition returns zero if the pod has none of that type.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	conditions := pod.Status.Conditions
	if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return conditions[i]
	}
	return corev1.PodCondition{}
}

// isLost reports whether a pod neither works nor goes away.
func (a *attempt) isLost() bool {
	return a.state == stateUnreachable || a.state == stateTerminating && time.Since(a.since) > endTimeout
}

// isDead reports whether an attempt is not going to commit, though its Job still waits for it.
func (a *attempt) isDead() bool {
	return a.isLost() || a.state == stateExited && time.Since(a.since) > endTimeout
}

// isSuperseded reports whether a pod lingers with nothing left to do.
func (s *stage) isSuperseded(a *attempt) bool {
	if a.outdone.IsZero() {
		return a.isDead() && s.hasBackup(a.task)
	}
	return a.isDead() || a.state == stateExited && a.sidecar != "" ||
		a.state == stateRunning && time.Since(a.outdone) > endTimeout
}

// lingering says why a pod that is dead or superseded is still there.
func (a *attempt) lingering() string {
	switch {
	case a.state == stateUnreachable:
		return fmt.Sprintf("its node %s doesn't answer", a.node)
	case a.state == stateTerminating:
		return fmt.Sprintf("it has been Terminating for %s", time.Since(a.since).Round(time.Second))
	case a.state == stateExited && a.sidecar != "":
		return fmt.Sprintf("its task has ended, but its container %s runs on; "+
			"make that a native sidecar, or keep it out with an annotation in kubernetes.podTemplate", a.sidecar)
	case a.state == stateExited:
		return "its task has ended, but the pod has not"
	}
	return "its task has committed, but its process runs on"
}

func (s *stage) lostPods(j *taskJob) (count int) {
	for _, a := range s.attempts {
		if a.job == j && a.isLost() {
			count++
		}
	}
	return count
}

func (s *stage) hasSidecars() bool {
	for _, a := range s.attempts {
		if a.sidecar != "" {
			return true
		}
	}
	return false
}
