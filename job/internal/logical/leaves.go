package logical

import "github.com/tenon/tenon/job/internal/expr"

// leaf is the part of a node that has no input.
type leaf struct{}

// Inputs implements Node.
func (leaf) Inputs() []Node { return nil }

// Expressions implements Node.
func (leaf) Expressions() []*expr.Expr { return nil }

// Scan reads a table.
type Scan struct {
	leaf
	Result
	Table  string `json:"table"`
	Fields []int  `json:"fields,omitempty"` // each column's position in the table
	// Sieves are found anew in each round.
	Sieves []Sieve `json:"-"`
}

// NewScan is given a column for each of the table's own, in order.
func NewScan(table string, columns []Column) Node {
	fields := make([]int, len(columns))
	for i := range fields {
		fields[i] = i
	}
	return &Scan{Result: Result{columns}, Table: table, Fields: fields}
}

// WithInputs implements Node.
func (n *Scan) WithInputs(...Node) Node { return n }

// Ref reads a result that is computed once: one of the plan's Shared, or one that an earlier round has written.
type Ref struct {
	leaf
	Result
	ID      ResultID `json:"id"`
	Sources []Column `json:"sources,omitempty"` // the result's column for each of the Ref's
}

// WithInputs implements Node.
func (n *Ref) WithInputs(...Node) Node { return n }
