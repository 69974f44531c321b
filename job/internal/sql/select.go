package sql

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// block is one SELECT while it is bound. Binding a term only notes the aggregates, windows and subqueries that it
// needs. The nodes are made at the end, in SQL's order of evaluation.
type block struct {
	*binder
	outer      *clause      // of the query around it, if any
	input      logical.Node // the rows that pass WHERE
	scope      scope
	items      []item
	otherNames [][]string // more names by which ORDER BY can pick an item

	grouping *grouping // nil without GROUP BY, HAVING or an aggregate
	windows  windows
	// The subqueries to join before the aggregation, before the windows and after them.
	rows, groups, results attachments
}

// item is a column of the select list.
type item struct {
	term    *term
	name    string
	aliased bool
	value   *expr.Expr
}

// selection binds a query that is one SELECT.
func (b *binder) selection(q *query, outer *clause) relation {
	s := q.First.Select
	b.countRelation(s.Pos.Offset)
	from := b.from(s.From, outer)
	k := &block{binder: b, outer: outer, scope: from.scope}
	k.listItems(s)
	k.input = k.where(from.node, s.Where)
	k.group(s, q.Order)

	result := clause{block: k, name: "SELECT", subqueries: &k.results, grouped: k.grouping != nil, windowed: true}
	result.unnests = new(unnests)
	result.bindItems()
	result.aliases = len(k.items)
	var having, qualify *expr.Expr
	if s.Having != nil {
		having = clause{
			block:      k,
			name:       "HAVING",
			subqueries: &k.groups,
			grouped:    true,
			aliases:    len(k.items),
		}.condition(s.Having.term)
	}
	if s.Qualify != nil {
		perRow := result
		perRow.name, perRow.unnests = "QUALIFY", nil
		qualify = perRow.condition(s.Qualify.term)
		if !k.windows.used {
			panic(refuse(s.Qualify.term.at,
				"QUALIFY needs a window function, here or in the select list; use WHERE or HAVING"))
		}
	}
	order, distinctOn := k.orderKeys(q.Order, result), k.distinctKeys(s.On, result)

	node := k.rows.over(k.input)
	if k.grouping != nil {
		node = k.aggregateSets(s.Pos.Offset, node)
	}
	node = logical.NewFilter(k.groups.over(node), having)
	node = logical.NewFilter(k.results.over(k.windows.over(node)), qualify)
	result.unnests.checkJoins(s.Pos.Offset, k.results)
	node = result.unnests.over(node)
	b.grow(s.Pos.Offset, len(node.Columns()))
	return k.finish(k.distinctOn(node, distinctOn, order), order, s.Distinct && s.On == nil, q.Limits)
}

// listItems expands each * and names the columns.
func (k *block) listItems(s *selection) {
	for _, written := range s.Items {
		if written.Star != nil {
			k.items = append(k.items, k.starItems(written.Star)...)
			continue
		}
		it := item{term: written.Value.term, name: unquote(written.Alias), aliased: written.Alias != ""}
		switch f := k.find(k.scope, it.term); {
		case it.aliased && it.name == "":
			panic(refuse(it.term.at, "a column's alias can't be empty"))
		case it.aliased:
		case f != nil && f.value.Op == expr.OpColumn:
			it.name = f.name
		case it.term.form == formColumn || it.term.dotted:
			it.name = it.term.name
		default:
			it.name = k.spell(it.term)
		}
		k.grow(it.term.at, len(it.name)/16)
		k.items = append(k.items, it)
	}
	if k.items == nil {
		panic(refuse(s.Pos.Offset, "EXCLUDE leaves no column to select"))
	}
}

// where filters the rows, as far as it can before it joins their subqueries.
func (k *block) where(node logical.Node, where *expression) logical.Node {
	if where == nil {
		return node
	}
	var plain, later []*expr.Expr
	var needed attachments
	c := clause{block: k, name: "WHERE", subqueries: &needed, aliases: len(k.items)}
	for _, t := range where.term.conjuncts() {
		joins := len(needed)
		switch condition := c.conjunct(t); {
		case condition == nil:
		case len(needed) > joins:
			later = append(later, condition)
		default:
			plain = append(plain, condition)
		}
	}
	return logical.NewFilter(needed.over(logical.NewFilter(node, expr.And(plain...))), expr.And(later...))
}

// inputOrder returns the order that the rows have from a subquery's ORDER BY, if they do. SQL doesn't promise that
// string_agg or row_number keeps it, but DuckDB does.
func (k *block) inputOrder() (order []orderKey) {
	var keys []logical.SortKey
	k.input, keys = logical.ShowOrder(k.input)
	for _, key := range keys {
		order = append(order, orderKey{value: key.Column.Expr(), order: key.Order})
	}
	return order
}

// finish computes the select list, and applies DISTINCT, ORDER BY and LIMIT.
func (k *block) finish(node logical.Node, order []orderKey, distinct bool, limits []*limit) relation {
	var computed extension
	var names []string
	var columns, keys []logical.Column
	for _, it := range k.items {
		c := computed.add(k.binder, it.term.at, it.value)
		names, columns = append(names, it.name), append(columns, c)
		if distinct {
			k.search(it.term.at, len(keys))
			keys = appendNew(keys, computed.addKey(k.binder, it.term.at, "DISTINCT", c.Expr()))
		}
	}
	sortKeys := k.sortKeys(&computed, order)
	node = computed.over(node)
	if distinct {
		// A sort key that is not selected may be taken from any of the equal rows.
		var calls []logical.AggregateCall
		for i, key := range sortKeys {
			if !slices.Contains(keys, key.Column) {
				sortKeys[i].Column = k.newColumn(key.Column.Type)
				calls = append(calls, logical.NewAggregateCall(minimum, sortKeys[i].Column, key.Column))
			}
		}
		node = logical.NewAggregate(node, keys, calls...)
	}
	if sortKeys != nil {
		node = logical.NewSort(node, sortKeys)
	}
	if count, offset := k.limits(limits); count >= 0 || offset > 0 {
		node = logical.NewLimit(node, count, offset)
	}
	return relationOf(k.project(node, logical.References(columns)), names)
}
