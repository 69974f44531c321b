package database

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenon/tenon/test/testenv"
)

const sumOfT = `
tables: {t: {url: "${PG}", table: t}}
query: SELECT count(*), sum(id) FROM t
tuning: {splitSize: 4Ki}
`

// A reader endpoint gives each connection to one of several servers.
func TestReaderEndpoint(t *testing.T) {
	t.Parallel()
	u, primary := newUser(t), testenv.Postgres(t)
	u.postgres = primary.Database(t)
	u.postgres.Exec(u, "CREATE TABLE t AS SELECT generate_series(1, 5000) id", "ANALYZE")
	servers := []string{primary.Standby(t), primary.Address}
	const elsewhere, alone = "on a server that the URL no longer leads to", "only one connection will serve"
	for name, c := range map[string]struct {
		route    func(connections, pins int32) (server int32) // by the counts so far
		warnings []string
	}{
		"standby":     {route: func(_, _ int32) int32 { return 0 }},
		"round robin": {route: func(connection, _ int32) int32 { return connection % 2 }},
		"failover":    {route: func(_, pins int32) int32 { return min(pins, 1) }, warnings: []string{elsewhere}},
		// As with a name whose address changes now and then, no number of tries finds the snapshot's server.
		"rotation": {route: func(_, pins int32) int32 { return pins % 2 }, warnings: []string{elsewhere, alone}},
	} {
		u.subtest(name, func(u *user) {
			var connections, exports atomic.Int32
			u.env = []string{"PG=" + u.plainProxy(u.postgres, func(client net.Conn) {
				pins := max(exports.Load()-1, 0) // The first export is a trial.
				forward(client, servers[c.route(connections.Add(1), pins)], func(data []byte) bool {
					exports.Add(int32(strings.Count(string(data), "pg_export_snapshot")))
					return true
				}, anything)
			})}
			u.write("job.yaml", sumOfT)
			p := u.expect(0, "run")
			u.equal("the rows", p.rows(), "5000,12502500")
			u.equal("times read again", strings.Count(p.log.String(), "so it is read again"), len(c.warnings))
			u.equal("snapshots", int(exports.Load()), 2+len(c.warnings))
			for _, warning := range c.warnings {
				u.says(p, warning)
			}
		})
	}
}

// The snapshot takes the only connection of the pool, for which its scans then wait.
func TestPoolTooSmall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.postgres = testenv.PostgresBehindPooler(t, 1, "query_wait_timeout = 3").Database(t)
	u.postgres.Exec(u, "CREATE TABLE t AS SELECT generate_series(1, 5000) id", "ANALYZE")
	u.env = append(u.env, "PG="+u.postgres.URL)
	u.write("job.yaml", sumOfT)
	u.says(u.expect(1, "run"), "the pooler had no connection free")
	u.prints("5000,12502500", "--set=tables.t.connections=1")
}
