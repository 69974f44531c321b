package database

import (
	"strings"

	"github.com/tenon/tenon/test/testenv"
)

func testReferenceJob(u *user) {
	u.env = append(u.env, "PGSSLMODE=") // the default, which asks for TLS first
	u.postgres.Exec(u, `CREATE TABLE query_log AS
		SELECT 'q' || i AS query, (ARRAY['books', 'Books', 'müzik', NULL])[1 + i % 4] category,
			i * 7919::int8 % 101 user_id
		FROM generate_series(1, 100000) i`, "ANALYZE")
	u.write("job.yaml", `
tables:
  log: {url: "${PG}", query: "SELECT query, category, user_id FROM query_log;", splitBy: user_id}
query: SELECT category, user_id, count(*) AS cnt FROM log GROUP BY category, user_id
output: {url: "${MYSQL}", table: counts}
tuning: {splitSize: 1Mi}
`)
	want := u.postgres.Query(u,
		"SELECT category, user_id, count(*) FROM query_log GROUP BY 1, 2 ORDER BY 1 NULLS FIRST, 2")
	for range 2 {
		result := u.run("--run=first")
		u.holds(u.mysql, "SELECT category, user_id, cnt FROM counts ORDER BY 1, 2", want)
		if result.Stages[0].Tasks < 2 || result.Inputs[0].Rows != 100_000 || result.Output.Rows != 404 ||
			result.Output.Table != "counts" {
			u.Errorf("the result is %+v", result)
		}
	}
	u.says(u.expect(65, "run"), "already has rows")
	u.run("--set=output.mode=upsert", "--set=output.key=[category, user_id]",
		"--set=query=SELECT 'books' category, 1 user_id, count(*) cnt FROM log")
	u.holds(u.mysql, "SELECT count(*), max(cnt) FROM counts", "404,100000")
	u.equal("tables", u.tables(u.mysql, "%"), "counts tenon_runs")
	u.expect(0, "explain", "--set=output.mode=append")
	u.expect(0, "status", "--run=first", "--json")
	u.expect(0, "report", "--run=first", "-o", "report.html")
}

func testJoinWithFiles(u *user) {
	u.postgres.Exec(u,
		"CREATE TABLE orders AS SELECT i id, nullif(i % 5, 0) customer, "+
			"(i / 100.0)::numeric(9,2) price FROM generate_series(1, 50000) i")
	u.mysql.Exec(u, "CREATE TABLE regions (code varchar(2), region varchar(9))",
		"INSERT INTO regions VALUES ('n', 'North'), ('S', 'South'), ('s', 'south')")
	u.write("customers.csv", "id,code\n1,n\n2,S\n3,s\n9,n\n")
	u.write("job.yaml", `
tables:
  orders: {url: "${PG}", table: orders}
  regions: {url: "${MYSQL}", table: regions}
  customers: customers.csv
query: |
  SELECT region, count(*), sum(price) FROM orders o JOIN customers c ON o.customer = c.id
  JOIN regions r ON r.code = c.code
  GROUP BY region ORDER BY region
tuning: {splitSize: 256Ki}
`)
	want := u.postgres.Query(u, `SELECT (ARRAY['North', 'South', 'south'])[customer], count(*), sum(price) FROM orders
		WHERE customer <= 3 GROUP BY customer ORDER BY customer`)
	for _, join := range []string{"auto", "sort-merge", "broadcast", "semi-join"} {
		u.prints(want, "--set=tuning.join="+join)
	}
	u.prints("south", "--set=query=SELECT region FROM regions WHERE code = 's'") // The server also returns 'S'.
	u.prints("S", "--set=query=SELECT code FROM regions WHERE code < 'a'")

	u.run("--set=query=SELECT * FROM orders", "--set=output=copy/")
	u.run("--set=query=SELECT * FROM copy", "--set=tables.copy=copy/", "--set=output.url=${PG}",
		"--set=output.table=back")
	u.holds(u.postgres, "SELECT (SELECT count(*) FROM back), count(*) FROM (TABLE orders EXCEPT TABLE back) missing",
		"50000,0")
}

// testOneTableTwice reads a query that gives other rows each time it is run.
func testOneTableTwice(u *user) {
	u.write("job.yaml", `
tables:
  t: {url: "${PG}", query: "SELECT gen_random_uuid() id FROM generate_series(1, 900)"}
query: SELECT count(*) FROM t a JOIN t b ON a.id = b.id
`)
	u.prints("900")
}

func testInPlace(u *user, d *testenv.Database) {
	u.write("job.yaml", `
tables:
  t: {url: "${DB}", table: t}
query: SELECT id + 1 AS id FROM t
output: {url: "${DB}", table: t, mode: overwrite}
`)
	d.Exec(u,
		"CREATE TABLE t AS WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499) "+
			"SELECT a.i * 500 + b.i id FROM n a, n b")
	u.env = append(u.env, "DB="+d.URL)
	u.run()
	u.holds(d, "SELECT count(*), min(id), max(id) FROM t", "250000,1,250000")
}

func testTimeZones(u *user) {
	u.postgres.Exec(u,
		"CREATE TABLE t AS SELECT timestamp '2025-03-30 02:30:00' wall, timestamptz '2025-06-01 09:00+02:00' instant")
	u.mysql.Exec(u, "CREATE TABLE t (wall datetime, instant timestamp)",
		"INSERT INTO t VALUES ('2025-03-30 02:30:00', '2025-06-01 07:00:00')")
	u.write("utc.csv", "instant\n2025-06-01T07:00:00Z\n")
	u.write("job.yaml", `
tables: {p: {url: "${PG}", table: t}, m: {url: "${MYSQL}", table: t}, f: utc.csv}
query: SELECT p.wall, m.wall AS other FROM p JOIN m ON p.instant = m.instant JOIN f ON f.instant = m.instant
`)
	for _, zone := range []string{"UTC", "Europe/Berlin"} {
		u.env = append(u.env, "TZ="+zone, "PGTZ="+zone)
		u.prints("2025-03-30 02:30:00,2025-03-30 02:30:00")
	}
}

func testPushdown(u *user) {
	u.postgres.Exec(u,
		`CREATE VIEW v AS SELECT id, 'n' || id % 10 AS name, date '2024-01-01' + id AS day, 1 / (id - id) AS unreadable
		FROM generate_series(1, 1000) id`)
	u.write("job.yaml", `{tables: {v: {url: "${PG}", table: v}}, output: {url: out.csv, mode: overwrite}}`)
	for condition, rows := range map[string]int64{
		"id BETWEEN 11 AND 20": 10, "name = 'n3'": 100, "day <= DATE '2024-01-06'": 5,
	} {
		result := u.run("--set=query=SELECT id FROM v WHERE " + condition)
		u.equal("rows read and written where "+condition, [2]int64{result.Inputs[0].Rows, result.Output.Rows},
			[2]int64{rows, rows})
	}
	u.says(u.expect(65, "run", "--set=query=SELECT * FROM v"), "division by zero")
}

// testConnections has each scan wait for others to start, and then count them.
func testConnections(u *user) {
	u.postgres.Exec(u, "CREATE TABLE t AS SELECT generate_series(1, 1000) id", "ANALYZE",
		`CREATE FUNCTION busy() RETURNS int8 LANGUAGE sql AS
		$$ SELECT pg_sleep(0.3); SELECT count(*) FROM pg_stat_activity
		WHERE application_name = 'tenon' AND datname = current_database() $$`)
	u.write("job.yaml", `
tables:
  t: {url: "${PG}", query: "SELECT id, (SELECT busy()) busy FROM t", splitBy: id, connections: 3}
query: SELECT count(*), max(busy) FROM t
resources: {cpu: 8, memory: 1Gi}
tuning: {splitSize: 2Ki}
`)
	u.prints("1000,3")
}

func testFaults(u *user) {
	u.write("job.yaml",
		`{tables: {t: {url: "${DB}", table: t}}, query: SELECT * FROM t, `+
			`output: {url: "${DB}", table: narrow, mode: append}}`)
	for _, d := range []*testenv.Database{u.postgres, u.mysql} {
		d.Exec(u, "CREATE TABLE t (id int, name text)", "INSERT INTO t VALUES (1, 'ab'), (2, 'abcd')",
			"CREATE TABLE narrow (id int, name varchar(3))")
		u.env = append(u.env, "DB="+d.URL, "WRONG="+strings.Replace(d.URL, "@", "-wrong@", 1),
			"ELSEWHERE="+strings.Replace(d.URL, "/db", "/_absent", 1),
			"MALFORMED="+strings.Replace(d.URL, "@", "/@", 1))
		for setting, cause := range map[string]string{
			"tables.t.url=${WRONG}":          "password",
			"output.url=${WRONG}":            "password",
			"tables.t.url=${ELSEWHERE}":      "_absent",
			"tables.t.url=${MALFORMED}":      "%2F",
			"tables.t.table=absent":          "absent",
			"query=SELECT title FROM t":      "title",
			"query=SELECT id AS di FROM t":   `no column "di"`,
			"query=SELECT name FROM t":       `can't hold "abcd"`,
			"query=SELECT name AS id FROM t": `column "id"`,
		} {
			u.says(u.expect(65, "run", "--json", "--set="+setting), cause)
		}
		u.says(u.expect(65, "run", "--set=query=SELECT id FROM t", "--set=expect.minRows=3"), "minRows")
		u.holds(d, "SELECT count(*) FROM narrow", "0")
		u.equal("tables", u.tables(d, "%"), "narrow t")
		u.env = append(u.env, "DOWN="+strings.Replace(d.URL, addressOf(d), testenv.FreeAddress(u), 1))
		u.says(u.expect(1, "run", "--set=tables.t.url=${DOWN}"), "refused")
	}
}

func testManifests(u *user) {
	u.write("job.yaml", `
tables: {t: {url: "${PG}", table: t}}
query: SELECT * FROM t
output: {url: "mysql://tenon:${PASSWORD}@db/sales", table: t}
kubernetes: {image: "tenon:1", secrets: [databases]}
`)
	u.env = append(u.env, "PASSWORD="+testenv.DatabasePassword)
	for _, flag := range []string{"--argo", "--argo=false"} {
		manifests := u.expect(0, "render", "--set=work=s3://lake/work/", flag).out.String()
		u.equal("the manifests leave the variable to the pods", strings.Contains(manifests, "${PG}"), true)
		for _, setting := range []string{
			"tables.t.url=" + u.postgres.URL, "kubernetes.env.PASSWORD=${PASSWORD}",
			"output.url=${OUT:-" + u.mysql.URL + "}",
		} {
			u.says(u.expect(65, "render", "--set=work=s3://lake/work/", flag, "--set="+setting),
				"would be in a manifest")
		}
	}
}
