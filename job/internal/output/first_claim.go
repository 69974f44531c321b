package output

import (
	"context"

	"github.com/tenon/tenon/job/internal/together"
	"github.com/tenon/tenon/storage"
)

// Most outputs are empty folders that have never been claimed, and for those Publish has a short way. If claim 1 can be
// created, no run had begun to publish when the folder was found empty, and this run has no outcome. There is no
// _SUCCESS and no old file to delete, so there is no step that must first look whether it has come too late.

// suitsFirstClaim writes nothing. After an error it returns false: the long way meets that again, and reports it.
func (c claims) suitsFirstClaim(ctx context.Context, record claim) bool {
	if !record.isFolder() || !record.staysInside() || len(record.Complete) > parallelRequests {
		return false
	}
	newest, isEmpty := 0, true
	err := together.Do(func() (err error) {
		newest, err = c.newest(ctx)
		return err
	}, func() error {
		for range c.store.List(ctx, c.url) {
			isEmpty = false
			break
		}
		return nil
	}, func() error { return forEach(ctx, record.Complete, c.store.Verify) })
	return err == nil && newest == 0 && isEmpty
}

// publishFirst returns false, at whatever step, if the long way must go on from there.
func (c claims) publishFirst(ctx context.Context, record claim) (done bool, err error) {
	if err := createRecord(ctx, c.store, c.claimURL(1), record); err != nil {
		return false, ignore(err, storage.ErrExists)
	}
	if err := forEach(ctx, record.Complete, c.store.Complete); err != nil {
		return false, ignore(err, storage.ErrNotFound)
	}
	if err := c.writeMarker(ctx); err != nil {
		return false, err
	}
	var result outcome
	var newest int
	err = together.Do(func() (err error) {
		result, err = c.decide(ctx, record.Run, published, "")
		return err
	}, func() (err error) {
		newest, err = c.newest(ctx)
		return err
	})
	return err == nil && result.State == published && newest == 1, err
}
