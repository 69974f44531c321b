package database

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon/tenon/test/testenv"
)

// prepareLoad sets up a job of two tasks, which appends 900 rows from PostgreSQL to a table that has one.
func (u *user) prepareLoad(to *testenv.Database, url string) {
	u.env = append(u.env, "OUT="+url)
	u.write("job.yaml", `
tables: {source: {url: "${PG}", table: source}}
query: SELECT * FROM source
output: {url: "${OUT}", table: target, mode: append}
resources: {cpu: 1}
tuning: {splitSize: 4Ki}
`)
	u.postgres.Exec(u, "DROP TABLE IF EXISTS source",
		"CREATE TABLE source AS SELECT id, 1 edition FROM generate_series(1, 900) id", "ANALYZE source")
	to.Exec(u, "DROP TABLE IF EXISTS target", "CREATE TABLE target (id int, edition int)",
		"INSERT INTO target VALUES (0, NULL)")
}

const (
	tally     = "SELECT count(*), count(DISTINCT id), sum(id), count(DISTINCT edition) FROM target"
	untouched = "1,1,0,0"
	loaded    = "901,901,405450,1"
)

func (u *user) hasAllOrNothing(d *testenv.Database) {
	u.Helper()
	if got := d.Query(u, tally); got != untouched && got != loaded {
		u.Fatalf("a stopped run leaves %s", got)
	}
}

func (u *user) hasLoaded(d *testenv.Database) {
	u.Helper()
	u.holds(d, tally, loaded)
	u.equal("tenon's tables", u.tables(d, "tenon%"), "tenon_runs")
}

// testKilledAtEachStep kills a run just before each statement of its load, and another just after. The source changes
// before the run is resumed, so rows of two moments would show.
func testKilledAtEachStep(u *user, to *testenv.Database) {
	wire := u.newTripwire(to)
	var steps []string
	for n := 0; !u.Failed(); n++ {
		u.folder = u.TempDir() // or each search for the password would read all the earlier runs again
		u.prepareLoad(to, wire.url)
		to.Exec(u, "DROP TABLE IF EXISTS tenon_runs")
		run, started, passed := fmt.Sprintf("--run=r%d", n), make(chan *process, 1), 0
		last := make(chan string, 1)
		wire.arm(func(step string) bool {
			passed++
			if passed > n/2 {
				last <- step
			}
			return passed > n/2
		}, n%2 == 1, func() { _ = (<-started).Process.Kill() })
		p := u.start("run", run)
		started <- p
		status := u.wait(p)
		if status == 0 {
			break
		}
		if status != -1 {
			u.Fatalf("exit status %d:\n%s", status, &p.log)
		}
		steps = append(steps, <-last)
		u.hasAllOrNothing(to)
		u.postgres.Exec(u, "UPDATE source SET edition = 2")
		if result := u.run(run); result.Output.Rows != 900 || result.Stages[0].Tasks < 2 {
			u.Errorf("the result is %+v", result)
		}
		u.hasLoaded(to)
	}
	u.Logf("killed %d times, at %v", len(steps), steps)
	for _, step := range []string{"CREATE", "INSERT", "COMMIT", "DROP"} {
		if !slices.Contains(steps, step) {
			u.Errorf("no run was killed at a %s", step)
		}
	}
}

// testKilledInSQLite has no connection to watch, so it gives each attempt at one run a little longer.
func testKilledInSQLite(u *user) {
	to := testenv.SQLite(u)
	u.prepareLoad(to, to.URL)
	for life, status := time.Millisecond, -1; status != 0; life += life / 8 {
		p := u.start("run", "--run=only")
		killer := time.AfterFunc(life, func() { _ = p.Process.Kill() })
		status = u.wait(p)
		if status > 0 {
			u.Fatalf("exit status %d:\n%s", status, &p.log)
		}
		killer.Stop()
		u.hasAllOrNothing(to)
	}
	u.hasLoaded(to)
}

func testTwoDrivers(u *user) {
	for i, to := range []*testenv.Database{u.postgres, u.mysql, testenv.SQLite(u)} {
		u.prepareLoad(to, to.URL)
		run := fmt.Sprintf("--run=r%d", i)
		for _, p := range []*process{u.start("run", run), u.start("run", run)} {
			if status := u.wait(p); status != 0 {
				u.Errorf("exit status %d:\n%s", status, &p.log)
			}
		}
		u.hasLoaded(to)
	}
}

// cutAt runs the job until its connection is cut, at the nth statement of a kind.
func (u *user) cutAt(wire *tripwire, run, kind string, n int) {
	u.Helper()
	wire.arm(func(step string) bool {
		if step == kind {
			n--
		}
		return n == 0
	}, false, func() {})
	u.expect(1, "run", run)
}

func testNewPassword(u *user) {
	wire := u.newTripwire(u.postgres)
	u.prepareLoad(u.postgres, wire.url)
	u.cutAt(wire, "--run=only", "COMMIT", 1)
	u.env = append(u.env, "STALE="+strings.Replace(wire.url, "@", "-stale@", 1))
	u.says(u.expect(65, "run", "--run=only", "--set=output.url=${STALE}"), "password")
	u.holds(u.postgres, tally, untouched)
	u.run("--run=only")
	u.hasLoaded(u.postgres)
}

func testClean(u *user) {
	for i, to := range []*testenv.Database{u.postgres, u.mysql} {
		wire := u.newTripwire(to)
		u.prepareLoad(to, wire.url)
		run := fmt.Sprintf("--run=loading%d", i)
		u.cutAt(wire, run, "CREATE", 2)
		u.expect(0, "clean", "--idle=0")
		u.equal("staging tables", len(strings.Fields(u.tables(to, "tenon%"))), 1)
		u.expect(0, "clean", "--idle=0", "--yes")
		u.equal("tenon's tables", u.tables(to, "tenon%"), "")
		u.says(u.expect(65, "run", run), "tenon clean removed it")
		u.holds(to, tally, untouched)

		u.cutAt(wire, fmt.Sprintf("--run=publishing%d", i), "CREATE", 3)
		u.holds(to, tally, untouched)
		u.expect(0, "clean", "--idle=0", "--yes")
		u.hasLoaded(to)
	}
}
