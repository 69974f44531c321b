package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// value is a generated expression.
type value struct {
	sql   string
	class class
}

// columns are the values that a clause can build on.
type columns []value

func (cs columns) of(wanted ...class) columns {
	return slices.DeleteFunc(slices.Clone(cs), func(v value) bool { return !slices.Contains(wanted, v.class) })
}

func (cs columns) list() string {
	var parts []string
	for _, v := range cs {
		parts = append(parts, v.sql)
	}
	return strings.Join(parts, ", ")
}

// comparable returns the classes that can be compared with c.
func (c class) comparable() []class {
	if c <= double {
		return []class{whole, decimal, double}
	}
	return []class{c}
}

func (g *generator) literal(c class) string {
	switch c {
	case whole:
		return strconv.Itoa(g.IntN(12))
	case decimal:
		return pick(g.dice, "0.35", "1.00", "2.5", "14.7")
	case double:
		return pick(g.dice, "0.25::DOUBLE", "2e0", "1.5e0")
	case text:
		return quoted(pick(g.dice, words...))
	case moment:
		return pick(g.dice, "DATE '2023-12-31'", "DATE '2024-01-03'", "TIMESTAMP '2024-01-01 12:00:00'")
	case list, record, mapping:
		return nestedValue(g.dice, c)
	}
	return pick(g.dice, "true", "false")
}

// forms has expressions of each class, none of which can overflow. A letter in braces stands for an operand: of the
// same class (=), whole, decimal, double (f), text, moment, a condition or a small number. The cast after round keeps a
// sum from becoming a DECIMAL(38,1); see aggregate.
var forms = [classes][]string{
	whole: {
		"({w}::BIGINT + {w}::INTEGER)", "({w}::BIGINT - {n})", "({w} % {n})", "({w}::INTEGER // {n})", "length({t})",
		"extract(day FROM {m})", "({w}::BIGINT & {w}::INTEGER)", "({w}::BIGINT >> {n})", "levenshtein({t}, {t})",
		"date_sub('hour', {m}::TIMESTAMP, {m}::TIMESTAMP)",
	},
	decimal: {
		"({d}::DECIMAL(18,2) + {w}::INTEGER)", "({d}::DECIMAL(24,2) * {n})", "abs({d})", "round({d}, 1)::DECIMAL(30,1)",
		"{w}::DECIMAL(18,1)",
	},
	double: {"({f}::DOUBLE + {f})", "({f}::DOUBLE * 2)", "({w} / 4)", "floor({f})"},
	text: {
		"upper({t})", "({t} || {t})", "substring({t}, 1, {n})", "trim({t})", "concat({t}, '-', {w})", "{w}::VARCHAR",
		"md5({t})", "reverse({t})", "repeat({t}, {n})", "translate({t}, 'abe', 'é')", "hex({t})", "dayname({m})",
		"printf('%03d%s', {w}::BIGINT, {t})",
	},
	// DuckDB 1.5.1 takes a bare date_trunc of NULL to differ from a constant.
	moment: {
		"({m} + INTERVAL {n} DAY)", "{m}::DATE", "(date_trunc('month', {m}) + INTERVAL 0 DAY)",
		"time_bucket(INTERVAL {n} HOUR, {m}::TIMESTAMP)",
		"({m}::TIMESTAMP AT TIME ZONE 'Asia/Kolkata' AT TIME ZONE 'America/Denver')",
	},
	boolean: {"({c})"},
}

var anyClassForms = []string{
	"coalesce({=}, {=})", "CASE WHEN {c} THEN {=} ELSE {=} END", "CASE WHEN {c} THEN {=} END", "nullif({=}, {=})",
	"greatest({=}, {=})",
}

func (g *generator) scalar(cs columns, c class, depth int) string {
	if depth == 0 || g.chance(60) {
		if usable := cs.of(c); len(usable) > 0 && g.chance(92) {
			return pick(g.dice, usable...).sql
		}
		return g.literal(c)
	}
	choices := pick(g.dice, forms[c], anyClassForms)
	if choices == nil || nestedForms[c] != nil && len(cs.of(list, record, mapping)) > 0 && g.chance(30) {
		choices = nestedForms[c]
	}
	form := pick(g.dice, choices...)
	var sql strings.Builder
	for {
		before, rest, found := strings.Cut(form, "{")
		sql.WriteString(before)
		if !found {
			return sql.String()
		}
		form = rest[2:]
		switch rest[0] {
		case 'n':
			sql.WriteString(strconv.Itoa(1 + g.IntN(5)))
		case 'c':
			sql.WriteString(g.condition(cs, depth-1))
		default:
			operand := map[byte]class{
				'=': c, 'w': whole, 'd': decimal, 'f': double, 't': text, 'm': moment,
				'l': list, 'r': record, 'p': mapping,
			}[rest[0]]
			sql.WriteString(g.scalar(cs, operand, depth-1))
		}
	}
}

// anyValue builds on one of the columns' classes.
func (g *generator) anyValue(cs columns, depth int) value {
	c := pick(g.dice, cs...).class
	return value{g.scalar(cs, c, depth), c}
}

func (g *generator) maybe(sql string) string { return pick(g.dice, "", sql) }

func (g *generator) condition(cs columns, depth int) string {
	v := g.anyValue(cs, depth)
	switch n := g.IntN(12); {
	case n < 3 && depth > 0:
		return fmt.Sprintf("%s(%s %s %s)", pick(g.dice, "", "", "NOT "), g.condition(cs, depth-1),
			pick(g.dice, "AND", "OR", "OR"), g.condition(cs, depth-1))
	case n == 3:
		return v.sql + " IS " + pick(g.dice, "", "NOT ", "NOT ") + "NULL"
	case n == 4:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", v.sql, g.maybe("NOT "), g.literal(v.class), g.literal(v.class),
			pick(g.dice, null, g.literal(v.class), g.scalar(cs, v.class, 0)))
	case n == 5:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s",
			v.sql, g.maybe("NOT "), g.literal(v.class), g.scalar(cs, v.class, 0))
	case n == 6:
		return fmt.Sprintf("%s %s%s %s", g.scalar(cs, text, depth), g.maybe("NOT "), pick(g.dice, "LIKE", "ILIKE"),
			pick(g.dice, "'a%'", "'%b'", "'_'", "'%e%'"))
	case n == 8 && depth > 0:
		second := g.anyValue(cs, 0)
		row := func() string { return "(" + g.scalar(cs, v.class, 0) + ", " + g.literal(second.class) + ")" }
		return "(" + v.sql + ", " + second.sql + ")" +
			pick(g.dice, g.maybe(" NOT")+" IN ("+row()+", "+row()+")", pick(g.dice, " = ", " <> ", " < ")+row())
	case n == 7:
		return g.scalar(cs, boolean, 0) + pick(g.dice, "", " IS NOT TRUE", " IS FALSE")
	}
	other := pick(g.dice, g.literal(v.class), g.scalar(cs, pick(g.dice, v.class.comparable()...), depth))
	return v.sql + pick(g.dice, " = ", " <> ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM ") + other
}

// match returns a condition that relates two sets of columns, most often by equal keys.
func (g *generator) match(left, right columns) string {
	pair := func(operator string) string {
		l := pick(g.dice, left...)
		if g.chance(50) {
			l = pick(g.dice, left[:min(3, len(left))]...) // a table's likeliest keys
		}
		others := right.of(l.class.comparable()...)
		if len(others) == 0 {
			return g.condition(slices.Concat(left, right), 0)
		}
		r := others[min(g.IntN(len(others)), g.IntN(len(others)))]
		if g.chance(15) {
			l.sql = g.scalar(left, l.class, 1)
		}
		if g.chance(50) {
			l, r = r, l
		}
		return l.sql + operator + r.sql
	}
	terms := []string{pair(pick(g.dice, " = ", " = ", " = ", " = ", " = ", " = ", " IS NOT DISTINCT FROM ", " < "))}
	if g.chance(15) {
		terms = append(terms[:g.IntN(2)], g.rangeMatch(pick(g.dice, [2]columns{left, right}, [2]columns{right, left})))
	}
	for g.chance(30) {
		terms = append(terms,
			pick(g.dice, pair(" = "), pair(" <> "), pair(" >= "), g.condition(left, 1), g.condition(right, 1)))
	}
	if len(terms) > 1 && g.chance(10) {
		return "((" + strings.Join(terms, ") OR (") + "))"
	}
	return strings.Join(terms, " AND ")
}

// rangeMatch returns a condition by which a value of one side lies between two of the other.
func (g *generator) rangeMatch(sides [2]columns) string {
	v := pick(g.dice, sides[0]...)
	low, high := g.scalar(sides[1], v.class, 0), g.scalar(sides[1], v.class, 1)
	if v.class <= double && g.chance(60) {
		high = low + " + 2.5"
	}
	return pick(g.dice, v.sql+" BETWEEN "+low+" AND "+high,
		fmt.Sprintf("%s > %s AND (%[1]s < %[3]s OR %[3]s IS NULL)", v.sql, low, high))
}
