package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
)

type postgres struct{ standard }

func (postgres) traits() traits {
	return traits{
		longestName: 63, pinHoldsSession: true, localSetup: true, isolation: sql.LevelReadCommitted,
		ledgerTextType: "varchar", limitPauses: "SET LOCAL idle_in_transaction_session_timeout = '%ds'",
	}
}

func (postgres) connector(url string, purpose purpose) (driver.Connector, []string, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, nil, errors.New("its host, port or parameters are not valid, or name a file that can't be read")
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tenon")
	setup := []string{
		"SET LOCAL TimeZone = 'UTC'", "SET LOCAL DateStyle = 'ISO'", "SET LOCAL IntervalStyle = 'postgres'",
		"SET LOCAL extra_float_digits = 3",
	}
	if purpose == toRead {
		// A snapshot waits for its scans, and those for their rows to be used, as long as the client's machine answers.
		// By default, the server would take over two hours to notice one that is gone.
		setup = append(setup, "SET LOCAL idle_in_transaction_session_timeout = 0",
			"SET LOCAL tcp_keepalives_idle = 60", "SET LOCAL tcp_keepalives_interval = 10")
	}
	if seconds, ok := lockWaits[purpose]; ok {
		setup = append(setup, fmt.Sprintf("SET LOCAL lock_timeout = '%ds'", seconds))
	}
	return stdlib.GetConnector(*config), setup, nil
}

// poolerRefusal matches what PgBouncer says of a wrong login, or repeats of the server's. All its errors have one code.
var poolerRefusal = lazy.Regexp(`authentication failed|^no such (database|user)|^unsupported startup parameter|` +
	`^SSL required|^login rejected|^(database|role) ".*" does not exist|^permission denied for database`)

// permanentClasses start the codes of errors in a statement, its data or its privileges.
var permanentClasses = []string{"0A", "21", "22", "23", "27", "28", "2F", "3D", "42", "44", "54", "P0"}

func (postgres) classify(err error) errorClass {
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return transient
	case e.Code == "42P01" || e.Code == "3F000":
		return noTable
	case e.Routine == "ImportSnapshot" || e.Routine == "SetTransactionSnapshot" || e.Code == "72000":
		return snapshotGone
	case e.Code == "55P03":
		return locked
	case slices.Contains(permanentClasses, e.Code[:min(len(e.Code), 2)]) || e.Code == "25006",
		e.Code == "08P01" && poolerRefusal().MatchString(e.Message):
		return permanent
	}
	return transient
}

func (postgres) advise(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Message == "query_wait_timeout" {
		return "the pooler had no connection free: give its pool room for the tables' connections and one more, " +
			"or lower those"
	}
	return certificateAdvice(err, "sslrootcert")
}

func (postgres) fold(word string) string { return strings.ToLower(word) }

func (p postgres) parameter(n int, t column.Type) string {
	return fmt.Sprintf("$%d::%s", n, p.declare(t, 0))
}

var postgresKinds = map[string]column.Kind{
	"bool": column.Boolean, "int2": column.Int16, "int4": column.Int32, "int8": column.Int64,
	"float4": column.Float32, "float8": column.Float64, "bytea": column.Binary, "date": column.Date,
	"interval": column.Interval, "time": column.Time, "timestamp": column.Timestamp, "timestamptz": column.TimestampTZ,
}

func (postgres) describe(d declaration) Column {
	switch kind, known := postgresKinds[d.name]; {
	case d.name == "numeric":
		return decimalColumn(d)
	case d.name == "text" || d.name == "varchar" || d.name == "bpchar":
		return Column{Type: column.Text.Type(), Length: d.size, Opaque: d.name == "bpchar"}
	case kind == column.Time || isTimestamp(kind):
		return clockColumn(kind, d.sizeOr(6))
	case known:
		return Column{Type: kind.Type()}
	}
	return Column{Type: column.Text.Type(), Opaque: true}
}

func (p postgres) declaration(c *sql.ColumnType) declaration {
	d := p.standard.declaration(c)
	d.sized = d.sized && d.size <= 1000       // the driver takes a missing modifier for a huge one
	d.scale = (d.scale&0x7FF ^ 0x400) - 0x400 // 11 bits, with a sign
	return d
}

func (postgres) selection(expression string, o origin) string {
	if o.Type.Kind == column.Text || o.Parsed && o.Type.Kind != column.Binary {
		return expression + "::text"
	}
	return expression
}

var plannedRows = lazy.Regexp(` rows=(\d+) `)

func (postgres) statistics(ctx context.Context, s *session, table *tableName,
	from string) (found tableStats, err error) {
	plan, err := s.value(ctx, "EXPLAIN SELECT * FROM "+from)
	if rows := plannedRows().FindStringSubmatch(plan); rows != nil {
		found.rows, _ = strconv.ParseInt(rows[1], 10, 64)
	}
	if err != nil || table == nil {
		return found, err
	}
	found.key, err = s.value(ctx,
		`SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
		WHERE indrelid = $1::text::regclass AND indisprimary`, from)
	if err != nil {
		return found, err
	}
	version, err := s.value(ctx, "SHOW server_version_num")
	if number, _ := strconv.Atoi(version); number < 140000 { // a range of ctid costs a whole scan
		return found, err
	}
	pages, err := s.value(ctx, `SELECT max(pg_relation_size(c.oid)) / current_setting('block_size')::int
		FROM pg_class c LEFT JOIN pg_am am ON am.oid = relam
		WHERE c.oid = $1::text::regclass OR c.oid IN (SELECT relid FROM pg_partition_tree($1::text::regclass))
		HAVING bool_and(relkind = 'p' OR relkind IN ('r', 'm') AND amname = 'heap' AND NOT relhassubclass)`, from)
	found.pages, _ = strconv.ParseInt(pages, 10, 64)
	return found, err
}

func (postgres) declare(t column.Type, _ int) string {
	switch t.Kind {
	case column.Int8, column.Uint8:
		return "int2"
	case column.Uint16:
		return "int4"
	case column.Uint32:
		return "int8"
	case column.Uint64:
		return "numeric(20,0)"
	case column.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case column.TimestampNS:
		return "timestamp"
	}
	for name, kind := range postgresKinds {
		if kind == t.Kind {
			return name
		}
	}
	return "text"
}

func (p postgres) columns(ctx context.Context, s *session, table tableName) (columns []Column, err error) {
	rows, err := s.query(ctx,
		`SELECT attname, base.typname || coalesce(substring(format_type(base.oid, modifier) FROM '[(].*[)]'), ''),
			format_type(atttypid, atttypmod), format_type(base.oid, -1),
			attnotnull AND NOT atthasdef AND attidentity = '' AND own.typdefault IS NULL,
			attgenerated <> '' OR attidentity = 'a',
			base.typname = 'money' OR base.typname IN ('interval', 'timetz') AND modifier >= 0,
			relkind IN ('r', 'p'), has_table_privilege(attrelid, 'INSERT')
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type own ON own.oid = atttypid
			JOIN pg_type base ON base.oid = coalesce(nullif(own.typbasetype, 0), own.oid),
			greatest(atttypmod, own.typtypmod) modifier
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, s.name(table))
	for _, row := range rows {
		if row[7] != "true" || row[8] != "true" {
			return nil, fault.Invalidf("%s is not a table that this user may insert into", table.Table)
		}
		c := declared(p, row[0], row[1])
		c.Declared, c.Required = row[2], row[4] == "true"
		if c.Opaque || c.Wide {
			c.Cast = row[3] // without its length, to which a cast would cut values
		}
		if row[5] == "true" {
			c.Refusal = generatedColumn
		} else if row[6] == "true" {
			c.Refusal = "its type would round values"
		}
		columns = append(columns, c)
	}
	return columns, err
}

const generatedColumn = "the database generates it"

func (postgres) tables(ctx context.Context, s *session, schema string) ([]string, error) {
	return s.values(ctx, `SELECT tablename FROM pg_tables
		WHERE schemaname = coalesce(nullif($1, ''), current_schema()) AND tablename ILIKE 'tenon%'`, schema)
}

func (postgres) charsets(ctx context.Context, s *session, columns []Column) ([]*charset, error) {
	name, err := s.value(ctx, "SHOW server_encoding")
	if err != nil || name == "UTF8" || name == "SQL_ASCII" { // The second keeps any bytes.
		return nil, err
	}
	set := &charset{name: name, remedy: "write to a database whose encoding is UTF8"}
	set.keeps = func(ctx context.Context, text string) (bool, error) {
		back, err := s.value(ctx, "SELECT $1::text", text)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(e.Code, "22") { // an error in the data
			return false, nil
		}
		return back == text, err
	}
	sets := make([]*charset, len(columns))
	for i, c := range columns {
		if c.Type.Kind == column.Text {
			sets[i] = set
		}
	}
	return sets, nil
}

// stage spares the rows the write-ahead log. A crash of the server empties the table, which Publish notices.
func (p postgres) stage(ctx context.Context, s *session, table tableName, columns []Column) (loader, error) {
	sent := make([]Column, len(columns))
	for i, c := range columns {
		sent[i] = Column{Name: c.Name, Declared: p.declare(c.Type, 0)}
	}
	create := "CREATE UNLOGGED TABLE " + s.name(table) + " (" + s.definitions(sent) +
		") WITH (autovacuum_enabled = off)"
	return &copier{session: s, statement: "COPY " + s.name(table) + " FROM STDIN (FORMAT binary)"}, s.exec(ctx, create)
}

// evict ends a COPY whose client has stalled, which no timeout of the server's does. A user may end its own sessions.
func (postgres) evict(ctx context.Context, s *session, staging tableName) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE relation = to_regclass($1) AND mode = 'RowExclusiveLock' AND granted
			AND datname = current_database() AND usename = session_user`, s.name(staging))
}

func (postgres) lock(ctx context.Context, s *session, table tableName) error {
	return s.exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('tenon'), hashtext($1))", table.Table)
}
