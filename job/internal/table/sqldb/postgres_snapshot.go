package sqldb

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
)

// A server that restarts, or another one, gives out the same names for other snapshots. These tell them apart.
const (
	seenTransactions = "hashtext(txid_current_snapshot()::text)"
	serverStart      = "extract(epoch FROM pg_postmaster_start_time())::text"
)

// pin first takes a reader's locks, which keep the table from being truncated, or rewritten with other ctids. A
// snapshot from before a TRUNCATE would see no rows at all, and at READ COMMITTED ours comes after the locks.
func (postgres) pin(ctx context.Context, s *session, from string) (string, error) {
	snapshot, err := "", s.open(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
	if err == nil {
		_, err = s.value(ctx, "SELECT 1 FROM "+from+" LIMIT 0")
	}
	if err == nil {
		snapshot, err = s.value(ctx,
			"SELECT concat_ws(' ', pg_export_snapshot(), "+seenTransactions+", "+serverStart+")")
	}
	if fault.IsInvalid(err) {
		return "", s.end(ctx, "ROLLBACK")
	}
	return snapshot, err
}

func (p postgres) useSnapshot(ctx context.Context, s *session, from, snapshot string) (string, error) {
	parts := strings.Fields(snapshot)
	if len(parts) != 3 || strings.Trim(parts[0], "0123456789ABCDEF-") != "" {
		return "", fmt.Errorf("%q is no snapshot's name", snapshot)
	}
	name, pinned, server := parts[0], parts[1], parts[2]
	err := s.open(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '"+name+"'; "+
		"SET LOCAL lock_timeout = '30s'")
	var seen string
	if err == nil {
		seen, err = s.value(ctx, "SELECT "+seenTransactions+" || ' ' || "+serverStart)
	}
	if seen == pinned+" "+server || err != nil && p.classify(err) != snapshotGone {
		return from, err
	}
	if err := s.end(ctx, "ROLLBACK"); err != nil {
		return "", err
	}
	switch reached, err := s.value(ctx, "SELECT "+serverStart); {
	case err != nil:
		return "", err
	case reached != server:
		return "", errOtherServer
	}
	return "", ErrSnapshotLost
}
