package output

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/storage"
)

// Runs take turns at an output through numbered claims. A lock would not do, as its holder may die, or only seem to.
// Instead, a claim says everything that its run will do, and anyone may do it.
//
//  1. Claim N+1 is created only after claim N has an outcome, and only by a run that has none itself.
//  2. A claim's steps are: verify the uploads, delete _SUCCESS, complete, delete the old files, write _SUCCESS, record
//     the outcome. So old data goes only once the new is whole.
//  3. Repeating a step does no harm to data, however late: an upload completes once, and deleted names never return.
//  4. A late step can delete or write _SUCCESS at a bad time. So every publisher ends by finishing the newest claim,
//     until no newer one appears. If it dies first, the driver that resumes its run does that.
//  5. A claim whose uploads are lost is abandoned, and its files are rolled back, so that it doesn't block the output.

// Publish makes a run's files the output, as the target's mode says. run must be unique to the run. Calling it again
// for that run is safe at any point, also after later runs have published.
func Publish(ctx context.Context, store storage.Store, t Target, work, run string, files []File) error {
	return preparePublish(ctx, store, t, work, run, files)(ctx)
}

// preparePublish makes the first requests of Publish, which only read, and returns the rest.
func preparePublish(
	ctx context.Context, store storage.Store, t Target, work, run string, files []File,
) func(context.Context) error {
	c, first := claimsOf(store, t.URL, work), newClaim(t, run, files, nil)
	isFirst := c.suitsFirstClaim(ctx, first)
	return func(ctx context.Context) error {
		if isFirst {
			if done, err := c.publishFirst(ctx, first); done || err != nil {
				return err
			}
		}
		return c.publish(ctx, t, run, files)
	}
}

func (c claims) publish(ctx context.Context, t Target, run string, files []File) error {
	for {
		newest, err := c.finishNewest(ctx)
		if err != nil {
			return err
		}
		own, err := c.outcome(ctx, run)
		switch {
		case err != nil:
			return err
		case own.State == published:
			return nil
		case own.State != "":
			return fault.Invalidf("publish %s: written files were lost (%s): start a new run", t.URL, own.Reason)
		}
		if err := c.create(ctx, newest+1, t, run, files); err != nil {
			return err
		}
	}
}

// create makes a claim. It also returns nil if another has taken the number.
func (c claims) create(ctx context.Context, number int, t Target, run string, files []File) error {
	obsolete, err := t.listObsolete(ctx, c.store, files)
	if err != nil {
		// What is in the way may come from a claim made meanwhile, even this run's own.
		if _, taken := c.store.Stat(ctx, c.claimURL(number)); !errors.Is(taken, storage.ErrNotFound) {
			return taken
		}
		return err
	}
	record := newClaim(t, run, files, obsolete)
	if !record.staysInside() {
		return fmt.Errorf("publish %s: a file lies outside it", t.URL)
	}
	return ignore(createRecord(ctx, c.store, c.claimURL(number), record), storage.ErrExists)
}

// finishNewest returns the number of the newest claim, which has an outcome that the output agrees with.
func (c claims) finishNewest(ctx context.Context) (int, error) {
	for finished := 0; ; {
		newest, err := c.newest(ctx)
		if err != nil || newest <= finished {
			return finished, err
		}
		if err := c.finish(ctx, newest); err != nil {
			return 0, err
		}
		finished = newest
	}
}

func (c claims) finish(ctx context.Context, number int) error {
	record, err := c.read(ctx, number)
	if err != nil {
		return err
	}
	result, err := c.outcome(ctx, record.Run)
	if err == nil && result.State == "" {
		result, err = c.apply(ctx, record)
	}
	switch {
	case err != nil || !record.isFolder() && result.State == published:
		return err
	case result.State == published:
		return c.restoreMarker(ctx, number, record)
	}
	return c.rollBack(ctx, record)
}

func (c claims) apply(ctx context.Context, record claim) (outcome, error) {
	abandonIfLost := func(err error) (outcome, error) {
		if errors.Is(err, storage.ErrNotFound) {
			// If instead a later run has replaced the files, there is an outcome already, and it stands.
			return c.decide(ctx, record.Run, abandoned, err.Error())
		}
		return outcome{}, err
	}
	if err := forEach(ctx, record.Complete, c.store.Verify); err != nil {
		return abandonIfLost(err)
	}
	if record.isFolder() {
		if result, err := c.outcome(ctx, record.Run); err != nil || result.State != "" {
			return result, err
		}
		if err := c.store.Delete(ctx, c.url+successName); err != nil {
			return outcome{}, err
		}
	}
	if err := forEach(ctx, record.Complete, c.store.Complete); err != nil {
		return abandonIfLost(err)
	}
	if record.isFolder() {
		if result, err := c.outcome(ctx, record.Run); err != nil || result.State != "" {
			return result, err
		}
		if err := c.deleteFiles(ctx, record.Delete); err != nil {
			return outcome{}, err
		}
		if err := c.writeMarker(ctx); err != nil {
			return outcome{}, err
		}
	}
	return c.decide(ctx, record.Run, published, "")
}

func (c claims) writeMarker(ctx context.Context) error {
	return ignore(c.store.Create(ctx, c.url+successName, nil), storage.ErrExists)
}

// restoreMarker undoes a late deletion of _SUCCESS: not one by the next claim, nor a user's removal of the files.
func (c claims) restoreMarker(ctx context.Context, number int, record claim) error {
	for _, url := range []string{c.url + successName, c.claimURL(number + 1)} {
		if _, err := c.store.Stat(ctx, url); !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	if err := forEach(ctx, record.Complete, c.store.Verify); err != nil {
		return ignore(err, storage.ErrNotFound)
	}
	if len(record.Complete) == 0 { // Then only the files of earlier runs can show that the output is still there.
		if objects, folders, err := c.store.Children(ctx, c.url); err != nil || len(objects)+len(folders) == 0 {
			return err
		}
	}
	return c.writeMarker(ctx)
}

// rollBack removes what there is of an abandoned claim's files. A single file's name is not the claim's own.
func (c claims) rollBack(ctx context.Context, record claim) error {
	if err := forEach(ctx, record.Complete, c.store.Abort); err != nil || !record.isFolder() {
		return err
	}
	names := make([]string, len(record.Complete))
	for i, upload := range record.Complete {
		names[i] = strings.TrimPrefix(upload.URL, c.url)
	}
	return c.deleteFiles(ctx, names)
}

// deleteFiles also removes the partition folders that it empties, from the inside out.
func (c claims) deleteFiles(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	urls, folders := make([]string, len(names)), map[string]bool{}
	for i, name := range names {
		urls[i] = c.url + name
		for end := range len(name) {
			if name[end] == '/' {
				folders[c.url+name[:end+1]] = true
			}
		}
	}
	innermostFirst := slices.SortedFunc(maps.Keys(folders), func(a, b string) int { return strings.Compare(b, a) })
	return c.store.Delete(ctx, append(urls, innermostFirst...)...)
}
