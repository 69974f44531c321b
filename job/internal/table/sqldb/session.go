package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/storage"
)

const (
	connectTimeout     = 30 * time.Second
	defaultConnections = 8
)

// session is one connection, which is never replaced: snapshots, locks and settings would not survive that.
type session struct {
	dialect
	url  string
	db   *sql.DB
	conn *sql.Conn
	tx   *sql.Tx // while a transaction is open

	local  string // the setup that each transaction starts with, if any
	opened bool   // a transaction was started by open
}

func connect(ctx context.Context, url string, purpose purpose) (*session, error) {
	d := dialectOf(url)
	if d == nil {
		return nil, fault.Invalidf("the URL doesn't name a database")
	}
	if err := CheckURL(url); err != nil {
		return nil, fault.Invalidf("the database's URL %w", err)
	}
	connector, setup, err := d.connector(url, purpose)
	if err != nil {
		return nil, asAccessError(fault.Invalidf("open %s: %w", Redact(url), err))
	}
	s := &session{dialect: d, url: url, db: sql.OpenDB(connector)}
	s.conn, err = s.db.Conn(ctx)
	err = s.markFault(err)
	if s.traits().localSetup {
		s.local = strings.Join(setup, "; ")
	} else if err == nil {
		err = s.execAll(ctx, setup...)
	}
	if err != nil {
		s.close()
		return nil, asAccessError(fmt.Errorf("connect to %s: %w", Redact(url), err))
	}
	return s, nil
}

// accessError is a fault in a run's credentials or privileges. Unlike others, it can be mended and the run resumed.
type accessError struct{ error }

func (d accessError) Is(target error) bool { return target == storage.ErrDenied }
func (d accessError) Unwrap() error        { return d.error }

// asAccessError makes an accessError of a fault.
func asAccessError(err error) error {
	if fault.IsInvalid(err) {
		return accessError{err}
	}
	return err
}

// close rolls back what wasn't committed.
func (s *session) close() {
	s.rollback()
	if s.conn != nil {
		_ = s.conn.Close()
	}
	_ = s.db.Close()
}

// markFault marks an error of the driver as a fault in the job, if it is one, and adds any advice.
func (s *session) markFault(err error) error {
	if err == nil || fault.IsInvalid(err) {
		return err
	}
	if advice := s.advise(err); !strings.Contains(err.Error(), advice) {
		err = fmt.Errorf("%w; %s", err, advice)
	}
	if class := s.classify(err); class == permanent || class == noTable || isBadCertificate(err) {
		return fault.Invalidf("%w", err)
	}
	return err
}

func (s *session) begin(ctx context.Context) (err error) {
	s.tx, err = s.conn.BeginTx(ctx, &sql.TxOptions{Isolation: s.traits().isolation})
	if err == nil && s.local != "" {
		return s.exec(ctx, s.local)
	}
	return s.markFault(err)
}

// open is begin in the database's own words, for a session with a local setup. The transaction outlives ctx, until end
// or close.
func (s *session) open(ctx context.Context, begin string) error {
	s.opened = true
	return s.exec(ctx, begin+"; "+s.local)
}

func (s *session) end(ctx context.Context, statement string) error {
	defer func() { s.opened = false }()
	return s.exec(ctx, statement)
}

func (s *session) lacksSetup() bool { return s.local != "" && s.tx == nil && !s.opened }

// withSetup runs statements where the setup holds, which may take a transaction of their own.
func (s *session) withSetup(ctx context.Context, run func() error) error {
	if !s.lacksSetup() {
		return run()
	}
	err := s.open(ctx, "BEGIN")
	if err == nil {
		err = run()
	}
	if err != nil {
		_ = s.end(ctx, "ROLLBACK") // as in rollback
		return err
	}
	return s.end(ctx, "COMMIT")
}

func (s *session) commit() error {
	tx := s.tx
	s.tx = nil
	return s.markFault(tx.Commit())
}

func (s *session) rollback() {
	if s.tx != nil {
		_ = s.tx.Rollback() // if this fails the connection is lost, and the server rolls back
		s.tx = nil
	}
}

// runner is a connection or its transaction.
type runner interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, statement string) (*sql.Stmt, error)
}

func (s *session) runner() runner {
	if s.tx != nil {
		return s.tx
	}
	return s.conn
}

func arguments(texts []string) []any {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = text
	}
	return args
}

func (s *session) exec(ctx context.Context, statement string, args ...string) error {
	run := func() error {
		_, err := s.runner().ExecContext(ctx, statement, arguments(args)...)
		return s.markFault(err)
	}
	if s.lacksSetup() && len(args) == 0 {
		// One message is one transaction, in which a client that stalls can't keep a lock.
		statement = s.local + "; " + statement
		return run()
	}
	return s.withSetup(ctx, run)
}

func (s *session) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// read hands a query's rows to use, and closes them.
func (s *session) read(ctx context.Context, query string, args []string, use func(*sql.Rows) error) error {
	return s.withSetup(ctx, func() error {
		rows, err := s.runner().QueryContext(ctx, query, arguments(args)...)
		if err != nil {
			return s.markFault(err)
		}
		defer rows.Close()
		return s.markFault(cmp.Or(use(rows), rows.Err(), rows.Close()))
	})
}

// query returns a small result as text, in which NULL is empty.
func (s *session) query(ctx context.Context, query string, args ...string) (result [][]string, err error) {
	err = s.read(ctx, query, args, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		cells := make([]sql.NullString, len(names))
		for err == nil && rows.Next() {
			err = rows.Scan(pointers(cells)...)
			row := make([]string, len(cells))
			for i, cell := range cells {
				row[i] = cell.String
			}
			result = append(result, row)
		}
		return err
	})
	return result, err
}

// values returns the first column of a result.
func (s *session) values(ctx context.Context, query string, args ...string) (values []string, err error) {
	rows, err := s.query(ctx, query, args...)
	for _, row := range rows {
		values = append(values, row[0])
	}
	return values, err
}

// value returns the first value of a result, or "" if there is none.
func (s *session) value(ctx context.Context, query string, args ...string) (string, error) {
	values, err := s.values(ctx, query, args...)
	if len(values) == 0 {
		return "", err
	}
	return values[0], err
}

func (s *session) hasRows(ctx context.Context, from string) (bool, error) {
	found, err := s.value(ctx, s.limit("SELECT 1 FROM "+from, 1))
	return found != "", err
}

func pointers[T any](cells []T) []any {
	result := make([]any, len(cells))
	for i := range cells {
		result[i] = &cells[i]
	}
	return result
}
