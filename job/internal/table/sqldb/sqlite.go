package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sqlitedriver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

type sqlite struct{ standard }

func (sqlite) traits() traits {
	return traits{singleWriter: true, ignoresForeignKeys: true, ledgerTextType: "VARCHAR"}
}

func (sqlite) connector(text string, purpose purpose) (driver.Connector, []string, error) {
	path := strings.TrimPrefix(text, SQLitePrefix)
	mode, setup := "rw", []string(nil) // a reader may have to roll back what a killed writer left
	_, err := os.Stat(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case purpose == toRead:
		setup = []string{"PRAGMA query_only = 1"}
	case missing && purpose != toCreate:
		mode, err = "memory", nil
	case missing:
		mode, err = "rwc", os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return nil, nil, err
	}
	// Without _dqs=0, a quoted name that no column has is taken for text.
	options := "?_dqs=0&_txlock=immediate&_pragma=busy_timeout(60000)&mode=" + mode
	connector, err := sqlitedriver.NewConnector("file:" + url.PathEscape(path) + options)
	return connector, setup, err
}

func (sqlite) classify(err error) errorClass {
	e, ok := errors.AsType[*sqlitedriver.Error](err)
	switch {
	case !ok:
		return transient
	case e.Code() == sqlite3.SQLITE_ERROR && strings.Contains(e.Error(), "no such table"):
		return noTable
	case slices.Contains([]int{
		sqlite3.SQLITE_ERROR, sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CORRUPT,
		sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH,
		sqlite3.SQLITE_NOTADB,
	}, e.Code()&0xFF):
		return permanent
	}
	return transient
}

// parameter names each placeholder, or one that a user's query has would take our first argument.
func (sqlite) parameter(n int, t column.Type) string {
	if t.Kind.IsInteger() {
		return fmt.Sprintf("CAST(?%d AS INTEGER)", n)
	}
	return fmt.Sprintf("?%d", n)
}

var sqliteKinds = map[string]column.Kind{
	"boolean": column.Boolean, "bool": column.Boolean, "date": column.Date, "time": column.Time,
	"datetime": column.Timestamp, "timestamp": column.Timestamp, "timestamp_ns": column.TimestampNS,
	"timestamptz": column.TimestampTZ, "timestamp with time zone": column.TimestampTZ,
}

// describe follows SQLite's rules of affinity, after the names that say more. Only integers compare as ours do, since
// any other column may hold one value in several forms.
func (sqlite) describe(d declaration) Column {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(d.name, part) })
	}
	c := Column{Type: sqliteKinds[d.name].Type(), Opaque: true}
	switch {
	case c.Type.Kind != column.Null:
	case d.sized && (d.name == "decimal" || d.name == "numeric" || d.name == "decimal_text"):
		c = decimalColumn(d)
		c.Opaque, c.Inexact = true, d.name != "decimal_text"
	case has("int"):
		c.Type.Kind, c.Opaque = column.Int64, false
	case has("char", "clob", "text"):
		c.Type.Kind = column.Text
	case has("blob"):
		c.Type.Kind = column.Binary
	case has("real", "floa", "doub"): //nolint:misspell // SQLite looks for these very letters
		c.Type.Kind, c.Finite = column.Float64, true // NaN would be stored as NULL
	default:
		c.Inexact = d.name != ""
	}
	return c
}

// selection hides the column's declared type from the driver, which would parse dates in its own way.
func (sqlite) selection(expression string, _ origin) string { return "+" + expression }

// statistics takes the last rowid for the count, which would read the whole table.
func (sqlite) statistics(ctx context.Context, s *session, table *tableName, from string) (found tableStats, err error) {
	if table == nil {
		return found, nil
	}
	rows, err := s.value(ctx, fmt.Sprintf("SELECT (SELECT max(rowid) FROM %s) - (SELECT min(rowid) FROM %[1]s) + 1",
		from))
	if fault.IsInvalid(err) { // it has none
		return found, nil
	}
	found.rows, _ = strconv.ParseInt(rows, 10, 64)
	return found, err
}

var sqliteTypes = map[column.Kind]string{
	column.Boolean: "BOOLEAN", column.Float32: "REAL", column.Float64: "REAL", column.Binary: "BLOB",
	column.Date: "DATE", column.Time: "TIME", column.Timestamp: "TIMESTAMP", column.TimestampNS: "TIMESTAMP_NS",
	column.TimestampTZ: "TIMESTAMPTZ", column.Uint64: "DECIMAL_TEXT(20,0)",
}

func (sqlite) declare(t column.Type, _ int) string {
	switch name, known := sqliteTypes[t.Kind]; {
	case known:
		return name
	case t.Kind.IsInteger():
		return "INTEGER"
	case t.Kind == column.Decimal && t.Precision <= floatDigits:
		return t.String()
	case t.Kind == column.Decimal: // a name with TEXT in it keeps SQLite from making floats of the values
		return fmt.Sprintf("DECIMAL_TEXT(%d,%d)", t.Precision, t.Scale)
	}
	return "TEXT"
}

func (q sqlite) columns(ctx context.Context, s *session, table tableName) (columns []Column, err error) {
	if table.Schema != "" && !strings.EqualFold(table.Schema, "main") {
		return nil, fault.Invalidf("a SQLite file has no schema %q. %s",
			table.Schema, dottedNameAdvice(table.Schema+"."+table.Table))
	}
	rows, err := s.query(ctx,
		`SELECT name, type, "notnull" AND dflt_value IS NULL AND NOT (pk AND upper(type) = 'INTEGER'), hidden
		FROM pragma_table_xinfo(?)`, table.Table)
	for _, row := range rows {
		c := declared(q, row[0], row[1])
		c.Required = row[2] == "1" && row[3] == "0"
		if row[3] != "0" {
			c.Refusal = generatedColumn
		}
		columns = append(columns, c)
	}
	return columns, err
}

func (sqlite) tables(ctx context.Context, s *session, _ string) ([]string, error) {
	return s.values(ctx, "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'tenon%'")
}

// stage loads a temporary table, and copies it into the file at the end. Until then the task may be reading that
// file, which would keep it from being written.
func (q sqlite) stage(ctx context.Context, s *session, table tableName, columns []Column) (loader, error) {
	columns = slices.Clone(columns)
	for i, c := range columns {
		columns[i].Declared = q.quote(c.Declared) // the catalog gives it without quotes
	}
	name, definitions := s.quote(table.Table), " ("+s.definitions(columns)+")"
	l := newInserter(s, "temp."+name, columns, 200)
	l.last = []string{
		"CREATE TABLE main." + name + definitions, "INSERT INTO main." + name + " SELECT * FROM temp." + name,
	}
	return l, s.exec(ctx, "CREATE TABLE temp."+name+definitions)
}

// lock has nothing to add to the transaction's own lock on the file.
func (sqlite) lock(context.Context, *session, tableName) error { return nil }
