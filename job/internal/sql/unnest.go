package sql

import (
	"math"
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

const unnest = "unnest"

func isUnnest(function string) bool {
	return function == unnest || function == "unlist" || function == "generate_subscripts"
}

// unnestCall is unnest in FROM.
type unnestCall struct {
	List       *expression `parser:"(?= 'UNNEST' '(') 'UNNEST' '(' @@ ')'"`
	Ordinality bool        `parser:"((?= 'WITH' 'ORDINALITY') 'WITH' @'ORDINALITY')?"`
}

func (b *binder) unnestSource(at int, call *unnestCall, outer *clause) relation {
	b.countRelation(at)
	k := &block{binder: b, outer: outer}
	list := asList(clause{block: k, name: "FROM", subqueries: &k.rows}.bind(call.List.term))
	if list.Type.Kind != column.List {
		panic(refuse(at, "unnest in FROM takes a list, not %s", list.Type))
	}
	var computed extension
	u := logical.Unnesting{
		Lists:    []logical.Column{computed.add(b, at, list)},
		Elements: []logical.Column{b.newColumn(list.Type.Element())},
	}
	names := []string{unnest}
	if call.Ordinality {
		u.Position, names = b.newColumn(column.Int64.Type()), append(names, "ordinality")
	}
	node := logical.NewUnnest(computed.over(k.rows.over(logical.OneRow())), u)
	return relationOf(logical.Pick(node, u.Made()), names)
}

func asList(e *expr.Expr) *expr.Expr {
	if e.Type.Kind == column.Null {
		return expr.NullOf(column.ListOf(e.Type))
	}
	return e
}

// unnests are those of a select list. The lists of a level are unnested side by side. As in DuckDB, the last level has
// the innermost list of every call.
type unnests struct {
	levels []*unnestLevel // the last first
}

type unnestLevel struct {
	inputs extension
	logical.Unnesting
}

func (s *unnests) over(node logical.Node) logical.Node {
	for _, level := range slices.Backward(s.levels) {
		node = logical.NewUnnest(level.inputs.over(node), level.Unnesting)
	}
	return node
}

// add returns the elements of a list, or those of its elements, to some depth.
func (s *unnests) add(b *binder, at int, list *expr.Expr, depth int) *expr.Expr {
	for len(s.levels) < depth {
		s.levels = append(s.levels, new(unnestLevel))
	}
	for _, level := range slices.Backward(s.levels[:depth]) {
		c := level.inputs.add(b, at, list)
		if !slices.Contains(level.Lists, c) {
			level.Lists, level.Elements = append(level.Lists, c), append(level.Elements, b.newColumn(c.Type.Element()))
		}
		list = level.Elements[slices.Index(level.Lists, c)].Expr()
	}
	return list
}

// checkJoins refuses subqueries that need the elements, as they are joined before there are any.
func (s *unnests) checkJoins(at int, joins attachments) {
	for _, level := range s.levels {
		if joins.uses(logical.NewValues(level.Elements)) {
			panic(refuse(at, "comparing unnest with a subquery is not supported; unnest in FROM"))
		}
	}
}

// unnested binds a call. It also returns how many levels of structs are then to become columns.
func (c clause) unnested(t *term) (_ *expr.Expr, structLevels int) {
	all := c.unnests
	if all == nil {
		panic(refuse(t.at, "unnest is not allowed in %s; it goes in the select list, or in FROM", c.name))
	}
	if slices.ContainsFunc(t.args, func(arg *term) bool { return arg.holding.has(formUnnest) }) {
		panic(refuse(t.at, "unnest can't be within another; write recursive := true, or use a subquery"))
	}
	c.name, c.unnests = "another unnest", nil
	if t.name == "generate_subscripts" {
		return all.add(c.binder, t.at, c.subscripts(t), 1), 0
	}
	most := c.unnestDepth(t)
	value, depth := asList(c.bind(t.args[0])), 0
	if kind := value.Type.Kind; kind != column.List && (kind != column.Struct || value.Type.Variant) {
		panic(refuse(t.at, "unnest takes a list or a struct, not %s", value.Type))
	}
	for within := value.Type; within.Kind == column.List && depth < most; within = within.Element() {
		depth++
	}
	return all.add(c.binder, t.at, value, depth), most - depth
}

func (c clause) subscripts(t *term) *expr.Expr {
	if len(t.args) != 2 || t.args[1].form != formNumber || t.args[1].name != "1" {
		panic(refuse(t.at, "write generate_subscripts(list, 1)"))
	}
	return c.call(t.at, "generate_series", bigint(1), c.call(t.at, "array_length", c.bind(t.args[0])))
}

// unnestDepth reads the options recursive and max_depth.
func (c clause) unnestDepth(t *term) int {
	wrong := refuse(t.at, "write unnest(value), perhaps with recursive := true or max_depth := a positive number")
	if len(t.args) == 0 {
		panic(wrong)
	}
	depth, limit := int64(1), int64(0)
	for _, option := range t.args[1:] {
		if option.form != formNamed {
			panic(wrong)
		}
		value, _ := c.integer(option.at, option.name, c.bind(option.args[0]))
		switch name := fold(option.name); {
		case name == "max_depth" && value > 0:
			limit = value
		case name != "recursive":
			panic(wrong)
		case value != 0:
			depth = math.MaxInt32
		}
	}
	if limit > 0 {
		depth = min(limit, math.MaxInt32)
	}
	return int(depth)
}

// unnestValue binds a call within an expression.
func (c clause) unnestValue(t *term) *expr.Expr {
	e, structLevels := c.unnested(t)
	if structLevels > 0 && e.Type.Kind == column.Struct {
		panic(refuse(t.at, "this unnest makes a column of each field, so it must be a whole item of the select list"))
	}
	return e
}

// bindItems binds the select list. An unnest of structs becomes an item for each field.
func (c clause) bindItems() {
	for i := 0; i < len(c.items); {
		it := c.items[i]
		c.aliases = i
		structLevels := 0
		if it.term.form == formUnnest {
			it.value, structLevels = c.unnested(it.term)
		} else {
			it.value = settle(c.bind(it.term))
		}
		spread := c.spread(it, structLevels)
		c.items = slices.Replace(c.items, i, i+1, spread...)
		i += len(spread)
	}
}

func (b *binder) spread(it item, levels int) (items []item) {
	if t := it.value.Type; levels == 0 || t.Kind != column.Struct || t.Variant {
		return []item{it}
	}
	names, values := fieldsOf(it.value)
	b.grow(it.term.at, len(names)*b.sizeOf(it.value))
	for i, name := range namedParts(names) {
		items = append(items, b.spread(item{term: it.term, name: name, value: values[i]}, levels-1)...)
	}
	return items
}

// namedParts gives the fields of a row the names that DuckDB does.
func namedParts(names []string) []string {
	for i, name := range names {
		if name == "" {
			names[i] = "element" + strconv.Itoa(i+1)
		}
	}
	return names
}
