package optimize

import (
	"slices"

	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/tree"
)

// joinWindowTotals computes an aggregate of a whole partition with GROUP BY, and joins it to the rows, where a window
// would do badly: without keys it would have all rows in one task, and for a median it would hold them in memory.
//
//	SELECT v / sum(v) OVER () FROM t  =>  SELECT v / s FROM t, (SELECT sum(v) s FROM t)
//
// It leaves its joins with their keys, and their inputs with columns to prune.
func joinWindowTotals(plan *logical.Plan, _ table.Tables) {
	changeTreesAndShare(plan, func(root logical.Node, s *sharer) logical.Node {
		return tree.Rewrite(root, func(n logical.Node) logical.Node {
			if window, ok := n.(*logical.Window); ok {
				return joinTotals(window, s)
			}
			return n
		})
	})
}

func joinTotals(n *logical.Window, s *sharer) logical.Node {
	rest := n.Windowing
	rest.Calls = slices.DeleteFunc(slices.Clone(n.Calls), func(call logical.WindowCall) bool {
		return isTotal(n, call)
	})
	if len(rest.Calls) == len(n.Calls) {
		return n
	}
	rows := s.share(n.Input)
	again, inAgain := s.readAgain(rows)
	var calls []logical.AggregateCall
	for _, call := range n.Calls {
		if isTotal(n, call) {
			total := logical.NewAggregateCall("", call.Out, call.Args...)
			total.Aggregation = call.Aggregation
			if f, _ := total.Bind(); f.Place == nil && !f.Collects {
				total.Order = nil // It was only for DISTINCT.
			}
			calls = append(calls, total.WithColumns(inAgain))
		}
	}
	var keys []logical.Column
	var pairs []logical.KeyPair
	for _, key := range n.Keys {
		keys = append(keys, inAgain(key))
		pairs = append(pairs, logical.KeyPair{Columns: [2]logical.Column{key, inAgain(key)}, NullsMatch: true})
	}
	return &logical.Join{
		Result: n.Result, Matching: logical.Matching{Kind: logical.Inner, Pairs: pairs},
		Sides: [2]logical.Node{logical.NewWindow(rows, rest), logical.NewAggregate(again, keys, calls...)},
	}
}

func isTotal(n *logical.Window, call logical.WindowCall) bool {
	isWhole := call.Function == logical.Aggregated && call.Frame == logical.Frame{}
	return isWhole && (len(n.Keys)+len(n.Order) == 0 || len(call.Aggregation.Order) > 0)
}
