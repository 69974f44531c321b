package k8s

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// How long a run waits with no pod running. Capacity may come as other work ends, or as the cluster grows.
const (
	setupTimeout    = 3 * time.Minute
	capacityTimeout = time.Hour
	inspectInterval = 2 * time.Second
)

// obstacle is what keeps a pod from starting, in Kubernetes' words.
type obstacle struct {
	reason, message string
	timeout         time.Duration
}

// stall follows a stage whose pods don't start.
type stall struct {
	since, inspected time.Time
	timeout          time.Duration // of the obstacle that it has met since then
	warning          logThrottle
}

func (s *stage) checkObstacles(ctx context.Context) error {
	if time.Since(s.stall.inspected) < inspectInterval {
		return nil
	}
	s.stall.inspected = time.Now()
	for _, j := range s.jobs {
		found, err := s.findObstacle(ctx, j)
		if err != nil {
			return requestFailed("inspect the pods of", j.Name, err)
		}
		if found.reason != "" {
			return s.stalled(found)
		}
	}
	return nil
}

// stalled reports an obstacle, and gives up once nothing has run for longer than it deserves.
func (s *stage) stalled(o obstacle) error {
	if s.stall.since.IsZero() || o.timeout != s.stall.timeout {
		s.stall.since, s.stall.timeout = time.Now(), o.timeout
	}
	patient := o.timeout == capacityTimeout && s.spec.Kubernetes.Timeout > 0 // The job says how long it may wait.
	if !patient && min(time.Since(s.stall.since), time.Since(s.lastActive)) >= o.timeout {
		return fmt.Errorf("stage %s: its pods can't start: %s: %s", s.Name, o.reason, o.message)
	}
	if s.stall.warning.due(o.reason) {
		s.log.Warn("a pod can't start", "stage", s.Name, "reason", o.reason, "message", o.message)
	}
	return nil
}

func (s *stage) findObstacle(ctx context.Context, j *taskJob) (obstacle, error) {
	if j.suspended() {
		message := fmt.Sprintf("Job %s is suspended; it waits for a queue, such as Kueue's, or to be resumed", j.Name)
		return obstacle{"Suspended", message, capacityTimeout}, nil
	}
	pods := 0
	var oldest *attempt
	var oldestID types.UID
	for id, a := range s.attempts {
		if a.job != j || a.state == stateFailed {
			continue
		}
		if pods++; a.state != stateStarting {
			continue
		}
		if a.obstacle.reason != "" {
			return a.obstacle, nil
		}
		if oldest == nil || a.created.Before(oldest.created) {
			oldest, oldestID = a, id
		}
	}
	// A refused pod is only in the Job's events, and a volume that won't mount only in the pod's.
	if pods < j.mostPods() {
		if found, err := s.latestWarning(ctx, j.UID); err != nil || found.reason == "FailedCreate" {
			return found, err
		}
	}
	if oldest == nil || time.Since(oldest.created) < 30*time.Second {
		return s.idleness(j, pods), nil
	}
	found, err := s.latestWarning(ctx, oldestID)
	if found.reason == "" {
		message := fmt.Sprintf("pod %s has waited %s", oldest.pod, time.Since(oldest.created).Round(time.Second))
		found = obstacle{"Pending", message, capacityTimeout}
	}
	return found, err
}

// idleness is the obstacle of a Job that has no pod for no reason that shows, as when its controller is away.
func (s *stage) idleness(j *taskJob, pods int) obstacle {
	if pods > 0 || j.unfinished() == 0 || time.Since(s.lastActive) < time.Minute {
		return obstacle{}
	}
	message := fmt.Sprintf("Job %s has no pod; Kubernetes waits up to 10 minutes before it replaces one", j.Name)
	return obstacle{"NoPod", message, capacityTimeout}
}

func podObstacle(pod *corev1.Pod) obstacle {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := status.State.Waiting; {
		case waiting == nil, waiting.Reason == "ContainerCreating", waiting.Reason == "PodInitializing":
		case waiting.Reason == "InvalidImageName", waiting.Reason == "ErrImageNeverPull":
			return obstacle{reason: waiting.Reason, message: waiting.Message}
		default:
			return obstacle{waiting.Reason, waiting.Message, setupTimeout}
		}
	}
	if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		return obstacle{c.Reason, c.Message, capacityTimeout}
	}
	return obstacle{}
}

func (s *stage) latestWarning(ctx context.Context, object types.UID) (obstacle, error) {
	events, err := s.api.warnings(ctx, object)
	if err != nil || len(events) == 0 {
		return obstacle{}, err
	}
	event := slices.MaxFunc(events, func(a, b corev1.Event) int {
		return a.LastTimestamp.Compare(b.LastTimestamp.Time)
	})
	if event.Reason == "FailedCreate" && !strings.Contains(event.Message, "exceeded quota") {
		return obstacle{event.Reason, event.Message, setupTimeout}, nil
	}
	return obstacle{event.Reason, event.Message, capacityTimeout}, nil
}
