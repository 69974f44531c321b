package expr

import (
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	opTransform = "list_transform"
	opFilter    = "list_filter"
	// A lambda has a body, and as its Value a slot. In the body, the parameter of that slot is an element, and that of
	// the next slot is its position. Those of a lambda within it hide any of the same slots.
	opLambda    = "lambda"
	opParameter = "parameter"
)

func lambdaFunctions() map[string]function {
	ofLambda := function{least: 2, most: 2, special: compileLambda, seesNulls: true, encoded: true}
	transform, filter := ofLambda, ofLambda
	transform.bind = withLambda(func(list, lambda *Expr) *Expr {
		return typed(column.ListOf(lambda.Type), list, lambda)
	})
	filter.total, filter.bind = true, withLambda(func(list, lambda *Expr) *Expr {
		if !accepts(boolean, lambda.Args[0]) {
			return nil
		}
		return typed(list.Type, list, Lambda(lambda.slot(), convert(lambda.Args[0], boolean)))
	})
	part := function{syntax: true, lowered: true, seesNulls: true, total: true}
	return map[string]function{opTransform: transform, opFilter: filter, opLambda: part, opParameter: part}
}

// TakesLambda reports whether a function's second argument is a Lambda of the elements of its first.
func TakesLambda(function string) bool {
	return slices.ContainsFunc([]string{opTransform, opFilter}, func(op string) bool {
		return function == op || aliases[function] == op
	})
}

// Lambda makes a function of the parameters of a slot, which is an element, and of the next, which is its position.
func Lambda(slot int, body *Expr) *Expr {
	return &Expr{Op: opLambda, Type: body.Type, Args: []*Expr{body.settled()}, Value: column.ScalarOf(int64(slot))}
}

// Parameter refers to one of a Lambda around it.
func Parameter(slot int, t column.Type) *Expr {
	return &Expr{Op: opParameter, Type: t, Value: column.ScalarOf(int64(slot))}
}

func (e *Expr) slot() int { return int(valueOf[int64](e)) }

func parameterName(slot int) string { return fmt.Sprint("x", max(slot, -slot)) }

func withLambda(bind func(list, lambda *Expr) *Expr) binder {
	return withList(func(args []*Expr) (*Expr, error) {
		if args[1].Op != opLambda {
			return nil, nil
		}
		return bind(args[0], args[1]), nil
	})
}

// The columns that a compiled body reads. Those that it captures follow.
const (
	elementID ID = iota + 1
	positionID
)

// closure makes an ordinary expression of a lambda's body.
type closure struct {
	captured []*Expr // the parts that depend only on the row, and are computed once for it
}

// rewrite is given the columns that stand for parameters, by their slots.
func (c *closure) rewrite(e *Expr, parameters map[int]ID) *Expr {
	switch {
	case e.Op == opParameter && parameters[e.slot()] != 0:
		return Column(parameters[e.slot()], e.Type)
	case e.Op == opLambda:
		visible := map[int]ID{}
		for slot, id := range parameters {
			if slot != e.slot() && slot != e.slot()+1 {
				visible[slot] = id
			}
		}
		parameters = visible
	case e.AppendColumns(nil) != nil && !e.hasParameter() && !e.CanFail():
		if !slices.ContainsFunc(c.captured, e.Equal) {
			c.captured = append(c.captured, e)
		}
		return Column(positionID+1+ID(slices.IndexFunc(c.captured, e.Equal)), e.Type)
	}
	changed := *e
	changed.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		changed.Args[i] = c.rewrite(arg, parameters)
	}
	return &changed
}

func (e *Expr) hasParameter() bool {
	return e.Op == opParameter || slices.ContainsFunc(e.Args, (*Expr).hasParameter)
}

// lambdaCall evaluates a body for the elements of a batch's lists, a batch of them at a time.
type lambdaCall struct {
	body    node
	filters bool

	lists             column.Lists
	elements, parents []uint32 // of those that wait, the rows among the lists' elements and among the call's
	positions         *column.Vector
	selected          column.Vector
	captured, spread  column.Batch
	input             column.Batch
	kept              []uint32
}

func compileLambda(e *Expr, layout []ID) (node, error) {
	var scope closure
	slot := e.Args[1].slot()
	body := scope.rewrite(e.Args[1].Args[0], map[int]ID{slot: elementID, slot + 1: positionID})
	own := make([]ID, int(positionID)+len(scope.captured))
	for i := range own {
		own[i] = ID(i + 1)
	}
	compiled, err := compile(body, own)
	if err != nil {
		return nil, err
	}
	l := &lambdaCall{body: compiled, filters: e.Op == opFilter, positions: column.NewVector(bigint)}
	return newCall(e, append([]*Expr{e.Args[0]}, scope.captured...), layout, l.run)
}

func (l *lambdaCall) run(c *call) error {
	c.addNulls(c.args[0].Nulls)
	l.lists, l.captured.Rows, l.captured.Columns = c.args[0].Lists(), c.rows, c.args[1:]
	l.clear()
	// The body may copy a captured value for each element.
	most, room := min(column.BatchRows, 1+4*column.BatchBytes/(1+l.captured.WidestRow())), c.room()
	for range c.rows {
		c.endList(0)
	}
	for row := range c.rows {
		from, to := l.lists.Span(row)
		for at := from; at < to; at++ {
			l.elements, l.parents = append(l.elements, at), append(l.parents, uint32(row))
			column.Extend[int64](l.positions, 1)[0] = int64(at-from) + 1
			if len(l.elements) < most {
				continue
			}
			if err := l.flush(c); err != nil {
				return err
			}
			if !l.filters && c.out.Children[0].Size() > room {
				return c.fail(row, tooManyParts)
			}
		}
	}
	err := l.flush(c)
	for row := range c.rows { // They have counted each row's elements.
		c.out.Offsets[row+1] += c.out.Offsets[row]
	}
	return err
}

func (l *lambdaCall) clear() {
	l.elements, l.parents = l.elements[:0], l.parents[:0]
	l.positions.Reset()
}

func (l *lambdaCall) flush(c *call) error {
	if len(l.elements) == 0 {
		return nil
	}
	defer l.clear()
	l.selected.SetSelection(l.lists.Elements, l.elements)
	l.spread.SetSelection(&l.captured, l.parents)
	l.input.Rows = len(l.elements)
	l.input.Columns = append(append(l.input.Columns[:0], &l.selected, l.positions), l.spread.Columns...)
	values, err := l.body.eval(&l.input)
	if err != nil {
		return err
	}
	counts := c.out.Offsets[1:]
	if !l.filters {
		for _, row := range l.parents {
			counts[row]++
		}
		c.out.Children[0].AppendRange(values, 0, values.Len)
		return nil
	}
	l.kept = l.kept[:0]
	for i, passes := range column.Values[bool](values.Flat()) {
		if passes && !values.IsNull(i) {
			l.kept = append(l.kept, l.elements[i])
			counts[l.parents[i]]++
		}
	}
	c.out.Children[0].AppendRows(l.lists.Elements, l.kept)
	return nil
}
