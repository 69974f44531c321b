package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// oracle writes SQL that 11g accepts: no LIMIT or FETCH, no AS before a table's alias, and no final semicolon.
type oracle struct{ standard }

func (oracle) traits() traits {
	return traits{
		foldsColumns: true, emptyIsNull: true, ddlCommits: true, dropOptions: " PURGE", ledgerTextType: "VARCHAR2",
	}
}

var oracleSetup = []string{
	"ALTER SESSION SET TIME_ZONE = '+00:00'",
	"ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN'",
}

func (oracle) connector(text string, _ purpose) (driver.Connector, []string, error) {
	text = oracleURL(text)
	if text == "" {
		return nil, nil, errBadHost
	}
	if _, err := ora.ParseConfig(text); err != nil {
		return nil, nil, err
	}
	return ora.NewConnector(text), oracleSetup, nil
}

// oracleURL returns a URL as the driver needs it, with a port, or "" if it is malformed.
func oracleURL(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return ""
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "1521"))
	return u.String()
}

func (oracle) classify(err error) errorClass {
	e, ok := errors.AsType[*network.OracleError](err)
	if !ok {
		return transient
	}
	within := func(least, greatest int) bool { return e.ErrCode >= least && e.ErrCode <= greatest }
	switch {
	case e.ErrCode == 942:
		return noTable
	case slices.Contains([]int{1466, 1555, 8180, 8181, 30052}, e.ErrCode):
		return snapshotGone
	case within(900, 999), within(1400, 1489), within(1700, 1799), within(1800, 1899), within(2290, 2293),
		within(20000, 20999),
		slices.Contains([]int{1, 1005, 1008, 1017, 1031, 1045, 1918, 1950, 2329, 6550, 12899, 28000, 28001,
			30926, 32795, 54013}, e.ErrCode):
		return permanent
	}
	return transient
}

// advise is for what a listener says of a wrong name, and also while the database restarts or fails over.
func (oracle) advise(err error) string {
	if e, ok := errors.AsType[*network.OracleError](err); ok && (e.ErrCode == 12505 || e.ErrCode == 12514) {
		return "check the URL's service or SID, unless the database is starting"
	}
	return ""
}

func (oracle) fold(word string) string { return strings.ToUpper(word) }

func (oracle) parameter(n int, t column.Type) string {
	switch {
	case isExact(t.Kind):
		return fmt.Sprintf("CAST(:%d AS NUMBER)", n)
	case t.Kind == column.Date:
		return fmt.Sprintf("TO_DATE(:%d, 'YYYY-MM-DD')", n)
	case isTimestamp(t.Kind):
		return fmt.Sprintf("TO_TIMESTAMP(:%d, 'YYYY-MM-DD HH24:MI:SS.FF')", n)
	}
	return fmt.Sprintf(":%d", n)
}

// comparand keeps a DATE from being compared with a TIMESTAMP, to which Oracle would convert each row's value.
func (oracle) comparand(n int, o origin) string {
	if o.TypeName != "date" {
		return ""
	}
	return fmt.Sprintf("TO_DATE(SUBSTR(:%d, 1, 19), 'YYYY-MM-DD HH24:MI:SS')", n)
}

func (oracle) describe(d declaration) (c Column) {
	switch d.name {
	case "number":
		c = decimalColumn(d)
		if d.sized && d.scale == 0 && d.size <= column.MaxShortPrecision {
			c.Type = column.Int64.Type()
		}
	case "float": // a NUMBER that is rounded to so many bits
		c = decimalColumn(declaration{})
		if d.sizeOr(126) < 126 {
			c.Refusal = "its type would round values"
		}
	case "binary_float":
		c.Type.Kind = column.Float32
	case "binary_double":
		c.Type.Kind = column.Float64
	case "date":
		c = clockColumn(column.Timestamp, 0)
	case "timestamp":
		c = clockColumn(column.Timestamp, d.sizeOr(6))
		if d.size > 6 {
			c = clockColumn(column.TimestampNS, d.size)
		}
	case "timestamp with time zone", "timestamp with local time zone":
		c = clockColumn(column.TimestampTZ, d.sizeOr(6))
	case "raw", "blob":
		c.Type.Kind = column.Binary
	case "varchar2", "nvarchar2", "char", "nchar", "clob", "nclob": // Oracle refuses text that is too long
		c = Column{Type: column.Text.Type(), Opaque: d.name != "varchar2"}
	default:
		c = Column{Type: column.Text.Type(), Opaque: true, Refusal: "tenon doesn't write its type"}
	}
	c.Finite = isDated(c.Type.Kind)
	return c
}

// oracleTypeNames translates the driver's names, which are those of the protocol.
var oracleTypeNames = map[ora.TNSType]string{
	ora.NUMBER: "number", ora.IBFloat: "binary_float", ora.IBDouble: "binary_double", ora.NCHAR: "varchar2",
	ora.CHAR: "char", ora.LONG: "clob", ora.LongVarChar: "clob", ora.OCIClobLocator: "clob", ora.RAW: "raw",
	ora.LongRaw: "blob", ora.OCIBlobLocator: "blob", ora.DATE: "date", ora.TIMESTAMP: "timestamp",
	ora.TimeStampDTY: "timestamp", ora.TIMESTAMPTZ: "timestamp with time zone",
	ora.TimeStampTZ_DTY: "timestamp with time zone", ora.TimeStampeLTZ: "timestamp with local time zone",
	ora.TimeStampLTZ_DTY: "timestamp with local time zone", ora.IntervalYM_DTY: "interval",
	ora.IntervalDS_DTY: "interval", ora.ROWID: "rowid", ora.UROWID: "rowid",
}

func (o oracle) declaration(c *sql.ColumnType) declaration {
	d := o.standard.declaration(c)
	d.name = unreadableType
	for code, name := range oracleTypeNames {
		if code.String() == c.DatabaseTypeName() {
			d.name = name
		}
	}
	// The driver keeps the scale in a byte, and gives a floating one as 255.
	d.sized, d.scale = d.sized && d.scale != 255, int(int8(d.scale))
	return d
}

// selection has the server spell times. The driver would place them in the server's zone, and so move those that a
// change of the clocks skips. Years BC, which Oracle counts in its own way, get a mark that no parser takes.
func (oracle) selection(expression string, o origin) string {
	format := "YYYY-MM-DD HH24:MI:SS.FF9"
	switch {
	case o.TypeName == "interval":
		return "TO_CHAR(" + expression + ")"
	case o.TypeName == "date":
		format = "YYYY-MM-DD HH24:MI:SS"
	case o.Type.Kind == column.TimestampTZ:
		expression = "(" + expression + " AT TIME ZONE 'UTC')"
	case !isDated(o.Type.Kind):
		return expression
	}
	return fmt.Sprintf("CASE WHEN %s < DATE '0001-01-01' THEN 'BC ' || TO_CHAR(%[1]s, '%[2]s') ELSE TO_CHAR(%[1]s, "+
		"'%[2]s') END", expression, format)
}

func (oracle) limit(query string, rows int) string {
	return fmt.Sprintf("%s WHERE ROWNUM <= %d", query, rows)
}

const ofOwner = "OWNER = NVL(:1, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'))"

func (oracle) statistics(ctx context.Context, s *session, table *tableName, _ string) (found tableStats, err error) {
	if table == nil {
		return found, nil
	}
	rows, err := s.value(ctx, "SELECT NUM_ROWS FROM ALL_TABLES WHERE "+ofOwner+" AND TABLE_NAME = :2", table.Schema,
		table.Table)
	found.rows, _ = strconv.ParseInt(rows, 10, 64)
	if err != nil {
		return found, err
	}
	found.key, err = s.value(ctx, `SELECT k.COLUMN_NAME FROM ALL_CONSTRAINTS c
		JOIN ALL_CONS_COLUMNS k ON k.OWNER = c.OWNER AND k.CONSTRAINT_NAME = c.CONSTRAINT_NAME
		WHERE c.`+ofOwner+" AND c.TABLE_NAME = :2 AND c.CONSTRAINT_TYPE = 'P' AND k.POSITION = 1", table.Schema,
		table.Table)
	return found, err
}

// pin tries the snapshot, since that needs a privilege, and is refused just after the table was created or altered.
func (o oracle) pin(ctx context.Context, s *session, from string) (string, error) {
	if strings.HasPrefix(from, "(") {
		return "", nil
	}
	snapshot, err := s.value(ctx, "SELECT DBMS_FLASHBACK.GET_SYSTEM_CHANGE_NUMBER() FROM DUAL")
	if fault.IsInvalid(err) {
		snapshot, err = s.value(ctx, "SELECT CURRENT_SCN FROM V$DATABASE")
	}
	if err == nil {
		from, err = o.useSnapshot(ctx, s, from, snapshot)
	}
	if err == nil {
		_, err = s.value(ctx, o.limit("SELECT 1 FROM "+from, 1))
	}
	if fault.IsInvalid(err) || o.classify(err) == snapshotGone {
		return "", nil
	}
	return snapshot, err
}

func (oracle) useSnapshot(_ context.Context, _ *session, from, snapshot string) (string, error) {
	scn, err := strconv.ParseUint(snapshot, 10, 64)
	return fmt.Sprintf("%s AS OF SCN %d", from, scn), err
}

// scan ends with a round trip, because the driver passes on a connection's io.EOF, which also means "no more rows".
func (o oracle) scan(ctx context.Context, s *session, query string, args []string, into *collector) error {
	if err := o.standard.scan(ctx, s, query, args, into); err != nil {
		return err
	}
	one, err := s.value(ctx, "SELECT 1 FROM DUAL")
	if err == nil && one != "1" {
		return driver.ErrBadConn
	}
	return err
}
