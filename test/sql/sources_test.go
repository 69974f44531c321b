package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (t table) relation() relation {
	r := relation{sql: t.name, rows: t.rows, identity: columns{{"id", whole}}}
	for _, c := range t.columns {
		r.columns = append(r.columns, value{c.name, c.class})
	}
	return r
}

// source returns a table or a subquery with an alias, and with at most the given rows.
func (g *generator) source(depth, rows int) relation {
	r := pick(g.dice, g.tables...).relation()
	switch {
	case depth > 0 && g.chance(25):
		r = g.query(depth-1, nil)
		r.sql = "(" + strings.ReplaceAll(r.sql, "\n", "\n  ") + ")"
	case g.with != nil && g.chance(40):
		r = pick(g.dice, g.with...)
	case g.chance(10):
		r = pick(g.dice, g.generated, g.recursive, g.reshaped, g.reshaped, g.unnested)(r)
		r.identity, r.twins = r.columns, true
	}
	if r.rows > max(rows, g.tables[0].rows) {
		return g.source(0, rows)
	}
	return g.aliased(r)
}

func (g *generator) aliased(r relation) relation {
	g.aliases++
	alias := "a" + strconv.Itoa(g.aliases)
	qualify := func(cs columns) (qualified columns) {
		for _, c := range cs {
			qualified = append(qualified, value{alias + "." + c.sql, c.class})
		}
		return qualified
	}
	g.peak = max(g.peak, r.rows)
	return relation{r.sql + " " + alias, qualify(r.columns), qualify(r.identity), r.rows, r.twins}
}

// generated returns rows that no table holds.
func (g *generator) generated(relation) relation {
	r := relation{columns: columns{{"c0", whole}, {"c1", text}}, rows: 1 + g.IntN(5)}
	var rows []string
	for range r.rows {
		rows = append(rows, "("+g.literal(whole)+", "+g.literal(text)+")")
	}
	r.sql = pick(g.dice, "(FROM (VALUES "+strings.Join(rows, ", ")+") v(c0, c1))",
		fmt.Sprintf("(FROM %s(1, %d) s(i) SELECT i AS c0, 'a' || i AS c1)", pick(g.dice, "range", "generate_series"),
			r.rows))
	return r
}

// recursive returns a query that goes from some rows of a table to others, or just counts on.
func (g *generator) recursive(t relation) relation {
	const rounds = 4
	start := fmt.Sprintf("SELECT id::BIGINT, s, 0 FROM %s WHERE %s", t.sql,
		g.condition(slices.Concat(t.columns, g.outer), 1))
	link := fmt.Sprintf("FROM r %sJOIN %s e ON e.id = %s", g.maybe("LEFT "), t.sql,
		pick(g.dice, "c0 // 2", "c0 * 7 % 5", "c0 + 1"))
	step := pick(g.dice,
		"UNION ALL SELECT c0 * 2, c1 || 'a', c2 + 1 FROM r WHERE c2 < 3",
		"UNION ALL SELECT e.id, e.s, c2 + 1 "+link+" WHERE c2 < 3",
		"UNION ALL SELECT max(c0), c1, c2 + 1 FROM r WHERE c2 < 3 GROUP BY c1, c2",
		"UNION SELECT e.id % 6, e.s, 1 - c2 "+link)
	return relation{
		sql:     "(WITH RECURSIVE r(c0, c1, c2) AS (" + start + " " + step + ") FROM r)",
		columns: columns{{"c0", whole}, {"c1", text}, {"c2", whole}}, rows: rounds*t.rows + min(t.rows, 20)*10,
	}
}

// reshaped returns a query that uses one of the shorthands for whole rows.
func (g *generator) reshaped(t relation) relation {
	r, other := t, pick(g.dice, g.tables[:3]...)
	switch g.IntN(6) {
	case 0:
		r.sql = fmt.Sprintf("(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s%s, id)",
			pick(g.dice, t.columns...).sql, t.sql, pick(g.dice, t.columns...).sql, g.direction())
	case 1:
		r.sql = fmt.Sprintf("(SELECT * REPLACE (%s AS s) RENAME (b AS flag) FROM %s)", g.scalar(t.columns, text, 2),
			t.sql)
		r.columns = append(slices.Clone(t.columns[:len(t.columns)-1]), value{"flag", boolean})
	case 2:
		r.sql = fmt.Sprintf("(PIVOT %s ON s IN ('a', 'b') USING %s(n) GROUP BY d)", t.sql,
			pick(g.dice, "sum", "max", "count"))
		r.columns = columns{{"d", moment}, {"a", whole}, {"b", whole}}
	case 3:
		r.sql = fmt.Sprintf("(FROM (SELECT id, n, s FROM %s) UNPIVOT %s(v FOR source IN (id, n)))", t.sql,
			g.maybe("INCLUDE NULLS "))
		r.columns, r.rows = columns{{"s", text}, {"source", text}, {"v", whole}}, 2*t.rows
	case 4:
		r.sql = fmt.Sprintf("(SELECT n, s FROM %s UNION %sBY NAME SELECT d, n FROM %s)", t.sql, g.maybe("ALL "),
			other.name)
		r.columns, r.rows = columns{{"n", whole}, {"s", text}, {"d", moment}}, t.rows+other.rows
	default:
		r.sql = fmt.Sprintf("(FROM (SELECT id, b, s FROM %s) NATURAL %sJOIN (SELECT b, d, id FROM %s))",
			t.sql, pick(g.dice, "", "LEFT ", "FULL "), other.name)
		r.columns, r.rows = columns{{"id", whole}, {"b", boolean}, {"s", text}, {"d", moment}}, t.rows+other.rows
	}
	return r
}

// from returns a FROM clause, and the conditions of its comma joins.
func (g *generator) from(depth int) (left relation, conditions []string) {
	left = g.source(depth, g.room)
	commas := g.chance(15)
	for joins := range pick(g.dice, 0, 0, 1, 1, 1, 1, 2, 2, 3) {
		right := g.source(depth, g.room/(left.rows+1))
		kind := pick(g.dice, "", "", "INNER ", "LEFT ", "LEFT ", "RIGHT ", "FULL ", "FULL OUTER ", "SEMI ", "ANTI ")
		switch match := g.match(left.columns, right.columns); {
		case commas:
			kind, left.sql, conditions = "", left.sql+", "+right.sql, append(conditions, match)
		case g.outer == nil && left.rows*longestList < g.room && g.chance(10):
			var join string
			join, right = g.unnestJoin(left)
			kind, left.sql = "", left.sql+join
		case g.chance(4):
			kind, left.sql = "", left.sql+" CROSS JOIN "+right.sql
		case depth > 0 && g.chance(8):
			right = g.correlated(left, depth, nil)
			right.sql = "(" + right.sql + ")"
			right = g.aliased(right)
			kind, left.sql = "", left.sql+"\n"+g.maybe("LEFT ")+"JOIN LATERAL "+right.sql+" ON true"
		case g.outer == nil && g.chance(8): // DuckDB has none in a correlated subquery.
			kind, left.sql = "", left.sql+g.asOfJoin(left, &right)
		case joins == 0 && left.sql[0] == 't' && right.sql[0] == 't' && g.chance(30):
			left.sql += " " + kind + "JOIN " + right.sql + " USING (" + pick(g.dice, "k", "n", "s", "k, b", "d") + ")"
		case kind == "" && g.outer != nil && g.chance(30):
			left.sql += "\nJOIN " + right.sql + " ON " + match + " AND " + g.match(g.outer, right.columns)
		default:
			left.sql += "\n" + kind + "JOIN " + right.sql + " ON " + match
		}
		if kind != "SEMI " && kind != "ANTI " {
			left.columns = slices.Concat(left.columns, right.columns)
			left.identity = slices.Concat(left.identity, right.identity)
			left.rows, left.twins = max(left.rows*right.rows, left.rows+right.rows), left.twins || right.twins
		}
		g.peak = max(g.peak, left.rows)
	}
	return left, conditions
}

// asOfJoin leaves the right side only the columns in which equally near rows agree.
func (g *generator) asOfJoin(left relation, right *relation) string {
	*right = g.aliased(pick(g.dice, g.tables...).relation())
	all := right.columns
	counterpart := func(v value) string {
		if others := left.columns.of(v.class.comparable()...); len(others) > 0 {
			return pick(g.dice, others...).sql
		}
		return "CASE WHEN " + left.columns[0].sql + " IS NOT NULL THEN " + g.literal(v.class) + " END"
	}
	flat := all.of(whole, decimal, double, text, moment, boolean) // By a nested key, DuckDB 1.5.1 misses matches.
	time, key := pick(g.dice, all[0], pick(g.dice, flat...)), pick(g.dice, flat...)
	// DuckDB 1.5.1 sometimes matches a left row whose time is NULL, and errs if the time is also a key.
	on := "coalesce(" + counterpart(time) + ", " + g.literal(time.class) + ")" +
		pick(g.dice, " >= ", " >= ", " > ", " <= ", " < ") + time.sql
	kept := columns{time}
	if key != time && g.chance(70) {
		on, kept = counterpart(key)+" = "+key.sql+" AND "+on, append(kept, key)
	}
	if time != all[0] {
		right.columns = kept
	}
	right.identity, right.rows = nil, 1
	return "\nASOF " + g.maybe("LEFT ") + "JOIN " + right.sql + " ON " + on
}
