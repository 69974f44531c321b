package sql

import (
	"slices"
	"strings"
)

// How tightly the operators bind, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelIs
	levelComparison
	levelMatch
	levelArrow
	levelConcat
	levelSum
	levelProduct
	levelPower
	levelZone
	levelSign
)

var levels = map[string]int{
	"or": levelOr, "and": levelAnd,
	"is null": levelIs, "is true": levelIs, "is false": levelIs, "is distinct from": levelIs,
	"=": levelComparison, "<>": levelComparison, "<": levelComparison, "<=": levelComparison,
	">": levelComparison, ">=": levelComparison,
	"between": levelMatch, "in": levelMatch, "like": levelMatch, "ilike": levelMatch,
	"||": levelConcat, "+": levelSum, "-": levelSum,
	"*": levelProduct, "/": levelProduct, "//": levelProduct, "%": levelProduct,
	"&": levelConcat, "|": levelConcat, "<<": levelConcat, ">>": levelConcat, "^@": levelConcat,
	"~": levelConcat, "!~": levelConcat, "similar to": levelMatch,
	"->": levelArrow, "->>": levelArrow, "@>": levelConcat, "<@": levelConcat, "&&": levelConcat,
	"^": levelPower, "**": levelPower, "at time zone": levelZone,
}

var synonyms = map[string]string{
	"==": "=", "!=": "<>", "isnull": "is null", "notnull": "is null", "null": "is null", "is unknown": "is null",
}

// operator returns a link's operator as a term names it.
func (l *link) operator() (name string, negated bool) {
	var words []string
	for _, word := range slices.Concat(l.Test, l.In, l.Infix) {
		word = fold(word)
		negated = negated || word == "not" || word == "notnull"
		if word != "not" {
			words = append(words, word)
		}
	}
	name = strings.Join(words, " ")
	if usual, ok := synonyms[name]; ok {
		name = usual
	}
	return name, negated
}

// climber makes a tree of a flat expression, by precedence climbing.
type climber struct {
	*resolver
	links []*link // those not yet taken
}

func (r *resolver) expression(e *expression) *term {
	c := climber{r, e.Links}
	e.term = c.climb(e.First, e.First.Prefixes, levelOr)
	if len(c.links) > 0 {
		panic(refuse(c.links[0].Pos.Offset, "ESCAPE goes after the pattern of LIKE"))
	}
	return e.term
}

// climb reads an operand with the given prefixes, and then the operators that bind at least as tightly as level.
func (c *climber) climb(first *operand, prefixes []*prefix, level int) *term {
	c.depth++
	if c.depth > maxDepth {
		panic(tooDeep(first.Primary.Pos.Offset))
	}
	left := c.prefixed(first, prefixes)
	for len(c.links) > 0 {
		name, negated := c.links[0].operator()
		if levels[name] < level {
			break
		}
		left = c.extend(left, name, negated)
	}
	c.depth--
	return left
}

func (c *climber) prefixed(o *operand, prefixes []*prefix) *term {
	if len(prefixes) == 0 {
		t := c.primary(o.Primary)
		for _, s := range o.Suffixes {
			t = c.suffixed(t, s)
		}
		return t
	}
	at, name := prefixes[0].Pos.Offset, fold(prefixes[0].Op)
	if name == "not" {
		return operator(at, name, c.climb(o, prefixes[1:], levelNot))
	}
	if name == "~" {
		return operator(at, name, c.climb(o, prefixes[1:], levelSum))
	}
	t := c.climb(o, prefixes[1:], levelSign)
	if name != "-" || t.form != formNumber {
		return operator(at, name, t)
	}
	digits, wasNegative := strings.CutPrefix(t.name, "-")
	if !wasNegative {
		digits = "-" + digits
	}
	return newTerm(term{form: formNumber, at: at, name: digits})
}

// extend applies the next link to left.
func (c *climber) extend(left *term, name string, negated bool) *term {
	l := c.links[0]
	t := term{form: formOperator, at: l.Pos.Offset, name: name, negated: negated, args: []*term{left}}
	switch {
	case name == "->>": // It takes less on its right than on its left.
		t.args = append(t.args, c.take(levelConcat+1))
	case l.Operand != nil:
		t.args = append(t.args, c.take(levels[name]+1))
	case l.Within != nil:
		c.links = c.links[1:]
		t.args = append(t.args, c.prefixed(l.Within, l.Within.Prefixes))
		return inListTerm(t)
	default:
		c.links = c.links[1:]
	}
	switch name {
	case "and", "or":
		for c.nextIs(name) {
			t.args = append(t.args, c.take(levels[name]+1))
		}
		t.args = flatten(name, t.args)
	case "between":
		if !c.nextIs("and") {
			panic(refuse(t.at, "BETWEEN needs AND and an upper bound"))
		}
		t.args = append(t.args, c.take(levelMatch+1))
	case "like", "ilike":
		if c.nextIs("escape") {
			t.args = append(t.args, c.take(levelMatch+1))
		}
	case "in":
		t.args = slices.Concat(t.args, l.Leading.terms(), c.expressions(l.List...))
		if l.Query != nil {
			c.query(l.Query)
			t.form, t.name, t.query = formAny, "=", l.Query
		}
	}
	if levels[name] == levelComparison && len(c.links) > 0 {
		if next, _ := c.links[0].operator(); levels[next] == levelComparison {
			panic(refuse(c.links[0].Pos.Offset, "comparisons can't be chained; join them with AND, or add brackets"))
		}
	}
	if last := t.args[len(t.args)-1]; levels[name] == levelComparison && last.form == formQuantifier {
		t.form, t.args, t.query = formAny, t.args[:1], last.query
		if last.name == "all" {
			t.name, t.negated = opposites[name], true
		}
	}
	return operatorTerm(t)
}

func (c *climber) nextIs(word string) bool {
	return len(c.links) > 0 && len(c.links[0].Infix) == 1 && fold(c.links[0].Infix[0]) == word
}

// take reads the next link's operand, and the operators after it that bind at least as tightly as level.
func (c *climber) take(level int) *term {
	o := c.links[0].Operand
	c.links = c.links[1:]
	return c.climb(o, o.Prefixes, level)
}

func flatten(operator string, args []*term) []*term {
	var flat []*term
	for _, arg := range args {
		if arg.is(operator) {
			flat = append(flat, arg.args...)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}
