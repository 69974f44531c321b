package sql

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

func (j *join) kind() logical.JoinKind {
	if kind := fold(j.Kind); kind != "" && kind != "cross" {
		return logical.JoinKind(kind)
	}
	return logical.Inner
}

func (b *binder) join(j *join, left, right source, outer *clause) source {
	kind := j.kind()
	if (kind.KeepsUnmatched(1) || j.AsOf) && len(logical.Correlation(left.node, right.node)) > 0 {
		panic(refuse(j.Pos.Offset,
			"the right side of a RIGHT, FULL or ASOF join can't use the columns of its left side"))
	}
	joined := source{scope: left.with(right.scope)}
	keys := j.Using
	if j.Natural {
		keys = b.commonColumns(j.Pos, left.scope, right.scope)
	}
	switch {
	case keys != nil:
		var condition *expr.Expr
		condition, joined.visible = b.using(j, keys, left.scope, right.scope)
		joined.node = b.pair(j, left.node, right.node, condition)
	case j.On != nil:
		k := &block{binder: b, outer: outer, scope: joined.scope}
		joined.node = k.joinOn(j, left.node, right.node)
	default:
		joined.node = logical.NewJoin(kind, left.node, right.node, nil)
	}
	if kind == logical.Semi || kind == logical.Anti {
		joined.scope = left.scope
	}
	return joined
}

func (b *binder) pair(j *join, left, right logical.Node, condition *expr.Expr) logical.Node {
	if j.AsOf {
		return b.joinAsOf(j.Pos.Offset, j.kind(), left, right, condition)
	}
	return logical.NewJoin(j.kind(), left, right, condition)
}

// commonColumns returns the keys of a NATURAL join.
func (b *binder) commonColumns(pos lexer.Position, left, right scope) []identifier {
	var keys []identifier
	for _, f := range left.visible {
		if key := (identifier{pos, quoteName(f.name)}); b.find(right, key.term()) != nil {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		panic(refuse(pos.Offset, "the sides of this NATURAL join have no column in common; "+
			"to pair all rows, write CROSS JOIN"))
	}
	return keys
}

// using returns the condition of a join with USING, and the fields of its *: each key once, in its place on the left.
func (b *binder) using(j *join, keys []identifier, left, right scope) (*expr.Expr, []*field) {
	var conjuncts []*expr.Expr
	visible := slices.Concat(left.visible, right.visible)
	for i, key := range keys {
		t := &term{form: formColumn, at: key.Pos.Offset, name: key.name()}
		on := func(side string, s scope) *field {
			f := b.find(s, t)
			if f == nil {
				panic(refuse(t.at, "the %s side of the join has no column %q%s", side, t.name,
					suggest(t.name, namesOf(s.visible))))
			}
			return f
		}
		l, r := on("left", left), on("right", right)
		if !slices.Contains(visible, r) {
			continue // named twice
		}
		op := expr.OpEqual
		if j.AsOf && i == len(keys)-1 {
			op = expr.OpGreaterEqual
		}
		conjuncts = append(conjuncts, b.call(t.at, op, l.value, r.value))
		visible = slices.DeleteFunc(visible, func(f *field) bool { return f == r })
		switch j.kind() {
		case logical.Right:
			visible[slices.Index(visible, l)] = r
		case logical.Full:
			visible[slices.Index(visible, l)] = &field{name: l.name, value: b.call(t.at, "coalesce", l.value, r.value)}
		}
	}
	return expr.And(conjuncts...), visible
}

// joinOn makes a join with ON. The subqueries of a conjunct are joined to one side first, or if they need both and the
// join is an inner one, to its result.
func (k *block) joinOn(j *join, left, right logical.Node) logical.Node {
	var conjuncts, later []*expr.Expr
	var after attachments
	for _, t := range j.On.term.conjuncts() {
		var needed attachments
		condition := clause{block: k, name: "ON", subqueries: &needed}.condition(t)
		switch {
		case !needed.uses(right):
			left = needed.over(left)
		case !needed.uses(left):
			right = needed.over(right)
		case j.kind() == logical.Inner && !j.AsOf:
			after, later = append(after, needed...), append(later, condition)
			continue
		default:
			panic(refuse(t.at, "the subqueries in one condition of this join may use the columns of only one side"))
		}
		conjuncts = append(conjuncts, condition)
	}
	return logical.NewFilter(after.over(k.pair(j, left, right, expr.And(conjuncts...))), expr.And(later...))
}
