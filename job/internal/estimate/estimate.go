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
	// Distinct is about the most different values that each column would have without filters, where that is known.
	Distinct map[expr.ID]float64 `json:"-"`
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
	widths := e.passedOn(n, func(s Size) map[expr.ID]float64 { return s.Widths }, (*table.Table).Width)
	distinct := e.passedOn(n, func(s Size) map[expr.ID]float64 { return s.Distinct },
		func(t *table.Table, field int) float64 { return float64(t.Columns[field].Stats.Distinct) })
	size.Widths, size.Distinct = make(map[expr.ID]float64, len(n.Columns())), map[expr.ID]float64{}
	for _, c := range n.Columns() {
		const textWidth = 24
		size.Widths[c.ID] = cmp.Or(max(widths[c.ID], float64(c.Type.Width())), textWidth)
		if distinct[c.ID] > 0 {
			size.Distinct[c.ID] = distinct[c.ID]
		}
	}
	e.known[n] = size
	return size
}

// passedOn returns what is known of a figure of each column that a node passes on unchanged.
func (e *Estimator) passedOn(
	n logical.Node, ofSize func(Size) map[expr.ID]float64, ofTable func(*table.Table, int) float64,
) map[expr.ID]float64 {
	figures := map[expr.ID]float64{}
	for _, input := range n.Inputs() {
		maps.Copy(figures, ofSize(e.Of(input)))
	}
	switch n := n.(type) {
	case *logical.Scan:
		for i, field := range n.Fields {
			figures[n.Out[i].ID] = ofTable(e.tables[n.Table], field)
		}
	case *logical.Ref:
		result := ofSize(e.result(n.ID))
		for i, source := range n.Sources {
			figures[n.Out[i].ID] = result[source.ID]
		}
	case *logical.Project:
		for i, value := range n.Lists[0] {
			if len(n.Lists) == 1 && value.Op == expr.OpColumn {
				figures[n.Out[i].ID] = figures[value.Column]
			}
		}
	}
	return figures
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
	var keys [][2]*expr.Expr
	for _, pair := range n.Pairs {
		keys = append(keys, [2]*expr.Expr(logical.References(pair.Columns[:])))
	}
	for _, term := range n.Condition.Conjuncts() {
		if key, isKey := logical.KeySides(term, n.Sides[0], n.Sides[1]); isKey {
			keys = append(keys, key)
		}
	}
	size := Size{Rows: JoinRows(sides[0], sides[1], keys)}
	if keys == nil && len(n.Ranges) == 2 { // Most likely, each row of one side lies in a range of the other.
		size.Rows = max(sides[0].Rows, sides[1].Rows)
	}
	size.Fraction = max(sides[0].Fraction*sides[1].Fraction, leastFraction)
	for i, side := range sides {
		if n.Kind.KeepsUnmatched(i) {
			size.Rows, size.Fraction = max(size.Rows, side.Rows), max(size.Fraction, side.Fraction)
		}
	}
	return size
}

// JoinRows returns those of an inner join on some keys, each a value of a and one of b. It assumes that a key of the
// larger side refers to one row of the smaller, unless the keys are known to have too few values for that.
func JoinRows(a, b Size, keys [][2]*expr.Expr) float64 {
	combinations := 1.0
	for _, key := range keys {
		combinations *= cmp.Or(max(a.distinct(key[0]), b.distinct(key[1])), mostRows)
	}
	pairs := min(a.Rows*b.Rows/combinations, mostRows)
	if keys == nil {
		return pairs
	}
	return max(a.Rows*b.Fraction, b.Rows*a.Fraction, pairs)
}

func (s Size) distinct(e *expr.Expr) float64 {
	if e.IsCast() {
		return s.distinct(e.Args[0])
	}
	return s.Distinct[e.Column]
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
