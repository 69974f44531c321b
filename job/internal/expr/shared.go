package expr

import (
	"math"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// sharing finds the operations that a list of expressions computes for all rows more than once, and makes each a step
// whose result is a further column.
type sharing struct {
	numbers  map[shape]int
	numberOf map[*Expr]int
	uses     map[int]int
	columns  map[int]*Expr

	steps  []*Expr
	layout []ID
}

// shape is equal for equal expressions. An operation's is built up one argument at a time.
type shape struct {
	op          string
	t           column.Type
	column      ID
	value       string
	null        bool
	before, arg int
}

// share returns the steps, the expressions as they read the steps' results, and the layout with those at its end.
func share(exprs []*Expr, layout []ID) (steps, rewritten []*Expr, extended []ID) {
	s := sharing{
		numbers: map[shape]int{}, numberOf: map[*Expr]int{}, uses: map[int]int{}, columns: map[int]*Expr{},
		layout: slices.Clip(layout),
	}
	for _, e := range exprs {
		s.count(e)
	}
	for _, e := range exprs {
		rewritten = append(rewritten, s.rewrite(e))
	}
	return s.steps, rewritten, s.layout
}

// number is the same for expressions that give the same values.
func (s *sharing) number(e *Expr) int {
	number, ok := s.numberOf[e]
	if ok {
		return number
	}
	own := shape{op: e.Op, t: e.Type, column: e.Column, value: string(e.Value.Data), null: e.Value.Null}
	if len(e.Value.Children) > 0 {
		own.before = -len(s.numbers) - 1
	}
	number = s.intern(own)
	for _, arg := range e.Args {
		number = s.intern(shape{before: number, arg: s.number(arg)})
	}
	s.numberOf[e] = number
	return number
}

func (s *sharing) intern(key shape) int {
	if _, ok := s.numbers[key]; !ok {
		s.numbers[key] = len(s.numbers) + 1
	}
	return s.numbers[key]
}

// count takes an expression that is computed for all rows.
func (s *sharing) count(e *Expr) {
	if len(e.Args) == 0 {
		return
	}
	number := s.number(e)
	s.uses[number]++
	if s.uses[number] == 1 {
		s.countArguments(e)
	}
}

func (s *sharing) countArguments(e *Expr) {
	args := e.Args
	if functions[e.Op].kernel == nil { // It may leave rows out of all but its first argument.
		args = args[:min(len(args), 1)]
	}
	for _, arg := range args {
		if _, compares := comparisons[arg.Op]; compares || arg.Op == OpAnd || arg.Op == OpOr {
			s.countArguments(arg) // As a filter, it costs less than its values would.
		} else {
			s.count(arg)
		}
	}
}

func (s *sharing) rewrite(e *Expr) *Expr {
	if len(e.Args) == 0 {
		return e
	}
	number := s.number(e)
	if result, ok := s.columns[number]; ok {
		return result
	}
	changed := *e
	changed.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		changed.Args[i] = s.rewrite(arg)
	}
	if s.uses[number] < 2 || e.IsVolatile() {
		return &changed
	}
	id := ID(math.MaxInt - len(s.steps))
	s.steps, s.layout, s.columns[number] = append(s.steps, &changed), append(s.layout, id), Column(id, e.Type)
	return s.columns[number]
}
