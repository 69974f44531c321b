package database

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tenon/tenon/test/testenv"
)

// attempt is the parts of a job on one database, and the statements that precede it.
type attempt struct {
	sql    []string
	source string // the keys of the table s, besides its url
	query  string
	output string // likewise; the rows are printed if it is empty
	url    string // in which $DB is the database's
}

// advice is a job that is refused or warned about, and what a user who follows the message makes of it.
type advice struct {
	on     string // P, M or S for each database
	job    attempt
	says   string  // a regular expression
	follow attempt // changes the job. In source and output, $1 is the first group of says
	want   string  // the printed rows, or else those of the table
	table  string  // t if it is empty
	warns  bool
}

func statements(sql ...string) []string { return sql }

func create(columns string, rows ...string) []string {
	sql := statements("CREATE TABLE t (" + columns + ")")
	for _, row := range rows {
		sql = append(sql, "INSERT INTO t VALUES ("+row+")")
	}
	return sql
}

// readAs is the advice to read a column of the table t as another type.
func readAs(on, column, value, want string) advice {
	return advice{
		on: on, job: attempt{sql: create(column, value), source: "table: t"},
		says: `set (types: \{.*\})`, follow: attempt{source: "table: t, $1"}, want: want,
	}
}

const (
	intoT   = "table: t, mode: append"
	upsertT = "table: t, mode: upsert, key: [id]"
	one     = "SELECT 1 AS id FROM s"
)

var (
	parentAndChild = append(create("id int PRIMARY KEY", "2"),
		"CREATE TABLE child (t_id int, FOREIGN KEY (t_id) REFERENCES t (id) ON DELETE CASCADE)",
		"INSERT INTO child VALUES (2)")
	hasRows   = attempt{sql: create("id int", "2"), query: one, output: "table: t"}
	tooLong   = attempt{sql: create("name varchar(3)"), query: "SELECT 'abcd' AS name FROM s", output: intoT}
	wrongType = attempt{sql: create("id int"), query: "SELECT DATE '2024-01-02' AS id FROM s", output: intoT}
	lacksName = attempt{sql: create("id int, name varchar(9) NOT NULL"), query: one, output: intoT}
	inLatin1  = attempt{
		sql: create("name text CHARACTER SET latin1"), query: "SELECT 'a東' AS name FROM s", output: intoT,
	}
	tooWide = attempt{
		sql: create("n numeric", "1e30", "1e-20"), source: "table: t", query: "SELECT n FROM s ORDER BY 1",
	}
)

var adviceByName = map[string]advice{
	"append": {on: "PMS", job: hasRows, says: "mode to (append)", follow: attempt{output: intoT}, want: "1 2"},
	"overwrite": {
		on: "PMS", job: hasRows, says: "or (overwrite)", follow: attempt{output: "table: t, mode: $1"}, want: "1",
	},
	"upsert": {on: "PMS", job: hasRows, says: "upsert with output.key", follow: attempt{output: upsertT}, want: "1 2"},
	"cascade": {
		on: "PMS", job: attempt{sql: parentAndChild, query: one, output: "table: t, mode: overwrite"},
		says: `mode to upsert.*output.key to (\[\w+\])`, follow: attempt{output: "table: t, mode: upsert, key: $1"},
		want: "1 2",
	},
	"misspelt key": {
		on: "S", job: attempt{query: one, output: "table: t, mode: upsert, key: [di]"},
		says: `did you mean ("\w+")`, follow: attempt{output: "table: t, mode: upsert, key: [$1]"}, want: "1",
	},
	"misspelt column": {
		on: "PMS", job: attempt{sql: create("id int"), query: "SELECT 1 AS di FROM s", output: intoT},
		says: `did you mean "id"`, follow: attempt{query: one}, want: "1",
	},
	"the ledger's name": {
		on: "S", job: attempt{query: one, output: "table: tenon_runs"},
		says: "choose another", follow: attempt{output: intoT}, want: "1",
	},
	"long name": {
		on: "P", job: attempt{query: one, output: "table: " + strings.Repeat("t", 64)},
		says: "choose a shorter one", follow: attempt{output: intoT}, want: "1",
	},
	"generated column": {
		on: "PMS", job: attempt{
			sql:   create("id int, twice int GENERATED ALWAYS AS (id * 2) STORED"),
			query: "SELECT 1 AS id, 2 AS twice FROM s", output: intoT,
		},
		says: "leave it out of the query", follow: attempt{query: one}, want: "1,2",
	},
	"generated key": {
		on: "P", job: attempt{
			sql:   create("id int GENERATED ALWAYS AS IDENTITY, n int"),
			query: "SELECT 1 AS id, 2 AS n FROM s", output: upsertT,
		},
		says:   "leave it out of the query, and choose another key",
		follow: attempt{query: "SELECT 2 AS n FROM s", output: "table: t, mode: upsert, key: [n]"}, want: "1,2",
	},
	"required column that rounds": {
		on: "P", job: attempt{sql: create("id money NOT NULL"), query: one, output: intoT},
		says: "change its type", follow: attempt{sql: statements("ALTER TABLE t ALTER id TYPE numeric")}, want: "1",
	},
	"other value": {
		on: "PMS", job: wrongType, says: "have the query compute a (INTEGER|BIGINT)",
		follow: attempt{query: "SELECT year(DATE '2024-01-02') AS id FROM s"}, want: "2024",
	},
	"other type": {
		on: "M", job: wrongType, says: "change the column's type",
		follow: attempt{sql: statements("ALTER TABLE t MODIFY id date")}, want: "2024-01-02",
	},
	"required column": {
		on: "PMS", job: lacksName, says: "add it to the query",
		follow: attempt{query: "SELECT 1 AS id, 'a' AS name FROM s"}, want: "1,a",
	},
	"default": {
		on: "PM", job: lacksName, says: "give it a default",
		follow: attempt{sql: statements("ALTER TABLE t ALTER name SET DEFAULT 'a'")}, want: "1,a",
	},
	"shorter value": {
		on: "PM", job: tooLong, says: "change the value in the query",
		follow: attempt{query: "SELECT substr('abcd', 1, 3) AS name FROM s"}, want: "abc",
	},
	"wider column": {
		on: "P", job: tooLong, says: "give the column a type that holds it",
		follow: attempt{sql: statements("ALTER TABLE t ALTER name TYPE text")}, want: "abcd",
	},
	"own table": {
		on: "MS", job: attempt{query: "SELECT 'nan'::DOUBLE AS f FROM s", output: intoT},
		says: "create the table yourself", follow: attempt{sql: create("f text")}, want: "nan",
	},
	"other text": {
		on: "M", job: inLatin1, says: "change the value in the query",
		follow: attempt{query: "SELECT replace('a東', '東', '') AS name FROM s"}, want: "a",
	},
	"other character set": {
		on: "M", job: inLatin1, says: "give the column CHARACTER SET utf8mb4",
		follow: attempt{sql: statements("ALTER TABLE t MODIFY name text CHARACTER SET utf8mb4")}, want: "a東",
	},
	"other encoding": {
		on: "P", job: attempt{
			sql: statements("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1"), url: "$DB?dbname=latin",
			query: inLatin1.query, output: intoT,
		},
		says: "a database whose encoding is UTF8", follow: attempt{url: "$DB"}, want: "a東",
	},
	"NULL key": {
		on: "PMS", job: attempt{source: "query: SELECT 1 id UNION SELECT NULL", output: upsertT},
		says: "filter such rows out", follow: attempt{query: "SELECT * FROM s WHERE id IS NOT NULL"}, want: "1",
	},
	"repeated key": {
		on: "M", job: attempt{
			sql: create("id varchar(9) PRIMARY KEY"), output: upsertT,
			source: "query: SELECT 'a' id UNION ALL SELECT 'A'",
		},
		says:   "one row for each key.*letter case",
		follow: attempt{query: "SELECT min(id) AS id FROM s GROUP BY lower(id)"}, want: "A",
	},
	"no transactions": {
		on: "M", job: attempt{sql: statements("CREATE TABLE t (id int) ENGINE=MyISAM"), query: one, output: intoT},
		says: "use an InnoDB table", follow: attempt{sql: statements("ALTER TABLE t ENGINE=InnoDB")}, want: "1",
	},
	"no index": {
		on: "M", job: attempt{sql: create("id text"), query: one, output: upsertT}, warns: true,
		says: "no index.*create one", follow: attempt{sql: statements("CREATE INDEX i ON t (id(9))")}, want: "1",
	},
	"dots in a name": {
		on: "PS", job: attempt{query: one, output: `table: "v1.2's.3"`},
		says: `as in (table: '.*')`, follow: attempt{output: "$1"}, want: "1", table: `"v1.2's.3"`,
	},
	"a dot in SQLite": {
		on: "S", job: attempt{query: one, output: `table: "v1.2"`},
		says: `as in (table: '.*')`, follow: attempt{output: "$1"}, want: "1", table: `"v1.2"`,
	},
	"no file": {
		on: "S", job: attempt{sql: create("id int"), url: "sqlite::memory:"},
		says: "write sqlite:path", follow: attempt{url: "$DB"}, want: "1",
	},
	"password in PostgreSQL": {
		on: "P", job: attempt{
			sql: statements("CREATE USER odd PASSWORD 'a@/?#&%b'"), url: "postgres://odd:a@/?#&%b@$HOST",
		},
		says:   "write @ as %40, / as %2F, . as %3F, # as %23, & as %26 and % as %25",
		follow: attempt{url: "postgres://odd:a%40%2F%3F%23%26%25b@$HOST"}, want: "1",
	},
	"password in MySQL": {
		on: "M", job: attempt{
			sql: statements("CREATE USER odd IDENTIFIED BY 'a ^[b'", "GRANT SELECT ON *.* TO odd"),
			url: "mysql://odd:a ^[b@$HOST",
		},
		says: "must be percent-encoded", follow: attempt{url: "mysql://odd:a%20%5E%5Bb@$HOST"}, want: "1",
	},
	"password as a parameter": {
		on: "M", job: attempt{url: "mysql://tenon@$HOST?pwd=x"},
		says: "write mysql://user:password@host/database", follow: attempt{url: "$DB"}, want: "1",
	},
	"repeated source column": {
		on: "P", job: attempt{source: `query: "SELECT 1 id, 2 id"`},
		says: "another name with AS", follow: attempt{source: `query: "SELECT 1 id, 2 AS other"`}, want: "1,2",
	},
	"misspelt types": {
		on: "S", job: attempt{sql: create("id int", "1"), source: "table: t, types: {di: DOUBLE}"},
		says: `did you mean ("\w+")`, follow: attempt{source: "table: t, types: {$1: DOUBLE}"}, want: "1.0",
	},
	"split by text": {
		on: "PMS", job: attempt{sql: create("id int, name text", "1, 'a'"), source: "table: t, splitBy: name"},
		says: "choose a column of numbers", follow: attempt{source: "table: t, splitBy: id"}, want: "1,a",
	},
	"split without a snapshot": {
		on: "MS", job: attempt{sql: create("id int", "1", "2"), source: "table: t, splitBy: id"}, warns: true,
		says: "leave out splitBy", follow: attempt{source: "table: t"}, want: "1 2",
	},
	"keep wide numbers": {
		on: "P", job: tooWide, says: `set (types: \{.*\}) to keep`, follow: attempt{source: "table: t, $1"},
		want: "0.00000000000000000001 1" + strings.Repeat("0", 30),
	},
	"round wide numbers": {
		on: "P", job: tooWide, says: "or (DOUBLE) to round", follow: attempt{source: "table: t, types: {n: $1}"},
		want: "1e-20 1e+30",
	},
	"NaN":                 readAs("P", "n numeric(9,2)", "'NaN'", "nan"),
	"far timestamp":       readAs("P", "n timestamp", "'294270-01-01'", "294270-01-01 00:00:00"),
	"zero date":           readAs("M", "day date", "'2021-07-00'", "2021-07-00"),
	"long time":           readAs("M", "span time", "'-100:00:00'", "-100:00:00"),
	"more places":         readAs("S", "n DECIMAL(9,2)", "0.125", "0.125"),
	"bytes in text":       readAs("S", "n TEXT", "x'ff'", `\xFF`),
	"bytes in a number":   readAs("S", "n INTEGER", "x'ff'", `\xFF`),
	"nanoseconds":         readAs("S", "n TIMESTAMP", "'2024-01-01 00:00:00.1234567'", "2024-01-01 00:00:00.1234567"),
	"far nanoseconds":     readAs("S", "n TIMESTAMP", "'9999-12-31 23:59:59.9999999'", "9999-12-31 23:59:59.9999999"),
	"name that is YAML":   readAs("S", `"a, b: #c" INTEGER`, "'x'", "x"),
	"name that is a null": readAs("S", `"null" INTEGER`, "'x'", "x"),
}

// testAdvice follows that for some databases, named as in advice.on.
func testAdvice(u *user, only string) {
	databases := map[rune]*testenv.Database{'P': u.postgres, 'M': u.mysql, 'S': testenv.SQLite(u)}
	for name, a := range adviceByName {
		for _, on := range a.on {
			if strings.ContainsRune(only, on) {
				u.subtest(fmt.Sprintf("%s in %c", name, on), func(u *user) { u.follow(databases[on], a) })
			}
		}
	}
}

func (u *user) follow(d *testenv.Database, a advice) {
	d.Exec(u, "DROP TABLE IF EXISTS child", "DROP TABLE IF EXISTS t")
	status := 65
	if a.warns {
		status = 0
	}
	says, first := regexp.MustCompile(a.says), u.try(d, a.job, status).log.String()
	found := says.FindStringSubmatch(first)
	if found == nil {
		u.Fatalf("the job doesn't say %q:\n%s", a.says, first)
	}
	paste := strings.NewReplacer("$1", found[len(found)-1]).Replace
	next := attempt{
		sql: a.follow.sql, query: cmp.Or(a.follow.query, a.job.query), url: cmp.Or(a.follow.url, a.job.url),
		source: cmp.Or(paste(a.follow.source), a.job.source), output: cmp.Or(paste(a.follow.output), a.job.output),
	}
	p := u.try(d, next, 0)
	u.equal("it says so again", says.MatchString(p.log.String()), false)
	if next.output == "" {
		u.equal("the rows", p.rows(), a.want)
	} else {
		u.holds(d, "SELECT * FROM "+cmp.Or(a.table, "t")+" ORDER BY 1", a.want)
	}
}

func (u *user) try(d *testenv.Database, a attempt, status int) *process {
	u.Helper()
	d.Exec(u, a.sql...)
	_, host, _ := strings.Cut(d.URL, "@")
	u.env = []string{"URL=" + strings.NewReplacer("$DB", d.URL, "$HOST", host).Replace(cmp.Or(a.url, "$DB"))}
	source := `url: "${URL}", ` + cmp.Or(a.source, "query: SELECT 1 id")
	if a.source == "" && a.output != "" {
		source = "url: one.csv"
		u.write("one.csv", "id\n1\n")
	}
	job := fmt.Sprintf("tables: {s: {%s}}\nquery: %q\n", source, cmp.Or(a.query, "SELECT * FROM s"))
	if a.output != "" {
		job += `output: {url: "${URL}", ` + a.output + "}\n"
	}
	u.write("job.yaml", job)
	return u.expect(status, "run")
}
