package sqldb

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/test/testenv"
)

var postgresProduct = product{
	start: func(t *testing.T) func(testing.TB) *testenv.Database { return testenv.Postgres(t).Database },
	words: strings.NewReplacer("<bigint>", "bigint", "<caseless text>", `text COLLATE "und-x-icu"`, "<timestamp>",
		"timestamp", "<seconds>", "timestamp(0)", "<stored>", "STORED"),
	listTables:  "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
	listWaiting: "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()",
	deleteRules: []string{"CASCADE", "SET NULL", "SET DEFAULT"},
	readsBack: map[string]string{
		"TINYINT": "SMALLINT", "UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT",
		"UBIGINT": "DECIMAL(20,0)", "TIMESTAMP_NS": "TIMESTAMP",
	},
	own: cases{
		"own types":        testPostgresTypes,
		"numerics":         testPostgresNumerics,
		"bare numeric":     testPostgresBareNumeric,
		"lost snapshot":    testPostgresLostSnapshot,
		"partitions":       testPostgresPartitions,
		"charsets":         testPostgresCharsets,
		"own cascades":     testPostgresCascades,
		"hidden child":     testPostgresHiddenChild,
		"deferred key":     testPostgresDeferredKey,
		"racing child":     testRacingChild,
		"schemas":          testPostgresSchemas,
		"frozen publisher": testFrozenPublisher,
		"slow consumer":    testPostgresSlowConsumer,
		"locked staging":   testLockedStaging,
	},
}

// pooledProduct has just the connections for a snapshot and its four scans.
func pooledProduct() product {
	p := postgresProduct.on(func(t testing.TB) *testenv.DatabaseServer { return testenv.PostgresBehindPooler(t, 5) })
	p.own = maps.Clone(p.own)
	p.own["no state is left"], p.own["no state is needed"] = testNoStateIsLeft, testNoStateIsNeeded
	return p
}

// neighbour is another client of the pooler.
func (d *database) neighbour() *testenv.Database {
	return testenv.OpenDatabase(d, "", "pgx", testenv.ChangeURL(d.URL, "default_query_exec_mode=exec"))
}

// testNoStateIsLeft relies on PgBouncer handing out the connection that was used last.
func testNoStateIsLeft(d *database) {
	const state = `SELECT name, setting FROM pg_settings WHERE name IN ('TimeZone', 'DateStyle', 'IntervalStyle',
		'extra_float_digits', 'lock_timeout', 'idle_in_transaction_session_timeout', 'tcp_keepalives_idle') ORDER BY 1`
	d.exec("ALTER DATABASE " + d.Query(d, "SELECT current_database()") + " SET IntervalStyle = 'iso_8601'")
	other := d.neighbour()
	want, process := other.Query(d, state), other.Query(d, "SELECT pg_backend_pid()")
	r := d.begin(d.target("t", "", "id INTEGER"))
	for _, step := range []func(){
		func() {},
		func() { check(d, r.publish(r.stage("1"))) },
		r.sweep,
		func() { d.reads(d.describe(Source{Query: "SELECT pg_backend_pid()"}), process) },
	} {
		step()
		d.equal("the neighbour's connection", other.Query(d, "SELECT pg_backend_pid()"), process)
		d.equal("its settings", other.Query(d, state), want)
	}
}

// testNoStateIsNeeded has a neighbour take the connection that each scan ran on, so that the next gets a new one.
func testNoStateIsNeeded(d *database) {
	alter := "ALTER DATABASE " + d.Query(d, "SELECT current_database()")
	d.exec(alter+" SET IntervalStyle = 'iso_8601'", alter+" SET extra_float_digits = -9")
	s := d.scanner(d.describe(Source{Query: "SELECT ARRAY[interval '1 day'] i, ARRAY[0.123456789::float8] f, " +
		"ARRAY[timestamptz '2025-01-02 03:00Z'] z, pg_backend_pid() process"}), "", 1<<20)
	other, processes := d.neighbour(), map[string]bool{}
	for range 3 {
		rows, err := d.collect(s, Range{})
		check(d, err)
		at := strings.LastIndex(rows[0], "|")
		d.equal("row", rows[0][:at], `{"1 day"}|{0.123456789}|{"2025-01-02 03:00:00+00"}`)
		processes[rows[0][at:]] = true
		_, err = other.DB.BeginTx(d.Context(), nil)
		check(d, err)
	}
	d.equal("connections to the server", len(processes), 3)
}

func testPostgresTypes(d *database) {
	d.exec("CREATE TYPE mood AS ENUM ('calm')", "CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
		"CREATE TABLE t (u uuid, j jsonb, a int[], m mood, p positive, z timestamptz, f float8, d date, s timestamp, "+
			"i interval, b bytea)",
		"CREATE TABLE copied (LIKE t)")
	d.insert(`'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '{"a":[1]}', '{1,NULL}', 'calm', 7, ` +
		`'2025-01-01 09:00+02', 'NaN', '0044-03-15 BC', ` +
		`'-infinity', '14 months 1 second', '\x00ff'`)
	const row = `a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a": [1]}|{1,NULL}|calm|7|` +
		`2025-01-01 07:00:00+00|nan|0044-03-15 (BC)|-infinity|` +
		`1 year 2 months 00:00:01|\x00\xFF`
	r := d.describe(Source{Table: "t"})
	d.reads(r, row)
	d.copy(r, "copied")
	d.holds("SELECT count(*) FROM t NATURAL JOIN copied", "1")
	d.refuses(d.write(d.target("copied", "append", "u VARCHAR"), "no-uuid"), "no-uuid")
	d.refuses(d.write(d.target("new", "", "note VARCHAR"), "a\x00b"), "note")
}

// testPostgresNumerics has the server judge both directions of the binary format.
func testPostgresNumerics(d *database) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(count int) string {
		text := make([]byte, count)
		for i := range text {
			text[i] = "0000123456789"[random.IntN(13)]
		}
		return string(text)
	}
	for _, size := range [][2]int{{4, 1}, {9, 2}, {18, 3}, {18, 17}, {19, 4}, {38, 5}, {38, 37}} {
		var rows []string
		for range 200 {
			whole := fmt.Sprint(1+random.IntN(9)) + digits(random.IntN(size[0]-size[1]))
			value := []string{whole, "-" + whole, "0"}[random.IntN(3)] + "." + digits(size[1])
			rows = append(rows, value+"|"+value)
		}
		table := fmt.Sprintf("t%d_%d", size[0], size[1])
		check(d, d.write(d.target(table, "", fmt.Sprintf("n DECIMAL(%d,%d); spelt VARCHAR", size[0], size[1])),
			rows...))
		d.holds("SELECT count(*) FROM "+table+" WHERE n::text = spelt", "200")
		d.reads(d.describe(Source{Query: fmt.Sprintf("SELECT spelt::numeric(%d,%d) n, spelt FROM %s",
			size[0], size[1], table)}), sorted(rows))
	}
}

func testPostgresBareNumeric(d *database) {
	d.exec("CREATE TABLE t AS SELECT 1.5::numeric n FROM generate_series(1, 10000)")
	d.insert("0.125")
	_, err := d.scan(d.describe(Source{Table: "t"}))
	d.refuses(err, `column "n" holds "0.125"`, `types: {n: "DECIMAL(38,3)"}`)
	d.reads(d.describe(Source{Table: "t", Types: map[string]string{"n": "DECIMAL(38,3)"}}), "0.125"+
		strings.Repeat(" 1.500", 10000))
	_, err = d.scan(d.describe(Source{Query: "SELECT 'NaN'::numeric(9,2) n"}))
	d.refuses(err, "NaN", "types: {n: DOUBLE}")
}

func testPostgresLostSnapshot(d *database) {
	d.exec("CREATE TABLE t AS SELECT generate_series(1, 5000) id")
	r := d.describe(Source{Table: "t", Connections: 4})
	d.equal("readers beside the snapshot's connection", r.Readers, 3)
	snapshot, release := d.pin(r)
	d.holds("SELECT count(pg_terminate_backend(pid, 60000)) > 0 FROM pg_stat_activity WHERE application_name = "+
		"'tenon' AND datname = current_database()", "true")
	release()
	if _, err := d.collect(d.scanner(r, snapshot, 1<<20), Range{}); !errors.Is(err, ErrSnapshotLost) {
		d.Errorf("got %v, want that the snapshot is lost", err)
	}
}

// testPostgresSlowConsumer keeps a scan waiting once the server has sent all its rows.
func testPostgresSlowConsumer(d *database) {
	d.exec("ALTER DATABASE " + d.Query(d, "SELECT current_database()") +
		" SET idle_in_transaction_session_timeout = 50")
	s := d.scanner(d.describe(Source{Query: "SELECT 1 id"}), "", 1)
	_, _, err := s.Scan(d.Context(), Range{}, func(*column.Batch) error {
		time.Sleep(300 * time.Millisecond)
		return nil
	})
	check(d, err)
}

func testPostgresPartitions(d *database) {
	d.exec("CREATE TABLE t (id int) PARTITION BY RANGE (id)", "CREATE TABLE low PARTITION OF t FOR VALUES FROM "+
		"(0) TO (500)", "CREATE TABLE rest PARTITION OF t DEFAULT", "INSERT INTO t SELECT generate_series(1, 5000)",
		"CREATE VIEW v AS TABLE t")
	want := sorted(strings.Fields(d.Query(d, "TABLE t")))
	for table, ranges := range map[string]int{"t": 4, "v": 1} {
		r := d.describe(Source{Table: table})
		d.equal("ranges of "+table, len(r.Ranges(4)), ranges)
		d.reads(r, want)
	}
}

func testPostgresSchemas(d *database) {
	d.exec("CREATE SCHEMA sales", `CREATE TABLE sales."Orders" ("a""b" int)`)
	check(d, d.write(d.target("sales.Orders", "", `a"b INTEGER`), "1"))
	d.reads(d.describe(Source{Table: "sales.Orders"}), "1")
	d.holds("SELECT tablename FROM pg_tables WHERE schemaname = 'sales' ORDER BY 1", "Orders tenon_runs")
	d.hasTables("")
	d.refuses(d.write(d.target("absent.t", "", "id INTEGER"), "1"), "absent")
	d.refuses(d.write(d.target("t", "", strings.Repeat("x", 64)+" INTEGER"), "1"), "63 bytes")
}
