package plan

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// addBound hands a bound on one of n's columns down to the scan that the column comes from, if there is one.
func (p *planner) addBound(n *Node, id expr.ID, least, greatest *column.Scalar) *Node {
	if at := Position(n.Columns, id); n.Op == OpScan && at >= 0 && n.Table != p.Counted {
		n = n.with()
		n.Bounds = append(slices.Clip(n.Bounds), column.Bound{Column: at, Min: least, Max: greatest})
	} else if below := n.passesOn(id); below != 0 {
		n = n.withFirst(p.addBound(n.Inputs[0], below, least, greatest))
	}
	return n
}

// boundScan lets a stage's scan skip the data that its filters would drop.
func (p *planner) boundScan(n *Node) *Node {
	if len(n.Inputs) == 0 {
		return n
	}
	input := p.boundScan(n.Inputs[0])
	if n.Op == OpFilter {
		for _, term := range n.Condition.Conjuncts() {
			if id, least, greatest := boundOf(term); least != nil || greatest != nil {
				input = p.addBound(input, id, least, greatest)
			}
		}
	}
	return n.withFirst(input)
}

// boundOf reads a comparison of a column with constants.
func boundOf(term *expr.Expr) (id expr.ID, least, greatest *column.Scalar) {
	if len(term.Args) < 2 {
		return 0, nil, nil
	}
	subject, values, reversed := term.Args[0], term.Args[1:], false
	if subject.Op == expr.OpConstant && term.Op != expr.OpIn {
		subject, values, reversed = term.Args[1], term.Args[:1], true
	}
	isOther := func(e *expr.Expr) bool { return e.Op != expr.OpConstant || e.Value.Null || e.Type != subject.Type }
	if subject.Op != expr.OpColumn || !subject.Type.IsKey() || slices.ContainsFunc(values, isOther) {
		return 0, nil, nil
	}
	compare := func(a, b *expr.Expr) int { return column.Compare(subject.Type, a.Value.Data, b.Value.Data) }
	switch term.Op {
	case expr.OpEqual, expr.OpIn:
		return subject.Column, &slices.MinFunc(values, compare).Value, &slices.MaxFunc(values, compare).Value
	case expr.OpLess, expr.OpLessEqual:
		greatest = &values[0].Value
	case expr.OpGreater, expr.OpGreaterEqual:
		least = &values[0].Value
	}
	if reversed {
		least, greatest = greatest, least
	}
	return subject.Column, least, greatest
}

// boundByKeys returns the input opposite a measured one, told to skip data beyond the measured keys.
func (p *planner) boundByKeys(n *Node, measured int) *Node {
	other := n.Inputs[1-measured]
	if n.Kind.KeepsUnmatched(1 - measured) {
		return other
	}
	for i, e := range n.Inputs[measured].Shuffle.Gather(p.outputs).Extremes {
		key := n.Pairs[i].Columns[1-measured]
		if n.Pairs[i].NullsMatch || !HasExtremes(key.Type) || e.Least > e.Greatest {
			continue
		}
		least, greatest := column.ScalarOf(e.Least), column.ScalarOf(e.Greatest)
		if key.Type.Width() == 4 {
			least, greatest = column.ScalarOf(int32(e.Least)), column.ScalarOf(int32(e.Greatest))
		}
		other = p.addBound(other, key.ID, &least, &greatest)
	}
	return other
}
