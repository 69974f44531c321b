package testenv

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	_ "modernc.org/sqlite" // registers its driver
)

// DatabasePassword is the password in the URLs of the servers that tests start.
const DatabasePassword = "tenon-test-secret"

// Database is an empty database, with a plain client to look at it without the code under test.
type Database struct {
	URL string // for tenon
	DB  *sql.DB
}

// OpenDatabase returns a Database whose client uses a registered driver.
func OpenDatabase(t testing.TB, url, driver, source string) *Database {
	t.Helper()
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return &Database{URL: url, DB: db}
}

// SQLite returns a database whose file doesn't exist until it is used.
func SQLite(t testing.TB) *Database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	return OpenDatabase(t, "sqlite:"+path, "sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=synchronous(0)")
}

// Exec runs statements.
func (d *Database) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := d.DB.Exec(statement); err != nil {
			t.Fatalf("%.300s: %v", statement, err)
		}
	}
}

// Query returns a result as text: spaces between rows, commas between values, and NULL.
func (d *Database) Query(t testing.TB, query string) string {
	t.Helper()
	rows, err := d.DB.Query(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	cells, pointers := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		pointers[i] = &cells[i]
	}
	var lines []string
	for err == nil && rows.Next() {
		err = rows.Scan(pointers...)
		values := make([]string, len(cells))
		for i, cell := range cells {
			values[i] = cell.String
			if !cell.Valid {
				values[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(values, ","))
	}
	if err != nil || rows.Err() != nil {
		t.Fatal(query, err, rows.Err())
	}
	return strings.Join(lines, " ")
}

// DatabaseServer is a PostgreSQL, MySQL or MariaDB server on loopback.
type DatabaseServer struct {
	Address   string // host:port
	Authority string // the file of the certificate that signed the server's, if it has one

	scheme, driver string
	parameters     string                       // of its URLs, from the ?
	source         func(database string) string // for the driver
	admin          *Database
	databases      atomic.Int32
}

// Database creates a database. Parallel tests may call it.
func (s *DatabaseServer) Database(t testing.TB) *Database {
	t.Helper()
	name := fmt.Sprintf("db%d", s.databases.Add(1))
	s.admin.Exec(t, "CREATE DATABASE "+name)
	url := fmt.Sprintf("%s://tenon:%s@%s/%s%s", s.scheme, DatabasePassword, s.Address, name, s.parameters)
	return OpenDatabase(t, url, s.driver, s.source(name))
}

// ChangeURL returns a server's URL with other values of some parameters, each given as name=value.
func ChangeURL(url string, parameters ...string) string {
	place, query, _ := strings.Cut(url, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		replaces := func(parameter string) bool { return strings.HasPrefix(parameter, name+"=") }
		return old == "" || slices.ContainsFunc(parameters, replaces)
	})
	return place + "?" + strings.Join(append(kept, parameters...), "&")
}
