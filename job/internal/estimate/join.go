package estimate

import (
	"maps"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// Key is the columns that a join compares, one of each side.
type Key [2]Column

// domain returns among how many values two rows' keys are drawn. It takes a column that was not counted for unique if
// its table is the smaller, and otherwise for a reference to the other.
func (k Key) domain() float64 {
	domain := min(k[0].Domain, k[1].Domain)
	for i, c := range k {
		other := k[1-i]
		if c.Counted || 2*c.Origin.Rows < other.Origin.Rows || !other.Counted && c.Origin.Rows <= other.Origin.Rows {
			domain = max(domain, c.Distinct)
		}
	}
	return max(domain, 1)
}

// Matched describes the values that both columns have.
func (k Key) Matched() Column {
	c := k[0]
	if k[1].Origin.Rows < c.Origin.Rows {
		c = k[1]
	}
	domain := k.domain()
	c.Distinct = max(min(k[0].Distinct, domain)*min(k[1].Distinct, domain)/domain, 1)
	c.Domain, c.Counted, c.Nulls = min(k[0].Domain, k[1].Domain), k[0].Counted || k[1].Counted, 0
	return c
}

// Share returns how many of the first side's rows have a value that the second has.
func (k Key) Share() float64 { return min(k[1].Distinct/k.domain(), 1) }

// PairShare returns how many of all pairs of rows are equal in some keys. Several keys tend to be one key of a table
// between them, and so have no more combinations than that has rows.
func PairShare(keys []Key) float64 {
	combinations, widest, most := 1.0, 1.0, 1.0
	for _, key := range keys {
		combinations, widest = min(combinations*key.domain(), mostRows), max(widest, key.domain())
		most = max(most, min(key[0].Origin.Rows, key[1].Origin.Rows))
	}
	if len(keys) > 1 && keys[0][0].Origin.ID != keys[1][0].Origin.ID && keys[0][1].Origin.ID != keys[1][1].Origin.ID {
		return 1 / combinations
	}
	return 1 / max(min(combinations, most), widest)
}

func (e *Estimator) join(n *logical.Join) Size {
	sides := [2]Size{e.Of(n.Sides[0]), e.Of(n.Sides[1])}
	both := Size{Columns: maps.Clone(sides[0].Columns)}
	maps.Copy(both.Columns, sides[1].Columns)
	var compared [][2]*expr.Expr
	var others []*expr.Expr
	for _, pair := range n.Pairs {
		compared = append(compared, [2]*expr.Expr(logical.References(pair.Columns[:])))
	}
	for _, term := range n.Condition.Conjuncts() {
		if key, isKey := logical.KeySides(term, n.Sides[0], n.Sides[1]); isKey {
			compared = append(compared, key)
		} else {
			others = append(others, term)
		}
	}
	keys := make([]Key, len(compared))
	for i, key := range compared {
		keys[i] = Key{sides[0].Of(key[0]), sides[1].Of(key[1])}
	}
	pairs := min(sides[0].Rows*sides[1].Rows*PairShare(keys)*both.Selectivity(expr.And(others...)), mostRows)
	if len(keys) == 0 && len(n.Ranges) == 2 { // Most likely, each row of one side lies in a range of the other.
		pairs = max(sides[0].Rows, sides[1].Rows)
	}
	size := joined(n.Kind, sides, keys, pairs)
	for i, key := range compared {
		for side, value := range key {
			if own, has := size.Columns[value.Column]; has && !n.Kind.KeepsUnmatched(side) {
				matched := keys[i].Matched()
				own.Distinct, own.Domain = min(own.Distinct, matched.Distinct), matched.Domain
				own.Counted = matched.Counted
				size.Columns[value.Column] = own
			}
		}
	}
	return size
}

func joined(kind logical.JoinKind, sides [2]Size, keys []Key, pairs float64) Size {
	matched := [2]float64{min(pairs/max(sides[0].Rows, 1), 1), min(pairs/max(sides[1].Rows, 1), 1)}
	for _, key := range keys {
		matched = [2]float64{min(matched[0], key.Share()), min(matched[1], Key{key[1], key[0]}.Share())}
	}
	const leastUnmatched = 0.2 // Nobody asks for the rows without a match who expects none.
	switch kind {
	case logical.Semi:
		return sides[0].Thinned(matched[0])
	case logical.Anti:
		return sides[0].Thinned(max(1-matched[0], leastUnmatched))
	case logical.Mark:
		return sides[0].Thinned(1)
	}
	size := Size{pairs, max(sides[0].Fraction*sides[1].Fraction, leastFraction), map[expr.ID]Column{}}
	for i, side := range sides {
		if kind.KeepsUnmatched(i) {
			size.Rows = max(size.Rows+side.Rows*(1-matched[i]), side.Rows)
			size.Fraction, matched[i] = max(size.Fraction, side.Fraction), 1
		}
		maps.Copy(size.Columns, side.Thinned(matched[i]).Columns)
	}
	return size
}
