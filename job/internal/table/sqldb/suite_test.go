package sqldb

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
	"github.com/tenon/tenon/test/testenv"
)

// cases are tests by name. Each gets an empty database.
type cases map[string]func(*database)

// conformance is what every dialect must pass.
var conformance = cases{
	"every type round trip": testRoundTrip,
	"empty text":            testEmptyText,
	"odd names":             testOddNames,
	"many rows":             testManyRows,
	"splits":                testSplits,
	"splits of other types": testSplitsOfOtherTypes,
	"one snapshot":          testOneSnapshot,
	"query":                 testQuery,
	"bounds":                testBounds,
	"types setting":         testTypesSetting,
	"wrong source":          testWrongSource,
	"wrong password":        testWrongPassword,
	"modes":                 testModes,
	"upsert":                testUpsert,
	"misfits":               testMisfits,
	"wrong target":          testWrongTarget,
	"failed publish":        testFailedPublish,
	"published once":        testPublishedOnce,
	"cascades":              testCascades,
	"late cascade":          testLateCascade,
	"harmless cascades":     testHarmlessCascades,
	"staging":               testStaging,
}

// product is a kind of database, and how the tests spell what differs in it.
type product struct {
	start func(*testing.T) func(testing.TB) *testenv.Database
	own   cases
	// hasOneSchema makes the cases take turns.
	hasOneSchema bool
	// words replaces the tests' names of types in their statements.
	words *strings.Replacer
	// listTables selects the names of the tables.
	listTables string
	// listWaiting selects something if a publisher waits for a lock.
	listWaiting string
	// deleteRules are the ways of ON DELETE that change the child.
	deleteRules []string
	// readsBack has the types that a new column is read as, where they are not those that were written.
	readsBack map[string]string
}

// on returns the product with another server.
func (p product) on(server func(testing.TB) *testenv.DatabaseServer) product {
	p.start = func(t *testing.T) func(testing.TB) *testenv.Database { return server(t).Database }
	return p
}

func TestConformance(t *testing.T) {
	t.Setenv("PGSSLMODE", "disable") // Asking for TLS first costs the server a second process for each connection.
	products := map[string]product{
		"PostgreSQL": postgresProduct, "MariaDB": mariaDBProduct, "SQLite": sqliteProduct,
		"H2 for Oracle": oracleProduct, "MySQL": mariaDBProduct.on(testenv.MySQL),
		"PostgreSQL over TLS": postgresProduct.on(testenv.PostgresOverTLS), "PgBouncer": pooledProduct(),
	}
	if url := os.Getenv("TENON_TEST_ORACLE_URL"); url != "" {
		server := oracleProduct
		server.hasOneSchema = true
		server.start = func(*testing.T) func(testing.TB) *testenv.Database {
			return func(t testing.TB) *testenv.Database { return emptyOracleSchema(t, url) }
		}
		products["Oracle"] = server
	}
	for name, p := range products {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			create := p.start(t)
			for _, list := range []cases{conformance, p.own} {
				for name, test := range list {
					t.Run(name, func(t *testing.T) {
						if !p.hasOneSchema {
							t.Parallel()
						}
						test(&database{t, create(t), p})
					})
				}
			}
		})
	}
}

// database is one case's own.
type database struct {
	*testing.T
	*testenv.Database
	product
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *database) dialect() dialect {
	return dialectOf(d.URL)
}

func (d *database) exec(statements ...string) {
	d.Helper()
	for _, statement := range statements {
		d.Exec(d, strings.ReplaceAll(d.words.Replace(statement), "<password>", testenv.DatabasePassword))
	}
}

// insert adds rows to the table t, one by one, as Oracle must.
func (d *database) insert(rows ...string) {
	d.Helper()
	for _, row := range rows {
		d.exec("INSERT INTO t VALUES (" + row + ")")
	}
}

func (d *database) equal(what string, got, want any) {
	d.Helper()
	if got != want {
		d.Errorf("%s:\n got %.2000v\nwant %.2000v", what, got, want)
	}
}

// holds asks the database itself, without the code under test.
func (d *database) holds(query, want string) {
	d.Helper()
	d.equal(query, d.Query(d, query), want)
}

func (d *database) hasTables(want string) {
	d.Helper()
	d.equal("tables", sorted(strings.Fields(strings.ToLower(d.Query(d, d.listTables)))), want)
}

// refuses checks for a fault that says all these things, in any letter case.
func (d *database) refuses(err error, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !fault.IsInvalid(err) || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(part)) {
			d.Errorf("got %v (a fault: %t), want a fault with %q", err, fault.IsInvalid(err), part)
		}
	}
}

func sorted(rows []string) string { return strings.Join(slices.Sorted(slices.Values(rows)), " ") }

func (d *database) describe(source Source) *Relation {
	d.Helper()
	r, err := Describe(d.Context(), d.URL, source)
	check(d, err)
	return r
}

func (d *database) pin(r *Relation) (snapshot string, release func()) {
	d.Helper()
	snapshot, release, err := Pin(d.Context(), d.URL, r)
	check(d, err)
	d.Cleanup(release)
	return snapshot, release
}

func typesOf(r *Relation) string {
	var types []string
	for _, field := range r.Fields {
		types = append(types, field.Type.String())
	}
	return strings.Join(types, " ")
}

func rowsOf(b *column.Batch) []string {
	rows := make([]string, b.Rows)
	for i, v := range b.Columns {
		texts := asText(v, column.NewVector(column.Text.Type()))
		for row := range rows {
			if i > 0 {
				rows[row] += "|"
			}
			if v.IsNull(row) {
				rows[row] += "NULL"
			} else {
				rows[row] += string(texts.Bytes(row))
			}
		}
	}
	return rows
}

func (d *database) scanner(r *Relation, snapshot string, memory int, bounds ...column.Bound) *Scanner {
	fields := make([]int, len(r.Fields))
	for i := range fields {
		fields[i] = i
	}
	s := NewScanner(d.URL, r, snapshot, fields, bounds, memory)
	d.Cleanup(func() { _ = s.Close() })
	return s
}

func (d *database) collect(s *Scanner, part Range) (rows []string, err error) {
	d.Helper()
	count, _, err := s.Scan(d.Context(), part, func(b *column.Batch) error {
		rows = append(rows, rowsOf(b)...)
		return nil
	})
	if err == nil && count != int64(len(rows)) {
		d.Errorf("a scan counts %d of its %d rows", count, len(rows))
	}
	return rows, err
}

// scan reads up to four ranges, each on a connection of its own, and returns the sorted rows.
func (d *database) scan(r *Relation, bounds ...column.Bound) (string, error) {
	d.Helper()
	snapshot, release := d.pin(r)
	defer release()
	var all []string
	for _, part := range r.Ranges(4) {
		s := d.scanner(r, snapshot, 1<<20, bounds...)
		rows, err := d.collect(s, part)
		err = errors.Join(err, s.Close())
		if err != nil {
			return "", err
		}
		all = append(all, rows...)
	}
	return sorted(all), nil
}

func (d *database) reads(r *Relation, want string, bounds ...column.Bound) {
	d.Helper()
	got, err := d.scan(r, bounds...)
	check(d, err)
	d.equal("rows", got, want)
}

// target describes an output whose fields are given as "name TYPE; name TYPE".
func (d *database) target(table, mode, fields string, key ...string) Target {
	t := Target{Table: table, Mode: mode, Key: key}
	for field := range strings.SplitSeq(fields, "; ") {
		at := strings.LastIndex(field, " ")
		typ, err := text.ParseType(field[at+1:])
		check(d, err)
		t.Fields = append(t.Fields, column.Field{Name: field[:at], Type: typ})
	}
	return t
}

// batch reads rows in the form that rowsOf gives.
func (d *database) batch(fields []column.Field, rows ...string) *column.Batch {
	d.Helper()
	b := &column.Batch{Rows: len(rows)}
	for _, field := range fields {
		b.Columns = append(b.Columns, column.NewVector(field.Type))
	}
	for _, row := range rows {
		for i, value := range strings.Split(row, "|") {
			switch v := b.Columns[i]; {
			case value == "NULL":
				v.AppendNulls(1)
			case v.Type.Kind == column.Binary:
				blob, _ := text.ParseBlob(nil, []byte(value))
				v.AppendBytes(blob)
			case !appendParsed(v, []byte(value)):
				d.Fatalf("%q is no %s", value, v.Type)
			}
		}
	}
	return b
}

// run is a load under way.
type run struct {
	*database
	target Target
	nonce  string
}

func newNonce() string { return strings.ToLower(rand.Text()[:10]) }

func (d *database) begin(t Target) run {
	d.Helper()
	t, err := t.Resolve(d.Context(), d.URL)
	check(d, err)
	return run{d, t, newNonce()}
}

func (r run) tryStage(rows ...string) (load Load, err error) {
	w := NewWriter(r.Context(), r.URL, r.target, r.nonce, 1<<20)
	for chunk := range slices.Chunk(rows, 1000) {
		if err == nil {
			err = w.Write(r.batch(r.target.Fields, chunk...))
		}
	}
	if err == nil {
		load, err = w.Close()
	}
	if err != nil {
		w.Abort()
	}
	return load, err
}

func (r run) stage(rows ...string) Load {
	r.Helper()
	load, err := r.tryStage(rows...)
	check(r, err)
	return load
}

func (r run) publish(loads ...Load) error {
	return Publish(r.Context(), r.URL, r.target, r.nonce, loads)
}

func (r run) sweep() { check(r, Sweep(r.Context(), r.URL, Target{Table: r.target.Table}, r.nonce)) }

// write takes a whole run's steps, with each half of the rows in a load of its own.
func (d *database) write(t Target, rows ...string) error {
	t, err := t.Resolve(d.Context(), d.URL)
	if err != nil {
		return err
	}
	r := run{d, t, newNonce()}
	defer r.sweep()
	loads := make([]Load, 2)
	for i, half := range [][]string{rows[:len(rows)/2], rows[len(rows)/2:]} {
		loads[i], err = r.tryStage(half...)
		if err != nil {
			return err
		}
	}
	return r.publish(loads...)
}

// copy writes a relation's rows to a table.
func (d *database) copy(from *Relation, table string) {
	d.Helper()
	r := d.begin(Target{Table: table, Fields: from.Fields})
	defer r.sweep()
	w := NewWriter(d.Context(), d.URL, r.target, r.nonce, 1<<20)
	snapshot, _ := d.pin(from)
	_, _, err := d.scanner(from, snapshot, 1<<20).Scan(d.Context(), Range{}, w.Write)
	check(d, err)
	load, err := w.Close()
	check(d, err)
	check(d, r.publish(load))
}
