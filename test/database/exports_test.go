package database

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

// The servers' own exports, read with nothing but `escape`, have the rows of the table.
func testExportsAsText(u *user) {
	values := []string{"", `C:\tmp\`, "two\r\nlines\n", "a\tb,c|d", `"Hi" she said`, `"open`, `\N`, "NULL", "é'\b"}
	for name, c := range map[string]struct {
		database       *testenv.Database
		insert, export string
	}{
		"PostgreSQL":        {u.postgres, "($1, $2)", "COPY t TO 'PATH'"},
		"PostgreSQL, pipes": {u.postgres, "($1, $2)", "COPY t TO 'PATH' (DELIMITER '|')"},
		"MySQL":             {u.mysql, "(?, ?)", "SELECT * FROM t INTO OUTFILE 'PATH'"},
		"MySQL, commas":     {u.mysql, "(?, ?)", "SELECT * FROM t INTO OUTFILE 'PATH' FIELDS TERMINATED BY ','"},
		"MySQL, enclosed": {
			u.mysql, "(?, ?)",
			`SELECT * FROM t INTO OUTFILE 'PATH' FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`,
		},
	} {
		u.subtest(name, func(u *user) {
			t, d := u.T, c.database
			d.Exec(t, "DROP TABLE IF EXISTS t")
			d.Exec(t, "CREATE TABLE t (id INTEGER, v TEXT)", "INSERT INTO t VALUES (-1, NULL)")
			for id, value := range values {
				_, err := d.DB.ExecContext(t.Context(), "INSERT INTO t VALUES "+c.insert, id, value)
				u.check(err)
			}
			folder, err := os.MkdirTemp("", "export") // the server's user can't reach a test's folder
			u.check(err)
			defer os.RemoveAll(folder)
			u.check(os.Chmod(folder, 0o777))
			file := filepath.Join(folder, "t.txt")
			d.Exec(t, strings.Replace(c.export, "PATH", file, 1))

			read := func(table job.Table) string {
				var rows strings.Builder
				spec := &job.Spec{
					Tables: map[string]job.Table{"t": table}, Query: "SELECT * FROM t ORDER BY id", Work: t.TempDir(),
				}
				_, err := job.Run(t.Context(), spec, job.Options{Stdout: &rows})
				u.check(err)
				return rows.String()
			}
			u.equal("rows", read(job.Table{URL: []string{file}, Escape: `\`, Names: []string{"id", "v"}}),
				read(job.Table{URL: []string{d.URL}, Table: "t"}))
		})
	}
}
