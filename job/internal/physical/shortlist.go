package physical

import (
	"fmt"

	"github.com/tenon/tenon/job/internal/logical"
)

// Shortlist drops rows that can't be among the first of their key, before they are sorted. It may pass any others.
type Shortlist struct {
	Unary
	takesAnyRows
	Keys  []logical.Column `json:"keys,omitempty"`
	First logical.SortKey  `json:"first"` // term of the order
	logical.Top
}

// withShortlist returns the input itself if all rows are wanted, or too many.
func withShortlist(input Node, keys []logical.Column, order []logical.SortKey, top logical.Top) Node {
	const most, mostDense = 1 << 14, 1 << 7
	if top.Count <= 0 || top.Count > most || top.Dense && top.Count > mostDense || len(order) == 0 ||
		!order[0].Column.Type.IsKey() {
		return input
	}
	return &Shortlist{Unary: Unary{input}, Keys: keys, First: order[0], Top: top}
}

// Columns implements Node.
func (n Shortlist) Columns() []logical.Column { return n.Input.Columns() }

// WithInputs implements Node.
func (n Shortlist) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (n Shortlist) provides() properties { return properties{serial: n.Input.provides().serial} }

func (n Shortlist) describe(d describer) string {
	return fmt.Sprintf("keep what may be among the first %d", n.Count) + d.List(" of each ", n.Keys)
}
