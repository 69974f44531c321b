package sql

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// extension gathers the expressions that an operator needs as columns of its input.
type extension struct {
	columns []logical.Column
	values  []*expr.Expr
}

// add returns the column that will hold e.
func (x *extension) add(b *binder, at int, e *expr.Expr) logical.Column {
	if e.Op == expr.OpColumn {
		return columnOf(e)
	}
	e = settle(e)
	b.search(at, len(x.values))
	if i := slices.IndexFunc(x.values, e.Equal); i >= 0 {
		return x.columns[i]
	}
	c := b.newColumn(e.Type, e)
	x.columns, x.values = append(x.columns, c), append(x.values, e)
	return c
}

// addKey is add for a value that is to be compared or kept by an operator, which use names.
func (x *extension) addKey(b *binder, at int, use string, e *expr.Expr) logical.Column {
	checkKey(at, use, e)
	return x.add(b, at, e)
}

func checkKey(at int, use string, e *expr.Expr) {
	if !e.Type.Sortable() {
		panic(refuse(at, "%s is not supported for values of type %s", use, e.Type))
	}
}

// over returns input with the gathered columns added.
func (x *extension) over(input logical.Node) logical.Node {
	if x.columns == nil {
		return input
	}
	return logical.NewProject(input, slices.Concat(input.Columns(), x.columns),
		slices.Concat(logical.References(input.Columns()), x.values))
}

// project returns a node whose columns are exactly the values.
func (b *binder) project(input logical.Node, values []*expr.Expr) logical.Node {
	columns := make([]logical.Column, len(values))
	kept := map[expr.ID]bool{}
	for i, e := range values {
		if e.Op == expr.OpColumn && !kept[e.Column] {
			columns[i], kept[e.Column] = columnOf(e), true
		} else {
			columns[i] = b.newColumn(e.Type, e)
		}
	}
	if slices.Equal(columns, input.Columns()) {
		return input
	}
	return logical.NewProject(input, columns, values)
}

func columnOf(reference *expr.Expr) logical.Column {
	return logical.Column{ID: reference.Column, Type: reference.Type}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
