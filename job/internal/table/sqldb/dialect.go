// Package sqldb reads and writes the tables of SQL databases: PostgreSQL, MySQL and MariaDB, Oracle, and SQLite.
//
// What they share is written once, against the dialect interface. The exported structs are stored in a run's records,
// so none holds a URL: every call is given one. An error that a retry can't mend is a fault.Invalidf.
package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
)

// dialects holds each dialect under its URLs' schemes.
var dialects = map[string]dialect{
	"postgres": postgres{}, "postgresql": postgres{},
	"mysql": mysql{}, "mariadb": mysql{},
	"oracle": oracle{},
	"sqlite": sqlite{},
}

// dialectOf returns nil if the URL names no database.
func dialectOf(url string) dialect {
	scheme, _, _ := strings.Cut(url, ":")
	return dialects[scheme]
}

// dialect is what differs among databases. Embedding standard gives the usual answer to about half of it.
// Arguments that are strings are SQL, with their names quoted, unless a comment says otherwise.
type dialect interface {
	traits() traits
	// connector reads a URL, which no error may repeat. Each connection first runs the setup statements, or with the
	// trait localSetup, each transaction.
	connector(url string, purpose purpose) (c driver.Connector, setup []string, err error)
	// classify says what an error of the driver means.
	classify(err error) errorClass
	// advise says what to do about an error of the driver, if its own words don't.
	advise(err error) string

	// quote makes any text a name.
	quote(name string) string
	// fold returns the name that the database takes a word without quotes for.
	fold(word string) string
	// parameter is the nth placeholder, from 1, as a value of type t. Its argument is text that plain wrote.
	parameter(n int, t column.Type) string
	// checkText refuses SQL whose names or literals would reach the database as other characters.
	checkText(ctx context.Context, s *session, text string) error
	// describe says what a column of one of the database's types holds.
	describe(d declaration) Column

	reading
	writing
}

type reading interface {
	// declaration returns the type of a column of a result.
	declaration(c *sql.ColumnType) declaration
	// selection returns what to select so that an expression arrives without loss.
	selection(expression string, o origin) string
	// comparand is parameter for a value that a column is compared with, in a type that lets an index serve. It is ""
	// if parameter's does. It may drop a fraction that none of the column's values have.
	comparand(n int, o origin) string
	// fetching returns the URL of a connection whose driver takes about so many bytes of such rows at once. That is
	// url itself if the driver streams rows.
	fetching(url string, columns []origin, bytes int) string
	// limit returns a query for at most so many rows of another, which has no WHERE.
	limit(query string, rows int) string
	// statistics learns what it cheaply can about a table or view, or else about the query that from holds.
	statistics(ctx context.Context, s *session, table *tableName, from string) (tableStats, error)
	// pin names a snapshot that other connections can read from at. The snapshot is "" if there is no way to share one.
	pin(ctx context.Context, s *session, from string) (snapshot string, err error)
	// useSnapshot moves a connection to a snapshot, and returns what to select from then.
	useSnapshot(ctx context.Context, s *session, from, snapshot string) (string, error)
	// scan streams a query's rows.
	scan(ctx context.Context, s *session, query string, args []string, into *collector) error
}

type writing interface {
	// declare returns the type of a new column. keyColumns is the length of the primary key that it is in, or 0.
	declare(t column.Type, keyColumns int) string
	// columns returns a table's columns, or none if it is absent. It refuses what can't be written in a transaction.
	columns(ctx context.Context, s *session, table tableName) ([]Column, error)
	// addedKey returns the definition of a column for a new table without a key, if the server demands one.
	addedKey(ctx context.Context, s *session) (string, error)
	// checkCreation refuses a new table that the server would. What follows its name in CREATE TABLE is body.
	checkCreation(ctx context.Context, s *session, table tableName, columns []Column, body string) error
	// tables lists the names, without quotes, that start with "tenon" in any case, in a schema or else the default one.
	tables(ctx context.Context, s *session, schema string) ([]string, error)
	// charsets returns each column's character set, or nil for one that holds any text. The slice may be nil too.
	charsets(ctx context.Context, s *session, columns []Column) ([]*charset, error)
	// stage creates a staging table, and returns the way to fill it.
	stage(ctx context.Context, s *session, table tableName, columns []Column) (loader, error)
	// evict ends the connection that is filling a staging table, if there is one, and no other.
	evict(ctx context.Context, s *session, staging tableName) error
	// lock waits for others that publish to a table, and keeps them out until the transaction or the session ends.
	lock(ctx context.Context, s *session, table tableName) error
	// foreignKeys returns the keys by which other tables refer to a table. It may leave out those without ON DELETE.
	foreignKeys(ctx context.Context, s *session, table tableName) ([]foreignKey, error)
	// freeze follows lock, and keeps others from adding keys or rows that refer to the table, which may be absent.
	freeze(ctx context.Context, s *session, table tableName) error
	// update returns a statement that sets columns of target, aliased t, in the rows that match those of source,
	// aliased s.
	update(target, source, match string, columns []string) string
}

// traits are the plain facts about a database.
type traits struct {
	longestName        int                // in bytes, if the database would cut a longer one short
	foldsColumns       bool               // new columns get folded names
	emptyIsNull        bool               // empty text is stored as NULL
	ddlCommits         bool               // CREATE TABLE ends a transaction
	pinHoldsSession    bool               // a snapshot lasts only while the session that pinned it does
	localSetup         bool               // a pooler may give each transaction another session, so none keeps state
	singleWriter       bool               // a second writer could only wait
	ignoresForeignKeys bool               // it neither checks them nor follows their rules
	isolation          sql.IsolationLevel // at which each statement sees what others committed before it
	tableOptions       string             // follows CREATE TABLE name (...)
	dropOptions        string             // follows DROP TABLE name
	ledgerTextType     string             // takes a length in brackets
	limitPauses        string             // has the server end a transaction whose client is silent for %d seconds
}

// purpose is what a connection is for.
type purpose int

const (
	toRead   purpose = iota
	toManage         // to inspect tables, of which a database that doesn't exist yet has none
	toClean          // likewise to remove them, waiting only a second for a lock
	toCreate         // to write, in a database that is created if that can be done
)

// lockWaits has the seconds for which a connection waits for a lock, unless that is up to the server.
var lockWaits = map[purpose]int{toManage: 30, toClean: 1}

// errorClass is what an error means for a run.
type errorClass int

const (
	transient    errorClass = iota // a retry may succeed
	permanent                      // the job or its data is wrong
	noTable                        // permanent, as a table doesn't exist
	snapshotGone                   // if a pinned snapshot was being read; otherwise transient
	locked                         // transient, as the wait for a lock ran out
)

// tableStats is what a database knows of a table without reading it.
type tableStats struct {
	rows  int64  // an estimate, or 0
	key   string // the first column of the primary key, without quotes
	pages int64  // above 0 if the table can be read by ranges of PostgreSQL's ctid
}

// loader fills one staging table.
type loader interface {
	// load adds rows that have the types of the table's Columns.
	load(ctx context.Context, b *column.Batch) error
	// finish makes all the rows visible to other connections.
	finish(ctx context.Context) error
}

// standard has the parts of a dialect that most databases share.
type standard struct{}

func (standard) quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (standard) advise(error) string { return "" }

func (standard) comparand(int, origin) string { return "" }

func (standard) fetching(url string, _ []origin, _ int) string { return url }

func (standard) addedKey(context.Context, *session) (string, error) { return "", nil }

func (standard) checkCreation(context.Context, *session, tableName, []Column, string) error {
	return nil
}

func (standard) evict(context.Context, *session, tableName) error { return nil }

func (standard) fold(word string) string { return word }

func (standard) limit(query string, rows int) string { return fmt.Sprintf("%s LIMIT %d", query, rows) }

func (standard) declaration(c *sql.ColumnType) declaration {
	d := parseDeclaration(c.DatabaseTypeName())
	if precision, scale, ok := c.DecimalSize(); ok {
		d.sized, d.size, d.scale = true, int(precision), int(scale)
	}
	return d
}

func (standard) pin(context.Context, *session, string) (string, error) { return "", nil }

func (standard) useSnapshot(_ context.Context, _ *session, from, _ string) (string, error) {
	return from, nil
}

func (standard) checkText(context.Context, *session, string) error { return nil }

func (standard) charsets(context.Context, *session, []Column) ([]*charset, error) { return nil, nil }

// freeze is for a database whose lock keeps out all writers.
func (standard) freeze(context.Context, *session, tableName) error { return nil }

func (standard) update(target, source, match string, columns []string) string {
	return fmt.Sprintf("UPDATE %s AS t SET %s FROM %s s WHERE %s",
		target, list(columns, "%s = s.%[1]s", ", "), source, match)
}

// list formats each item, and joins them.
func list(items []string, format, separator string) string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = fmt.Sprintf(format, item)
	}
	return strings.Join(formatted, separator)
}
