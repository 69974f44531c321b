package sql

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

const maxGroupingSets = 4096

// groupItem is an item of GROUP BY, or of GROUPING SETS.
type groupItem struct {
	Sets  []*groupItem  `parser:"  (?= 'GROUPING' 'SETS') 'GROUPING' 'SETS' '(' @@ (',' @@)* ')'"`
	Kind  string        `parser:"| (?= ('ROLLUP' | 'CUBE') '(') @('ROLLUP' | 'CUBE')"`
	Parts []*expression `parser:"  '(' @@ (',' @@)* ')'"`
	Empty bool          `parser:"| (?= '(' ')') @'(' ')'"`
	Keys  *expression   `parser:"| @@"`
}

// groupBy is GROUP BY with ROLLUP and its like written out.
type groupBy struct {
	terms []*term
	sets  [][]int // each has positions among the terms
}

// groupBy returns a set for each way to take one from every item.
func (r *resolver) groupBy(at int, items []*groupItem) groupBy {
	g := groupBy{sets: [][]int{nil}}
	for _, item := range items {
		g.sets = crossSets(at, g.sets, r.groupSets(at, &g, item))
	}
	return g
}

func crossSets(at int, left, right [][]int) [][]int {
	checkSetCount(at, len(left)*len(right))
	var sets [][]int
	for _, a := range left {
		if len(right) == 1 { // A long list of plain keys must not be copied for each.
			sets = append(sets, append(a, right[0]...))
			continue
		}
		for _, b := range right {
			sets = append(sets, slices.Concat(a, b))
		}
	}
	if len(sets)*len(sets[0]) > maxSize {
		panic(refuse(at, "the grouping sets have more than %d keys in all", maxSize))
	}
	return sets
}

func checkSetCount(at, count int) {
	if count > maxGroupingSets {
		panic(refuse(at, "GROUP BY has more than %d grouping sets", maxGroupingSets))
	}
}

func (r *resolver) groupSets(at int, g *groupBy, item *groupItem) [][]int {
	sets := [][]int{nil}
	switch {
	case item.Keys != nil:
		sets[0] = r.groupKeys(g, item.Keys)
	case item.Sets != nil:
		sets = nil
		for _, inner := range item.Sets {
			sets = append(sets, r.groupSets(at, g, inner)...)
			checkSetCount(at, len(sets))
		}
	case fold(item.Kind) == "rollup":
		checkSetCount(at, len(item.Parts)+1)
		for i, part := range item.Parts {
			sets = append(sets, slices.Concat(sets[i], r.groupKeys(g, part)))
		}
	default:
		for _, part := range item.Parts {
			sets = crossSets(at, sets, [][]int{r.groupKeys(g, part), nil})
		}
	}
	return sets
}

// groupKeys adds a key, or those of a list in brackets, and returns their positions.
func (r *resolver) groupKeys(g *groupBy, e *expression) []int {
	var positions []int
	for _, key := range e.listed() {
		positions = append(positions, len(g.terms))
		g.terms = append(g.terms, r.expression(key))
	}
	return positions
}

// listed returns the items of (a, (b, c)), and any other expression as it is.
func (e *expression) listed() []*expression {
	inner := e.First.Primary.Brackets
	if inner == nil || e.Links != nil || e.First.Prefixes != nil || e.First.Suffixes != nil {
		return []*expression{e}
	}
	var items []*expression
	for _, item := range inner {
		items = append(items, item.listed()...)
	}
	return items
}

// groupingSets is the part of a grouping that has several sets of keys.
type groupingSets struct {
	members []map[expr.ID]bool     // the keys of each set
	padded  map[expr.ID]*expr.Expr // for each key, the column that is NULL in the sets without it
	number  logical.Column         // of a group's set
}

// newGroupingSets is given the key that each term of GROUP BY stands for.
func (k *block) newGroupingSets(at int, by groupBy, keys []logical.Column) *groupingSets {
	k.grow(at, len(by.sets)*len(keys))
	s := &groupingSets{padded: map[expr.ID]*expr.Expr{}, number: k.newColumn(column.Int32.Type())}
	for _, key := range keys {
		s.padded[key.ID] = k.newColumn(key.Type, key.Expr()).Expr()
	}
	for _, set := range by.sets {
		members := map[expr.ID]bool{}
		for _, position := range set {
			members[keys[position].ID] = true
		}
		s.members = append(s.members, members)
	}
	return s
}

func setNumber(i int) *expr.Expr {
	return expr.Constant(column.Int32.Type(), column.ScalarOf(int32(i)))
}

func bigint(n int64) *expr.Expr { return expr.Constant(column.Int64.Type(), column.ScalarOf(n)) }

// ofGroup returns what the clause sees of a value that is made of keys.
func (c clause) ofGroup(e *expr.Expr) *expr.Expr {
	if !c.grouped || c.grouping.sets == nil {
		return e
	}
	return e.Substitute(c.grouping.sets.padded)
}

func isGroupingFunction(name string) bool { return name == "grouping" || name == "grouping_id" }

// groupingCall binds grouping(), which has a bit for each argument that is not a key of the group's set.
func (c clause) groupingCall(t *term) *expr.Expr {
	const mostBits = 63
	switch {
	case !c.grouped || c.grouping.keys == nil:
		panic(refuse(t.at, "%s needs a GROUP BY, and can't be used before it or inside an aggregate", t.name))
	case len(t.args) == 0 || len(t.args) > mostBits:
		panic(refuse(t.at, "%s takes 1 to %d keys of GROUP BY", t.name, mostBits))
	}
	bits := bigint(0)
	for i, arg := range t.args {
		absent := c.lacksKey(arg)
		if absent != nil {
			bit := c.call(t.at, "case", absent, bigint(1<<(len(t.args)-1-i)), bigint(0))
			bits = c.call(t.at, "+", bits, bit)
		}
	}
	return bits
}

// lacksKey returns a condition that holds in the groups whose set lacks a key, or nil if none does.
func (c clause) lacksKey(t *term) *expr.Expr {
	g, value := c.grouping, c.bind(t)
	i := slices.IndexFunc(g.keys, func(key logical.Column) bool { return c.ofGroup(key.Expr()).Equal(value) })
	if i < 0 {
		panic(refuse(t.at, "an argument of grouping must be a key of GROUP BY"))
	}
	if g.sets == nil {
		return nil
	}
	args := []*expr.Expr{g.sets.number.Expr()}
	for number, members := range g.sets.members {
		if !members[g.keys[i].ID] {
			args = append(args, setNumber(number))
		}
	}
	if len(args) == 1 {
		return nil
	}
	return c.call(t.at, expr.OpIn, args...)
}

// aggregateSets makes the grouping's nodes. With several sets, it copies rows for each, and groups by the set too.
func (k *block) aggregateSets(at int, node logical.Node) logical.Node {
	g := k.grouping
	if g.sets == nil {
		return k.aggregate(at, node)
	}
	node, g.inputs = g.inputs.over(node), extension{}
	needsRows := func(call logical.AggregateCall) bool { return call.Distinct || call.Order != nil }
	if slices.ContainsFunc(g.calls, needsRows) {
		return k.copyIntoSets(at, node)
	}
	finest, _ := k.aggregate(at, node).(*logical.Aggregate)
	return k.mergeIntoSets(at, finest)
}

// mergeIntoSets aggregates by all keys first, so that only the states of those groups are copied.
func (k *block) mergeIntoSets(at int, finest *logical.Aggregate) logical.Node {
	renew := func(t column.Type) logical.Column { return k.newColumn(t) }
	var partial, initial, final []logical.AggregateCall
	var noArgs []logical.Column
	for _, call := range finest.Calls {
		first, second := call.Split(renew)
		ofNothing := first
		ofNothing.Args, ofNothing.Out = k.newColumns(first.Args), k.newColumns(first.Out)
		partial, initial, final = append(partial, first), append(initial, ofNothing), append(final, second)
		noArgs = append(noArgs, ofNothing.Args...)
	}
	groups := logical.NewAggregate(finest.Input, finest.Keys, partial...)
	nothing := logical.OneRow()
	if initial != nil {
		nothing = logical.NewAggregate(logical.NewValues(noArgs), nil, initial...)
	}
	states := groups.Columns()[len(finest.Keys):]
	node, keys, copies := k.copyRows(at,
		rows{groups, logical.References(states)}, rows{nothing, logical.References(nothing.Columns())})
	for i := range final {
		width := len(final[i].Args)
		final[i].Args, copies = copies[:width:width], copies[width:]
	}
	return logical.NewAggregate(node, keys, final...)
}

// copyIntoSets copies the input's rows, for the calls whose states don't merge, such as those with DISTINCT.
func (k *block) copyIntoSets(at int, node logical.Node) logical.Node {
	g := k.grouping
	input, nothing := rows{node, []*expr.Expr{expr.Bool(true)}}, rows{node: logical.OneRow()}
	position := map[expr.ID]int{}
	for _, call := range g.calls {
		for _, arg := range slices.Concat(call.Args, logical.SortColumns(call.Order)) {
			if position[arg.ID] == 0 {
				position[arg.ID], input.values = len(input.values), append(input.values, arg.Expr())
			}
		}
	}
	for _, value := range input.values { // Every call skips a row of NULLs.
		nothing.values = append(nothing.values, expr.NullOf(value.Type))
	}
	node, keys, copies := k.copyRows(at, input, nothing)
	for i, call := range g.calls {
		g.calls[i] = call.WithColumns(func(c logical.Column) logical.Column { return copies[position[c.ID]] })
		if len(call.Args) == 0 {
			g.calls[i] = logical.NewAggregateCall(count, call.Out[0], copies[0])
		}
	}
	g.keys = keys
	return k.aggregate(at, node)
}

// copyRows gives each set a copy of the input. A set without keys has a group even if that is empty, so it also gets
// the one row of nothing, whose values must not change a group's results.
func (k *block) copyRows(at int, input, nothing rows) (node logical.Node, keys, copies []logical.Column) {
	g := k.grouping
	k.grow(at, len(g.sets.members)*(len(g.keys)+len(input.values)))
	for _, key := range g.keys {
		keys = append(keys, columnOf(g.sets.padded[key.ID]))
	}
	keys = append(keys, g.sets.number)
	for _, value := range input.values {
		copies = append(copies, k.newColumn(value.Type))
	}
	var ofInput, ofNothing [][]*expr.Expr
	for number, members := range g.sets.members {
		list := logical.References(g.keys)
		for i, key := range g.keys {
			if !members[key.ID] {
				list[i] = expr.NullOf(key.Type)
			}
		}
		list = append(list, setNumber(number))
		ofInput = append(ofInput, slices.Concat(list, input.values))
		if len(members) == 0 {
			ofNothing = append(ofNothing, slices.Concat(list, nothing.values))
		}
	}
	columns := slices.Concat(keys, copies)
	if ofNothing == nil {
		return logical.NewProject(input.node, columns, ofInput...), keys, copies
	}
	return logical.NewUnion(columns,
		logical.NewProject(input.node, k.newColumns(columns), ofInput...),
		logical.NewProject(nothing.node, k.newColumns(columns), ofNothing...)), keys, copies
}

// newColumns makes columns of the same types and origins as some others.
func (b *binder) newColumns(like []logical.Column) []logical.Column {
	var columns []logical.Column
	for _, c := range like {
		columns = append(columns, b.newColumn(c.Type, c.Expr()))
	}
	return columns
}
