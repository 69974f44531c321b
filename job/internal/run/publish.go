package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/storage"
)

// applyDecision can be repeated from any point.
func (j *Job) applyDecision(
	ctx context.Context, decision *decisionRecord, publish func(context.Context) error,
	cleanUp func(context.Context, ...table.Commit) error,
) (step, error) {
	outcome := decision.Outcome
	if outcome.Failure == "" {
		if err := publish(ctx); fault.IsInvalid(err) && !errors.Is(err, storage.ErrDenied) {
			outcome.Failure, outcome.Commits, outcome.Warnings = err.Error(), nil, nil
		} else if err != nil {
			return step{}, fmt.Errorf("publish: %w", err)
		}
	}
	// From here on there is nothing to resume, so an interrupt would only leave litter.
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	if len(outcome.BadRows) > 0 {
		if _, err := createOrGet(ctx, j.Store, outcome.BadRowsURL, &outcome.BadRows); err != nil {
			return step{}, err
		}
	}
	result, err := j.Describe(&outcome)
	if err != nil {
		return step{}, err
	}
	err = j.Store.Create(ctx, j.Folder+resultName, result)
	if errors.Is(err, storage.ErrExists) {
		result, err = j.Store.Get(ctx, j.Folder+resultName)
	}
	if err != nil {
		return step{}, fmt.Errorf("write result: %w", err)
	}
	return step{Result: result}, cleanUp(ctx, outcome.Commits...)
}

// preparePublish changes nothing, and returns what publishes a decision's commits.
func (j *Job) preparePublish(ctx context.Context, decision *decisionRecord) func(context.Context) error {
	if decision.Failure != "" {
		return nil
	}
	sink, err := j.openSink(decision.Target, decision.Nonce)
	if preparer, ok := sink.(table.Preparer); ok && err == nil {
		return preparer.PreparePublish(ctx, decision.Commits)
	}
	return func(ctx context.Context) error {
		if err != nil {
			return err
		}
		return sink.Publish(ctx, decision.Commits)
	}
}

// mendOutput makes up for a second driver of a finished run that died while it was still publishing.
func (j *Job) mendOutput(ctx context.Context, header *decisionHeader, data []byte) error {
	throughStore := j.pendingLocation() == nil // A finished run must not need a database's credentials.
	if header.Version != version() || header.Failure != "" || header.Printed || !throughStore {
		return nil
	}
	decision, err := j.decodeDecision(data)
	if err != nil {
		return err
	}
	sink, err := j.openSink(decision.Target, decision.Nonce)
	if mender, ok := sink.(table.Mender); ok && err == nil {
		return mender.Mend(ctx)
	}
	return err
}
