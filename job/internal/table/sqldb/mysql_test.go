package sqldb

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/test/testenv"
)

var mariaDBProduct = product{
	start: func(t *testing.T) func(testing.TB) *testenv.Database { return testenv.MariaDB(t).Database },
	words: strings.NewReplacer("<bigint>", "bigint", "<caseless text>", "varchar(9) COLLATE utf8mb4_general_ci",
		"<timestamp>", "datetime(6)", "<seconds>", "datetime", "<stored>", "STORED"),
	listTables: "SHOW TABLES",
	listWaiting: `SELECT 1 FROM information_schema.PROCESSLIST
		WHERE DB = DATABASE() AND INFO REGEXP '^(DELETE|SELECT COUNT.*UPDATE)'`,
	deleteRules: []string{"CASCADE", "SET NULL"},
	readsBack: map[string]string{
		"BOOLEAN": "TINYINT", "TIMESTAMP_NS": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMP", "INTERVAL": "VARCHAR",
	},
	own: cases{
		"charsets":         testMySQLCharsets,
		"own cascades":     testMySQLCascades,
		"racing child":     testRacingChild,
		"own types":        testMySQLTypes,
		"zero dates":       testMySQLZeroDates,
		"caseless keys":    testMySQLCaselessKeys,
		"unindexed key":    testMySQLUnindexedKey,
		"no transactions":  testMySQLWithoutTransactions,
		"far bounds":       testMySQLFarBounds,
		"limits":           testMySQLLimits,
		"frozen publisher": testFrozenPublisher,
		"locked staging":   testLockedStaging,
	},
}

// testMySQLLimits needs each new table that the server can't make to be refused before any work.
func testMySQLLimits(d *database) {
	resolve := func(d *database, t Target) error {
		_, err := t.Resolve(d.Context(), d.URL)
		return err
	}
	d.refuses(resolve(d, d.target(strings.Repeat("t", 65), "", "id INTEGER")), "ttt")
	d.refuses(resolve(d, d.target("t", "", strings.Repeat("c", 65)+" INTEGER")), "ccc")
	d.refuses(resolve(d, d.target("t", "", "padded  INTEGER")), "padded")
	var wide []string
	for i := range 1100 {
		wide = append(wide, fmt.Sprintf("c%d INTEGER", i))
	}
	d.refuses(resolve(d, d.target("t", "", strings.Join(wide, "; "))), "too many columns")
	d.hasTables("")

	// This user may not try a temporary table.
	d.exec("CREATE USER narrow IDENTIFIED BY '<password>'",
		"GRANT CREATE, DROP, SELECT, INSERT ON "+d.Query(d, "SELECT DATABASE()")+".* TO narrow")
	d.URL = testenv.ChangeURL(d.URL, "user=narrow")
	places := 37
	if !strings.Contains(d.Query(d, "SELECT VERSION()"), "MariaDB") {
		places = 30
		d.refuses(resolve(d, d.target("t", "", "n DECIMAL(38,31)")), `column "n"`, "to DECIMAL(38,30)")
	}
	value := "0." + strings.Repeat("7", places)
	check(d, d.write(d.target("t", "", fmt.Sprintf("n DECIMAL(38,%d)", places)), value))
	d.reads(d.describe(Source{Table: "t"}), value)
}

// These settings are the whole server's, so the test can't share one.
func TestServersThatDemandKeys(t *testing.T) {
	t.Parallel()
	for setting, p := range map[string]product{
		"sql_require_primary_key": mariaDBProduct.on(testenv.MySQL), "innodb_force_primary_key": mariaDBProduct,
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			d := &database{t, p.start(t)(t), p}
			d.exec("SET GLOBAL " + setting + " = ON")
			for _, mode := range []string{"error", "overwrite", "append"} {
				check(d, d.write(d.target("t", mode, noteFields), "1|a", "1|a"))
			}
			d.reads(d.describe(Source{Table: "t"}), "1|a 1|a 1|a 1|a")
			check(d, d.write(d.target("u", "upsert", noteFields, "id"), "1|a"))
			d.holds("SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() "+
				"AND COLUMN_KEY = 'PRI' AND TABLE_NAME IN ('t', 'u') ORDER BY 1", "t,tenon_row u,id")
		})
	}
}

func TestMySQLThatNeverGreets(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, err = Describe(t.Context(), "mysql://u@"+listener.Addr().String()+"/db?timeout=100ms", Source{Table: "t"})
	if err == nil || fault.IsInvalid(err) || !strings.Contains(err.Error(), "has not answered in 100ms") {
		t.Errorf("got %v, want a timeout that can be retried", err)
	}
}

func testMySQLTypes(d *database) {
	d.exec("CREATE TABLE t (u bigint unsigned, m mediumint unsigned, o tinyint(1), b bit(9), y year, f float, "+
		"e enum('calm'), j json, z timestamp NULL, l varchar(9) CHARACTER SET latin1, w decimal(65,2), v varbinary(9))",
		"CREATE TABLE copied LIKE t")
	d.insert(`18446744073709551615, 16777215, 7, 257, 2024, 1.2345678, 'calm', '{"a": 1}', ` +
		`'2025-01-01 07:00', 'é', 1.25, x'00ff'`)
	const row = `18446744073709551615|16777215|7|257|2024|1.2345678|calm|{"a": 1}|` +
		`2025-01-01 07:00:00+00|é|1.25|\x00\xFF`
	r := d.describe(Source{Table: "t"})
	d.reads(r, row)
	d.copy(r, "copied")
	d.holds("SELECT count(*) FROM t NATURAL JOIN copied", "1")
	for field, value := range map[string]string{
		"e VARCHAR": "cross", "l VARCHAR": "🐢", "m INTEGER": "16777216", "u INTEGER": "-1", "f DOUBLE": "0.123456789",
		"z TIMESTAMP": "1900-01-01 00:00:00",
	} {
		d.refuses(d.write(d.target("copied", "append", field), value), "column")
	}
	d.refuses(d.write(d.target("new", "", "f DOUBLE"), "inf"), `column "f"`)
}

// testMySQLFarBounds compares columns with values that they can't hold, which MySQL must not fit to their types.
func testMySQLFarBounds(d *database) {
	d.exec("CREATE TABLE t (z timestamp NULL, s datetime, m mediumint, KEY (z), KEY (s), KEY (m))")
	d.insert("'2025-01-01 07:00', '2025-01-01 07:00', 5")
	r := d.describe(Source{Table: "t"})
	ends := d.batch(r.Fields, "1900-01-01 00:00:00+00|2025-01-01 06:59:59.9|-99999999",
		"9999-01-01 00:00:00+00|2025-01-01 07:00:00.1|99999999")
	for i, v := range ends.Columns {
		d.reads(r, "2025-01-01 07:00:00+00|2025-01-01 07:00:00|5",
			column.Bound{Column: i, Min: new(v.Scalar(0)), Max: new(v.Scalar(1))})
	}
}

func testMySQLZeroDates(d *database) {
	d.exec("CREATE TABLE t (day date)")
	for _, value := range []string{"0000-00-00", "2021-07-00"} {
		d.exec("DELETE FROM t")
		d.insert("'"+value+"'", "'2021-07-09'")
		_, err := d.scan(d.describe(Source{Table: "t"}))
		d.refuses(err, `column "day"`, value, "types: {day: VARCHAR}")
		d.reads(d.describe(Source{Table: "t", SplitBy: "day", Types: map[string]string{"day": "VARCHAR"}}), value+
			" 2021-07-09")
	}
}

func testMySQLCaselessKeys(d *database) {
	d.exec("CREATE TABLE t (k <caseless text>, n int)")
	d.refuses(d.write(d.target("t", "upsert", "k VARCHAR; n INTEGER", "k"), "a|1", "A|2"), "2 rows have the key")
}

func testMySQLUnindexedKey(d *database) {
	t := d.target("t", "upsert", "a INTEGER; b INTEGER", "a", "b")
	d.equal("warnings of a new table", len(d.begin(t).target.Warnings), 0)
	d.exec("CREATE TABLE t (a int, b int)")
	d.equal("warnings without an index", len(d.begin(t).target.Warnings), 1)
	d.exec("CREATE INDEX i ON t (b, a)")
	d.equal("warnings with one", len(d.begin(t).target.Warnings), 0)
}

func testMySQLWithoutTransactions(d *database) {
	d.exec("CREATE TABLE t (id int) ENGINE=MyISAM")
	d.refuses(d.write(d.target("t", "", "id INTEGER"), "1"), "InnoDB")
}
