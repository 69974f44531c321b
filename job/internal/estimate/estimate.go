// Package estimate guesses the sizes of a logical plan's results. A guess only decides what is joined or measured
// first: what has been computed is known by its measured size.
package estimate

import (
	"cmp"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
)

// Nothing tells how far a recursion will go.
const (
	rounds    = 10
	roundRows = 1000
)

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

// Of returns the size of a node's result. Its Columns must not be changed.
func (e *Estimator) Of(n logical.Node) Size {
	if size, known := e.known[n]; known {
		return size
	}
	size := e.derive(n)
	size.Rows = min(size.Rows, mostRows)
	derived, columns := size.Columns, n.Columns()
	size.Columns = make(map[expr.ID]Column, len(columns))
	for _, c := range columns {
		const textWidth = 24
		described, found := derived[c.ID]
		if !found {
			described = unknown(columns[0].ID, size.Rows)
		}
		described.Width = cmp.Or(max(described.Width, float64(c.Type.Width())), textWidth)
		described.Distinct = min(described.Distinct, max(size.Rows, 1))
		size.Columns[c.ID] = described
	}
	e.known[n] = size
	return size
}

// Result returns the size of a shared or a computed result, in its own columns.
func (e *Estimator) Result(id logical.ResultID) Size {
	if definition := e.plan.Definition(id); definition != nil {
		return e.Of(definition)
	}
	return e.measured(id)
}

// derive returns a size that may lack some of the node's columns, and have others.
func (e *Estimator) derive(n logical.Node) Size {
	size := Size{Rows: 1, Fraction: 1}
	if inputs := n.Inputs(); len(inputs) > 0 {
		size = e.Of(inputs[0])
	}
	switch n := n.(type) {
	case *logical.Scan:
		return e.scan(n)
	case *logical.Values:
		size.Rows = float64(len(n.Rows))
	case *logical.Series:
		size.Rows = float64(n.Count)
	case *logical.Previous:
		size.Rows = roundRows
	case *logical.Recursive:
		return Size{Rows: size.Rows + rounds*e.Of(n.Step).Rows, Fraction: size.Fraction}
	case *logical.Ref:
		return e.ref(n)
	case *logical.Filter:
		return size.filtered(n.Condition)
	case *logical.Project:
		return projected(size, n)
	case *logical.Unnest:
		return unnested(size, n)
	case *logical.Limit:
		if n.Count >= 0 {
			return size.Thinned(min(1, (float64(n.Count)+1)/(size.Rows+1)))
		}
	case *logical.Union:
		return e.union(n)
	case *logical.Aggregate:
		return grouped(size, n)
	case *logical.Join:
		return e.join(n)
	}
	return size
}

func (e *Estimator) scan(n *logical.Scan) Size {
	t := e.tables[n.Table]
	size := Size{float64(t.Rows), 1, make(map[expr.ID]Column, len(n.Fields))}
	for i, field := range n.Fields {
		c, stats := unknown(n.Out[0].ID, size.Rows), t.Columns[field].Stats
		c.Width, c.Nulls, c.Range = t.Width(field), float64(stats.Nulls)/max(size.Rows, 1), stats.Range
		switch kind := n.Out[i].Type.Kind; {
		case stats.Distinct > 0:
			c.Domain, c.Counted = float64(stats.Distinct), true
		case kind == column.Boolean:
			c.Domain, c.Counted = 2, true
		case c.Range != nil && !kind.IsFloat():
			c.Domain = min(c.Domain, c.Range[1]-c.Range[0]+1)
		}
		c.Distinct = c.Domain
		size.Columns[n.Out[i].ID] = c
	}
	for _, sieve := range n.Sieves {
		key := Key{size.Columns[sieve.Column.ID], e.Result(sieve.Result).Columns[sieve.Source.ID]}
		size = size.Thinned(max(key.Share(), leastShare))
		c := size.Columns[sieve.Column.ID]
		c.Distinct, c.Domain = min(c.Distinct, key[1].Distinct), min(c.Domain, key[1].Distinct)
		c.Counted = true
		size.Columns[sieve.Column.ID] = c
	}
	return size
}

func (e *Estimator) ref(n *logical.Ref) Size {
	result := e.Result(n.ID)
	size := Size{result.Rows, result.Fraction, make(map[expr.ID]Column, len(n.Out))}
	origins := map[expr.ID]expr.ID{} // Two Refs to one result are independent of each other.
	for i, source := range n.Sources {
		if c, found := result.Columns[source.ID]; found {
			origins[c.Origin.ID] = cmp.Or(origins[c.Origin.ID], n.Out[i].ID)
			c.Origin.ID = origins[c.Origin.ID]
			size.Columns[n.Out[i].ID] = c
		}
	}
	return size
}

func projected(input Size, n *logical.Project) Size {
	size := Size{input.Rows * float64(len(n.Lists)), input.Fraction, make(map[expr.ID]Column, len(n.Out))}
	for i, out := range n.Out {
		c := input.Of(n.Lists[0][i])
		for _, list := range n.Lists[1:] {
			if other := input.Of(list[i]); other.Distinct > c.Distinct {
				c = other
			} else if c.Origin.ID == 0 && !list[i].Equal(n.Lists[0][i]) {
				c.Distinct, c.Domain = c.Distinct+1, c.Domain+1
			}
		}
		size.Columns[out.ID] = c
	}
	return size
}

// unnested guesses at the lists' length from their bytes.
func unnested(input Size, n *logical.Unnest) Size {
	const leastLength, partBytes = 2, 16
	length := float64(leastLength)
	for _, list := range n.Lists {
		t := list.Type.Element()
		bytes := cmp.Or(t.Width(), partBytes*max(len(t.Fields()), 1))
		length = max(length, input.Columns[list.ID].Width/float64(bytes))
	}
	input.Rows = min(input.Rows*length, mostRows)
	return input
}

// union takes the branches to draw their values from one domain.
func (e *Estimator) union(n *logical.Union) Size {
	size, unfiltered := Size{Columns: make(map[expr.ID]Column, len(n.Out))}, 0.0
	for _, branch := range n.Branches {
		own := e.Of(branch)
		size.Rows, unfiltered = size.Rows+own.Rows, unfiltered+own.Unfiltered()
		for i, from := range branch.Columns() {
			c, other := size.Columns[n.Out[i].ID], own.Columns[from.ID]
			sum := c.Distinct + other.Distinct
			if other.Domain > c.Domain {
				c, other = other, c
			}
			if c.Domain == 1 || !c.Counted {
				c.Domain += other.Domain
			}
			c.Distinct, c.Origin.ID = min(sum, c.Domain), n.Out[i].ID
			c.Origin.Rows, c.Origin.Remaining = c.Origin.Rows+other.Origin.Rows, max(c.Distinct, c.Origin.Remaining)
			size.Columns[n.Out[i].ID] = c
		}
	}
	size.Fraction = min(max(size.Rows/max(unfiltered, 1), leastFraction), 1)
	return size
}

func grouped(input Size, n *logical.Aggregate) Size {
	if len(n.Keys) == 0 {
		return Size{Rows: 1, Fraction: 1}
	}
	size := Size{input.groups(logical.IDs(n.Keys)), input.Fraction, make(map[expr.ID]Column, len(n.Keys))}
	for _, key := range n.Keys {
		c := input.Columns[key.ID]
		c.Origin.Remaining = min(c.Origin.Remaining, max(size.Rows, 1))
		size.Columns[key.ID] = c
	}
	return size
}
