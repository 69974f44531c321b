// Package estimate guesses the sizes of a logical plan's results. A guess only decides what is joined or measured
// first: what has been computed is known by its measured size.
package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
)

// These bounds keep estimates finite, which JSON needs.
const (
	leastFraction = 1e-12
	mostRows      = 1e18
)

// Nothing tells how far a recursion will go.
const (
	rounds    = 10
	roundRows = 1000
)

// Size is that of a node's result.
type Size struct {
	Rows     float64             `json:"rows"`
	Fraction float64             `json:"fraction"`         // of the rows there would be without filters
	Widths   map[expr.ID]float64 `json:"widths,omitempty"` // the bytes of each column in a row
}

// Bytes returns the size of all rows.
func (s Size) Bytes() float64 {
	width := 0.0
	for _, id := range slices.Sorted(maps.Keys(s.Widths)) { // In any order, the sum could differ from run to run.
		width += s.Widths[id]
	}
	return min(s.Rows*width, mostRows)
}

// Unfiltered returns how many rows there would be without filters.
func (s Size) Unfiltered() float64 { return min(s.Rows/s.Fraction, mostRows) }

func (s Size) thinned(share float64) Size {
	return Size{Rows: s.Rows * share, Fraction: max(s.Fraction*share, leastFraction)}
}

// Estimator remembers its estimates of one plan's nodes.
type Estimator struct {
	plan     *logical.Plan
	tables   table.Tables
	measured func(logical.ResultID) Size
	known    map[logical.Node]Size
}

// New takes a function that tells the size of each result that has been computed. It may be nil if none has.
func New(plan *logical.Plan, tables table.Tables, measured func(logical.ResultID) Size) *Estimator {
	return &Estimator{plan: plan, tables: tables, measured: measured, known: map[logical.Node]Size{}}
}

// Of returns the size of a node's result.
func (e *Estimator) Of(n logical.Node) Size {
	if size, known := e.known[n]; known {
		return size
	}
	size := e.rows(n)
	size.Rows = min(size.Rows, mostRows)
	widths := e.widths(n)
	size.Widths = make(map[expr.ID]float64, len(n.Columns()))
	for _, c := range n.Columns() {
		const textWidth = 24
		size.Widths[c.ID] = cmp.Or(max(widths[c.ID], float64(c.Type.Width())), textWidth)
	}
	e.known[n] = size
	return size
}

// widths returns what is known of those of a node's columns.
func (e *Estimator) widths(n logical.Node) map[expr.ID]float64 {
	widths := map[expr.ID]float64{}
	for _, input := range n.Inputs() {
		maps.Copy(widths, e.Of(input).Widths)
	}
	switch n := n.(type) {
	case *logical.Scan:
		for i, field := range n.Fields {
			widths[n.Out[i].ID] = e.tables[n.Table].Width(field)
		}
	case *logical.Ref:
		result := e.result(n.ID)
		for i, source := range n.Sources {
			widths[n.Out[i].ID] = result.Widths[source.ID]
		}
	case *logical.Project:
		for i, value := range n.Lists[0] {
			if len(n.Lists) == 1 && value.Op == expr.OpColumn {
				widths[n.Out[i].ID] = widths[value.Column]
			}
		}
	}
	return widths
}

func (e *Estimator) result(id logical.ResultID) Size {
	if definition := e.plan.Definition(id); definition != nil {
		return e.Of(definition)
	}
	return e.measured(id)
}

// rows returns a size without widths.
func (e *Estimator) rows(n logical.Node) Size {
	size := Size{Rows: 1, Fraction: 1}
	if inputs := n.Inputs(); len(inputs) > 0 {
		size = e.Of(inputs[0])
	}
	switch n := n.(type) {
	case *logical.Scan:
		size.Rows = float64(e.tables[n.Table].Rows)
	case *logical.Values:
		size.Rows = float64(len(n.Rows))
	case *logical.Series:
		size.Rows = min(float64(n.Count), mostRows)
	case *logical.Previous:
		size.Rows = roundRows
	case *logical.Recursive:
		size.Rows += rounds * e.Of(n.Step).Rows
	case *logical.Ref:
		return e.result(n.ID)
	case *logical.Filter:
		return size.thinned(selectivity(n.Condition))
	case *logical.Project:
		size.Rows *= float64(len(n.Lists))
	case *logical.Limit:
		if n.Count >= 0 {
			return size.thinned(min(1, (float64(n.Count)+1)/(size.Rows+1)))
		}
	case *logical.Union:
		for _, branch := range n.Branches[1:] {
			size.Rows += e.Of(branch).Rows
		}
	case *logical.Aggregate:
		if len(n.Keys) == 0 {
			return Size{Rows: 1, Fraction: 1}
		}
		size.Rows = math.Ceil(size.Rows / 2)
	case *logical.Join:
		return e.join(n)
	}
	return size
}

func (e *Estimator) join(n *logical.Join) Size {
	sides := [2]Size{e.Of(n.Sides[0]), e.Of(n.Sides[1])}
	if n.Kind == logical.Semi {
		return sides[0].thinned(sides[1].Fraction)
	}
	if !n.Kind.ReturnsPairs() {
		return sides[0]
	}
	keyed := len(n.Pairs) > 0
	for _, term := range n.Condition.Conjuncts() {
		_, isKey := logical.KeySides(term, n.Sides[0], n.Sides[1])
		keyed = keyed || isKey
	}
	size := Size{Rows: JoinRows(sides[0], sides[1], keyed)}
	size.Fraction = max(sides[0].Fraction*sides[1].Fraction, leastFraction)
	for i, side := range sides {
		if n.Kind.KeepsUnmatched(i) {
			size.Rows, size.Fraction = max(size.Rows, side.Rows), max(size.Fraction, side.Fraction)
		}
	}
	return size
}

// JoinRows returns those of an inner join. It assumes that a key of the larger side refers to one row of the smaller.
func JoinRows(a, b Size, keyed bool) float64 {
	if !keyed {
		return min(a.Rows*b.Rows, mostRows)
	}
	return max(a.Rows*b.Fraction, b.Rows*a.Fraction)
}

func selectivity(condition *expr.Expr) float64 {
	share := 1.0
	for _, term := range condition.Conjuncts() {
		switch term.Op {
		case expr.OpOr:
			sum := 0.0
			for _, branch := range term.Args {
				sum += selectivity(branch)
			}
			share *= min(sum, 0.9)
		case expr.OpIsNotNull:
			share *= 0.9
		case expr.OpEqual, expr.OpIsNull:
			share *= 0.1
		default:
			share *= 0.4
		}
	}
	return share
}
