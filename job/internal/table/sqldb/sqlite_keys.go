package sqldb

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/lazy"
)

// foreignKeys leaves out a key whose columns don't exist, which SQLite accepts until it is enforced.
func (sqlite) foreignKeys(ctx context.Context, s *session, table tableName) (keys []foreignKey, err error) {
	rows, err := s.query(ctx, `SELECT c.name, c.sql, k.id, k.on_delete, k.seq, k."from", p.name
		FROM sqlite_master c, pragma_foreign_key_list(c.name) k, pragma_table_xinfo(?1) p
		WHERE c.type = 'table' AND k."table" = ?1 COLLATE NOCASE AND c.name <> ?1 COLLATE NOCASE
			AND coalesce(p.name = k."to" COLLATE NOCASE, p.pk = k.seq + 1)
		ORDER BY c.name, k.id, k.seq`, table.Table)
	for _, row := range rows {
		k := foreignKey{table: row[0], onDelete: row[3], child: s.quote(row[0]), parent: s.name(table)}
		id, _ := strconv.Atoi(row[2])
		if names := sqliteKeyNames(row[1]); id < len(names) {
			k.name = names[id]
		}
		keys = addKeyColumn(keys, k, row[4] == "0", row[5], row[6])
	}
	return keys, err
}

var sqliteToken = lazy.Regexp(
	`(?s)--[^\n]*|/\*.*?\*/|(?:'[^']*')+|(?:"[^"]*")+|\[[^\]]*\]|` + "(?:`[^`]*`)+" + `|[\w$[:^ascii:]]+|\S`)

// sqliteKeyNames returns the names of a table's foreign keys, which only its CREATE TABLE has. They are in the order
// of their ids, which is from the last to the first.
func sqliteKeyNames(definition string) (names []string) {
	tokens := slices.DeleteFunc(sqliteToken().FindAllString(definition, -1), func(token string) bool {
		return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
	})
	is := func(i int, word string) bool { return i >= 0 && strings.EqualFold(tokens[i], word) }
	for i := range slices.Backward(tokens) {
		if !is(i, "REFERENCES") {
			continue
		}
		list := i - 1
		for list >= 0 && is(i-1, ")") && !is(list, "(") {
			list--
		}
		start, name := i, ""
		if is(list, "(") && is(list-2, "FOREIGN") {
			start = list - 2
		}
		if is(start-2, "CONSTRAINT") {
			name = strings.Trim(tokens[start-1], "'\"`[]")
		}
		names = append(names, name)
	}
	return names
}
