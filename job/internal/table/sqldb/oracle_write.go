package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tenon/tenon/job/internal/column"
)

var oracleTypes = map[column.Kind]string{
	column.Boolean: "NUMBER(1)", column.Int8: "NUMBER(3)", column.Int16: "NUMBER(5)", column.Int32: "NUMBER(10)", column.Int64: "NUMBER(19)",
	column.Uint8: "NUMBER(3)", column.Uint16: "NUMBER(5)", column.Uint32: "NUMBER(10)", column.Uint64: "NUMBER(20)",
	column.Float32: "BINARY_FLOAT", column.Float64: "BINARY_DOUBLE", column.Binary: "BLOB", column.Date: "DATE",
	column.Timestamp: "TIMESTAMP(6)", column.TimestampNS: "TIMESTAMP(9)", column.TimestampTZ: "TIMESTAMP(6) WITH TIME ZONE",
}

func (oracle) declare(t column.Type, keyColumns int) string {
	switch {
	case t.Kind == column.Decimal:
		return fmt.Sprintf("NUMBER(%d,%d)", t.Precision, t.Scale)
	case t.Kind == column.Binary && keyColumns > 0:
		return fmt.Sprintf("RAW(%d)", longestRaw/keyColumns)
	case t.Kind == column.TimestampTZ && keyColumns > 0: // one with a zone can't be in a primary key
		return "TIMESTAMP(6) WITH LOCAL TIME ZONE"
	}
	return cmp.Or(oracleTypes[t.Kind], fmt.Sprintf("VARCHAR2(%d)", longestVarchar/max(keyColumns, 1)))
}

// The bytes in the longest values that are not LOBs.
const (
	longestVarchar = 4000
	longestRaw     = 2000
)

func (o oracle) columns(ctx context.Context, s *session, table tableName) (columns []Column, err error) {
	rows, err := s.query(ctx, `SELECT COLUMN_NAME, DATA_TYPE, DATA_PRECISION, DATA_SCALE, DATA_LENGTH, CHAR_LENGTH, CHAR_USED, VIRTUAL_COLUMN
		FROM ALL_TAB_COLS WHERE `+ofOwner+" AND TABLE_NAME = :2 AND HIDDEN_COLUMN = 'NO' ORDER BY COLUMN_ID", table.Schema, table.Table)
	for _, row := range rows {
		name, precision, scale, bytes, characters := row[1], row[2], row[3], row[4], row[5]
		switch {
		case name == "NUMBER" && scale != "":
			name += "(" + cmp.Or(precision, "38") + "," + scale + ")"
		case name == "FLOAT":
			name += "(" + precision + ")"
		case name == "NCHAR" || name == "NVARCHAR2":
			name += "(" + characters + ")"
		case row[6] == "C":
			name += "(" + characters + " CHAR)"
		case name == "CHAR" || name == "VARCHAR2" || name == "RAW":
			name += "(" + bytes + ")"
		}
		c := declared(o, row[0], name)
		if row[7] == "YES" {
			c.Refusal = generatedColumn
		}
		columns = append(columns, c)
	}
	return columns, err
}

func (oracle) tables(ctx context.Context, s *session, schema string) ([]string, error) {
	return s.values(ctx, "SELECT TABLE_NAME FROM ALL_TABLES WHERE "+ofOwner+" AND TABLE_NAME LIKE 'TENON%'", schema)
}

func (o oracle) stage(ctx context.Context, s *session, table tableName, columns []Column) (loader, error) {
	values := make([]string, len(columns))
	for i, c := range columns {
		values[i] = o.parameter(i+1, c.Type)
	}
	insert := "INSERT INTO " + s.name(table) + " VALUES (" + strings.Join(values, ", ") + ")"
	return arrayBinder{s, insert}, s.exec(ctx, "CREATE TABLE "+s.name(table)+" ("+s.definitions(columns)+")")
}

// lock lets readers go on.
func (oracle) lock(ctx context.Context, s *session, table tableName) error {
	return s.exec(ctx, "LOCK TABLE "+s.name(table)+" IN EXCLUSIVE MODE")
}

func (oracle) update(target, source, match string, columns []string) string {
	return fmt.Sprintf("MERGE INTO %s t USING %s s ON (%s) WHEN MATCHED THEN UPDATE SET %s", target, source, match, list(columns, "t.%s = s.%[1]s", ", "))
}

// arrayBinder is a loader that binds an array to each column. Values go as text or bytes, which are NULL if empty.
type arrayBinder struct {
	session *session
	insert  string
}

func (l arrayBinder) load(ctx context.Context, b *column.Batch) error {
	const arrayRows = 2000
	values := make([]*column.Vector, len(b.Columns))
	for i, v := range b.Columns {
		if values[i] = v; v.Type.Kind != column.Binary {
			values[i] = asText(v, column.NewVector(column.Text.Type()))
		}
	}
	for from, to := 0, 0; from < b.Rows; from = to {
		for to < min(b.Rows, from+arrayRows) && !hasLOB(values, to) {
			to++
		}
		args := make([]any, len(values))
		for i, v := range values {
			if to > from {
				args[i] = oracleArray(v, b.Columns[i].Type.Kind, from, to)
			} else {
				args[i] = oracleValue(v, b.Columns[i].Type.Kind, from)
			}
		}
		if _, err := l.session.conn.ExecContext(ctx, l.insert, args...); err != nil {
			return err
		}
		to = max(to, from+1)
	}
	return nil
}

func (arrayBinder) finish(context.Context) error { return nil }

// hasLOB reports whether a row must go alone, as the driver gives a whole array the type of its last value.
func hasLOB(values []*column.Vector, row int) bool {
	for _, v := range values {
		if isLOB(v, row) {
			return true
		}
	}
	return false
}

func isLOB(v *column.Vector, row int) bool {
	length := len(v.Bytes(row))
	return !v.IsNull(row) && (length > longestVarchar || length > longestRaw && v.Type.Kind == column.Binary)
}

func oracleText(v *column.Vector, kind column.Kind, row int) string {
	if v.IsNull(row) {
		return ""
	}
	return withFraction(plain(v, row, kind), kind)
}

func oracleBytes(v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return nil
	}
	return v.Bytes(row)
}

func oracleArray(v *column.Vector, kind column.Kind, from, to int) any {
	if kind == column.Binary {
		array := make([][]byte, to-from)
		for i := range array {
			array[i] = oracleBytes(v, from+i)
		}
		return array
	}
	array := make([]string, to-from)
	for i := range array {
		array[i] = oracleText(v, kind, from+i)
	}
	return array
}

func oracleValue(v *column.Vector, kind column.Kind, row int) any {
	switch isLOB := isLOB(v, row); {
	case kind == column.Binary && isLOB:
		return ora.Blob{Data: v.Bytes(row), Valid: true}
	case kind == column.Binary:
		return oracleBytes(v, row)
	case isLOB:
		return ora.Clob{String: string(v.Bytes(row)), Valid: true}
	}
	return oracleText(v, kind, row)
}
