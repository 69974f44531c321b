package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon/tenon/job"
)

const (
	lookInterval  = time.Second     // between looks at the Jobs
	outageTimeout = 5 * time.Minute // an API server may be away for an upgrade
	stopTimeout   = 10 * time.Second
)

// scheduler runs each stage as an Indexed Job, and is done with it once its tasks have committed. Kubernetes takes
// seconds to tell that a pod has ended, and can't tell of one that is frozen or whose node is gone.
type scheduler struct {
	driver
	spec       *job.Spec
	template   corev1.PodTemplateSpec
	taskConfig string
	api        api
	log        *slog.Logger
	deadline   time.Time // of kubernetes.timeout, if there is one
	lastReply  time.Time // from the API server
	lastActive time.Time // when a Job was last created, or a pod of any stage was last at work
	outage     logThrottle
	// interrupted reports whether the driver has been told to stop.
	interrupted func() bool
}

func (e *scheduler) Schedule(
	ctx context.Context, stages []job.Stage, committed func(stage int) (map[int]time.Duration, error),
) error {
	round := make([]*stage, len(stages))
	for i, released := range stages {
		round[i] = e.newStage(released, func() (map[int]time.Duration, error) { return committed(i) })
	}
	if !e.lastReply.IsZero() { // The time between rounds is no outage.
		e.lastReply = time.Now()
	}
	err := e.await(ctx, round)
	if err == nil {
		return nil
	}
	// Only a signal, and not a failure in the driver's own stages, brings another driver.
	hasSuccessor := e.replaced && e.interrupted() && (e.deadline.IsZero() || time.Now().Before(e.deadline))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	for _, s := range round {
		if hasSuccessor {
			s.bequeath(ctx)
		} else {
			s.stop(ctx)
		}
	}
	return err
}

func (e *scheduler) await(ctx context.Context, round []*stage) error {
	var looked time.Time
	for started := time.Now(); ; {
		look := time.Since(looked) >= lookInterval
		if look {
			looked = time.Now()
		}
		finished, err := e.advance(ctx, round, look)
		switch {
		case finished:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
		case !isOutage(err) || time.Since(e.lastReply) > outageTimeout:
			return err
		case e.outage.due("outage"):
			e.log.Warn("waiting for the Kubernetes API", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval(round, time.Since(started))):
		}
	}
}

// pollInterval is the time between looks for commits. It costs a round a fiftieth of its time at most, and listing a
// large stage's commits takes a request for each thousand.
func pollInterval(round []*stage, elapsed time.Duration) time.Duration {
	const least, most, perPage = 50 * time.Millisecond, 2 * time.Second, 100 * time.Millisecond
	pages := 0
	for _, s := range round {
		pages += len(s.committed) / 1000
	}
	return min(max(min(elapsed/50, most), least, time.Duration(pages)*perPage), renewInterval/2)
}

// advance reads the commits. With look, it also reads the Jobs and acts on them. It reads those first, so that a pod
// which is seen to have succeeded is seen to have committed.
func (e *scheduler) advance(ctx context.Context, round []*stage, look bool) (finished bool, err error) {
	round = slices.DeleteFunc(slices.Clone(round), (*stage).finished)
	var unread error
	for i := 0; i < len(round) && look && unread == nil; i++ {
		unread = round[i].observe(ctx)
	}
	for _, s := range round {
		if err := s.readCommits(); err != nil {
			return false, err
		}
		if s.finished() {
			s.dismiss(ctx)
		}
	}
	if round = slices.DeleteFunc(round, (*stage).finished); len(round) == 0 || !look || unread != nil {
		return len(round) == 0, unread
	}
	for _, s := range round {
		if err := s.review(ctx); err != nil {
			return false, err
		}
	}
	if err := e.fillPlaces(ctx, round); err != nil {
		return false, err
	}
	e.lastReply = time.Now()
	return false, nil
}

// fillPlaces hands out those of resources.parallelism that are free: to backups, and then to the stages' own Jobs.
func (e *scheduler) fillPlaces(ctx context.Context, round []*stage) error {
	free := e.spec.Resources.Parallelism
	held, wanted := make([]int, len(round)), make([]int, len(round))
	for i, s := range round {
		held[i] = s.held()
		free -= held[i]
	}
	for i, s := range round {
		before := held[i]
		if err := s.backUp(ctx, free); err != nil {
			return err
		}
		held[i], wanted[i] = s.held(), s.wanted()
		free -= held[i] - before
	}
	for i, places := range share(e.spec.Resources.Parallelism, held, wanted) {
		if places > held[i] {
			if err := round[i].grow(ctx, places-held[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// share deals out the pods that no stage holds, one at a time, to the stages that want more. None loses a pod.
func share(limit int, held, wanted []int) []int {
	shares := make([]int, len(held))
	for i, pods := range held {
		shares[i], limit = pods, limit-pods
	}
	for ; limit > 0; limit-- {
		smallest := -1
		for i := range shares {
			if shares[i] < wanted[i] && (smallest < 0 || shares[i] < shares[smallest]) {
				smallest = i
			}
		}
		if smallest < 0 {
			break
		}
		shares[smallest]++
	}
	return shares
}

// requestError is a request to Kubernetes that failed.
type requestError struct{ error }

func (e requestError) Unwrap() error { return e.error }

func requestFailed(step, jobName string, err error) error {
	return requestError{fmt.Errorf("%s Job %s: %w", step, jobName, err)}
}

// isOutage reports whether a request may succeed later as it is.
func isOutage(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &requestError{}) {
		return false
	}
	return !errors.As(err, &status) || status.ErrStatus.Code >= 500 || apierrors.IsTooManyRequests(err) ||
		apierrors.IsConflict(err)
}

// logThrottle lets a lasting condition be logged when it changes, and then now and again.
type logThrottle struct {
	interval time.Duration // 0 is a minute
	about    string
	at       time.Time
}

func (t *logThrottle) due(about string) bool {
	if about == t.about && time.Since(t.at) < cmp.Or(t.interval, time.Minute) {
		return false
	}
	t.about, t.at = about, time.Now()
	return true
}
