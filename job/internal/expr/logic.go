package expr

import "github.com/tenon/tenon/job/internal/column"

// bindConnective binds AND, which one false term decides, or OR, which one true term decides.
func bindConnective(op string) binder {
	decisive := op == OpOr
	return func(args []*Expr) (*Expr, error) {
		e := signature(args, boolean, boolean)
		if e == nil {
			return nil, nil
		}
		var terms []*Expr
		for _, term := range e.Args {
			switch {
			case term.Op == op:
				terms = append(terms, term.Args...)
			case !term.isValue():
				terms = append(terms, term)
			case valueOf[bool](term) == decisive:
				return term, nil
			}
		}
		switch len(terms) {
		case 0:
			return Bool(!decisive), nil
		case 1:
			return terms[0], nil
		}
		return typed(boolean, terms...), nil
	}
}

var opposites = func() map[string]string {
	pairs := map[string]string{}
	for op, opposite := range map[string]string{
		OpEqual: opNotEqual, OpLess: OpGreaterEqual, OpGreater: OpLessEqual, OpIsNull: OpIsNotNull,
		OpNotDistinct: opDistinct,
	} {
		pairs[op], pairs[opposite] = opposite, op
	}
	return pairs
}()

func bindNot(args []*Expr) (*Expr, error) {
	if opposite, ok := opposites[args[0].Op]; ok {
		return &Expr{Op: opposite, Type: boolean, Args: args[0].Args}, nil
	}
	return signature(args, boolean, boolean), nil
}

func not(c *call) error {
	negate(results[bool](c), argument[bool](c, 0))
	return nil
}

// negate takes eight flags at a time.
func negate(dst, src []bool) {
	const ones = 0x0101010101010101
	to, from := flagWords(dst), flagWords(src)
	for i, word := range from {
		to[i] = ^word & ones
	}
	for i := 8 * len(from); i < len(src); i++ {
		dst[i] = flags(src)[i]&1 == 0
	}
}

func bindNullTest(args []*Expr) (*Expr, error) { return typed(boolean, args...), nil }

func nullTest(wanted bool) kernel {
	return func(c *call) error {
		out := results[bool](c)
		clear(out[copy(out, c.args[0].Nulls):])
		if !wanted {
			negate(out, out)
		}
		return nil
	}
}

// connectiveNode gives each term of an AND or an OR only the rows that those before it left open.
type connectiveNode struct {
	terms    []*partial
	decisive uint8
	sequence sequence
	open     []uint32
	out      *column.Vector
}

func compileConnective(e *Expr, layout []ID) (node, error) {
	n := &connectiveNode{decisive: bit(e.Op == OpOr), out: column.NewVector(boolean)}
	for _, arg := range e.Args {
		term, err := newPartial(arg, layout)
		if err != nil {
			return nil, err
		}
		n.terms = append(n.terms, term)
	}
	return n, nil
}

func (n *connectiveNode) eval(b *column.Batch) (*column.Vector, error) {
	out, unknown := column.Resize[uint8](n.out, b.Rows), flags(n.out.NullFlags())
	n.open = column.Sized(n.open, b.Rows)
	rows, sawNulls := n.sequence.first(b.Rows), false
	for _, term := range n.terms {
		if len(rows) == 0 {
			break
		}
		v, at, err := term.evalRows(b, rows)
		if err != nil {
			return nil, err
		}
		v = v.Flat()
		values, nulls, open := column.Values[uint8](v), flags(v.Nulls), 0
		sawNulls = sawNulls || len(nulls) > 0
		for i, row := range rows {
			var null uint8
			if len(nulls) > 0 {
				null = nulls[at[i]]
			}
			undecided := (values[at[i]]^n.decisive)&1 | null
			out[row], unknown[row] = n.decisive^undecided, (unknown[row]|null)&undecided
			n.open[open] = row
			open += int(undecided)
		}
		rows = n.open[:open]
	}
	if !sawNulls {
		n.out.Nulls = n.out.Nulls[:0]
	}
	return n.out, nil
}
