package logical

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
)

// Unary is the part of a node that has one input.
type Unary struct {
	Result
	Input Node `json:"-"`
}

// Inputs implements Node.
func (u Unary) Inputs() []Node { return []Node{u.Input} }

func passing(input Node) Unary { return Unary{Result{input.Columns()}, input} }

// Filter keeps the rows for which a BOOLEAN condition is true.
type Filter struct {
	Unary
	Condition *expr.Expr `json:"condition"`
}

// NewFilter returns the input itself if the condition is nil.
func NewFilter(input Node, condition *expr.Expr) Node {
	if condition == nil {
		return input
	}
	return &Filter{passing(input), condition}
}

// WithInputs implements Node.
func (n Filter) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (n Filter) Expressions() []*expr.Expr { return []*expr.Expr{n.Condition} }

// Project makes of each input row one row for each list, which has an expression for each column.
type Project struct {
	Unary
	Lists [][]*expr.Expr `json:"lists"`
}

// NewProject takes one list or more.
func NewProject(input Node, columns []Column, lists ...[]*expr.Expr) Node {
	return &Project{Unary{Result{columns}, input}, lists}
}

// Pick returns a node that has exactly the given columns of input, in that order.
func Pick(input Node, columns []Column) Node { return NewProject(input, columns, References(columns)) }

// WithInputs implements Node.
func (n Project) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (n Project) Expressions() []*expr.Expr { return slices.Concat(n.Lists...) }

// Sort orders the rows. The order lasts through the nodes above it for which KeepsOrder holds.
type Sort struct {
	Unary
	Order []SortKey `json:"order"`
	Keep  int64     `json:"keep,omitempty"` // if positive, only so many of the first rows are read
}

// NewSort keeps all rows.
func NewSort(input Node, order []SortKey) Node { return &Sort{Unary: passing(input), Order: order} }

// WithInputs implements Node.
func (n Sort) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (n Sort) Expressions() []*expr.Expr { return References(SortColumns(n.Order)) }

// Span is the rows that a limit returns: Count of them after the first Offset. A negative Count means all the rest.
type Span struct {
	Count  int64 `json:"count"`
	Offset int64 `json:"offset,omitempty"`
}

// RowsRead returns how many rows a limit reads, or 0 for all.
func (s Span) RowsRead() int64 {
	if s.Count < 0 || s.Count > math.MaxInt64-s.Offset {
		return 0
	}
	return max(s.Count+s.Offset, 1)
}

// Limit returns a span of its input's rows.
type Limit struct {
	Unary
	Span
}

// NewLimit skips offset rows and keeps the next count.
func NewLimit(input Node, count, offset int64) Node {
	return &Limit{passing(input), Span{count, offset}}
}

// WithInputs implements Node.
func (n Limit) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (Limit) Expressions() []*expr.Expr { return nil }

// Union is UNION ALL. Each branch has the types of its columns, in that order.
type Union struct {
	Result
	Branches []Node `json:"-"`
}

// NewUnion takes one branch or more.
func NewUnion(columns []Column, branches ...Node) Node { return &Union{Result{columns}, branches} }

// Inputs implements Node.
func (n Union) Inputs() []Node { return n.Branches }

// WithInputs implements Node.
func (n Union) WithInputs(inputs ...Node) Node { n.Branches = inputs; return &n }

// Expressions implements Node.
func (n Union) Expressions() []*expr.Expr {
	var all []*expr.Expr
	for _, branch := range n.Branches {
		all = append(all, References(branch.Columns())...)
	}
	return all
}

// With marks one use of a WITH query, which the binder writes out at each use. Optimizing removes the marks: it
// leaves a use in its place, or has all uses read one shared result.
type With struct {
	Unary
	Query int       // the same at each use, and greater than that of any WITH query below
	Order []SortKey // of its rows, if they have one
}

// NewWith marks its input. It may add columns, as ShowOrder does.
func NewWith(input Node, query int) Node {
	input, order := ShowOrder(input)
	return &With{passing(input), query, order}
}

// WithInputs implements Node.
func (n With) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (With) Expressions() []*expr.Expr { return nil }
