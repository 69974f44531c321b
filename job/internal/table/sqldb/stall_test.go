package sqldb

import (
	"context"
	"strings"
	"time"
)

// testFrozenPublisher has a driver fall silent while it has the table's lock and has changed its rows.
func testFrozenPublisher(d *database) {
	check(d, d.write(d.target("t", "", "id INTEGER"), "1"))
	r := d.begin(d.target("t", "overwrite", "id INTEGER"))
	load := r.stage("2")
	s, err := connect(d.Context(), d.URL, toCreate)
	check(d, err)
	defer s.close()
	frozen := publisher{session: s, target: r.target, loads: []Load{load}}
	check(d, frozen.enter(d.Context(), 2))
	check(d, frozen.execAll(d.Context(), frozen.moves()...))

	ctx, cancel := context.WithTimeout(d.Context(), time.Minute)
	defer cancel()
	check(d, Publish(ctx, d.URL, r.target, r.nonce, []Load{load}))
	if frozen.commit() == nil {
		d.Error("the publisher that woke could commit")
	}
	d.holds("SELECT * FROM t", "2")
}

// testLockedStaging has a stranger read a staging table, as a backup would. It must not be evicted.
func testLockedStaging(d *database) {
	r := d.begin(d.target("t", "", "id INTEGER"))
	load := r.stage("1")
	stranger, err := d.DB.BeginTx(d.Context(), nil)
	check(d, err)
	_, err = stranger.Exec("SELECT * FROM " + load.Staging)
	check(d, err)
	s, err := connect(d.Context(), d.URL, toClean)
	check(d, err)
	defer s.close()
	err = s.drop(d.Context(), []tableName{{Table: load.Staging}}, 1)
	if err == nil || !strings.Contains(err.Error(), load.Staging+" locked; once it has ended, run tenon clean") {
		d.Errorf("got %v, want advice about the lock", err)
	}
	check(d, stranger.Commit())
	r.sweep()
	d.hasTables("")
}
