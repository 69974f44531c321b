package optimize

import (
	"slices"

	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
)

// splitDistinct makes two aggregates of one that has calls with DISTINCT, so that both can have combiners. The first
// also groups by the DISTINCT arguments and does the other calls in part, and the second finishes all.
//
//	SELECT count(DISTINCT v), sum(w) FROM t  =>  SELECT count(v), sum(s) FROM (SELECT v, sum(w) s FROM t GROUP BY v)
//
// Where some call needs its rows sorted there can be no combiner, and sorting finds the distinct values too.
func splitDistinct(plan *logical.Plan, _ table.Tables) {
	rewrite(plan, func(n *logical.Aggregate) logical.Node {
		var lists [][]logical.Column
		for _, call := range n.Calls {
			if call.Distinct && indexOfList(lists, call.Args) < 0 {
				lists = append(lists, call.Args)
			}
		}
		calls, input := slices.Clone(n.Calls), n.Input
		switch {
		case lists == nil:
			return n
		case n.SortsRows():
			for i, call := range calls {
				calls[i].Aggregation = call.WithOrderForDistinct(call.Args)
			}
			return logical.NewAggregate(input, n.Keys, calls...)
		case len(lists) > 1:
			input = spread(plan, input, n.Keys, calls, lists)
		}
		firstKeys := slices.Clone(n.Keys)
		var first []logical.AggregateCall
		for i, call := range calls {
			if !call.Distinct {
				first = append(first, logical.AggregateCall{})
				first[len(first)-1], calls[i] = call.Split(plan.NewColumn)
				continue
			}
			calls[i].Distinct, firstKeys = false, withColumns(firstKeys, call.Args...)
		}
		return logical.NewAggregate(logical.NewAggregate(input, firstKeys, first...), n.Keys, calls...)
	})
}

// withColumns returns a list that also has some more columns, each once.
func withColumns(list []logical.Column, more ...logical.Column) []logical.Column {
	list = slices.Clip(list)
	for _, c := range more {
		if !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

func indexOfList(lists [][]logical.Column, list []logical.Column) int {
	return slices.IndexFunc(lists, func(each []logical.Column) bool { return slices.Equal(each, list) })
}

// spread copies each row once for each list of DISTINCT arguments, with the other arguments NULL, and points the calls
// at the new columns. The calls without DISTINCT find their arguments in the first copy.
func spread(
	plan *logical.Plan, input logical.Node, keys []logical.Column, calls []logical.AggregateCall,
	distinct [][]logical.Column,
) logical.Node {
	columns := slices.Clone(keys)
	lists := make([][]*expr.Expr, len(distinct))
	for i := range lists {
		lists[i] = logical.References(keys)
	}
	type argument struct {
		column logical.Column
		list   int
		shared bool // by the calls with DISTINCT
	}
	made := map[argument]logical.Column{}
	place := func(arg argument, value *expr.Expr) logical.Column {
		if _, found := made[arg]; !found {
			made[arg] = plan.NewColumn(value.Type)
			columns = append(columns, made[arg])
			for j := range lists {
				lists[j] = append(lists[j], expr.NullOf(value.Type))
			}
			lists[arg.list][len(columns)-1] = value
		}
		return made[arg]
	}
	for i, call := range calls {
		var args []logical.Column
		for _, c := range call.Args {
			arg := argument{column: c, shared: call.Distinct}
			if call.Distinct {
				arg.list = indexOfList(distinct, call.Args)
			}
			args = append(args, place(arg, c.Expr()))
		}
		if args == nil { // count(*) must count only the first copy.
			args = append(args, place(argument{}, expr.Bool(true)))
		}
		calls[i].Args, calls[i].Call.Args = args, logical.Types(args)
	}
	return logical.NewProject(input, columns, lists...)
}
