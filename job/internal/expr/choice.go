package expr

import (
	"errors"

	"github.com/tenon/tenon/job/internal/column"
)

func bindCase(args []*Expr) (*Expr, error) {
	if len(args)%2 == 0 {
		return nil, errors.New("bind case: no else branch")
	}
	last := len(args) - 1
	values := []*Expr{args[last]}
	for i := 0; i < last; i += 2 {
		if !accepts(boolean, args[i]) {
			return nil, mismatchf("a condition must be BOOLEAN, not %s", args[i].Type)
		}
		args[i], values = convert(args[i], boolean), append(values, args[i+1])
	}
	values, err := Unify(values...)
	if err != nil {
		return nil, err
	}
	args[last] = values[0]
	for i, value := range values[1:] {
		args[2*i+1] = value
	}
	return typed(args[last].Type, args...), nil
}

func bindAlike(args []*Expr) (*Expr, error) {
	args, err := Unify(args...)
	if err != nil {
		return nil, err
	}
	return typed(args[0].Type, args...), nil
}

// copyArgument makes an argument the result.
func (c *call) copyArgument(i int) {
	if arg := c.args[i]; arg.Len == c.rows {
		c.addNulls(arg.Nulls)
		values := *arg
		values.Nulls = nil
		c.out.AppendRange(&values, 0, c.rows)
	} else {
		c.out.AppendScalar(arg.Scalar(0), c.rows)
	}
}

// bindNullIf keeps the first argument in its own type, though the two may be compared in a wider one.
func bindNullIf(args []*Expr) (*Expr, error) {
	t, err := comparedType(args, true)
	if err != nil {
		return nil, err
	}
	return typed(args[0].Type, args[0], convert(args[1], t)), nil
}

func compileNullIf(e *Expr, layout []ID) (node, error) {
	t := e.Args[1].Type
	equal := &Expr{Op: OpEqual, Type: boolean, Args: []*Expr{convert(Column(1, e.Type), t), Column(2, t)}}
	test, err := compile(equal, []ID{1, 2})
	if err != nil {
		return nil, err
	}
	var both column.Batch
	return newCall(e, e.Args, layout, func(c *call) error {
		both.Rows, both.Columns = c.rows, c.args
		same, err := test.eval(&both)
		if err != nil {
			return err
		}
		c.copyArgument(0)
		nulls := c.nullFlags()
		for row, isSame := range column.Values[bool](same) {
			nulls[row] = nulls[row] || isSame && !same.IsNull(row)
		}
		return nil
	})
}

func bindExtreme(args []*Expr) (*Expr, error) {
	e, err := bindAlike(args)
	if err != nil || e.Type.Kind.IsNested() && !e.Type.Sortable() {
		return nil, err
	}
	return e, nil
}

// extreme is greatest or least, which ignore NULLs.
func extreme(greatest bool) func(*Expr) (kernel, error) {
	return func(e *Expr) (kernel, error) {
		beats := comparator(e.Type, comparison{ordered: true, swapped: greatest})
		pile, best := column.NewVector(e.Type), column.NewVector(e.Type)
		var wins []bool
		var places []uint32
		return func(c *call) error {
			wins, places = column.Sized(wins, c.rows), column.Sized(places, c.rows)
			best.Reset()
			best.AppendNulls(c.rows)
			for _, arg := range c.args {
				beats(wins, arg, best)
				for row := range places {
					taken := bit(!arg.IsNull(row)) & (bit(wins[row]) | bit(best.IsNull(row)))
					places[row] = uint32(row + int(taken)*(c.rows+min(row, arg.Len-1)-row))
				}
				pile.Reset()
				pile.AppendRange(best, 0, c.rows)
				pile.AppendRange(arg, 0, arg.Len)
				best.Gather(pile, places)
			}
			c.addNulls(best.Nulls)
			c.out.AppendRange(best, 0, c.rows)
			return nil
		}, nil
	}
}
