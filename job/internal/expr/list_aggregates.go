package expr

import (
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/aggregate"
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

const opListAggregate = "list_aggregate"

// listAggregates are the aggregates that a list's elements can be given to. Each is also a function list_NAME.
var listAggregates = strings.Fields(`count sum avg min max first last any_value product bool_and bool_or bit_and bit_or
	bit_xor var_samp var_pop stddev_samp stddev_pop string_agg histogram`)

func listAggregateFunctions() map[string]function {
	all := map[string]function{
		opListAggregate: {least: 2, most: 3, bind: withList(bindListAggregate), kernel: listAggregateKernel},
		"array_to_string": macro(2, func(x expansion, args []*Expr) *Expr {
			list := x.cast(args[0], column.ListOf(varchar))
			isEmpty := x.call(OpEqual, x.call("array_length", list), constantOf(bigint, int64(0)))
			return x.call(opCase, isEmpty, Literal(""), x.call(opListAggregate, list, Literal("string_agg"), args[1]))
		}),
	}
	for _, name := range listAggregates {
		all["list_"+name] = function{least: 1, most: 1, bind: withList(func(args []*Expr) (*Expr, error) {
			return Call(opListAggregate, args[0], Literal(name))
		})}
	}
	return all
}

func bindListAggregate(args []*Expr) (*Expr, error) {
	name, err := setting(args[1], "the name of the aggregate")
	name = strings.ToLower(name)
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(listAggregates, name):
		return nil, fault.Invalidf("the aggregate %.40q is not supported for lists; these are: %s", name,
			strings.Join(listAggregates, ", "))
	case len(args) > 2 && (name != "string_agg" || !args[2].isConstant() || !accepts(varchar, args[2])):
		return nil, fault.Invalidf("only string_agg takes a further argument, and that is a constant string")
	}
	if e := lowerListAggregate(expansion{&err}, name, args[0]); e != nil || err != nil {
		return e, err
	}
	separator := Literal(",")
	if len(args) > 2 {
		separator = convert(args[2], varchar)
	}
	f, err := aggregate.Bind(name, aggregate.Call{Args: []column.Type{args[0].Type.Element()}})
	if err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	return typed(f.Result, convert(args[0], column.ListOf(f.Args[0])), Literal(name), separator), nil
}

// lowerListAggregate returns nil for a function of the package aggregate.
func lowerListAggregate(x expansion, name string, list *Expr) *Expr {
	first := constantOf(bigint, int64(1))
	switch name {
	case "avg":
		return x.call("/", x.cast(x.call("list_sum", list), double), x.call("list_count", list))
	case "first":
		return x.call("list_extract", list, first)
	case "last":
		return x.call("list_extract", list, constantOf(bigint, int64(-1)))
	case "any_value":
		isValue := Lambda(0, x.call(OpIsNotNull, Parameter(0, list.Type.Element())))
		return x.call("list_extract", x.call(opFilter, list, isValue), first)
	case "bool_and":
		return x.call("list_min", x.cast(list, column.ListOf(boolean)))
	case "bool_or":
		return x.call("list_max", x.cast(list, column.ListOf(boolean)))
	}
	return nil
}

// listAggregateKernel makes a group of each row.
func listAggregateKernel(e *Expr) (kernel, error) {
	f, err := aggregate.Bind(string(e.Args[1].Value.Data),
		aggregate.Call{Args: []column.Type{e.Args[0].Type.Element()}, Constant: e.Args[2].Value})
	if err != nil {
		return nil, err
	}
	var reader elementReader
	var groups []uint32
	accumulator, args := f.New(), make([]*column.Vector, 1)
	return func(c *call) error {
		args[0], groups = reader.read(c.args[0], c.nulls), groups[:0]
		for row, end := range reader.offsets[1:] {
			for len(groups) < int(end) {
				groups = append(groups, uint32(row))
			}
		}
		accumulator.Reset()
		accumulator.Grow(c.rows)
		if len(groups) > 0 {
			accumulator.Update(groups, args)
		}
		results, err := accumulator.Finish()
		if err == nil {
			c.borrow(results)
		}
		return err
	}, nil
}
