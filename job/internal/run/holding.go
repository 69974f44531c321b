package run

import (
	"context"
	"errors"
	"time"

	"github.com/tenon/tenon/job/internal/backlog"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/storage"
)

// A driver that starts a run, and runs the tasks itself, holds back its rounds, its stages' records and its small
// sorted runs: see package backlog. Its decision needs none of them to be in the store. That names the uploads of one
// whole execution of the plan, and if another driver has made a different one, only one decision stands.

const (
	// HoldFor is the usual Job.HoldFor, and so about the most work that a kill loses beyond the tasks under way.
	HoldFor = 5 * time.Second
	// MostHeldTasks is the number of tasks beyond which a run holds nothing back. Its records would be too many to
	// write one after another, and it is too long to gain much.
	MostHeldTasks = 128
)

// HeldBytes returns the most that a run holds back. It comes out of the room that the pool leaves for garbage.
func HeldBytes(r physical.Resources) int { return int(r.Budget() / 12) }

// hold records the plan while the first stages run, and holds back what follows it.
func (j *Job) hold(ctx context.Context, plan []byte) {
	store := j.Store
	j.backlog = backlog.Start(ctx, store, backlog.Options{
		Records: []string{j.Folder + roundsFolder, j.Folder + stagesFolder}, Data: j.Folder + dataFolder,
		Bytes: HeldBytes(j.Resources), Interval: j.HoldFor,
		First: func(ctx context.Context) error {
			if err := backlog.CreateOwn(ctx, store, j.Folder+planName, plan); err != nil {
				return err
			}
			return j.checkConditionalWrites(ctx, store, plan)
		},
		Check: func(ctx context.Context) error {
			_, err := store.Stat(ctx, j.Folder+decisionName)
			if errors.Is(err, storage.ErrNotFound) {
				return nil
			} else if err == nil {
				return backlog.ErrOvertaken
			}
			return err
		},
	})
	j.Store = j.backlog
}

// stopHolding drops what is held, and returns to the store itself.
func (j *Job) stopHolding(ctx context.Context) {
	if j.backlog != nil {
		j.backlog.Drop(ctx)
		j.Store, j.backlog = j.backlog.Store, nil
	}
}

// keepFinishedTasks writes what is held when a run stops, even if that is for an interrupt.
func (j *Job) keepFinishedTasks(ctx context.Context) {
	const timeout = 30 * time.Second // The store may be the cause.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := j.backlog.Flush(ctx); err != nil {
		j.Logger.Debug("record the finished tasks", "error", err)
	}
}
