package sql

import "github.com/tenon/tenon/job/internal/column"

// form is the kind of a term. The comment on each says what the term's name and args hold.
type form uint8

const (
	formColumn     form = iota // the column's name
	formField                  // a column that * stood for
	formNumber                 // its digits
	formString                 // its value
	formParam                  // its name
	formConstant               // null, true or false
	formOperator               // the operator, in lower case and without any NOT; the operands
	formCase                   // no name; when, then, ..., else
	formCast                   // cast or try_cast; the value
	formInterval               // the unit, in the singular, or none; the amount
	formFunction               // the function; its arguments
	formVolatile               // likewise, for a function such as random
	formAggregate              // likewise
	formWindow                 // likewise
	formScalar                 // a subquery that gives one value
	formExists                 // EXISTS (subquery)
	formAny                    // the comparison, which for IN is =; the value that is compared with a subquery's
	formRow                    // row; the values
	formQuantifier             // any or all, with a subquery, until it meets its comparison
	formMember                 // the name of a field or a key; the value that has it
	formSubscript              // no name; the value, and an index or the bounds and step of a slice
	formOpenEnd                // a bound that a slice leaves out
	formNamed                  // the name of an argument; its value
	formLambda                 // -> if it is written so; the body
	formParameter              // the name of a lambda's parameter
	formUnnest                 // the function; its arguments
)

// term is an expression before it has a type.
type term struct {
	form    form
	at      int // the offset in the query
	name    string
	args    []*term
	negated bool // IS NOT, NOT IN, NOT LIKE or NOT BETWEEN; ALL is the negation of ANY

	table   string      // of a column, if written
	field   *field      // of formField
	to      column.Type // of a cast
	toName  *typeName
	call    *callForm // of an aggregate or a window function, and of a function written as a plain call
	query   *query    // of a subquery
	dotted  bool      // of formMember: see memberTerm
	isArray bool      // of a list that is written ARRAY[...]

	parameters []string // of a lambda
	slot       int      // of a parameter, or of a lambda's first: two for each lambda around it

	depth   int
	holding holding
}

// holding is a set of the forms found in a term, outside its subqueries.
type holding uint32

const (
	subqueries holding = 1<<formScalar | 1<<formExists | 1<<formAny
	// variable is what makes a term more than a constant.
	variable = 1<<formColumn | 1<<formField | 1<<formVolatile | 1<<formUnnest | subqueries
)

func (h holding) has(f form) bool { return h&(1<<f) != 0 }

// newTerm completes t. Its parts are its args, and any others given.
func newTerm(t term, others ...*term) *term {
	t.holding = 1 << t.form
	for _, parts := range [][]*term{t.args, others} {
		for _, part := range parts {
			t.holding |= part.holding
			t.depth = max(t.depth, part.depth+1)
		}
	}
	if t.depth > maxDepth {
		panic(tooDeep(t.at))
	}
	return &t
}

func operator(at int, name string, args ...*term) *term {
	return newTerm(term{form: formOperator, at: at, name: name, args: args})
}

func (t *term) is(operator string) bool { return t.form == formOperator && t.name == operator }

// conjuncts returns the terms of a condition that must all hold.
func (t *term) conjuncts() []*term {
	if t.is("and") {
		return t.args
	}
	return []*term{t}
}

func tooDeep(at int) refusal {
	return refuse(at, "the expression is more than %d operators deep", maxDepth)
}
