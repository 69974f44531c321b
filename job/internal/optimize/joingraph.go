package optimize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenon/tenon/job/internal/estimate"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// joinGraph is a tree of inner joins without its shape: the parts that are joined, and what must hold among them.
type joinGraph struct {
	parts   []logical.Node
	sizes   []estimate.Size
	owners  map[expr.ID]int // the part that has each column
	classes []*equalClass
	others  []joinTerm
}

// partSet has a flag for each part.
type partSet uint64

const mostParts = 64

func (s partSet) has(other partSet) bool { return s&other == other }

// equalClass is values, each of one part, that must all be equal. So any two of them can be a key.
type equalClass struct {
	op      string
	members []classMember
	parts   partSet
}

type classMember struct {
	value  *expr.Expr
	part   partSet
	values estimate.Column
}

// joinTerm is any other condition.
type joinTerm struct {
	*expr.Expr
	parts partSet
	share float64
}

// newJoinGraph puts the parts in the order of their sizes, so that the order in which they were written can't matter.
func newJoinGraph(parts []logical.Node, conditions terms, sizes *estimate.Estimator) *joinGraph {
	g := &joinGraph{parts: slices.Clone(parts), owners: map[expr.ID]int{}}
	slices.SortStableFunc(g.parts, func(a, b logical.Node) int {
		return cmp.Compare(sizes.Of(b).Rows, sizes.Of(a).Rows)
	})
	all := estimate.Size{Rows: 1, Columns: map[expr.ID]estimate.Column{}}
	for i, part := range g.parts {
		g.sizes = append(g.sizes, sizes.Of(part))
		maps.Copy(all.Columns, g.sizes[i].Columns)
		for _, c := range part.Columns() {
			g.owners[c.ID] = i
		}
	}
	for _, term := range conditions {
		if !g.addEquality(term) {
			g.others = append(g.others, joinTerm{term, g.partsOf(term), all.Selectivity(term)})
		}
	}
	return g
}

func (g *joinGraph) partsOf(e *expr.Expr) (parts partSet) {
	for _, id := range e.AppendColumns(nil) {
		parts |= 1 << g.owners[id]
	}
	return parts
}

// addEquality reports false if the term is no equality of two parts.
func (g *joinGraph) addEquality(term *expr.Expr) bool {
	if term.Op != expr.OpEqual && term.Op != expr.OpNotDistinct || !term.Args[0].Type.Sortable() {
		return false
	}
	a, b := g.partsOf(term.Args[0]), g.partsOf(term.Args[1])
	if a == b || a.count() != 1 || b.count() != 1 {
		return false
	}
	first, second := g.classOf(term.Op, term.Args[0]), g.classOf(term.Op, term.Args[1])
	if first != second {
		first.members, first.parts = append(first.members, second.members...), first.parts|second.parts
		slices.SortStableFunc(first.members, func(a, b classMember) int { return cmp.Compare(a.part, b.part) })
		g.classes = slices.DeleteFunc(g.classes, func(c *equalClass) bool { return c == second })
	}
	return true
}

func (g *joinGraph) classOf(op string, value *expr.Expr) *equalClass {
	for _, c := range g.classes {
		if c.op == op && slices.ContainsFunc(c.members, func(m classMember) bool { return m.value.Equal(value) }) {
			return c
		}
	}
	part := g.partsOf(value)
	member := classMember{value, part, g.sizes[part.first()].Of(value)}
	g.classes = append(g.classes, &equalClass{op, []classMember{member}, part})
	return g.classes[len(g.classes)-1]
}

func (c *equalClass) links(a, b partSet) bool { return c.parts&a != 0 && c.parts&b != 0 }

// valuesIn describes what the members in some joined parts have in common.
func (c *equalClass) valuesIn(parts partSet) (common estimate.Column) {
	found := false
	for _, m := range c.members {
		if parts.has(m.part) && found {
			common = estimate.Key{common, m.values}.Matched()
		} else if parts.has(m.part) {
			common, found = m.values, true
		}
	}
	return common
}

// equalities returns those that a join of two sets of parts needs. Within a join, members are equal already, but
// within a single part they are not.
func (c *equalClass) equalities(a, b partSet) (needed terms) {
	var sides [2][]*expr.Expr
	for i, parts := range [2]partSet{a, b} {
		for _, m := range c.members {
			if parts.has(m.part) && (sides[i] == nil || !c.isSettledIn(parts)) {
				sides[i] = append(sides[i], m.value)
			}
		}
	}
	for _, value := range sides[1] {
		needed = append(needed, expr.Comparison(c.op, sides[0][0], value))
	}
	for _, value := range sides[0][1:] {
		needed = append(needed, expr.Comparison(c.op, value, sides[1][0]))
	}
	return needed
}

func (c *equalClass) isSettledIn(parts partSet) bool { return (c.parts & parts).count() > 1 }

func (t joinTerm) links(a, b partSet) bool {
	return (a | b).has(t.parts) && !a.has(t.parts) && !b.has(t.parts)
}

// condition returns that of the join of two sets of parts. A term of one part or none waits for the last join.
func (g *joinGraph) condition(a, b partSet) (own terms) {
	for _, c := range g.classes {
		if c.links(a, b) {
			own = append(own, c.equalities(a, b)...)
		}
	}
	for _, term := range g.others {
		if term.links(a, b) || term.parts.count() < 2 && (a|b).count() == len(g.parts) {
			own = append(own, term.Expr)
		}
	}
	return own
}

// neededAbove returns the columns that conditions use which are not settled within some parts.
func (g *joinGraph) neededAbove(parts partSet) (needed []expr.ID) {
	for _, c := range g.classes {
		if at := slices.IndexFunc(c.members, func(m classMember) bool { return parts.has(m.part) }); at >= 0 &&
			!parts.has(c.parts) {
			for _, m := range c.members[at:] {
				needed = m.value.AppendColumns(needed)
				if c.isSettledIn(parts) {
					break
				}
			}
		}
	}
	for _, term := range g.others {
		if !parts.has(term.parts) || term.parts.count() < 2 {
			needed = term.AppendColumns(needed)
		}
	}
	return needed
}
