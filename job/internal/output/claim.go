package output

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/storage"
)

// claimVersion is the version of claims and outcomes. They are a stable format, described in docs/output.md: a run may
// have to finish the claim of another release.
const claimVersion = 1

// claim is one run's turn at an output, with all that it will do there.
type claim struct {
	Version  int              `json:"version"`
	Run      string           `json:"run"`
	URL      string           `json:"url"`
	Complete []storage.Upload `json:"complete"`
	Delete   []string         `json:"delete,omitempty"` // names below URL
}

func newClaim(t Target, run string, files []File, obsolete []string) claim {
	record := claim{Version: claimVersion, Run: run, URL: t.URL, Complete: []storage.Upload{}, Delete: obsolete}
	for _, file := range files {
		record.Complete = append(record.Complete, file.Upload)
	}
	return record
}

func (c claim) isFolder() bool { return strings.HasSuffix(c.URL, "/") }

// staysInside reports whether the claim touches nothing but its output.
func (c claim) staysInside() bool {
	leaves := func(name string) bool { return slices.Contains(strings.Split(name, "/"), "..") }
	for _, upload := range c.Complete {
		if !holds(c.URL, upload.URL) || leaves(upload.URL[len(c.URL):]) {
			return false
		}
	}
	return len(c.Delete) == 0 || c.isFolder() && !slices.ContainsFunc(c.Delete, leaves)
}

const (
	published = "published"
	abandoned = "abandoned"
)

// outcome is how a claim ended.
type outcome struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	Reason  string `json:"reason,omitempty"`
}

// claims is the records of one output.
type claims struct {
	store  storage.Store
	url    string
	folder string
}

func claimsOf(store storage.Store, url, work string) claims {
	return claims{store, url, work + "outputs/" + digest(url) + "/"}
}

func (c claims) claimURL(number int) string   { return c.folder + strconv.Itoa(number) }
func (c claims) outcomeURL(run string) string { return c.folder + "outcomes/" + digest(run) }

// newest returns the highest number of a claim, or 0.
func (c claims) newest(ctx context.Context) (int, error) {
	objects, _, err := c.store.Children(ctx, c.folder)
	newest := 0
	for _, object := range objects {
		if number, err := strconv.Atoi(strings.TrimPrefix(object.URL, c.folder)); err == nil {
			newest = max(newest, number)
		}
	}
	return newest, err
}

func checkVersion(url string, version int) error {
	if version != claimVersion {
		return fmt.Errorf("%s has format version %d, but this tenon knows only %d: use the release that wrote it",
			url, version, claimVersion)
	}
	return nil
}

func (c claims) read(ctx context.Context, number int) (claim, error) {
	url := c.claimURL(number)
	record, err := readRecord[claim](ctx, c.store, url)
	if err == nil {
		err = checkVersion(url, record.Version)
	}
	if err == nil && (record.URL != c.url || !record.staysInside()) {
		err = fmt.Errorf("read %s: the claim names files outside %s", url, c.url)
	}
	return record, err
}

// outcome has no State while a run's claim is unfinished, or if it has none.
func (c claims) outcome(ctx context.Context, run string) (outcome, error) {
	record, err := readRecord[outcome](ctx, c.store, c.outcomeURL(run))
	if err != nil {
		return outcome{}, ignore(err, storage.ErrNotFound)
	}
	return record, checkVersion(c.outcomeURL(run), record.Version)
}

// decide records an outcome unless there is one, and returns the one that stands.
func (c claims) decide(ctx context.Context, run, state, reason string) (outcome, error) {
	record := outcome{claimVersion, state, reason}
	err := createRecord(ctx, c.store, c.outcomeURL(run), record)
	if errors.Is(err, storage.ErrExists) {
		return c.outcome(ctx, run)
	}
	return record, err
}
