package estimate

import (
	"maps"
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
)

// These bounds keep estimates finite, which JSON needs.
const (
	leastFraction = 1e-12
	mostRows      = 1e18
)

// Size is that of a node's result.
type Size struct {
	Rows     float64            `json:"rows"`
	Fraction float64            `json:"fraction"` // of the rows there would be without filters
	Columns  map[expr.ID]Column `json:"columns,omitempty"`
}

// Column describes the values of one column.
type Column struct {
	Width float64 `json:"width"` // in bytes
	// Distinct counts its values, and Domain those that it had before any filter. Unless they are Counted, they are
	// only upper bounds.
	Distinct float64     `json:"distinct,omitempty"`
	Domain   float64     `json:"domain,omitempty"`
	Counted  bool        `json:"counted,omitempty"`
	Nulls    float64     `json:"nulls,omitempty"` // as a share of the rows
	Range    *[2]float64 `json:"range,omitempty"`
	Origin   Origin      `json:"origin,omitzero"`
}

// Origin is the table, or other result, that made a column. Columns of one origin have no more combinations than it
// has rows, however often a join repeats those.
type Origin struct {
	ID        expr.ID `json:"id"` // of any one of its columns
	Rows      float64 `json:"rows"`
	Remaining float64 `json:"remaining"` // after filters
}

// Width returns the bytes of one row.
func (s Size) Width() float64 {
	width := 0.0
	for _, id := range slices.Sorted(maps.Keys(s.Columns)) { // In any order, the sum could differ from run to run.
		width += s.Columns[id].Width
	}
	return width
}

// Bytes returns the size of all rows.
func (s Size) Bytes() float64 { return min(s.Rows*s.Width(), mostRows) }

// Outline returns a size that tells of each column only its width.
func (s Size) Outline() Size {
	s.Columns = maps.Clone(s.Columns)
	for id, c := range s.Columns {
		s.Columns[id] = Column{Width: c.Width}
	}
	return s
}

// Unfiltered returns how many rows there would be without filters.
func (s Size) Unfiltered() float64 { return min(s.Rows/s.Fraction, mostRows) }

// Thinned returns the size of a random share of the rows.
func (s Size) Thinned(share float64) Size {
	thinned := Size{s.Rows * share, max(s.Fraction*share, leastFraction), make(map[expr.ID]Column, len(s.Columns))}
	for id, c := range s.Columns {
		thinned.Columns[id] = c.thinned(s.Rows, share)
	}
	return thinned
}

// Measured returns an expected size, corrected by the real count of rows.
func (s Size) Measured(rows float64) Size {
	factor := max(rows, 1) / max(s.Rows, 1)
	measured := s.Thinned(min(factor, 1))
	measured.Rows, measured.Fraction = rows, min(max(s.Fraction*factor, leastFraction), 1)
	for id, c := range measured.Columns {
		if factor > 1 { // Those that were nearly unique will have stayed so.
			grow := func(count float64) float64 { return count * math.Pow(factor, min(count/max(s.Rows, 1), 1)) }
			c.Distinct = min(grow(c.Distinct), c.Domain)
			c.Origin.Remaining = min(grow(c.Origin.Remaining), c.Origin.Rows)
		}
		c.Distinct = min(c.Distinct, max(rows, 1))
		measured.Columns[id] = c
	}
	return measured
}

// WithCount returns the column with a measured number of values, in a fraction of the unfiltered rows.
func (c Column) WithCount(distinct, fraction float64) Column {
	if !c.Counted {
		c.Domain = min(c.Domain, distinct/fraction)
	}
	c.Distinct, c.Domain, c.Counted = distinct, max(c.Domain, distinct), true
	return c
}

func (c Column) thinned(rows, share float64) Column {
	c.Distinct, c.Origin.Remaining = survivors(c.Distinct, rows, share), survivors(c.Origin.Remaining, rows, share)
	return c
}

// survivors returns how many of the distinct values of some rows are left in a share of them.
func survivors(distinct, rows, share float64) float64 {
	if share >= 1 {
		return distinct
	}
	distinct = max(min(distinct, rows), 1)
	return max(distinct*-math.Expm1(max(rows/distinct, 1)*math.Log1p(-share)), 1)
}

// unknown describes a new column of so many rows.
func unknown(id expr.ID, rows float64) Column {
	rows = max(rows, 1)
	return Column{Distinct: rows, Domain: rows, Origin: Origin{id, rows, rows}}
}

// Of describes the values of an expression. A function of one column has at most as many as that has.
func (s Size) Of(e *expr.Expr) Column {
	if e.Op == expr.OpColumn {
		return s.Columns[e.Column]
	}
	ids := e.AppendColumns(nil)
	slices.Sort(ids)
	switch ids = slices.Compact(ids); {
	case len(ids) == 0 && !e.IsVolatile():
		return Column{Distinct: 1, Domain: 1, Counted: true}
	case len(ids) != 1:
		return unknown(0, s.Rows)
	}
	c := s.Columns[ids[0]]
	c.Width = 0
	if !e.IsCast() || e.Args[0].Op != expr.OpColumn || !e.Type.Kind.IsInteger() || !e.Args[0].Type.Kind.IsInteger() {
		c.Range = nil
	}
	return c
}

// groups returns how many combinations some columns have.
func (s Size) groups(keys []expr.ID) float64 {
	var origins []expr.ID
	combinations, groups, most := map[expr.ID]float64{}, 1.0, s.Rows
	for _, key := range keys {
		c := s.Columns[key]
		if !c.Counted { // Nobody groups by what is unique.
			most = math.Ceil(s.Rows / 2)
		}
		if combinations[c.Origin.ID] == 0 {
			origins, combinations[c.Origin.ID] = append(origins, c.Origin.ID), 1
		}
		combinations[c.Origin.ID] *= max(c.Distinct, 1)
		if c.Origin.ID != 0 {
			combinations[c.Origin.ID] = max(min(combinations[c.Origin.ID], c.Origin.Remaining), 1)
		}
	}
	for _, origin := range origins {
		groups = min(groups*combinations[origin], mostRows)
	}
	// So many are hit if each row draws one.
	return max(min(groups*-math.Expm1(-s.Rows/groups), most), min(s.Rows, 1))
}
