package run

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/tenon/tenon/storage"
)

// Commits follows a stage whose tasks run elsewhere. It reads each of their commits once.
type Commits struct {
	Progress
	Durations map[int]time.Duration // of the attempts that won, by task

	store storage.Store
	stage Stage
}

// FollowCommits reads nothing yet.
func FollowCommits(store storage.Store, stage Stage) *Commits {
	return &Commits{Durations: map[int]time.Duration{}, store: store, stage: stage}
}

// Update reads the commits that are new.
func (c *Commits) Update(ctx context.Context) error {
	tasks, err := c.candidates(ctx)
	if err != nil {
		return err
	}
	attempts := make([]*Attempt, len(tasks))
	err = inParallel(ctx, len(tasks), func(ctx context.Context, i int) error {
		commit, err := getIfExists[struct{ Attempt *Attempt }](ctx, c.store, commitURL(c.stage.Folder, tasks[i]))
		if commit != nil {
			attempts[i] = commit.Attempt
		}
		return err
	})
	for i, a := range attempts {
		if a != nil {
			c.Durations[tasks[i]] = a.Finished.Sub(a.Started)
			c.Rows, c.Bytes = c.Rows+a.RowsIn, c.Bytes+a.BytesIn
		}
	}
	c.Done = len(c.Durations)
	c.Fraction = float64(c.Done) / float64(c.stage.Tasks)
	return err
}

// candidates returns the tasks that may have committed since the last update.
func (c *Commits) candidates(ctx context.Context) (tasks []int, err error) {
	const getsForAListing = 12 // at S3's prices
	add := func(task int) {
		if _, known := c.Durations[task]; !known {
			tasks = append(tasks, task)
		}
	}
	if c.stage.Tasks-len(c.Durations) <= getsForAListing {
		for task := range c.stage.Tasks {
			add(task)
		}
		return tasks, nil
	}
	for object, err := range c.store.List(ctx, commitsFolder(c.stage.Folder)) {
		if err != nil {
			return nil, fmt.Errorf("list commits: %w", err)
		}
		if task, err := strconv.Atoi(path.Base(object.URL)); err == nil {
			add(task)
		}
	}
	return tasks, nil
}
