package database

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

type cases map[string]func(*user)

var (
	everywhere = cases{
		"reference job":   testReferenceJob,
		"join with files": testJoinWithFiles,
		"one table twice": testOneTableTwice,
		"in place":        func(u *user) { testInPlace(u, u.postgres) },
		"time zones":      testTimeZones,
		"pushdown":        testPushdown,
		"connections":     testConnections,
		"faults":          testFaults,
		"two drivers":     testTwoDrivers,
	}
	// overPlainWires watch the statements that pass, or make URLs of their own.
	overPlainWires = cases{
		"new password":         testNewPassword,
		"killed in PostgreSQL": func(u *user) { testKilledAtEachStep(u, u.postgres) },
		"killed in MySQL":      func(u *user) { testKilledAtEachStep(u, u.mysql) },
		"stalled attempts":     testStalledAttempts,
		"advice":               func(u *user) { testAdvice(u, "PM") },
		"in place in MySQL":    func(u *user) { testInPlace(u, u.mysql) },
		"clean":                testClean,
		"exports":              testExportsAsText,
	}
)

func TestDatabases(t *testing.T) {
	t.Setenv("PGSSLMODE", "disable") // Asking for TLS first costs the server a second process for each connection.
	t.Run("PostgreSQL and MariaDB", func(t *testing.T) {
		t.Parallel()
		runCases(t, testenv.Postgres(t), testenv.MariaDB(t), everywhere, overPlainWires, cases{
			"manifests":          testManifests,
			"killed in SQLite":   testKilledInSQLite,
			"in place in SQLite": func(u *user) { testInPlace(u, testenv.SQLite(u)) },
			"advice in SQLite":   func(u *user) { testAdvice(u, "S") },
		})
	})
	t.Run("MySQL", func(t *testing.T) {
		t.Parallel()
		mysql := testenv.MySQL(t)
		t.Run("and PgBouncer", func(t *testing.T) {
			t.Parallel()
			// Two drivers take two connections each to read, and share the last to write.
			runCases(t, testenv.PostgresBehindPooler(t, 5), mysql, everywhere, overPlainWires)
		})
		t.Run("and PostgreSQL over TLS", func(t *testing.T) {
			t.Parallel()
			postgres := testenv.PostgresOverTLS(t)
			runCases(t, postgres, mysql, everywhere, cases{
				"PostgreSQL's TLS": func(u *user) { testPostgresTLS(u, postgres.Authority) },
				"MySQL's TLS":      func(u *user) { testMySQLTLS(u, mysql.Authority) },
			})
		})
	})
}

func runCases(t *testing.T, postgres, mysql *testenv.DatabaseServer, lists ...cases) {
	all := cases{}
	for _, list := range lists {
		maps.Copy(all, list)
	}
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.postgres, u.mysql = postgres.Database(t), mysql.Database(t)
			u.env = append(u.env, "PG="+u.postgres.URL, "MYSQL="+u.mysql.URL)
			test(u)
		})
	}
}

// user has a folder and two empty databases, whose URLs are in the variables PG and MYSQL. The second may be MariaDB's.
type user struct {
	*testing.T
	tenon, folder   string
	env             []string
	postgres, mysql *testenv.Database
}

// newUser has no databases yet, and two cores on any machine, so that its jobs fit a small pool.
func newUser(t *testing.T) *user {
	return &user{T: t, tenon: testenv.Tenon(t), folder: t.TempDir(), env: []string{"GOMAXPROCS=2"}}
}

// subtest has the same databases, and a folder of its own.
func (u *user) subtest(name string, test func(*user)) {
	u.Run(name, func(t *testing.T) {
		own := *u
		own.T, own.folder = t, t.TempDir()
		test(&own)
	})
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) equal(what string, got, want any) {
	u.Helper()
	if got != want {
		u.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (u *user) holds(d *testenv.Database, query, want string) {
	u.Helper()
	u.equal(query, d.Query(u, query), want)
}

func (u *user) write(name, text string) {
	u.Helper()
	u.check(os.WriteFile(filepath.Join(u.folder, name), []byte(text), 0o600))
}

// process is a started command on job.yaml.
type process struct {
	*exec.Cmd
	out, log strings.Builder
}

// rows returns what it printed after the header, with spaces between the lines.
func (p *process) rows() string {
	return strings.Join(strings.Split(strings.TrimSpace(p.out.String()), "\n")[1:], " ")
}

func (u *user) start(verb string, args ...string) *process {
	u.Helper()
	p := &process{Cmd: exec.CommandContext(u.Context(), u.tenon,
		append([]string{verb, "job.yaml", "--set=work=work"}, args...)...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.folder, append(os.Environ(), u.env...), &p.out, &p.log
	u.check(p.Start())
	return p
}

// wait returns the exit status, or -1 after a signal. Nothing that the process printed or left may hold the password.
func (u *user) wait(p *process) int {
	u.Helper()
	_ = p.Wait() // The status tells.
	u.hasNoPassword("the output", p.out.String()+p.log.String())
	u.check(fs.WalkDir(os.DirFS(u.folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		// It may be a folder, or another process may have removed it.
		data, _ := os.ReadFile(filepath.Join(u.folder, name))
		u.hasNoPassword(name, string(data))
		return nil
	}))
	return p.ProcessState.ExitCode()
}

func (u *user) hasNoPassword(where, text string) {
	u.Helper()
	if strings.Contains(text, testenv.DatabasePassword) {
		u.Errorf("%s has the password: %.2000s", where, text)
	}
}

// expect runs a command, which must end with the given status.
func (u *user) expect(status int, verb string, args ...string) *process {
	u.Helper()
	p := u.start(verb, args...)
	if got := u.wait(p); got != status {
		u.Fatalf("%v exits with %d, want %d:\n%s", p.Args[1:], got, status, &p.log)
	}
	return p
}

func (u *user) run(args ...string) (result job.Result) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.expect(0, "run", append(args, "--json")...).out.String()), &result))
	return result
}

func (u *user) prints(want string, args ...string) {
	u.Helper()
	u.equal("the rows", u.expect(0, "run", args...).rows(), want)
}

func (u *user) says(p *process, part string) {
	u.Helper()
	if !strings.Contains(p.log.String(), part) {
		u.Errorf("%v doesn't say %q:\n%s", p.Args[1:], part, &p.log)
	}
}

// tables lists a database's tables whose names are like a pattern.
func (u *user) tables(d *testenv.Database, pattern string) string {
	u.Helper()
	from := "information_schema.tables WHERE table_schema = 'public'"
	switch {
	case d == u.mysql:
		from = "information_schema.tables WHERE table_schema = DATABASE()"
	case d != u.postgres:
		from = "(SELECT tbl_name table_name FROM sqlite_master WHERE type = 'table') WHERE true"
	}
	return d.Query(u, "SELECT table_name FROM "+from+" AND table_name LIKE '"+pattern+"' ORDER BY 1")
}
