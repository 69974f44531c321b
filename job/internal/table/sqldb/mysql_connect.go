package sqldb

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"
)

// authoritiesParameter names a file of certificates, as the option of MySQL's own client does.
const authoritiesParameter = "ssl-ca"

func (mysql) connector(text string, purpose purpose) (driver.Connector, []string, error) {
	config, err := mysqlConfig(text)
	if err != nil {
		return nil, nil, err
	}
	// A scan waits while its rows are sorted and uploaded, and a load while they are computed.
	setup := "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, net_write_timeout = 86400, " +
		"wait_timeout = 86400, sql_select_limit = 18446744073709551615"
	if purpose != toRead {
		setup += ", sql_safe_updates = 0, sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"
	}
	if seconds, ok := lockWaits[purpose]; ok {
		setup += fmt.Sprintf(", lock_wait_timeout = %d", seconds)
	}
	connector, err := mysqldriver.NewConnector(config)
	return timedConnector{connector, config.Timeout}, []string{setup}, err
}

func mysqlConfig(text string) (*mysqldriver.Config, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, errBadHost
	}
	query := u.Query()
	password, _ := u.User.Password()
	user, password := cmp.Or(query.Get("user"), u.User.Username()), cmp.Or(query.Get("password"), password)
	socket, authorities := query.Get("socket"), query.Get(authoritiesParameter)
	for _, name := range []string{"user", "password", "socket", "charset", "collation", authoritiesParameter} {
		query.Del(name)
	}
	for name := range query {
		if secretParameter().MatchString(name) { // The driver would put it in a SET, whose error may repeat it.
			return nil, fmt.Errorf("it has the unknown parameter %q; write mysql://user:password@host/database", name)
		}
	}
	if authorities != "" && !query.Has("tls") {
		query.Set("tls", "true")
	}
	query.Set("tls", cmp.Or(query.Get("tls"), "preferred"))
	query.Set("tinyInt1IsBool", "false") // such a column may hold any TINYINT
	config, err := mysqldriver.ParseDSN("/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	config.User, config.Passwd, config.DBName = user, password, strings.TrimPrefix(u.Path, "/")
	config.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTimeout), &mysqldriver.NopLogger{}
	config.ParseTime, config.InterpolateParams = false, false
	config.MultiStatements, config.AllowAllFiles = false, false
	switch verifies := config.TLSConfig == "true"; {
	case authorities != "" && verifies:
		config.TLS, err = trusting(authorities)
	case authorities != "":
		err = fmt.Errorf("%s verifies the server, which tls=%s doesn't; leave one out",
			authoritiesParameter, config.TLSConfig)
	case verifies:
		config.TLS = nil // to be made again, for this host
	}
	return config, err
}

// timedConnector bounds the greeting and the login, where the driver's timeout covers only dialling.
type timedConnector struct {
	driver.Connector
	timeout time.Duration
}

func (c timedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	timed, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	conn, err := c.Connector.Connect(timed)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("the server has not answered in %v", c.timeout)
	}
	return conn, err
}

var errBadHost = errors.New("its host or port is not valid, " +
	"or its password has a character that must be percent-encoded")

// mysqlFaults are the permanent errors that have no class of their own, but HY000.
var mysqlFaults = []uint16{
	1130, 1820, 1862, 3118, 3159, 4151, // a login that is refused
	1111, 1153, 1193, 1191, 1356, 1449, 3065, // a statement
	1267, 1270, 1271, 1273, 1300, 3854, 3988, // character sets and collations
	1364, 1366, 1525, 3105, 3819, // values
	1117, 3750, // a new table
}

func (mysql) classify(err error) errorClass {
	e, ok := errors.AsType[*mysqldriver.MySQLError](err)
	switch {
	case errors.Is(err, mysqldriver.ErrPktTooLarge) || errors.Is(err, mysqldriver.ErrNoTLS):
		return permanent
	case !ok:
		return transient
	case e.Number == 1146 || e.Number == 1051:
		return noTable
	case e.Number == 1205:
		return locked
	case e.Number == 1203 || e.Number == 1226: // too many connections
		return transient
	case slices.Contains([]string{"01", "0A", "21", "22", "23", "28", "3D", "42", "44", "45"}, string(e.SQLState[:2])),
		slices.Contains(mysqlFaults, e.Number),
		e.Number == 1005 && strings.Contains(e.Message, "errno: 185"): // MariaDB's "too many columns"
		return permanent
	}
	return transient
}

func hasNumber(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysqldriver.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}

func (mysql) advise(err error) string { return certificateAdvice(err, authoritiesParameter) }
