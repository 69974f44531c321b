//go:build kubernetes

package kubernetes

import (
	"net"
	"os"
	"os/exec"
	"strings"

	"github.com/tenon/tenon/test/testenv"
)

// testDatabase joins orders in PostgreSQL with customers in S3, into a table.
func testDatabase(n *namespace) {
	db := testenv.PostgresAt(n.t, n.freeAddress()).Database(n.t)
	db.Exec(n.t, "CREATE TABLE orders AS SELECT id, id * 7 % 250000 customer FROM generate_series(1, 300000) id",
		"ANALYZE orders")
	n.kubectl("create", "secret", "generic", "database", "--from-literal=DATABASE_URL="+db.URL)

	n.pipe(n.run(n.t, append([]string{"render", "testdata/database.yaml"}, n.flags()...)...), "apply", "--filename=-")
	n.awaitJob("database", "complete")

	const tally = "SELECT count(*), count(DISTINCT id), sum(id), sum(hashtext(id || name)) FROM "
	want := db.Query(n.t,
		tally+"(SELECT id, 'customer-' || customer AS name FROM orders WHERE customer < 200000) expected")
	if got := db.Query(n.t, tally+"joined"); got != want {
		n.t.Errorf("got %s, want %s", got, want)
	}
	tables := db.Query(n.t, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
	if tables != "joined orders tenon_runs" {
		n.t.Errorf("the tables are %s", tables)
	}
	readers := 0
	for _, pod := range n.pods("map") {
		if strings.Contains(stageOf(pod), "orders") {
			readers++
		}
	}
	if readers < 2 {
		n.t.Errorf("%d pods read the table, so none shared a snapshot", readers)
	}
	shown := n.kubectl("get", "jobs,pods,configmaps", "--output=yaml") + n.kubectl("logs",
		"--selector=app.kubernetes.io/name=tenon", "--tail=-1")
	if strings.Contains(shown, testenv.DatabasePassword) || !strings.Contains(shown, "${DATABASE_URL}") {
		n.t.Errorf("the manifests and logs should have the variable, and not the password:\n%s", shown)
	}
}

// freeAddress returns one that pods can reach.
func (n *namespace) freeAddress() string {
	_, port, _ := net.SplitHostPort(testenv.FreeAddress(n.t))
	return net.JoinHostPort(need(n.t, "TENON_TEST_HOST"), port)
}

// testWrongPassword gives the pods a password that has been rotated, and then the right one.
func testWrongPassword(n *namespace) {
	db := testenv.PostgresAt(n.t, n.freeAddress()).Database(n.t)
	db.Exec(n.t, "CREATE TABLE orders AS SELECT id, id customer FROM generate_series(1, 100) id")
	run := func(podsURL string) (status int, log string) {
		n.kubectl("delete", "secret", "database", "--ignore-not-found")
		n.kubectl("create", "secret", "generic", "database", "--from-literal=DATABASE_URL="+podsURL)
		args := []string{"run", "testdata/database.yaml", "--on=kubernetes", "--run=" + n.name}
		command := exec.Command(n.tenon, append(args, n.flags("kubernetes.namespace="+n.name, "tuning=")...)...)
		command.Env = append(os.Environ(), "DATABASE_URL="+db.URL)
		output, _ := command.CombinedOutput() // The caller judges the exit status.
		return command.ProcessState.ExitCode(), string(output)
	}
	status, log := run(strings.Replace(db.URL, "@", "-old@", 1))
	if status != 65 || !strings.Contains(log, "password authentication failed") || strings.Contains(log, "[denied]") {
		n.t.Fatalf("with the old password, the exit status is %d\n%s", status, log)
	}
	if status, log := run(db.URL); status != 0 || db.Query(n.t, "SELECT count(*) FROM joined") != "100" {
		n.t.Errorf("resuming gives the exit status %d\n%s", status, log)
	}
}
