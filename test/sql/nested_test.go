package sql

import (
	"fmt"
	"strings"
)

const recordType = "STRUCT(a INTEGER, t VARCHAR, l INTEGER[])"

// longestList bounds the lists that a query unnests.
const longestList = 4

// nestedValue returns a value of a nested class. They are few, so that some are equal.
func nestedValue(d dice, c class) string {
	number := func() string { return pick(d, "1", "1", "2", "3", "7", null) }
	switch c {
	case list:
		var elements []string
		for range pick(d, 0, 1, 1, 2, 2, longestList) {
			elements = append(elements, number())
		}
		return "[" + strings.Join(elements, ", ") + "]::INTEGER[]"
	case record:
		return fmt.Sprintf("{a: %s, t: %s, l: %s}::%s", number(), pick(d, null, "'a'", quoted(pick(d, words...))),
			pick(d, null, "[]", nestedValue(d, list)), recordType)
	}
	return fmt.Sprintf("MAP {%s}::MAP(VARCHAR, INTEGER)",
		pick(d, "", "'a': "+number(), "'b': 1, 'a': "+number(), "'x,y': 2, 'a': 1, '': "+number()))
}

func nestedColumns(d dice) []tableColumn {
	all := []tableColumn{
		{name: "l", sqlType: "INTEGER[]", class: list},
		{name: "r", sqlType: recordType, class: record},
		{name: "p", sqlType: "MAP(VARCHAR, INTEGER)", class: mapping},
	}
	for i, c := range all {
		nulls := pick(d, 0, 10, 40)
		all[i].value = func(int) string {
			if d.chance(nulls) {
				return null
			}
			return nestedValue(d, c.class)
		}
	}
	return all
}

// nestedForms are like forms, and also take a list, a record or a mapping (p). Where DuckDB's result has no order,
// they sort it.
var nestedForms = [classes][]string{
	whole: {
		"({l})[{n}]", "({l})[-{n}]", "({r}).a", "({p})['a']", "({p})[{t}]", "len({l})",
		"list_position({l}, {w}::INTEGER)",
		"list_max({l})", "list_count({l})", "list_sum({l})::BIGINT", "cardinality({p})::BIGINT",
		"(to_json({r})->>'$.l[0]')::INTEGER", "json_array_length(to_json({l}))::BIGINT",
	},
	text: {
		"({r}).t", "({l})::VARCHAR", "({r})::VARCHAR", "({p})::VARCHAR", "array_to_string({l}, '-')",
		"string_split({t}, ' ')[{n}]", "map_keys({p})[1]", "to_json({r})::VARCHAR", "(to_json({p})->>'a')",
		"({t})[2:{n}]", "regexp_extract_all({t}, '[a-z]+')::VARCHAR",
	},
	boolean: {
		"list_contains({l}, {w}::INTEGER)", "list_has_any({l}, {l})", "list_has_all({l}, {l})",
		"map_contains({p}, {t})",
	},
	list: {
		"[{w}::INTEGER, {n}]", "({r}).l", "({l})[2:]", "({l})[-{n}:{n}]", "({l} || {l})", "list_concat({l}, {l})",
		"list_append({l}, {w}::INTEGER)", "list_sort({l}, 'DESC')", "list_sort(list_distinct({l}))",
		"list_reverse({l})",
		"flatten([{l}, {l}])", "map_values({p})", "list_transform({l}, lambda e, place: (e + place * {n})::INTEGER)",
		"list_filter({l}, lambda e: e % 2 = 1)", "({l})::VARCHAR::INTEGER[]", "to_json({l})::INTEGER[]",
	},
	record: {
		"struct_pack(a := {w}::INTEGER, t := {t}, l := {l})", "([{r}, {r}])[{n}]", "({r})::VARCHAR::" + recordType,
		"to_json({r})::" + recordType,
	},
	mapping: {"map(['a', 'b'], [{w}::INTEGER, {n}])", "map_from_entries(map_entries({p}))"},
}

// unnestJoin returns a join with the elements of a list of the left side.
func (g *generator) unnestJoin(left relation) (sql string, right relation) {
	elements := fmt.Sprintf("unnest((%s)[:%d])", g.scalar(left.columns, list, 1), longestList)
	right = relation{columns: columns{{"e", whole}}, rows: longestList, twins: true}
	names := "(e)"
	if g.chance(40) {
		elements, names = elements+" WITH ORDINALITY", "(e, place)"
		right.columns, right.twins = append(right.columns, value{"place", whole}), false
	}
	right.sql, right.identity = elements, right.columns
	right = g.aliased(right)
	// DuckDB's LEFT JOIN LATERAL takes no condition but a comparison of the two sides.
	on := pick(g.dice, "true", right.columns[0].sql+pick(g.dice, " = ", " > ")+"coalesce("+
		left.columns[0].sql+" IS NULL, true)::INTEGER + 1")
	return pick(g.dice, " CROSS JOIN "+right.sql+names, "\nLEFT JOIN "+right.sql+names+" ON "+on), right
}

// unnested returns a query with unnest in its select list.
func (g *generator) unnested(t relation) relation {
	some := func() string { return fmt.Sprintf("(%s)[:%d]", g.scalar(t.columns, list, 1), longestList) }
	second := pick(g.dice, some(), "["+some()+", "+some()+"], recursive := true")
	return relation{
		sql:     fmt.Sprintf("(SELECT s, unnest(%s) AS c0, unnest(%s) AS c1 FROM %s)", some(), second, t.sql),
		columns: columns{{"s", text}, {"c0", whole}, {"c1", whole}}, rows: 2 * longestList * t.rows,
	}
}

// collected returns a call of list or histogram, which is cut short so that no value grows with the rows.
func (a aggregateForms) collected() value {
	number := "coalesce(" + a.scalar(a.columns, whole, 1) + "::INTEGER % 5)"
	if a.chance(30) {
		return value{a.call(text, "histogram(%s)", number).sql + "::VARCHAR", text}
	}
	if a.windowed { // Otherwise a long frame would make a long list for each row.
		a.distinct = "DISTINCT "
	}
	all := a.call(list, "%s(%s%s ORDER BY %[3]s%s)", pick(a.dice, "list", "array_agg"), a.distinct, number,
		a.direction())
	return value{fmt.Sprintf("(%s)[:%d]", all.sql, longestList), list}
}
