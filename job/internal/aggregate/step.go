package aggregate

import "github.com/tenon/tenon/job/internal/column"

// Step is the part of a function's work that one operator does.
type Step string

// The steps.
const (
	Single       Step = ""             // from arguments to the result
	Partial      Step = "partial"      // from arguments to a state
	Intermediate Step = "intermediate" // from states to a state
	Final        Step = "final"        // from states to the result
)

// TakesState reports whether the step's input is the columns of a state, rather than the arguments.
func (s Step) TakesState() bool { return s == Intermediate || s == Final }

// GivesState reports whether the step's output is the columns of a state, rather than the result.
func (s Step) GivesState() bool { return s == Partial || s == Intermediate }

// Split returns two steps that do the work of s. The first gives the state that the second takes.
func (s Step) Split() (first, second Step) {
	first, second = Partial, Final
	if s.TakesState() {
		first = Intermediate
	}
	if s.GivesState() {
		second = Intermediate
	}
	return first, second
}

// Output returns the columns that the step gives of an accumulator's groups.
func (s Step) Output(acc Accumulator) ([]*column.Vector, error) {
	if s.GivesState() {
		return acc.State()
	}
	result, err := acc.Finish()
	return []*column.Vector{result}, err
}
