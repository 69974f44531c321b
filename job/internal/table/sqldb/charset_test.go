package sqldb

import (
	"strings"
	"testing"

	"github.com/tenon/tenon/test/testenv"
)

const noteFields = "id INTEGER; note VARCHAR"

// refusesText writes a value after one that fits, so that nothing but the check keeps the first from being published.
func (d *database) refusesText(table, fits, value, charset string) {
	d.Helper()
	err := d.write(d.target(table, "append", noteFields), "1|"+fits, "2|"+fits, "3|"+fits, "4|"+value)
	d.refuses(err, `column "note"`, charset, value)
}

func testMySQLCharsets(d *database) {
	for charset, texts := range map[string][2]string{
		"latin1": {"café €", "café 東京"}, "utf8mb3": {"東京", "東京 🐢"}, "ascii": {"cafe", "café"},
		"cp932": {"東京", "晡"}, // which the server takes, and stores as another character
	} {
		for _, kind := range []string{"varchar(20)", "text"} {
			d.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int, note "+kind+" CHARACTER SET "+charset+")")
			d.refusesText("t", texts[0], texts[1], charset)
			check(d, d.write(d.target("t", "append", noteFields), "1|"+texts[0], "2|NULL"))
			d.reads(d.describe(Source{Table: "t"}), "1|"+texts[0]+" 2|NULL")
		}
	}
	// Neither the database's default nor the URL decides what a new table holds.
	d.exec("ALTER DATABASE CHARACTER SET latin1")
	d.URL += "?charset=latin1&sql_mode=''&character_set_results=latin1"
	check(d, d.write(d.target("new", "", noteFields), "1|東京 🐢"))
	d.reads(d.describe(Source{Table: "new"}), "1|東京 🐢")
}

func testPostgresCharsets(d *database) {
	for charset, texts := range map[string][2]string{
		"latin1": {"café", "café 東京"},
		"euc_jp": {"東京", "¦"}, // which the server takes, and stores as another character
	} {
		d.exec("CREATE DATABASE " + charset + " TEMPLATE template0 ENCODING " + charset)
		d.URL = testenv.ChangeURL(d.URL, "dbname="+charset, "client_encoding="+charset)
		d.refusesText("t", texts[0], texts[1], charset)
		check(d, d.write(d.target("t", "error", noteFields), "1|"+texts[0]))
		d.reads(d.describe(Source{Table: "t"}), "1|"+texts[0])
		d.refuses(d.write(d.target("u", "", "żółw🐢 INTEGER"), "1"), charset)
		_, err := Describe(d.Context(), d.URL, Source{Query: "SELECT '🐢' turtle"})
		d.refuses(err, charset)
	}
}

// withCharsets has H2 and its driver stand in for a database of those sets. It reports false for a real Oracle.
func (d *database) withCharsets(database, national string) bool {
	if !strings.HasPrefix(d.URL, "h2:") {
		return false
	}
	d.exec("DELETE FROM NLS_DATABASE_PARAMETERS", "INSERT INTO NLS_DATABASE_PARAMETERS VALUES "+
		"('NLS_CHARACTERSET', '"+database+"'), ('NLS_NCHAR_CHARACTERSET', '"+national+"')")
	return true
}

func testOracleCharset(d *database) {
	if !d.withCharsets("WE8MSWIN1252", "AL16UTF16") {
		return
	}
	d.exec("CREATE TABLE v (id NUMBER(9), note VARCHAR2(20))", "CREATE TABLE c (id NUMBER(9), note CLOB)")
	for _, table := range []string{"v", "c", "absent"} {
		d.refusesText(table, "café ý €", "東京", "WE8MSWIN1252")
	}
	d.refuses(d.write(d.target("c", "", noteFields), "1|"+strings.Repeat("a", 5000)+"ż"), `column "note"`)
	d.hasTables("c v")
	check(d, d.write(d.target("v", "", noteFields), "1|café ý €"))
	d.reads(d.describe(Source{Table: "v"}), "1|café ý €")
}

func testOracleNationalText(d *database) {
	d.withCharsets("WE8MSWIN1252", "AL16UTF16")
	d.exec("CREATE TABLE t (id NUMBER(9), code NCHAR(2), name NVARCHAR2(2000), note NCLOB)")
	rows := []string{
		"1|東京|żółw 🐢|東京", "2|NULL|NULL|NULL", "3|ab|" + strings.Repeat("東", 2000) + "|é",
		"4|東京|a|" + strings.Repeat("a", 2001), "5|東京|a|" + strings.Repeat("東🐢", 5000),
	}
	t := d.target("t", "upsert", "id INTEGER; code VARCHAR; name VARCHAR; note VARCHAR", "id")
	for range 2 {
		check(d, d.write(t, rows...))
		d.reads(d.describe(Source{Table: "t"}), sorted(rows))
	}
	if d.withCharsets("AL32UTF8", "UTF8") {
		d.refuses(d.write(t, rows[0]), `column "name"`, "🐢")
		d.refuses(d.write(t, "1|ab|a|"+strings.Repeat("東", 2000)), `column "note"`, "4000 bytes")
		check(d, d.write(t, rows[3]))
	}
}

func testOracleTextInSQL(d *database) {
	if !d.withCharsets("WE8MSWIN1252", "AL16UTF16") {
		return
	}
	d.refuses(d.write(d.target("東京", "", "id INTEGER"), "1"), `the name "東京"`)
	d.refuses(d.write(d.target("t", "", "東京 INTEGER"), "1"), `the name "東京"`)
	check(d, d.write(d.target("größe", "", "é VARCHAR"), "é"))
	d.reads(d.describe(Source{Query: `SELECT * FROM "größe" /* 東's */ WHERE "é" = 'é' -- 京`}), "é")
	for cause, source := range map[string]Source{
		`the name "東京"`:                   {Table: "東京"},
		"the name 東京":                     {Query: "SELECT 1 東京 FROM DUAL"},
		`write UNISTR('--\6771''s\005C')`: {Query: `SELECT N'--東''s\' FROM DUAL`},
		`write UNISTR('''\D83D\DC22')`:    {Query: `SELECT q'['🐢]' FROM DUAL`},
	} {
		_, err := Describe(d.Context(), d.URL, source)
		d.refuses(err, cause)
	}
	d.reads(d.describe(Source{Query: `SELECT UNISTR('--\6771''s\005C') word FROM DUAL`}), `--東's\`)
}

func TestOracleRoundTrips(t *testing.T) {
	const us7ASCII, we8ISO8859P1, we8MSWIN1252, ja16SJIS, zhs16GBK, utf8 = 1, 31, 178, 832, 852, 871
	for _, c := range []struct {
		written, read int
		kept, changed string
	}{
		{us7ASCII, us7ASCII, "a?", "é"},
		{we8ISO8859P1, we8ISO8859P1, "éý¿", "€"},
		{we8MSWIN1252, we8MSWIN1252, "€ý", "\uFFFD"},
		{ja16SJIS, ja16SJIS, "東京ｱa", "한"},
		{zhs16GBK, zhs16GBK, "东京", "한a"},
		{utf8, utf8, "東京\uFFFD", "🐢"},
		{we8MSWIN1252, al32UTF8, "a", "é"},
	} {
		if keeps := roundTrip(c.written, c.read); !keeps(c.kept) || keeps(c.changed) {
			t.Errorf("%+v: the texts are kept: %t and %t", c, keeps(c.kept), keeps(c.changed))
		}
	}
	database := oracleCharset{"US7ASCII", us7ASCII}
	if got := clientCharset(&session{url: "oracle://u@host:1521/s?charset=ZHS16GBK"}, database); got.id != zhs16GBK {
		t.Errorf("the URL's character set is %v", got)
	}
}
