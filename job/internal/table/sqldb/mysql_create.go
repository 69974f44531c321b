package sqldb

import (
	"context"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// addedKey is invisible, so that SELECT * gives just the query's columns.
func (mysql) addedKey(ctx context.Context, s *session) (string, error) {
	demand, err := s.value(ctx, "SHOW VARIABLES WHERE Value = 'ON' AND "+
		"Variable_name IN ('sql_require_primary_key', 'innodb_force_primary_key')")
	if demand == "" {
		return "", err
	}
	return "tenon_row bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY", err
}

// checkCreation tries a temporary table, if the user may, as the server has many limits on names, rows and keys.
func (mysql) checkCreation(ctx context.Context, s *session, table tableName, columns []Column, body string) error {
	version, err := s.value(ctx, "SELECT VERSION()")
	if err != nil {
		return err
	}
	const mostPlaces = 30 // MariaDB has 38.
	for _, c := range columns {
		if c.Type.Kind == column.Decimal && c.Type.Scale > mostPlaces && !strings.Contains(version, "MariaDB") {
			return fault.Invalidf("column %q is %s, but MySQL keeps at most %d digits after the point; "+
				"cast it in the query to DECIMAL(%d,%[3]d), which rounds, or to VARCHAR",
				c.Name, c.Type, mostPlaces, column.MaxPrecision)
		}
	}
	err = s.exec(ctx, "CREATE TEMPORARY TABLE "+s.name(table)+body)
	if err == nil {
		return s.exec(ctx, "DROP TEMPORARY TABLE "+s.name(table))
	}
	const databaseDenied, tableDenied, privilegeLacking, unsupported = 1044, 1142, 1227, 1235
	if hasNumber(err, databaseDenied, tableDenied, privilegeLacking, unsupported) || !fault.IsInvalid(err) {
		return nil // That says nothing of the table itself.
	}
	return err
}
