package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/text"
)

// primary makes the term of an operand without its operators.
func (r *resolver) primary(p *primary) *term {
	at := p.Pos.Offset
	switch {
	case p.Number != "":
		return newTerm(term{form: formNumber, at: at, name: strings.ReplaceAll(p.Number, "_", "")})
	case p.String != "":
		return stringTerm(at, unquote(p.String))
	case p.Param != "":
		return newTerm(term{form: formParam, at: at, name: p.Param[1:]})
	case p.Constant != "":
		return newTerm(term{form: formConstant, at: at, name: fold(p.Constant)})
	case p.Quantifier != "":
		r.query(p.Query)
		return newTerm(term{form: formQuantifier, at: at, name: fold(p.Quantifier), query: p.Query})
	case p.Query != nil:
		r.query(p.Query)
		return newTerm(term{form: formScalar, at: at, query: p.Query})
	case len(p.Brackets) > 1:
		return newTerm(term{form: formRow, at: at, name: "row", args: r.expressions(p.Brackets...)})
	case p.Brackets != nil:
		return r.expression(p.Brackets[0])
	case p.List != nil:
		return r.list(at, p.List)
	case p.Braces != nil:
		return r.braces(at, p.Braces)
	case p.Case != nil:
		return r.caseTerm(at, p.Case)
	case p.Interval != nil:
		amount := []*term{r.primary(p.Interval.Amount)}
		return newTerm(term{form: formInterval, at: at, name: singular(fold(p.Interval.Unit)), args: amount})
	case p.Called != nil:
		return r.called(at, p.Called)
	case p.Typed != nil:
		return cast(at, "cast", stringTerm(at, unquote(p.Typed.Value)), p.Typed.Type)
	}
	return r.name(p.Column)
}

func stringTerm(at int, value string) *term {
	return newTerm(term{form: formString, at: at, name: value})
}

func (c *columnName) term() *term {
	t := term{form: formColumn, at: c.Pos.Offset, name: unquote(c.Parts[len(c.Parts)-1])}
	if len(c.Parts) > 2 {
		panic(refuse(t.at, "write a column as name or table.name here"))
	}
	if len(c.Parts) == 2 {
		t.table = unquote(c.Parts[0])
	}
	return newTerm(t)
}

// singular returns the singular of a unit of time, and any other word as it is.
func singular(word string) string {
	switch word {
	case "centuries":
		return "century"
	case "millennia":
		return "millennium"
	}
	if unit := strings.TrimSuffix(word, "s"); unreserved[word] && unreserved[unit] {
		return unit
	}
	return word
}

func cast(at int, op string, value *term, to *typeName) *term {
	t, err := text.ParseType(to.format((*typeName).plain))
	if err != nil {
		panic(refuse(to.Pos.Offset, "%v", err))
	}
	return newTerm(term{form: formCast, at: at, name: op, args: []*term{value}, to: t, toName: to})
}

func (r *resolver) caseTerm(at int, c *caseForm) *term {
	var args []*term
	for _, arm := range c.Arms {
		args = append(args, r.expressions(arm.When, arm.Then)...)
	}
	if c.Subject != nil {
		subject := r.expression(c.Subject)
		for i := 0; i < len(args); i += 2 {
			args[i] = operator(args[i].at, "=", subject, args[i])
		}
	}
	otherwise := newTerm(term{form: formConstant, at: at, name: "null"})
	if c.Else != nil {
		otherwise = r.expression(c.Else)
	}
	return newTerm(term{form: formCase, at: at, args: append(args, otherwise)})
}

// called makes the term of anything that is written as a name and brackets.
func (r *resolver) called(at int, c *calledForm) *term {
	function := func(name string, args ...*term) *term { return functionTerm(at, name, args...) }
	switch {
	case c.Exists != nil:
		r.query(c.Exists)
		return newTerm(term{form: formExists, at: at, query: c.Exists})
	case c.Cast != nil:
		return cast(at, fold(c.Cast.Op), r.expression(c.Cast.Value), c.Cast.Type)
	case c.Extract != nil:
		return function("date_part", stringTerm(at, singular(fold(unquote(c.Extract.Part)))),
			r.expression(c.Extract.Value))
	case c.Trim != nil:
		name := map[string]string{"leading": "l", "trailing": "r"}[fold(c.Trim.Side)] + "trim"
		return function(name, slices.Concat(r.expressions(c.Trim.From), r.expressions(c.Trim.Before...))...)
	case c.Position != nil:
		return function("position", r.expressions(c.Position.Text, &expression{First: c.Position.Sought})...)
	case c.Substring != nil:
		return function("substring", r.expressions(c.Substring...)...)
	}
	return r.call(at, c.Call)
}

func (r *resolver) call(at int, c *callForm) *term {
	t := term{form: formFunction, at: at, name: fold(unquote(c.Name)), call: c}
	t.args = r.arguments(t.name, c.Args)
	if c.Within != nil {
		t.name, c.Order = withinGroup(t), c.Within
	}
	others := slices.Concat(r.expressions(c.Filter), r.sortKeys(c.Order))
	checkClauses(t)
	switch {
	case c.Over != nil:
		t.form, others = formWindow, append(others, r.over(c.Over)...)
	case isAggregateFunction(t.name):
		t.form = formAggregate
	case isUnnest(t.name):
		t.form = formUnnest
	case isVolatile(t.name):
		t.form = formVolatile
	case t.name == "if" && len(t.args) == 3:
		t.form = formCase
	case t.name == "ifnull" && len(t.args) == 2:
		t.name = "coalesce"
	}
	return newTerm(t, others...)
}

// withinGroup returns the aggregate that does the work of a call with WITHIN GROUP, given that as its ORDER BY.
func withinGroup(t term) string {
	if t.call.Order != nil {
		panic(refuse(t.at, "a call takes ORDER BY or WITHIN GROUP, and not both"))
	}
	return cmp.Or(map[string]string{"percentile_cont": continuous, "percentile_disc": discrete}[t.name], t.name)
}

// checkClauses refuses a call that has more than its function takes.
func checkClauses(t term) {
	c, isAggregate := t.call, isAggregateFunction(t.name)
	window, isWindow := windowFunctions[t.name]
	fetchesValue, isAtEnd := window.most > 0 && t.name != "ntile", t.name == "first_value" || t.name == "last_value"
	isPlain := c.Over == nil && c.Filter == nil && c.Order == nil && c.Nulls == "" && !c.Distinct
	switch {
	case c.Star && t.name != count:
		panic(refuse(t.at, "only count takes *"))
	case t.name == "percentile_cont" || t.name == "percentile_disc":
		panic(refuse(t.at, "write %s(fraction) WITHIN GROUP (ORDER BY value)", t.name))
	case !isPlain && !isAggregate && !isWindow && !isExprFunction()[t.name]:
		panic(unknownFunction(&t))
	case c.Over != nil && !isWindow && !isAggregate:
		panic(refuse(t.at, "OVER is only for aggregates and window functions, not %s", t.name))
	case c.Over == nil && isWindow && !isAggregate:
		panic(refuse(t.at, "%s needs OVER (PARTITION BY ... ORDER BY ...)", t.name))
	case c.Nulls != "" && (c.Over == nil || !fetchesValue):
		panic(refuse(t.at, "%s NULLS is only for lag, lead, first_value, last_value and nth_value, with OVER",
			strings.ToUpper(c.Nulls)))
	case isAggregate:
	case c.Distinct || c.Filter != nil:
		panic(refuse(t.at, "DISTINCT and FILTER are only for aggregates, not %s", t.name))
	case c.Order != nil && !isAtEnd:
		panic(refuse(t.at, "ORDER BY among the arguments of %s is not supported", t.name))
	}
}
