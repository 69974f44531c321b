package sqldb

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/converters"
	"github.com/sijms/go-ora/v2/network"

	"github.com/tenon/tenon/test/testenv"
)

// h2 is the Oracle dialect with another driver, which reaches H2 through testdata/Bridge.java. That driver takes and
// gives values, types and errors in go-ora's forms, and passes text through go-ora's converters. It shows nothing else
// about go-ora itself.
type h2 struct{ oracle }

func (h2) connector(url string, _ purpose) (driver.Connector, []string, error) {
	return h2Connector(url), oracleSetup, nil
}

func init() { dialects["h2"] = h2{} }

func startH2(t *testing.T) func(testing.TB) *testenv.Database {
	address := testenv.H2(t, "testdata/Bridge.java")
	catalog, err := os.ReadFile("testdata/catalog.sql")
	check(t, err)
	return func(t testing.TB) *testenv.Database {
		url := "h2://" + address + "/db" + newNonce()
		d := &testenv.Database{URL: url, DB: sql.OpenDB(h2Connector(url))}
		t.Cleanup(func() { _ = d.DB.Close() })
		d.Exec(t, strings.Split(string(catalog), ";")...)
		return d
	}
}

// notOracle matches what H2 takes and Oracle 11g doesn't.
var notOracle = regexp.MustCompile(`(?i);\s*$|\b(LIMIT|OFFSET|FETCH)\b|` +
	`\b(FROM|JOIN|INTO|USING|UPDATE) \S+ AS \w+( |$)|\) AS \w( |$)`)

// forH2 replaces what H2 lacks, and so what these tests can't try.
var forH2 = []struct {
	oracle *regexp.Regexp
	h2     string
}{
	{regexp.MustCompile(`([(, ]):(\d+)`), "$1?$2"},
	{regexp.MustCompile(`^ALTER SESSION SET TIME_ZONE =`), "SET TIME ZONE"},
	{regexp.MustCompile(`^ALTER SESSION SET NLS_.*|^LOCK TABLE .* IN EXCLUSIVE MODE$`), "CALL 0"},
	{regexp.MustCompile(`SYS_CONTEXT\('USERENV', 'CURRENT_SCHEMA'\)`), "CURRENT_SCHEMA"},
	{regexp.MustCompile(`DBMS_FLASHBACK.GET_SYSTEM_CHANGE_NUMBER\(\)`), "4711"},
	{regexp.MustCompile(` AS OF SCN 4711| PURGE$`), ""},
	{regexp.MustCompile(`NLS_CHARSET_ID\(("VALUE")\)`),
		"DECODE($1, 'WE8MSWIN1252', 178, 'UTF8', 871, 'AL32UTF8', 873, 'AL16UTF16', 2000)"},
	{regexp.MustCompile(`UNISTR\(`), "(U&"},
	{regexp.MustCompile(` (NCHAR|NVARCHAR2|NCLOB)\b(\(\d+\))?`), "$0 COMMENT '$1'"}, // for catalog.sql
}

// oracleCodes translates H2's errors, or else their first two digits.
var oracleCodes = map[string]int{
	"42102": 942, "42103": 942, "42104": 942, "90079": 942, "42": 900, "22": 1722, "23": 1, "90": 900,
}

var oracleTypeCodes = map[string]ora.TNSType{
	"NUMERIC": ora.NUMBER, "DECIMAL": ora.NUMBER, "DECFLOAT": ora.NUMBER, "INTEGER": ora.NUMBER, "BIGINT": ora.NUMBER,
	"REAL": ora.IBFloat, "DOUBLE PRECISION": ora.IBDouble, "CHARACTER": ora.CHAR, "CHARACTER VARYING": ora.NCHAR,
	"CHARACTER LARGE OBJECT": ora.LongVarChar, "BINARY VARYING": ora.RAW, "BINARY LARGE OBJECT": ora.LongRaw,
	"TIMESTAMP": ora.TimeStampDTY, "TIMESTAMP WITH TIME ZONE": ora.TimeStampTZ_DTY,
}

type h2Connector string

func (h2Connector) Driver() driver.Driver { return nil }

func (url h2Connector) Connect(context.Context) (driver.Conn, error) {
	address, name, _ := strings.Cut(strings.TrimPrefix(string(url), "h2://"), "/")
	name, _, _ = strings.Cut(name, "?")
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	c := &h2Conn{Conn: socket, in: bufio.NewReader(socket)}
	if err := c.send([][]byte{[]byte(name)}); err != nil {
		return nil, err
	}
	const charsets = `SELECT NLS_CHARSET_ID("VALUE") FROM NLS_DATABASE_PARAMETERS ORDER BY PARAMETER`
	rows, err := h2Statement{c, charsets}.Query(nil)
	if err == nil { // or else this connection is to create the catalog
		for i, cell := range rows.(*h2Rows).cells {
			id, _ := strconv.Atoi(string(cell[1:]))
			c.charsets[i] = converters.NewStringConverter(id)
		}
	}
	return c, nil
}

// h2Conn is also its transaction.
type h2Conn struct {
	net.Conn
	in       *bufio.Reader
	charsets [2]converters.IStringConverter // the database's, and the national one
}

// received returns what a server makes of text that go-ora sent it in one of its character sets.
func (c *h2Conn) received(charset int, text string) string {
	if converter := c.charsets[charset]; converter != nil {
		return converter.Decode(converter.Encode(text))
	}
	return text
}

func (c *h2Conn) Prepare(query string) (driver.Stmt, error) { return h2Statement{c, query}, nil }
func (c *h2Conn) CheckNamedValue(*driver.NamedValue) error  { return nil }
func (c *h2Conn) Begin() (driver.Tx, error)                 { return c, c.run("SET AUTOCOMMIT FALSE") }
func (c *h2Conn) Commit() error {
	return cmp.Or(c.run("COMMIT"), c.run("SET AUTOCOMMIT TRUE"))
}
func (c *h2Conn) Rollback() error { return cmp.Or(c.run("ROLLBACK"), c.run("SET AUTOCOMMIT TRUE")) }

func (c *h2Conn) run(statement string) error {
	_, err := h2Statement{c, statement}.Query(nil)
	return err
}

func (c *h2Conn) send(values [][]byte) error {
	message := binary.BigEndian.AppendUint32(nil, uint32(len(values)))
	for _, value := range values {
		length := len(value)
		if value == nil {
			length = -1
		}
		message = append(binary.BigEndian.AppendUint32(message, uint32(length)), value...)
	}
	_, err := c.Write(message)
	return err
}

func (c *h2Conn) receive() (values [][]byte, err error) {
	var count, length int32
	for err = binary.Read(c.in, binary.BigEndian, &count); err == nil && count > 0; count-- {
		var value []byte
		err = binary.Read(c.in, binary.BigEndian, &length)
		if err == nil && length >= 0 {
			value = make([]byte, length)
			_, err = io.ReadFull(c.in, value)
		}
		values = append(values, value)
	}
	return values, err
}

type h2Statement struct {
	conn *h2Conn
	text string
}

func (h2Statement) Close() error  { return nil }
func (h2Statement) NumInput() int { return -1 }

func (s h2Statement) Exec(args []driver.Value) (driver.Result, error) {
	_, err := s.Query(args)
	return driver.ResultNoRows, err
}

func (s h2Statement) Query(args []driver.Value) (driver.Rows, error) {
	text := s.conn.received(0, s.text)
	for _, rule := range forH2 {
		text = rule.oracle.ReplaceAllString(text, rule.h2)
	}
	if found := notOracle.FindString(text); found != "" {
		return nil, fmt.Errorf("%q is not for Oracle 11g, in %s", found, s.text)
	}
	request := [][]byte{[]byte(text), []byte(strconv.Itoa(len(args)))}
	arrays := make([][][]byte, len(args))
	for i, arg := range args {
		arrays[i] = s.conn.tagged(arg)
	}
	for row := 0; len(args) > 0 && row < len(arrays[0]); row++ {
		for _, array := range arrays {
			request = append(request, array[row])
		}
	}
	if err := s.conn.send(request); err != nil {
		return nil, err
	}
	answer, err := s.conn.receive()
	if err != nil {
		return nil, err
	}
	if code := string(answer[1]); string(answer[0]) == "error" {
		return nil, &network.OracleError{
			ErrCode: cmp.Or(oracleCodes[code], oracleCodes[code[:2]]), ErrMsg: string(answer[2]),
		}
	}
	width, _ := strconv.Atoi(string(answer[1]))
	return &h2Rows{columns: answer[2 : 2+4*width], cells: answer[2+4*width:]}, nil
}

// tagged returns the values of an array, or the one value, as the bridge takes them.
func (c *h2Conn) tagged(arg any) (values [][]byte) {
	add := func(tag, value string) {
		values = append(values, nil)
		if value != "" {
			values[len(values)-1] = []byte(tag + value)
		}
	}
	switch arg := arg.(type) {
	case []string:
		for _, value := range arg {
			add("s", c.received(0, value))
		}
	case []ora.NVarChar:
		for _, value := range arg {
			add("s", c.received(1, string(value)))
		}
	case ora.NVarChar:
		add("s", c.received(1, string(arg)))
	case ora.NClob:
		add("s", c.received(1, arg.String))
	case [][]byte:
		for _, value := range arg {
			add("b", string(value))
		}
	case []byte:
		add("b", string(arg))
	case ora.Blob:
		add("b", string(arg.Data))
	case ora.Clob:
		add("s", c.received(0, arg.String))
	default:
		add("s", c.received(0, arg.(string)))
	}
	return values
}

type h2Rows struct{ columns, cells [][]byte }

func (*h2Rows) Close() error { return nil }

func (r *h2Rows) Columns() (names []string) {
	for i := 0; i < len(r.columns); i += 4 {
		names = append(names, string(r.columns[i]))
	}
	return names
}

func (r *h2Rows) code(i int) ora.TNSType {
	code := oracleTypeCodes[string(r.columns[4*i+1])]
	if code == ora.TimeStampDTY && string(r.columns[4*i+3]) == "0" {
		return ora.DATE
	}
	return code
}

func (r *h2Rows) ColumnTypeDatabaseTypeName(i int) string { return r.code(i).String() }

func (r *h2Rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if name := string(r.columns[4*i+1]); name == "DECFLOAT" || name == "BIGINT" {
		return 38, 255, true
	}
	_, _ = fmt.Sscan(string(r.columns[4*i+2])+" "+string(r.columns[4*i+3]), &precision, &scale)
	return precision, scale, r.code(i) == ora.NUMBER
}

func (r *h2Rows) ColumnTypeLength(i int) (int64, bool) {
	length, _ := strconv.ParseInt(string(r.columns[4*i+2]), 10, 64)
	return length, r.code(i) == ora.NCHAR || r.code(i) == ora.CHAR
}

func (r *h2Rows) Next(row []driver.Value) (err error) {
	if len(r.cells) == 0 {
		return io.EOF
	}
	for i, cell := range r.cells[:len(row)] {
		switch {
		case cell == nil:
			row[i] = nil
		case cell[0] == 'b':
			row[i] = cell[1:]
		case r.code(i) == ora.IBDouble:
			row[i], err = strconv.ParseFloat(string(cell[1:]), 64)
		default:
			row[i] = string(cell[1:])
		}
	}
	r.cells = r.cells[len(row):]
	return err
}
