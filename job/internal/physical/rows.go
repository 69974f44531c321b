package physical

import (
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/tree"
)

// Filter keeps the rows for which a condition is true.
type Filter struct {
	Unary
	takesAnyRows
	logical.Result
	Condition *expr.Expr `json:"condition"`
}

// WithInputs implements Node.
func (n Filter) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (n Filter) provides() properties {
	p := n.Input.provides()
	p.direct = false
	return p
}

func (n Filter) describe(d describer) string { return "filter " + d.Format(n.Condition) }

// Project makes of each input row one row for each list, which has an expression for each column.
type Project struct {
	Unary
	takesAnyRows
	logical.Result
	Lists [][]*expr.Expr `json:"lists"`
}

// rename returns some columns of input, in the given order, as the columns out.
func rename(input Node, columns, out []logical.Column) Node {
	if slices.Equal(input.Columns(), columns) && slices.Equal(columns, out) {
		return input
	}
	lists := [][]*expr.Expr{logical.References(columns)}
	return &Project{Unary: Unary{input}, Result: logical.Result{Out: out}, Lists: lists}
}

// WithInputs implements Node.
func (n Project) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (n Project) provides() properties {
	p := n.Input.provides()
	if len(n.Lists) > 1 { // It returns a batch's rows for one list, and then for the next.
		return properties{serial: p.serial, direct: p.direct}
	}
	p.partitionings = mapKeys(p.partitionings, func(key partitionKey) partitionKey {
		var copies []expr.ID
		for i, value := range n.Lists[0] {
			if slices.Contains(key.columns, value.Column) {
				copies = append(copies, n.Out[i].ID)
			}
		}
		return partitionKey{copies, key.scattered}
	})
	return p
}

// source returns the input's column that the node passes on as id, or 0.
func (n Project) source(id expr.ID) expr.ID {
	if at := logical.Position(n.Out, id); at >= 0 && len(n.Lists) == 1 {
		return n.Lists[0][at].Column
	}
	return 0
}

func (Project) describe(describer) string { return "" }

// Unnest repeats each row for the elements of its lists.
type Unnest struct {
	Unary
	takesAnyRows
	logical.Result
	logical.Unnesting
}

// WithInputs implements Node.
func (n Unnest) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (n Unnest) provides() properties { return n.Input.provides() }

func (n Unnest) describe(d describer) string { return d.List("unnest ", n.Lists) }

// Limit returns a span of its input's rows, and reads no further.
type Limit struct {
	Unary
	logical.Result
	logical.Span
}

// WithInputs implements Node.
func (n Limit) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (n Limit) requires(int) requirement { return cheapPrefix{n.RowsRead()} }

func (n Limit) provides() properties {
	p := n.Input.provides()
	return properties{serial: true, order: p.order, sortedWithin: p.sortedWithin}
}

func (n Limit) describe(describer) string {
	return fmt.Sprintf("limit %d offset %d", n.Count, n.Offset)
}

// union is never part of a stage: each of its branches becomes a stage of its own, with the nodes above it.
type union struct {
	takesAnyRows
	logical.Result
	inputs []Node
	shares []float64 // of the rows, that each input is expected to have
}

func (n union) Inputs() []Node { return n.inputs }

func (n union) WithInputs(inputs ...Node) Node { n.inputs = inputs; return &n }

func (union) provides() properties { return properties{} }

func (union) describe(describer) string { return "" }

// branch is a tree without unions, and the share of the rows that it is expected to have.
type branch struct {
	root  Node
	share float64
}

// branches splits a tree at its unions, so that each part has one kind of leaf. Only a first input can have any, as a
// union meets no requirement of a second.
func branches(n Node) []branch {
	var all []branch
	if u, ok := n.(*union); ok {
		for i, input := range u.inputs {
			for _, b := range branches(rename(input, input.Columns(), u.Out)) {
				all = append(all, branch{b.root, b.share * u.shares[i]})
			}
		}
		return all
	}
	if len(n.Inputs()) == 0 {
		return []branch{{n, 1}}
	}
	for _, b := range branches(n.Inputs()[0]) {
		all = append(all, branch{tree.WithInput(n, 0, b.root), b.share})
	}
	return all
}
