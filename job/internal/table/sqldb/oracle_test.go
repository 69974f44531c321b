package sqldb

import (
	"io"
	"net"
	"regexp"
	"strings"
	"testing"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/test/testenv"
)

const listOracleTables = "SELECT TABLE_NAME FROM ALL_TABLES WHERE OWNER = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"

var oracleProduct = product{
	start: startH2,
	words: strings.NewReplacer("<bigint>", "NUMBER(19)", "<caseless text>", "VARCHAR2(9)", "<timestamp>", "TIMESTAMP",
		"<seconds>", "DATE", "<stored>", ""),
	listTables:  listOracleTables,
	deleteRules: []string{"CASCADE", "SET NULL"},
	readsBack: map[string]string{
		"BOOLEAN": "BIGINT", "TINYINT": "BIGINT", "SMALLINT": "BIGINT", "INTEGER": "BIGINT", "BIGINT": "DECIMAL(19,0)",
		"UTINYINT": "BIGINT", "USMALLINT": "BIGINT", "UINTEGER": "BIGINT", "UBIGINT": "DECIMAL(20,0)",
		"DATE": "TIMESTAMP", "TIME": "VARCHAR", "TIMESTAMP_NS": "TIMESTAMP", "INTERVAL": "VARCHAR",
	},
	own: cases{
		"bare NUMBER":     testOracleNumber,
		"DATE":            testOracleDate,
		"CLOB":            testOracleCLOB,
		"AS OF SCN":       testOracleSnapshot,
		"charset":         testOracleCharset,
		"national text":   testOracleNationalText,
		"text in SQL":     testOracleTextInSQL,
		"unreadable type": testOracleUnreadableType,
		"DATE's index":    testOracleDateComparisons,
		"fetch size":      testOracleFetchSize,
		"own cascades":    testOracleCascades,
	},
}

// emptyOracleSchema drops every table in the user's schema when t ends, so it refuses one that has any at first.
func emptyOracleSchema(t testing.TB, url string) *testenv.Database {
	d := testenv.OpenDatabase(t, url, "oracle", url)
	if tables := d.Query(t, listOracleTables); tables != "" {
		t.Fatalf("TENON_TEST_ORACLE_URL must name a user without tables, but this one has %s", tables)
	}
	t.Cleanup(func() {
		tables := d.Query(t, strings.Replace(listOracleTables, "TABLE_NAME", "TABLE_NAME || CHR(10)", 1))
		for table := range strings.Lines(tables) {
			d.Exec(t, `DROP TABLE "`+strings.TrimSpace(table)+`" CASCADE CONSTRAINTS PURGE`)
		}
	})
	return d
}

func testOracleNumber(d *database) {
	d.exec("CREATE TABLE t (n NUMBER)", "CREATE TABLE copied (n NUMBER)")
	d.insert("0.000000000007", "0.000000000008", "31415926535897932384626433")
	rows := []string{"0.000000000007", "0.000000000008", "31415926535897932384626433.000000000000"}
	r := d.describe(Source{Table: "t"})
	d.equal("type", typesOf(r), "DECIMAL(38,12)")
	d.reads(r, sorted(rows))
	d.copy(r, "copied")
	d.holds("SELECT COUNT(*) FROM t JOIN copied ON t.n = copied.n", "3")

	d.insert("0.0000000000001")
	if reason := d.describe(Source{Table: "t"}).Unreadable[0]; !strings.Contains(reason, "types: {N: VARCHAR}") {
		d.Errorf("of numbers that need 39 digits, the reason is %q", reason)
	}
	for _, advised := range []string{"VARCHAR", "DOUBLE"} {
		_, err := d.scan(d.describe(Source{Table: "t", Types: map[string]string{"N": advised}}))
		check(d, err)
	}
}

func testOracleUnreadableType(d *database) {
	if !strings.HasPrefix(d.URL, "h2:") { // whose UUID stands in for a type that the driver lacks
		return
	}
	d.exec("CREATE TABLE t (u UUID)")
	d.insert("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'")
	d.equal("advised", strings.Contains(d.describe(Source{Table: "t"}).Unreadable[0], "convert it to text"), true)
	d.reads(d.describe(Source{Query: "SELECT CAST(u AS VARCHAR2(8)) u FROM t"}), "a0eebc99")
}

func testOracleDate(d *database) {
	d.exec("CREATE TABLE t (d DATE, z TIMESTAMP WITH TIME ZONE)")
	d.insert("TO_DATE('2022-11-05 06:15:00', 'YYYY-MM-DD HH24:MI:SS'), TIMESTAMP '2022-11-05 09:00:00 +02:00'",
		"TO_DATE('2022-11-05 21:40:09', 'YYYY-MM-DD HH24:MI:SS'), NULL")
	r := d.describe(Source{Table: "t", SplitBy: "d"})
	d.equal("type", r.Fields[0].Type.String(), "TIMESTAMP")
	d.reads(r, "2022-11-05 06:15:00|2022-11-05 07:00:00+00 2022-11-05 21:40:09|NULL")
}

func testOracleDateComparisons(d *database) {
	d.exec("CREATE TABLE t (d DATE, s TIMESTAMP)")
	for _, second := range []string{"01", "02", "03", "04"} {
		at := "TIMESTAMP '2022-11-05 06:15:" + second + "'"
		d.insert(at + ", " + at)
	}
	r := d.describe(Source{Table: "t", SplitBy: "d"})
	ends := d.batch(r.Fields[:1], "2022-11-05 06:15:02", "2022-11-05 06:15:03.75").Columns[0]
	onDate := column.Bound{Column: 0, Min: new(ends.Scalar(0)), Max: new(ends.Scalar(1))}
	d.reads(r, "2022-11-05 06:15:02|2022-11-05 06:15:02 2022-11-05 06:15:03|2022-11-05 06:15:03", onDate)

	snapshot, _ := d.pin(r)
	s := d.scanner(r, snapshot, 1<<20, onDate, column.Bound{Column: 1, Min: onDate.Min})
	_, err := d.collect(s, Range{})
	check(d, err)
	query, _ := s.query(r.Ranges(3)[1])
	compared := regexp.MustCompile(`"(\w)" [<>]=? TO_(\w+)`).FindAllStringSubmatch(query, -1)
	var got []string
	for _, c := range compared {
		got = append(got, c[1]+":"+c[2])
	}
	d.equal("what the columns are compared with", sorted(got), "D:DATE D:DATE D:DATE D:DATE S:TIMESTAMP")
}

// testOracleFetchSize asks go-ora how many rows it would fetch at once for a scanner.
func testOracleFetchSize(d *database) {
	d.exec("CREATE TABLE t (id NUMBER(9), a VARCHAR2(4000), small CLOB, large CLOB)")
	check(d, d.write(d.target("t", "", "id INTEGER; a VARCHAR; small VARCHAR; large VARCHAR"),
		"1|a|b|c", "2|a|b|"+strings.Repeat("c", 1<<20)))
	table, query := d.describe(Source{Table: "t"}), d.describe(Source{Query: "SELECT * FROM t"})
	fetched := func(url string, r *Relation, memory int, fields ...int) int {
		config, err := ora.ParseConfig(oracleURL(NewScanner(url, r, "", fields, nil, memory).url))
		check(d, err)
		return config.PrefetchRows
	}
	const memory = 32 << 20
	d.equal("narrow rows", fetched(d.URL, table, memory, 0), 10_000)
	d.equal("wide rows", fetched(d.URL, table, memory, 1, 1, 1, 1, 1, 1, 1, 1), 257)
	d.equal("small LOBs", fetched(d.URL, table, memory, 2), 127)
	d.equal("large LOBs", fetched(d.URL, table, memory, 3), 3)
	d.equal("LOBs that were not sampled", fetched(d.URL, query, memory, 2), 7)
	d.equal("with little memory", fetched(d.URL, table, 1<<20, 3), 1)
	d.equal("not the number that the driver ignores", fetched(d.URL, table, 4*25*4128, 1), 24)
	d.equal("the URL's own", fetched(testenv.ChangeURL(d.URL, "prefetch_rows=9"), table, memory, 3), 9)
}

// A listener refuses in these ways while its database restarts. This one speaks to go-ora itself.
func TestOracleListenerRefusals(t *testing.T) {
	for _, code := range []string{"12505", "12514"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		go func() {
			const refusal, header = 4, 12
			text := "(DESCRIPTION=(ERR=" + code + "))"
			packet := make([]byte, header)
			packet[1], packet[4], packet[11] = byte(header+len(text)), refusal, byte(len(text))
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Write(append(packet, text...))
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}
		}()
		_, err = Describe(t.Context(), "oracle://u:p@"+listener.Addr().String()+"/sales", Source{Table: "t"})
		if err == nil || fault.IsInvalid(err) || !strings.Contains(err.Error(), code) ||
			!strings.Contains(err.Error(), "check the URL's service") {
			t.Errorf("got %v (a fault: %t), want ORA-%s, to be retried", err, fault.IsInvalid(err), code)
		}
	}
}

func testOracleCLOB(d *database) {
	d.exec("CREATE TABLE t (id NUMBER(9), note CLOB)")
	rows := []string{
		"1|short", "2|" + strings.Repeat("long", 10_000), "3|NULL", "4|a", "5|b", "6|" + strings.Repeat("ż", 2001),
	}
	check(d, d.write(d.target("t", "", "id INTEGER; note VARCHAR"), rows...))
	d.reads(d.describe(Source{Table: "t"}), sorted(rows))
}

func testOracleSnapshot(d *database) {
	d.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY)")
	d.insert("1", "100")
	r := d.describe(Source{Table: "t"})
	if !r.Pinned && !strings.HasPrefix(d.URL, "h2:") { // The user may lack the privilege, and the table is very new.
		return
	}
	snapshot, _ := d.pin(r)
	s := d.scanner(r, snapshot, 1<<20)
	_, err := d.collect(s, Range{})
	check(d, err)
	query, _ := s.query(r.Ranges(2)[1])
	d.equal("query", query, `SELECT "ID" FROM "T" AS OF SCN `+snapshot+` WHERE "ID" >= CAST(:1 AS NUMBER)`)
}
