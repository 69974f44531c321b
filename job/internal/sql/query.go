package sql

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// relation is a bound query.
type relation struct {
	node       logical.Node
	names      []string
	values     []*expr.Expr
	otherNames [][]string // of a UNION: what the later branches call the columns
}

func relationOf(node logical.Node, names []string) relation {
	return relation{node: node, names: names, values: logical.References(node.Columns())}
}

// query is given the clause whose columns it may use, or nil.
func (b *binder) query(q *query, outer *clause) relation {
	b.nesting++
	if b.nesting > maxNesting {
		panic(refuse(q.Pos.Offset, "with its WITH queries written out, the query is nested more than %d deep",
			maxNesting))
	}
	defer func() { b.nesting-- }()

	for _, with := range q.With {
		b.withPlaces[with] = outer
	}
	switch {
	case q.self != nil && q.self.used:
		return b.recursive(q, outer)
	case q.Unions == nil && q.First.Select != nil:
		return b.selection(q, outer)
	case q.Unions == nil && q.First.Query != nil && q.Order == nil && q.Limits == nil:
		return b.query(q.First.Query, outer)
	}
	return b.orderResult(q, b.setOperations(q, outer), outer)
}

func (b *binder) branch(br *branch, outer *clause) relation {
	switch {
	case br.Query != nil:
		return b.query(br.Query, outer)
	case br.Values != nil:
		return b.valuesList(br.Values, outer)
	}
	return b.selection(&query{First: br}, outer)
}

// orderResult applies the ORDER BY and LIMIT that follow a set operation, VALUES or a query in brackets.
func (b *binder) orderResult(q *query, r relation, outer *clause) relation {
	k := &block{
		binder:     b,
		outer:      outer,
		scope:      scopeOf("", r),
		otherNames: slices.Concat([][]string{r.names}, r.otherNames),
	}
	for _, f := range k.scope.visible {
		k.items = append(k.items, item{term: fieldTerm(q.Pos.Offset, f), name: f.name, value: f.value})
	}
	order := k.orderKeys(q.Order, clause{block: k, name: "ORDER BY", subqueries: &k.results})
	return k.finish(k.results.over(r.node), order, false, q.Limits)
}
