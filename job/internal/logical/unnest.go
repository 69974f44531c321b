package logical

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
)

// Unnesting is all of an Unnest but its input and its result.
type Unnesting struct {
	Lists    []Column `json:"lists"`    // of the input
	Elements []Column `json:"elements"` // one for each list
	// Position, unless its ID is 0, numbers the rows that each input row gives, from 1.
	Position Column `json:"position,omitzero"`
	// KeepsEmpty has an input row without elements give one row, in which the columns that are made are NULL.
	KeepsEmpty bool `json:"keepsEmpty,omitempty"`
}

// Made returns the columns that don't come from the input.
func (u Unnesting) Made() []Column {
	if u.Position.ID == 0 {
		return u.Elements
	}
	return append(slices.Clip(u.Elements), u.Position)
}

// Unnest repeats each input row for each element of its longest list. The shorter ones are padded with NULLs.
type Unnest struct {
	Unary
	Unnesting
}

// NewUnnest returns the input's columns, and then those that are made.
func NewUnnest(input Node, u Unnesting) Node {
	return &Unnest{Unary{Result{slices.Concat(input.Columns(), u.Made())}, input}, u}
}

// WithInputs implements Node.
func (n Unnest) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// Expressions implements Node.
func (n Unnest) Expressions() []*expr.Expr { return References(n.Lists) }
