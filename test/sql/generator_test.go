package sql

import (
	"slices"
	"strconv"
	"strings"
)

// mostRows bounds the rows that any step of a generated query can make.
const mostRows = 60_000

// mostSets is the number of sets in a CUBE of all keys of a generated GROUP BY.
const mostSets = 8

// generator writes queries that have one right answer.
type generator struct {
	dice
	tables  []table
	with    []relation // the WITH queries so far, by name
	aliases int
	outer   columns // of the queries around the one that is being written
	room    int     // the most rows that a step may make for each of their rows
	peak    int     // the most rows that a step can make
}

// relation is a table or a query.
type relation struct {
	sql      string
	columns  columns
	identity columns // rows that agree in these agree in all
	rows     int     // at most
	twins    bool    // two rows may agree in all
}

func (g *generator) statement() string {
	var definitions []string
	for g.chance(20) && len(g.with) < 2 {
		r, name := g.query(1, nil), "w"+strconv.Itoa(len(g.with))
		definitions = append(definitions, name+" AS ("+r.sql+")")
		r.sql = name
		g.with = append(g.with, r)
	}
	sql := g.query(2, nil).sql
	if definitions != nil {
		sql = "WITH " + strings.Join(definitions, ",\n") + "\n" + sql
	}
	return sql
}

// query returns a query with columns c0, c1 and so on, of the given classes if there are any. It is ordered if and
// only if its last line starts with ORDER BY.
func (g *generator) query(depth int, classes []class) relation {
	r := g.selection(depth, classes)
	for g.chance(16) {
		classes = classes[:0:0]
		for _, c := range r.columns {
			classes = append(classes, c.class)
		}
		next := g.selection(depth-1, classes)
		operation := pick(g.dice, "\nUNION ", "\nUNION ", "\nEXCEPT ", "\nINTERSECT ")
		r.sql, r.rows = r.sql+operation+g.maybe("ALL ")+next.sql, r.rows+next.rows
	}
	if g.chance(30) {
		var keys []string
		for _, i := range g.Perm(len(r.columns)) {
			keys = append(keys, pick(g.dice, r.columns[i].sql, strconv.Itoa(i+1))+g.direction())
		}
		r.sql += "\nORDER BY " + pick(g.dice, strings.Join(keys, ", "), strings.Join(keys, ", "), "ALL"+g.direction())
		r.sql += g.maybe(" LIMIT "+pick(g.dice, "0", "1", "3", "10", "40", "500")) + pick(g.dice, "", "", " OFFSET 2")
	}
	r.identity, r.twins = r.columns, true
	return r
}

func (g *generator) selection(depth int, classes []class) relation {
	from, conditions := g.from(depth)
	for g.chance(35) {
		conditions = append(conditions, g.filter(from, depth))
	}
	if g.outer != nil && g.chance(60) {
		conditions = append(conditions, g.match(g.outer, from.columns))
	}
	clauses := "\nFROM " + from.sql
	if conditions != nil {
		clauses += "\nWHERE " + strings.Join(conditions, " AND ")
	}
	usable, identity := from.columns, from.identity
	grouped, twins := g.chance(35), from.twins
	if grouped {
		var grouping string
		// Two grouping sets may be the same. In a correlated subquery without rows, DuckDB loses that of the empty set.
		twins = g.outer == nil && g.chance(25)
		usable, identity, grouping = g.group(from.columns, twins)
		clauses += grouping
	}
	if g.chance(25) {
		var windowing string
		usable, windowing = g.windows(usable, identity, twins)
		clauses += windowing
	}
	if g.outer != nil && g.chance(25) {
		usable = append(slices.Clone(usable), pick(g.dice, g.outer...), pick(g.dice, g.outer...))
	}
	items := g.items(usable, classes)
	if classes == nil && !grouped && depth > 0 && g.chance(15) {
		items = append(items,
			pick(g.dice, value{"(" + g.subqueryTest(from, depth) + ")", boolean}, g.scalarSubquery(from, depth)))
	}
	r := relation{rows: max(from.rows, 1)}
	if grouped && twins {
		r.rows *= mostSets
	}
	for i, item := range items {
		name := "c" + strconv.Itoa(i)
		items[i].sql += " AS " + name
		r.columns = append(r.columns, value{name, item.class})
	}
	r.sql = "SELECT " + pick(g.dice, "", "", "", "", "", "DISTINCT ") + items.list() + clauses
	return r
}

// windows returns what a SELECT with window functions can use, and its WINDOW and QUALIFY.
func (g *generator) windows(cs, identity columns, twins bool) (usable columns, clauses string) {
	g.aliases++
	w, definition := g.window(cs, identity, g.maybe("w"+strconv.Itoa(g.aliases)))
	if definition != "" {
		clauses = "\nWINDOW " + definition
	}
	if g.chance(30) {
		clauses += "\nQUALIFY " + g.condition(columns{w}, 0) + " OR " + w.sql + " = " + g.literal(w.class)
	}
	second, _ := g.window(cs, identity, "")
	if twins {
		second = w // Two windows may put twins in different orders.
	}
	return append(slices.Clone(cs), w, w, second, w, w, second, w), clauses
}

func (g *generator) items(usable columns, classes []class) columns {
	var items columns
	for _, c := range classes {
		items = append(items, value{g.scalar(usable, c, 1), c})
	}
	for classes == nil && (items == nil || g.chance(70) && len(items) < 6) {
		items = append(items, pick(g.dice, pick(g.dice, usable...), g.anyValue(usable, 2)))
	}
	return items
}

// group returns what a grouped SELECT can use, its keys, and its GROUP BY and HAVING.
func (g *generator) group(cs columns, hasSets bool) (usable, keys columns, clauses string) {
	for range pick(g.dice, 0, 1, 1, 1, 2, 3) {
		key := pick(g.dice, cs...)
		if g.chance(20) {
			key.sql = "coalesce(" + key.sql + ", " + g.scalar(cs, key.class, 1) + ")"
		}
		keys = append(keys, key)
	}
	usable = slices.Clone(keys)
	for range 1 + g.IntN(4) {
		usable = append(usable, g.aggregate(cs, ""))
	}
	if keys != nil && hasSets {
		all, first := keys.list(), keys[0].sql
		clauses = "\nGROUP BY " + pick(g.dice, "ROLLUP ("+all+")", "CUBE ("+all+")", first+", ROLLUP ("+all+")",
			"GROUPING SETS (("+all+"), "+first+", ())")
		absent := value{"grouping(" + all + ")", whole}
		usable, keys = append(usable, absent), append(keys, absent)
	} else if keys != nil {
		clauses = "\nGROUP BY " + keys.list()
	}
	switch {
	case g.chance(25):
		clauses += "\nHAVING " + g.condition(usable, 1)
	case keys == nil:
		clauses += "\nHAVING count(*) >= 0" // it aggregates even if the select list has only constants
	}
	return usable, keys, clauses
}
