package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

// stall is where an attempt freezes: once it has sent or received some text, and so many more bytes.
type stall struct {
	sent, received string
	after          int
	holds          bool // a lock or a transaction, which the test makes sure of
}

// freezer stands between one attempt and a server. Once it has stalled, it passes nothing until it is woken, not even
// the end of a connection.
type freezer struct {
	stall
	stalled, woken chan struct{}
	freeze         func()
	passed         atomic.Int64 // the bytes since the text was seen
}

func (f *freezer) watch(text string) func([]byte) bool {
	return func(data []byte) bool {
		if text != "" && (f.passed.Load() > 0 || bytes.Contains(data, []byte(text))) &&
			f.passed.Add(int64(len(data))) > int64(f.after) {
			f.freeze()
		}
		select {
		case <-f.stalled:
			<-f.woken
		default:
		}
		return true
	}
}

// twins is an Executor whose first attempt at the first task freezes, and is left behind.
type twins struct {
	*freezer
	direct, frozen *job.Spec
	onStall        func()
	loser          chan error
}

func (e *twins) Execute(ctx context.Context, stages []job.Stage, _ func(stage, tasks int)) error {
	for _, stage := range stages {
		if e.loser == nil {
			e.loser = make(chan error, 1)
			go func() { e.loser <- job.RunTask(context.WithoutCancel(ctx), e.frozen, stage.Ref, 0) }()
			select {
			case <-e.stalled:
				e.onStall()
			case err := <-e.loser:
				return errors.Join(errors.New("the attempt ended without a stall"), err)
			}
		}
		for index := range stage.Tasks {
			if err := job.RunTask(ctx, e.direct, stage.Ref, index); err != nil {
				return err
			}
		}
	}
	return nil
}

// testStalledAttempts overwrites a table with its own rows, so that the publisher meets a reader's locks too.
func testStalledAttempts(u *user) {
	for name, c := range map[string]struct {
		*testenv.Database
		stall
	}{
		"PostgreSQL, reading":       {u.postgres, stall{received: "payload", holds: true}},
		"PostgreSQL, before CREATE": {u.postgres, stall{sent: "CREATE UNLOGGED"}},
		"PostgreSQL, before COPY":   {u.postgres, stall{sent: `COPY "`}},
		"PostgreSQL, in COPY":       {u.postgres, stall{sent: `COPY "`, after: 200_000, holds: true}},
		"MySQL, reading":            {u.mysql, stall{received: "payload", holds: true}},
		"MySQL, before CREATE":      {u.mysql, stall{sent: "CREATE TABLE"}},
		"MySQL, before BEGIN":       {u.mysql, stall{sent: "BEGIN"}},
		"MySQL, before COMMIT":      {u.mysql, stall{sent: "COMMIT", holds: true}},
	} {
		u.subtest(name, func(u *user) { u.outrun(c.Database, c.stall) })
	}
}

func (u *user) outrun(d *testenv.Database, at stall) {
	// A reader's rows must be more than the network holds.
	rows, width := 1000, 1000
	if at.received != "" {
		width = 3000
	}
	d.Exec(u, "DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS tenon_runs", "CREATE TABLE t (id int, note text)",
		fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "+
			"SELECT i, repeat('payload', %d) FROM n", rows-1, width))
	f := &freezer{stall: at, stalled: make(chan struct{}), woken: make(chan struct{})}
	f.freeze = sync.OnceFunc(func() { close(f.stalled) })
	wake := sync.OnceFunc(func() { close(f.woken) })
	defer wake()
	through := func(url string) *job.Spec {
		return &job.Spec{
			Name: "twins", Work: u.folder, Tables: map[string]job.Table{"t": {URL: []string{url}, Table: "t"}},
			Query:  "SELECT id + 1 AS id, note FROM t",
			Output: &job.Output{URL: url, Table: "t", Mode: "overwrite"}, Resources: job.Resources{CPU: 1},
		}
	}
	executor := &twins{freezer: f, direct: through(d.URL), frozen: through(u.plainProxy(d, func(client net.Conn) {
		forward(client, addressOf(d), f.watch(at.sent), f.watch(at.received))
	}))}
	executor.onStall = func() {
		for deadline := time.Now().Add(time.Minute); at.holds && !u.isHeld(d, at); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				u.Fatal("the frozen attempt holds nothing")
			}
		}
	}
	var log strings.Builder
	result, err := job.Run(u.Context(), executor.direct, job.Options{
		Executor: executor, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	u.check(err)
	if executor.loser == nil {
		u.Fatal("no stage was handed to the executor")
	}
	u.equal("rows and warnings", fmt.Sprint(result.Output.Rows, log.String()), fmt.Sprint(rows))
	isPublished := func() {
		u.Helper()
		u.holds(d, "SELECT count(*), count(DISTINCT id), min(id), max(id) FROM t", "1000,1000,1,1000")
		u.holds(d, "SELECT row_count FROM tenon_runs", "1000")
		u.equal("tenon's tables", u.tables(d, "tenon%"), "tenon_runs")
	}
	isPublished()
	wake()
	if err := <-executor.loser; errors.Is(err, job.ErrInvalid) {
		u.Errorf("the attempt that woke blames the job: %v", err)
	}
	isPublished()
}

// isHeld reports whether a scan is still sending its rows, or a load has some in an open transaction.
func (u *user) isHeld(d *testenv.Database, at stall) bool {
	query := "SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND "
	switch {
	case d == u.postgres && at.sent != "":
		query = "SELECT 1 FROM pg_stat_progress_copy WHERE datname = current_database()"
	case d == u.postgres:
		query = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'"
	case at.sent != "":
		time.Sleep(150 * time.Millisecond) // The server renews this view only after a pause.
		query += "ID IN (SELECT trx_mysql_thread_id FROM information_schema.INNODB_TRX WHERE trx_rows_modified > 0)"
	default:
		query += "INFO LIKE 'SELECT `id`, `note`%' AND STATE IN ('Sending to client', 'Writing to net')"
	}
	return d.Query(u, query) != ""
}
