package testenv

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers its driver
)

// PostgresProgram returns the path of one of PostgreSQL's programs, which Debian keeps off PATH.
func PostgresProgram(t testing.TB, name string) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return Program(t, name, "install Debian's postgresql")
}

// Postgres starts a server on loopback that lives until t ends.
func Postgres(t testing.TB) *DatabaseServer {
	t.Helper()
	return PostgresAt(t, FreeAddress(t))
}

const plainLogins = "host all all all password\nhost replication all all password\n"

// PostgresAt is Postgres at a host:port of this machine.
func PostgresAt(t testing.TB, address string) *DatabaseServer {
	t.Helper()
	s := &DatabaseServer{Address: address}
	s.startPostgres(t, newCluster(t), plainLogins)
	return s
}

// PostgresOverTLS starts a server that refuses plain connections. Its URLs verify its certificate and its host.
func PostgresOverTLS(t testing.TB) *DatabaseServer {
	t.Helper()
	folder := newCluster(t)
	s := &DatabaseServer{Address: FreeAddress(t), Authority: certify(t, folder)}
	s.parameters = "?sslmode=verify-full&sslrootcert=" + s.Authority
	s.startPostgres(t, folder, "hostssl all all all password\n",
		"ssl=on", "ssl_cert_file="+folder+"/server.crt", "ssl_key_file="+folder+"/server.key")
	return s
}

// PostgresBehindPooler starts a server, and PgBouncer in transaction mode with so many connections for each database.
// Its URLs lead to PgBouncer, and its clients straight to the server. settings are lines for pgbouncer.ini.
func PostgresBehindPooler(t testing.TB, poolSize int, settings ...string) *DatabaseServer {
	t.Helper()
	pooler, folder := daemon(t, "pgbouncer", "install Debian's pgbouncer"), newCluster(t)
	s := &DatabaseServer{Address: FreeAddress(t)}
	s.startPostgres(t, folder, "host all all all scram-sha-256\n", "max_connections=300")
	host, serverPort, _ := net.SplitHostPort(s.Address)
	s.Address = FreeAddress(t)
	_, port, _ := net.SplitHostPort(s.Address)
	writeServerFile(t, folder+"/users", `"tenon" "`+DatabasePassword+`"`+"\n")
	writeServerFile(t, folder+"/pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]s
unix_socket_dir =
auth_file = users
auth_user = tenon
pool_mode = transaction
default_pool_size = %d
%s
`, host, serverPort, port, poolSize, strings.Join(settings, "\n")))
	serve(t, inFolder(folder, pooler, "pgbouncer.ini"), syscall.SIGKILL, accepts(s.Address))
	return s
}

// Standby starts a replica of a server that Postgres started, which has all that it has now, and returns its address.
func (s *DatabaseServer) Standby(t testing.TB) string {
	t.Helper()
	folder, standby := serverFolder(t), &DatabaseServer{Address: FreeAddress(t)}
	runIn(t, folder, PostgresProgram(t, "pg_basebackup"), "-D", "data", "--write-recovery-conf", "--checkpoint=fast",
		"--no-sync", "--no-manifest", "-d", "postgres://tenon:"+DatabasePassword+"@"+s.Address)
	standby.startPostgres(t, folder, plainLogins)
	return standby.Address
}

func newCluster(t testing.TB) (folder string) {
	t.Helper()
	initdb, folder := PostgresProgram(t, "initdb"), serverFolder(t)
	writeServerFile(t, folder+"/password", DatabasePassword)
	runIn(t, folder, initdb, "-D", "data", "-U", "tenon", "--pwfile", "password", "--no-sync", "--no-locale", "-E",
		"UTF8")
	return folder
}

func (s *DatabaseServer) startPostgres(t testing.TB, folder, logins string, settings ...string) {
	t.Helper()
	address, mode := s.Address, "disable"
	if s.Authority != "" {
		mode = "require"
	}
	s.scheme, s.driver = "postgres", "pgx"
	s.source = func(database string) string {
		return fmt.Sprintf("postgres://tenon:%s@%s/%s?timezone=UTC&sslmode=%s&default_query_exec_mode=exec",
			DatabasePassword, address, database, mode)
	}
	s.admin = OpenDatabase(t, "", s.driver, s.source("postgres"))
	writeServerFile(t, folder+"/hba.conf", logins)
	host, port, _ := net.SplitHostPort(address)
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", "", "-F"}
	// Its zone and style of dates are such that a client which relies on the defaults goes wrong.
	for _, setting := range append(settings, "autovacuum=off", "shared_buffers=32MB", "hba_file="+folder+"/hba.conf",
		"timezone=Europe/Berlin", "datestyle=German") {
		args = append(args, "-c", setting)
	}
	serve(t, inFolder(folder, PostgresProgram(t, "postgres"), args...), syscall.SIGQUIT, s.admin.DB.Ping)
}
