package sql

import (
	"fmt"
	"slices"
	"strings"
)

// filter returns a conjunct of WHERE.
func (g *generator) filter(from relation, depth int) string {
	switch n := g.IntN(10); {
	case depth <= 0 || n < 4:
		return g.condition(from.columns, 2)
	case n < 6:
		v := g.scalarSubquery(from, depth)
		return g.scalar(from.columns, v.class, 1) + pick(g.dice, " = ", " <= ", " > ") + v.sql
	case n == 6:
		return "(" + g.subqueryTest(from, depth) + " OR " + g.condition(from.columns, 1) + ")"
	}
	return g.subqueryTest(from, depth)
}

// correlated returns any query, on one line, that may use the columns of a relation and of the queries around that.
func (g *generator) correlated(outer relation, depth int, classes []class) relation {
	before, room := g.outer, g.room
	g.outer, g.room = slices.Concat(outer.columns, g.outer), g.room/(outer.rows+1)
	r := g.query(depth-1, classes)
	g.outer, g.room, g.peak = before, room, max(g.peak, outer.rows*r.rows)
	r.sql = strings.ReplaceAll(r.sql, "\n", " ")
	return r
}

// subqueryTest returns a use of EXISTS, IN, ANY or ALL.
func (g *generator) subqueryTest(outer relation, depth int) string {
	v := g.anyValue(outer.columns, 1)
	test := v.sql + pick(g.dice, " IN", " NOT IN",
		pick(g.dice, " = ", " <> ", " < ", " <= ", " > ", " >= ")+pick(g.dice, "ANY", "ALL"))
	switch n := g.IntN(10); {
	case n < 2:
		return test + " (" + g.correlated(outer, depth, []class{v.class}).sql + ")"
	case n == 2:
		return g.maybe("NOT ") + "EXISTS (" + g.correlated(outer, depth, nil).sql + ")"
	case n == 3: // DuckDB takes no outer columns here.
		inner, second := g.uncorrelated(func() relation { return g.source(depth-1, 600) }), g.anyValue(outer.columns, 0)
		return fmt.Sprintf("(%s, %s)%s IN (SELECT %s, %s FROM %s)", v.sql, second.sql, g.maybe(" NOT"),
			g.scalar(inner.columns, v.class, 0), g.scalar(inner.columns, second.class, 0), inner.sql)
	}
	inner, exists := g.source(depth-1, 600), g.chance(45)
	conditions := []string{"true"}
	if g.chance(40) {
		conditions[0] = g.filter(inner, depth-1)
	}
	if g.chance(30) || exists && g.chance(85) {
		conditions = append(conditions, g.match(outer.columns, inner.columns))
	}
	rest := " FROM " + inner.sql + " WHERE " + strings.Join(conditions, " AND ") + ")"
	if exists {
		return g.maybe("NOT ") + "EXISTS (SELECT " + pick(g.dice, "1", "*") + rest
	}
	return test + " (SELECT " + g.scalar(inner.columns, pick(g.dice, v.class.comparable()...), 1) + rest
}

func (g *generator) uncorrelated(generate func() relation) relation {
	outer := g.outer
	g.outer = nil
	defer func() { g.outer = outer }()
	return generate()
}

func (g *generator) scalarSubquery(outer relation, depth int) value {
	inner := g.source(0, g.room/(outer.rows+1))
	where := g.maybe(" WHERE " + g.match(outer.columns, inner.columns))
	if g.chance(25) {
		inner = g.correlated(outer, depth, nil)
		inner.sql, where = "("+inner.sql+")", ""
	}
	if g.chance(70) {
		v := g.aggregate(inner.columns, "")
		return value{fmt.Sprintf("(SELECT %s FROM %s%s)", v.sql, inner.sql, where), v.class}
	}
	v := pick(g.dice, inner.columns...)
	return value{fmt.Sprintf("(SELECT %s FROM %s%s ORDER BY 1%s LIMIT 1%s)", v.sql, inner.sql, where, g.direction(),
		g.maybe(" OFFSET 1")), v.class}
}
