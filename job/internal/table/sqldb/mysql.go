package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
)

// mysql is also MariaDB.
type mysql struct{ standard }

func (mysql) traits() traits {
	return traits{
		ddlCommits: true, ledgerTextType: "varchar", limitPauses: "SET wait_timeout = %d",
		tableOptions: " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin",
		// The snapshot starts at the first read, after the lock. READ COMMITTED would fail where statements are logged.
		isolation: sql.LevelRepeatableRead,
	}
}

func (mysql) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// parameter casts numbers, which MySQL would otherwise compare with text as floats.
func (mysql) parameter(_ int, t column.Type) string {
	switch {
	case t.Kind.IsSigned():
		return "CAST(? AS SIGNED)"
	case t.Kind.IsUnsigned():
		return "CAST(? AS UNSIGNED)"
	case t.Kind == column.Decimal:
		return fmt.Sprintf("CAST(? AS DECIMAL(65,%d))", t.Scale)
	}
	return "?"
}

var mysqlIntegers = map[string]column.Kind{
	"tinyint": column.Int8, "smallint": column.Int16, "mediumint": column.Int32, "int": column.Int32,
	"bigint": column.Int64,
}

func (mysql) describe(d declaration) (c Column) {
	words := strings.Fields(d.name) // the driver says "unsigned int", and the catalog "int unsigned"
	unsigned := slices.Contains(words, "unsigned")
	name, _, _ := strings.Cut(strings.TrimPrefix(d.name, "unsigned "), " ")
	switch kind, isInteger := mysqlIntegers[name]; {
	case isInteger && unsigned:
		c.Type.Kind = kind + column.Uint8 - column.Int8
	case isInteger:
		c.Type.Kind = kind
	case name == "year":
		c = Column{Type: column.Int16.Type(), Opaque: true}
	case name == "bit":
		c = Column{Type: column.Uint64.Type(), Opaque: true}
	case name == "decimal" || (name == "float" || name == "double") && d.sized: // FLOAT(7,2) rounds to two places
		c = decimalColumn(d)
	case name == "float":
		c.Type.Kind = column.Float32
	case name == "double":
		c.Type.Kind = column.Float64
	case name == "date":
		c.Type.Kind = column.Date
	case name == "time":
		c = clockColumn(column.Time, d.size)
	case name == "datetime":
		c = clockColumn(column.Timestamp, d.size)
	case name == "timestamp":
		c = clockColumn(column.TimestampTZ, d.size)
	case strings.HasSuffix(name, "blob") || strings.HasSuffix(name, "binary") || name == "geometry" || name == "vector":
		c.Type.Kind = column.Binary
	default:
		c = Column{
			Type: column.Text.Type(), Length: d.size, Opaque: name != "varchar" && !strings.HasSuffix(name, "text"),
		}
	}
	c.Finite = true
	return c
}

func (m mysql) declaration(c *sql.ColumnType) declaration {
	d := m.standard.declaration(c)
	d.sized = strings.HasSuffix(d.name, "decimal")
	return d
}

func (mysql) selection(expression string, o origin) string {
	if o.TypeName == "bit" {
		return expression + " + 0"
	}
	return expression
}

const inSchema = "TABLE_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE())"

// statistics leaves out the key, which is of no use without a snapshot to share.
func (mysql) statistics(ctx context.Context, s *session, table *tableName, _ string) (found tableStats, err error) {
	if table == nil {
		return found, nil
	}
	rows, err := s.value(ctx, "SELECT TABLE_ROWS FROM information_schema.TABLES WHERE "+inSchema+
		" AND TABLE_NAME = ?", table.Schema, table.Table)
	found.rows, _ = strconv.ParseInt(rows, 10, 64)
	return found, err
}

var mysqlTypes = map[column.Kind]string{
	column.Boolean: "tinyint(1)", column.Int8: "tinyint", column.Int16: "smallint", column.Int32: "int",
	column.Int64: "bigint", column.Uint8: "tinyint unsigned", column.Uint16: "smallint unsigned",
	column.Uint32: "int unsigned", column.Uint64: "bigint unsigned", column.Float32: "float", column.Float64: "double",
	column.Binary: "longblob", column.Date: "date", column.Time: "time(6)",
	// MySQL's own TIMESTAMP ends in 2038.
	column.Timestamp: "datetime(6)", column.TimestampNS: "datetime(6)", column.TimestampTZ: "datetime(6)",
}

func (mysql) declare(t column.Type, keyColumns int) string {
	const keyCharacters = 768 // of four bytes each
	switch name, known := mysqlTypes[t.Kind]; {
	case t.Kind == column.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == column.Binary && keyColumns > 0:
		return fmt.Sprintf("varbinary(%d)", keyCharacters/keyColumns)
	case known:
		return name
	case keyColumns > 0:
		return fmt.Sprintf("varchar(%d)", keyCharacters/keyColumns)
	}
	return "longtext"
}

func (m mysql) columns(ctx context.Context, s *session, table tableName) (columns []Column, err error) {
	rows, err := s.query(ctx,
		`SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE = 'NO' AND COLUMN_DEFAULT IS NULL AND EXTRA = ''
			AND DATA_TYPE <> 'enum', EXTRA LIKE '%VIRTUAL%' OR EXTRA LIKE '%STORED%', COLUMN_KEY
		FROM information_schema.COLUMNS WHERE `+inSchema+" AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION",
		table.Schema, table.Table)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	for _, row := range rows {
		c := declared(m, row[0], row[1])
		c.Required = row[3] == "1"
		if row[2] != "" {
			c.Declared += " COLLATE " + row[2]
		}
		c.Unindexed = row[5] == ""
		if row[4] == "1" {
			c.Refusal = generatedColumn
		}
		columns = append(columns, c)
	}
	safe, err := s.value(ctx, "SELECT TRANSACTIONS FROM information_schema.TABLES JOIN information_schema.ENGINES "+
		"USING (ENGINE) WHERE "+
		inSchema+" AND TABLE_NAME = ?", table.Schema, table.Table)
	if err == nil && safe != "YES" {
		return nil, fault.Invalidf("%s is a view, or has no transactions, so a failure could leave it half written; "+
			"use an InnoDB table", table.Table)
	}
	return columns, err
}

func (mysql) tables(ctx context.Context, s *session, schema string) ([]string, error) {
	return s.values(ctx, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE "+inSchema+
		" AND TABLE_NAME LIKE 'tenon%'", schema)
}

// collatedCharset finds the character set in a type that columns returned.
var collatedCharset = lazy.Regexp(` COLLATE ([a-z0-9]+)_\w+$`)

func (mysql) charsets(_ context.Context, s *session, columns []Column) ([]*charset, error) {
	sets, byName := make([]*charset, len(columns)), map[string]*charset{}
	for i, c := range columns {
		found := collatedCharset().FindStringSubmatch(c.Declared)
		if found == nil || found[1] == "utf8mb4" || c.Type.Kind != column.Text {
			continue
		}
		name := found[1]
		keeps := func(ctx context.Context, text string) (bool, error) {
			back, err := s.value(ctx, "SELECT CONVERT(? USING "+name+")", text)
			if hasNumber(err, 3988) { // MySQL refuses where MariaDB replaces.
				return false, nil
			}
			return back == text, err
		}
		if byName[name] == nil {
			byName[name] = &charset{name: name, remedy: "give the column CHARACTER SET utf8mb4", keeps: keeps}
		}
		sets[i] = byName[name]
	}
	return sets, nil
}

// stage adds a primary key, which many managed servers demand. It doesn't use LOAD DATA LOCAL, which turns bad
// values into warnings. The connection takes a lock of the table's name, by which evict finds it.
func (m mysql) stage(ctx context.Context, s *session, table tableName, columns []Column) (loader, error) {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Declared += " NULL" // or older servers would store the present time for a TIMESTAMP's NULL
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s, %s bigint AUTO_INCREMENT PRIMARY KEY)%s",
		s.name(table), s.definitions(columns), s.quote(table.Table), m.traits().tableOptions)
	if err := s.exec(ctx, "DO GET_LOCK(?, 0)", table.Table); err != nil {
		return nil, err
	}
	return newInserter(s, s.name(table), columns, 4000), s.exec(ctx, create)
}

// evict needs no privilege, as a user may end its own connections.
func (mysql) evict(ctx context.Context, s *session, staging tableName) error {
	return s.exec(ctx, "KILL IS_USED_LOCK(?)", staging.Table)
}

func (mysql) lock(ctx context.Context, s *session, table tableName) error {
	got, err := s.value(ctx, "SELECT GET_LOCK(CONCAT('tenon.', CRC32(LOWER(?))), 86400)", table.Table)
	if err == nil && got != "1" {
		return errors.New("another run has been publishing to the table for a day")
	}
	return err
}

func (mysql) update(target, source, match string, columns []string) string {
	return fmt.Sprintf("UPDATE %s t JOIN %s s ON %s SET %s",
		target, source, match, list(columns, "t.%s = s.%[1]s", ", "))
}
