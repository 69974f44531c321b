package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // registers its driver
)

// MariaDB starts a server that lives until t ends.
func MariaDB(t testing.TB) *DatabaseServer {
	t.Helper()
	const howToGet = "install Debian's mariadb-server"
	server, install := daemon(t, "mariadbd", howToGet), Program(t, "mariadb-install-db", howToGet)
	folder := serverFolder(t)
	common := []string{
		"--no-defaults", "--datadir=" + folder + "/data", "--innodb-log-file-size=16M", "--debug-no-sync",
		"--innodb-flush-method=nosync",
	}
	runIn(t, folder, install, append(common, "--skip-test-db", "--skip-name-resolve")...)
	// Its lax mode is such that a client which relies on the defaults goes wrong.
	return startMySQL(t, inFolder(folder, server, append(common, "--character-set-server=utf8mb4", "--sql-mode=")...))
}

// MySQL starts the server that $TENON_TEST_MYSQLD names, which lives until t ends. It keeps its defaults for logins,
// modes, collations and logging, and offers TLS.
func MySQL(t testing.TB) *DatabaseServer {
	t.Helper()
	server := os.Getenv("TENON_TEST_MYSQLD")
	if _, err := os.Stat(server); err != nil {
		Missing(t, "set TENON_TEST_MYSQLD to MySQL's mysqld, as in conda-forge's mysql-server")
	}
	folder := serverFolder(t)
	authority := certify(t, folder)
	mysqld := func(args ...string) *exec.Cmd {
		command := inFolder(folder, server, "--no-defaults", "--datadir="+folder+"/data", "--mysqlx=OFF",
			"--innodb-redo-log-capacity=32M", "--innodb-doublewrite=OFF", "--innodb-flush-method=nosync",
			"--performance-schema=OFF", "--sync-binlog=0", "--secure-file-priv="+os.TempDir(),
			"--ssl-ca="+authority, "--ssl-cert="+folder+"/server.crt", "--ssl-key="+folder+"/server.key")
		if os.Geteuid() == 0 { // The program may lie where only root can reach it.
			command.SysProcAttr, command.Args = nil, append(command.Args, "--user=root")
		}
		command.Args = append(command.Args, args...)
		return command
	}
	complete(t, mysqld("--initialize"))
	s := startMySQL(t, mysqld())
	s.Authority = authority
	return s
}

// startMySQL is for MariaDB too. The tests' own client is in a lax mode, to store what tenon must cope with.
func startMySQL(t testing.TB, server *exec.Cmd) *DatabaseServer {
	t.Helper()
	s := &DatabaseServer{Address: FreeAddress(t), scheme: "mysql", driver: "mysql"}
	s.source = func(database string) string {
		return fmt.Sprintf("tenon:%s@tcp(%s)/%s?time_zone='%%2B00:00'&sql_mode=''&tinyInt1IsBool=false&tls=preferred",
			DatabasePassword, s.Address, database)
	}
	s.admin = OpenDatabase(t, "", s.driver, s.source(""))
	writeServerFile(t, server.Dir+"/init.sql", "CREATE USER tenon IDENTIFIED BY '"+DatabasePassword+"';\n"+
		"GRANT ALL ON *.* TO tenon WITH GRANT OPTION;\n")
	host, port, _ := net.SplitHostPort(s.Address)
	// Its zone is such that a client which relies on the default goes wrong.
	server.Args = append(server.Args, "--bind-address="+host, "--port="+port, "--socket="+server.Dir+"/socket",
		"--skip-name-resolve", "--init-file="+server.Dir+"/init.sql", "--innodb-flush-log-at-trx-commit=0",
		"--default-time-zone=+02:00")
	serve(t, server, syscall.SIGKILL, s.admin.DB.Ping)
	return s
}
