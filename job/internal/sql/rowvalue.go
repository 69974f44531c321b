package sql

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// rowKey returns a value that compares as DuckDB compares rows: by one value after another, of which a NULL equals
// itself and follows all others.
func rowKey(values []*expr.Expr) *expr.Expr {
	return expr.OrderKey(values, make([]column.Order, len(values)))
}

// compareRows binds an operator whose first operand is a row, such as (a, b).
func (c clause) compareRows(t *term) *expr.Expr {
	rows := each(t.args, func(arg *term) rows {
		if arg.form != formRow || len(arg.args) != len(t.args[0].args) {
			panic(refuse(arg.at, "a row of %d values can be compared only with another", len(t.args[0].args)))
		}
		return rows{values: c.bindEach(arg.args)}
	})
	if t.name == expr.OpEqual || t.name == "is distinct from" && t.negated { // These can be the keys of a join.
		var conjuncts []*expr.Expr
		for i, value := range rows[0].values {
			conjuncts = append(conjuncts, c.call(t.at, expr.OpNotDistinct, value, rows[1].values[i]))
		}
		return c.call(t.at, expr.OpAnd, conjuncts...)
	}
	byOrder, compares := comparesByOrder[t.name]
	if !compares {
		panic(misplacedRow(t.args[0]))
	}
	c.uniteColumns(rows, func(i int, values []*expr.Expr) []*expr.Expr {
		united, err := expr.Unify(c.compared(t.at, byOrder, values)...)
		if err != nil {
			panic(refuse(t.at, "value %d of these rows: %v", i+1, err))
		}
		if !united[0].Type.IsKey() {
			panic(refuse(t.at, "rows with values of type %s can't be compared", united[0].Type))
		}
		return united
	})
	keys := make([]*expr.Expr, len(rows))
	for i, row := range rows {
		keys[i] = rowKey(row.values)
	}
	return c.call(t.at, t.name, keys...)
}

func misplacedRow(t *term) refusal {
	return refuse(t.at, "a row such as (a, b) is supported only in comparisons, IN and count")
}
