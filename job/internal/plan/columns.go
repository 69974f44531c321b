package plan

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// IDs returns the ID of each column.
func IDs(columns []Column) []expr.ID {
	ids := make([]expr.ID, len(columns))
	for i, c := range columns {
		ids[i] = c.ID
	}
	return ids
}

// Types returns the type of each column.
func Types(columns []Column) []column.Type {
	types := make([]column.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return types
}

// Position returns where among columns an ID is, or -1.
func Position(columns []Column, id expr.ID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Among returns those of the columns that have one of the IDs.
func Among(columns []Column, ids []expr.ID) []Column {
	wanted := make(map[expr.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return !wanted[c.ID] })
}

func references(columns []Column) []*expr.Expr {
	exprs := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c.Expr()
	}
	return exprs
}

// pick returns a node that has exactly the given columns of input, in that order.
func pick(input *Node, columns []Column) *Node { return Project(input, columns, references(columns)) }

// covers reports whether e refers to no columns but these.
func covers(columns []Column, e *expr.Expr) bool {
	return !slices.ContainsFunc(e.AppendColumns(nil), func(id expr.ID) bool { return Position(columns, id) < 0 })
}

// definitions maps each column to the expression at its position.
func definitions(columns []Column, exprs []*expr.Expr) map[expr.ID]*expr.Expr {
	defined := make(map[expr.ID]*expr.Expr, len(columns))
	for i, c := range columns {
		defined[c.ID] = exprs[i]
	}
	return defined
}

// source returns the input column that a projection passes on as id, or 0.
func (n *Node) source(id expr.ID) expr.ID {
	if at := Position(n.Columns, id); at >= 0 && len(n.Lists) == 1 {
		return n.Lists[0][at].Column
	}
	return 0
}

// SortColumns returns the column of each term.
func SortColumns(order []SortKey) []Column {
	columns := make([]Column, len(order))
	for i, key := range order {
		columns[i] = key.Column
	}
	return columns
}

func (q *Query) newColumn(t column.Type) Column {
	q.LastID++
	return Column{ID: q.LastID, Type: t}
}
