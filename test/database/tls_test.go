package database

import (
	"net"

	"github.com/tenon/tenon/test/testenv"
)

// copyAt runs a job that reads and writes at a URL, which must end with the given status.
func (u *user) copyAt(url string, status int) *process {
	u.Helper()
	u.env = append(u.env, "DB="+url)
	u.write("job.yaml", `
tables: {s: {url: "${DB}", query: SELECT 1 AS id}}
query: SELECT * FROM s
output: {url: "${DB}", table: t, mode: append}
`)
	return u.expect(status, "run")
}

// underOtherName returns the URL of a database at a host that its certificate doesn't name.
func (u *user) underOtherName(d *testenv.Database) string {
	return u.proxy(d, "127.0.0.2", func(client net.Conn) { forward(client, addressOf(d), anything, anything) })
}

func testPostgresTLS(u *user, authority string) {
	url, elsewhere := u.postgres.URL, u.underOtherName(u.postgres)
	for _, mode := range []string{"verify-full", "verify-ca"} {
		p := u.copyAt(testenv.ChangeURL(url, "sslmode="+mode, "sslrootcert="+testenv.OtherAuthority(u)), 65)
		u.says(p, "unknown authority")
		u.says(p, "set the URL's sslrootcert")
	}
	u.says(u.copyAt(elsewhere, 65), "not 127.0.0.2; give the URL a host that the server's certificate names")
	u.says(u.copyAt(testenv.ChangeURL(url, "sslmode=disable"), 65), "no encryption")
	u.says(u.copyAt(testenv.ChangeURL(url, "sslrootcert=absent.crt"), 65), "a file that can't be read")
	u.equal("tables", u.tables(u.postgres, "%"), "")

	u.copyAt(testenv.ChangeURL(url, "sslmode=verify-full", "sslrootcert="+authority), 0)
	u.copyAt(testenv.ChangeURL(elsewhere, "sslmode=verify-ca"), 0)
	u.holds(u.postgres, "SELECT count(*) FROM t", "2")
}

func testMySQLTLS(u *user, authority string) {
	url, trusted := u.mysql.URL, "ssl-ca="+authority
	for _, parameter := range []string{"tls=true", "ssl-ca=" + testenv.OtherAuthority(u)} {
		p := u.copyAt(testenv.ChangeURL(url, parameter), 65)
		u.says(p, "unknown authority")
		u.says(p, "set the URL's ssl-ca")
	}
	u.says(u.copyAt(testenv.ChangeURL(u.underOtherName(u.mysql), trusted), 65), "not 127.0.0.2; give the URL a host")
	u.says(u.copyAt(testenv.ChangeURL(url, "ssl-ca=absent.crt"), 65), "absent.crt")
	u.says(u.copyAt(testenv.ChangeURL(url, "ssl-ca=job.yaml"), 65), "no certificate")
	u.says(u.copyAt(testenv.ChangeURL(url, trusted, "tls=false"), 65), "leave one out")
	u.equal("tables", u.tables(u.mysql, "%"), "")

	// The server has no cached password of a new user, so its first plain login takes an exchange of keys.
	u.mysql.Exec(u, "CREATE USER plain IDENTIFIED WITH caching_sha2_password BY '"+testenv.DatabasePassword+"'",
		"CREATE USER secure IDENTIFIED BY '"+testenv.DatabasePassword+"' REQUIRE SSL",
		"GRANT ALL ON "+u.mysql.Query(u, "SELECT DATABASE()")+".* TO plain, secure")
	u.copyAt(testenv.ChangeURL(url, "user=plain", "tls=false"), 0)
	u.says(u.copyAt(testenv.ChangeURL(url, "user=secure", "tls=false"), 65), "Access denied")
	u.copyAt(testenv.ChangeURL(url, "user=secure"), 0)
	u.copyAt(testenv.ChangeURL(url, "user=secure", trusted), 0)
	u.holds(u.mysql, "SELECT count(*) FROM t", "3")
}
