package sql

import (
	"fmt"
	"strconv"
)

// aggregate returns a call that has one right result. over is its OVER clause, or empty.
func (g *generator) aggregate(cs columns, over string) value {
	filter := ""
	if g.chance(20) {
		filter = " FILTER (WHERE " + g.condition(cs, 1) + ")"
	}
	a := aggregateForms{g, cs, g.anyValue(cs, 1), pick(g.dice, "", "", "DISTINCT "), filter + over, over != ""}
	return pick(g.dice, a.plain, a.plain, a.plain, a.statistic, a.holistic, a.ordered, a.other, a.collected)()
}

type aggregateForms struct {
	*generator
	columns  columns
	v        value
	distinct string
	suffix   string
	windowed bool
}

func (a aggregateForms) call(c class, format string, args ...any) value {
	return value{fmt.Sprintf(format, args...) + a.suffix, c}
}

func (a aggregateForms) plain() value {
	switch n, v := a.IntN(6), a.v; {
	case n == 0:
		return a.call(whole, "count(*)")
	case n < 3 && v.class == decimal:
		// Where DECIMAL(38,s) meets a greater scale, DuckDB rounds and tenon doesn't. No scale here is greater than 3.
		return a.call(decimal, "sum(%s%s::DECIMAL(%s,3))", a.distinct, v.sql, pick(a.dice, "18", "30"))
	case n < 3 && v.class <= double:
		return a.call(v.class, "sum(%s%s)", a.distinct, v.sql)
	case n < 4:
		return a.call(whole, "count(%s%s)", a.distinct, v.sql)
	}
	return a.call(a.v.class, "%s(%s)", pick(a.dice, "min", "max"), a.v.sql)
}

// small returns a number that is finite, and whose square a DOUBLE holds with many digits to spare.
func (a aggregateForms) small() string {
	return "(" + a.scalar(a.columns, pick(a.dice, whole, decimal), 1) + "::DECIMAL(30,1) % 100)"
}

// statistic may differ in its last bits, which rounding to a fraction with no near ties hides.
func (a aggregateForms) statistic() value {
	v := a.call(double, "%s(%s%s)", pick(a.dice, "stddev", "stddev_pop", "var_samp", "var_pop"), a.distinct, a.small())
	if a.chance(30) {
		v = a.call(double, "avg(%s%s)", a.distinct, a.scalar(a.columns, pick(a.dice, whole, decimal, double), 1))
	} else if a.chance(50) {
		name := pick(a.dice, "corr", "covar_pop", "covar_samp", "regr_slope", "regr_intercept", "regr_r2")
		v = a.call(double, "%s(%s%s, %s)", name, a.distinct, a.small(), a.small())
	}
	return value{"floor(" + v.sql + " * 1024 + 0.123457)", double}
}

func (a aggregateForms) holistic() value {
	v, blended := a.v, a.v.class
	if blended == whole {
		blended = double
	}
	isBlendable, quarter := v.class <= double || v.class == moment, pick(a.dice, "0.0", "0.25", "0.5", "0.75", "1.0")
	switch n := a.IntN(6); {
	case n == 0 && isBlendable:
		return a.call(blended, "quantile_cont(%s%s, %s)", a.distinct, v.sql, quarter)
	case n == 1 && isBlendable && !a.windowed && quarter != "0.0": // At 0, DuckDB 1.5.1 forgets a DESC.
		return a.call(blended, "percentile_cont(%s) WITHIN GROUP (ORDER BY %s%s)", quarter, a.varying(v),
			a.maybe(" DESC"))
	case n < 3:
		return a.call(blended, "median(%s%s)", a.distinct, v.sql)
	case n == 3: // Only an order settles which of the commonest values it is.
		return a.call(v.class, "mode(%s ORDER BY %[1]s%s)", a.varying(v), a.maybe(" DESC"))
	}
	return a.call(v.class, "quantile_disc(%s%s, %s)", a.distinct, v.sql, pick(a.dice, quarter, "0.1", "0.7", "-0.3"))
}

// varying returns a value of the class of v that is not a literal, which DuckDB doesn't take as a sort key.
func (a aggregateForms) varying(v value) string { return "coalesce(" + v.sql + ")" }

func (a aggregateForms) ordered() value {
	v, key := a.varying(a.v), a.varying(a.anyValue(a.columns, 1))
	order := " ORDER BY " + key + a.direction() + ", " + v + a.direction()
	switch a.IntN(4) {
	case 0:
		return a.call(a.v.class, "%s(%s, %s ORDER BY %[2]s)", pick(a.dice, "arg_min", "arg_max", "max_by"), v, key)
	case 1:
		return a.call(a.v.class, "%s(%s, %[2]s)", pick(a.dice, "arg_min", "arg_max"), v)
	case 2:
		if a.windowed { // There DuckDB gives first and last no FILTER.
			return a.call(a.v.class, "any_value(%s%s)", v, order)
		}
		return a.call(a.v.class, "%s(%s%s)", pick(a.dice, "first", "last", "any_value"), v, order)
	}
	v = "left(" + a.scalar(a.columns, pick(a.dice, text, whole), 1) + "::VARCHAR, 2)"
	order = " ORDER BY " + key + a.direction() + ", " + v
	if a.distinct != "" || a.windowed { // Otherwise a long frame would make a long text for each row.
		a.distinct, order = "DISTINCT ", " ORDER BY "+v+a.direction()
	}
	joined := a.call(text, "string_agg(%s%s%s%s)", a.distinct, v, a.maybe(", '; '"), order)
	return value{"md5(" + joined.sql + ")", text}
}

func (a aggregateForms) other() value {
	number := a.scalar(a.columns, whole, 1) + "::BIGINT"
	switch a.IntN(5) {
	case 0:
		return a.call(whole, "count_if(%s)", a.condition(a.columns, 1))
	case 1:
		return a.call(boolean, "bool_%s(%s)", pick(a.dice, "and", "or"), a.condition(a.columns, 1))
	case 2:
		return a.call(whole, "bit_%s(%s%s)", pick(a.dice, "and", "or", "xor"), a.distinct, number)
	case 3: // Two estimates can agree only in being near the truth.
		estimate, exact := a.call(whole, "approx_count_distinct(%s)", a.v.sql),
			a.call(whole, "count(DISTINCT %s)", a.v.sql)
		estimate.sql = "coalesce(" + estimate.sql + ", 0)" // In a correlated subquery, DuckDB's is NULL for no rows.
		return value{"(abs(" + estimate.sql + " - " + exact.sql + ") <= " + exact.sql + ")", boolean}
	}
	estimate, least, most := a.call(whole, "approx_quantile(%s, 0.5)", number), a.call(whole, "min(%s)", number),
		a.call(whole, "max(%s)", number)
	return value{"(" + estimate.sql + " BETWEEN " + least.sql + " AND " + most.sql + ")", boolean}
}

func (g *generator) direction() string {
	return pick(g.dice, "", "", " ASC", " DESC", " DESC") + pick(g.dice, "", "", " NULLS FIRST", " NULLS LAST")
}

// window returns a call whose result is the same whichever way ties fall, given columns that tell the rows apart. With
// a name, it also returns the definition of a window that the call uses.
func (g *generator) window(cs, identity columns, name string) (call value, definition string) {
	partition := ""
	if g.chance(75) {
		partition = "PARTITION BY " + pick(g.dice, cs...).sql + g.maybe(", "+g.anyValue(cs, 1).sql) + " "
	}
	key := pick(g.dice, cs...)
	order := "ORDER BY " + key.sql + g.direction()
	over := func(spec string) string {
		if name == "" {
			return " OVER (" + spec + ")"
		}
		definition = name + " AS (" + spec + ")"
		return " OVER " + name
	}
	switch g.IntN(10) {
	case 0:
		return value{pick(g.dice, "rank", "dense_rank") + "()" + over(partition+order), whole}, definition
	case 1:
		share := pick(g.dice, "percent_rank", "cume_dist") + "()" + over(partition+g.maybe(order))
		return value{"floor(" + share + " * 1024 + 0.123457)", double}, definition
	case 2:
		return g.aggregate(cs, over(partition+g.maybe(order))), definition
	case 3, 4:
		return g.aggregate(cs, over(partition+order+g.frameOfPeers(key))), definition
	}
	for _, v := range identity {
		order += ", " + v.sql + g.direction()
	}
	return g.positionalCall(cs, func(frame string) string { return over(partition + order + frame) }), definition
}

// positionalCall returns a call for a window whose order has no ties.
func (g *generator) positionalCall(cs columns, over func(frame string) string) value {
	amount := func() string {
		if g.chance(20) {
			return "(abs(coalesce(" + g.scalar(cs, whole, 0) + ", 1)) % 5)::INTEGER"
		}
		return pick(g.dice, "0", "1", "2", "3", "11", "70")
	}
	v, nulls := g.anyValue(cs, 1), pick(g.dice, "", "", " IGNORE NULLS")
	switch g.IntN(7) {
	case 0:
		return value{"row_number()" + over(""), whole}
	case 1:
		return value{"ntile(1 + " + amount() + ")" + over(""), whole}
	case 2:
		offset := ", " + amount()
		v.sql = pick(g.dice, "lag(", "lead(") + v.sql + pick(g.dice, "", offset, offset+", "+g.literal(v.class)) +
			nulls + ")" + over("")
	case 3:
		v.sql = pick(g.dice, "first_value("+v.sql, "last_value("+v.sql, "nth_value("+v.sql+", 1 + "+amount()) +
			nulls + ")" + over(g.maybe(g.frame("ROWS", amount)))
	default:
		return g.aggregate(cs, over(g.frame("ROWS", amount)))
	}
	return v
}

// frameOfPeers returns a frame that doesn't depend on the order of rows with equal keys.
func (g *generator) frameOfPeers(key value) string {
	// In DuckDB 1.5.1, a RANGE that starts at 0 FOLLOWING lacks the earlier peers.
	number := func() string { return strconv.Itoa(1 + g.IntN(4)*g.IntN(4)) }
	switch {
	case g.chance(60) && key.class == moment:
		return g.frame("RANGE", func() string { return "INTERVAL " + number() + pick(g.dice, " DAY", " HOUR") })
	case g.chance(60) && key.class <= double: // With a point, the offset takes no unsigned key below zero.
		return g.frame("RANGE", func() string { return number() + pick(g.dice, ".0", ".5") })
	}
	return g.frame("GROUPS", func() string { return strconv.Itoa(g.IntN(4)) })
}

func (g *generator) frame(unit string, offset func() string) string {
	edge := func(place int) string {
		return []string{"UNBOUNDED PRECEDING", offset() + " PRECEDING", "CURRENT ROW", offset() + " FOLLOWING",
			"UNBOUNDED FOLLOWING"}[place]
	}
	start := g.IntN(4)
	end := max(start, 1+g.IntN(4))
	frame := " " + unit + " BETWEEN " + edge(start) + " AND " + edge(end)
	if g.chance(20) { // With TIES, DuckDB 1.5.1 puts the current row in a frame that ends before it starts.
		frame += " EXCLUDE " + pick(g.dice, []string{"CURRENT ROW", "GROUP", "TIES"}[:2+min(end-start, 1)]...)
	}
	return frame
}
