package sqldb

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Discard removes the staging tables of loads that will not be published.
func Discard(ctx context.Context, url string, t Target, loads []Load) error {
	var tables []tableName
	for _, load := range staged(loads) {
		tables = append(tables, t.Name.sibling(load.Staging))
	}
	if len(tables) == 0 {
		return nil
	}
	s, err := connect(ctx, url, toClean)
	if err != nil {
		return err
	}
	defer s.close()
	return s.drop(ctx, tables, mostLockWaits)
}

// Sweep removes all the staging tables of a run. The Target need not be resolved.
func Sweep(ctx context.Context, url string, t Target, run string) error {
	s, err := connect(ctx, url, toClean)
	if err != nil {
		return err
	}
	defer s.close()
	names, err := s.spellings(t.Table)
	var found []tableName
	for _, name := range names {
		tables, listErr := s.tables(ctx, s, name.Schema)
		err = errors.Join(err, listErr)
		for _, table := range tables {
			if strings.HasPrefix(table, s.fold(stagingPrefix(run))) {
				found = append(found, name.sibling(table))
			}
		}
	}
	return errors.Join(err, s.drop(ctx, found, mostLockWaits))
}

// mostLockWaits bounds the seconds that a clean-up spends on the locks of strangers, such as a backup.
const mostLockWaits = 30

// drop removes staging tables. An attempt that stalled while it wrote to one would keep its lock for good, so it is
// evicted: its rows are of no use by now.
func (s *session) drop(ctx context.Context, tables []tableName, waits int) (failures error) {
	for _, table := range tables {
		statement := "DROP TABLE " + s.name(table) + s.traits().dropOptions
		err := s.exec(ctx, statement)
		for vain := 0; s.classify(err) == locked; vain++ {
			if waits -= min(vain, 1); waits <= 0 {
				return errors.Join(failures, fmt.Errorf("another connection keeps the staging table %s locked; "+
					"once it has ended, run tenon clean", table.Table))
			}
			_ = s.evict(ctx, s, table) // If that fails, the lock stays, which is reported.
			err = s.exec(ctx, statement)
		}
		if err != nil && s.classify(err) != noTable {
			failures = errors.Join(failures, fmt.Errorf("remove the staging table %s: %w", table.Table, err))
		}
	}
	return failures
}
