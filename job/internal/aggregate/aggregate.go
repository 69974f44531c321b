// Package aggregate has the aggregate functions. The binder asks it for their types, the planner for the columns of
// their partial states, and operators for accumulators. To add one, write its file and name it in functions.
package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// functions holds what binds each function to its arguments. An error completes a sentence that starts with the
// function's name.
var functions = map[string]func(Call) (Function, error){
	"count": bindCount,
	"sum":   bindSum,

	"min":          extremeOf(least),
	"max":          extremeOf(greatest),
	"arg_min_null": valueAt(least),
	"arg_max_null": valueAt(greatest),
	"last":         valueAt(latestGreatest),

	"product": bindProduct,
	"bit_and": bitwise(func(a, b uint64) uint64 { return a & b }),
	"bit_or":  bitwise(func(a, b uint64) uint64 { return a | b }),
	"bit_xor": bitwise(func(a, b uint64) uint64 { return a ^ b }),

	"var_samp":       ofSpread(sampleVariance),
	"var_pop":        ofSpread(populationVariance),
	"stddev_samp":    ofSpread(rooted(sampleVariance)),
	"stddev_pop":     ofSpread(rooted(populationVariance)),
	"covar_samp":     ofPairs(sampleCovariance),
	"covar_pop":      ofPairs(populationCovariance),
	"corr":           ofPairs(correlation),
	"regr_slope":     ofPairs(slope),
	"regr_intercept": ofPairs(intercept),
	"regr_r2":        ofPairs(determination),

	"string_agg":    bindConcatenation,
	"list":          bindCollection,
	"histogram":     bindHistogram,
	"quantile_cont": bindContinuousQuantile,
	"quantile_disc": bindDiscreteQuantile,
	"mode":          bindMode,
}

// Call is what a function is bound to.
type Call struct {
	Args []column.Type `json:"argTypes,omitempty"`
	// Constant is the setting of a function that has one: a quantile's fraction as a DOUBLE, or a separator.
	Constant column.Scalar `json:"constant,omitzero"`
}

// ErrArgumentType matches, under errors.Is, an error of Bind that a CAST would mend.
var ErrArgumentType = errors.New("add a CAST")

var (
	errOneArgument  = errors.New("takes one argument")
	errTwoArguments = errors.New("takes two arguments")
)

var double = column.Float64.Type()

// Function is an aggregate function for arguments of certain types.
type Function struct {
	// Args are the types that the arguments must be cast to. Binding those gives the same Function.
	Args   []column.Type
	State  []column.Type // the columns of a partial state
	Result column.Type
	// Extreme is set if the result is the least or the greatest of the values. Their order then matters, and DISTINCT
	// doesn't.
	Extreme bool
	// OrderMatters is set if the result may depend on the order of the rows, beyond rounding.
	OrderMatters bool
	// Collects is set if a state grows with its rows.
	Collects bool

	// A function has one of these two. With Place it is holistic: it has no partial state, and its result is the value
	// at a place, from 0, among a group's sorted values. Between two places, it is what Blend makes of their values.
	New   func() Accumulator
	Place func(Tally) float64
	// NeedsCommonest is set if Place reads that part of the Tally.
	NeedsCommonest bool
}

// Tally describes a group's sorted values, less the NULLs. There is at least one.
type Tally struct {
	Count     int64
	Commonest int64 // the first place of the value that occurs most, or of the first such value
}

// Accumulator holds one function's state for each of some groups, which are numbered from 0. It belongs to one
// goroutine. The vectors that it is given are flat, have a row for each of groups, and are valid only during the call.
// Those that it returns are read-only, and valid until the next call that changes it.
type Accumulator interface {
	// Reserve makes room for so many groups in all, so that Grow need not allocate.
	Reserve(groups int)
	// Grow adds groups that have had no row, until there are so many.
	Grow(groups int)
	// Update takes each row of the arguments into its group. It skips a row in which all arguments are NULL, as that
	// is how FILTER leaves a row out.
	Update(groups []uint32, args []*column.Vector)
	// Merge takes each row of what State returned, in any process, into its group. The result is what updating with the
	// state's own rows would give, beyond rounding.
	Merge(groups []uint32, state []*column.Vector)
	// State returns each group's partial state, in columns of the Function's State types.
	State() ([]*column.Vector, error)
	// Finish returns each group's result. Like State it leaves the states as they are, so more rows may follow.
	Finish() (*column.Vector, error)
	// Size returns the bytes that the groups take.
	Size() int
	// Reset removes all groups, and keeps their memory.
	Reset()
}

// Names returns the names of the functions, in order.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Exists reports whether a function has the name.
func Exists(name string) bool { return functions[name] != nil }

// Bind finds the function for a name and its arguments. Its errors are meant for the query's author.
func Bind(name string, call Call) (Function, error) {
	if !Exists(name) {
		return Function{}, fmt.Errorf("there is no aggregate function %q", name)
	}
	f, err := functions[name](call)
	if err != nil {
		return Function{}, fmt.Errorf("%s %w", name, err)
	}
	return f, nil
}

// OfNoRows returns the result of a step for a group without rows, as one row of each of its columns.
func (f Function) OfNoRows(step Step) ([]*column.Vector, error) {
	if f.New == nil {
		result := column.NewVector(f.Result)
		result.AppendNulls(1)
		return []*column.Vector{result}, nil
	}
	acc := f.New()
	acc.Grow(1)
	return step.Output(acc)
}

// doubles returns the type that each of so many numbers is cast to.
func (c Call) doubles(count int) ([]column.Type, error) {
	switch {
	case len(c.Args) != count && count == 1:
		return nil, errOneArgument
	case len(c.Args) != count:
		return nil, errTwoArguments
	}
	for _, arg := range c.Args {
		if !arg.Kind.IsNumber() && arg.Kind != column.Null {
			return nil, notANumber(arg)
		}
	}
	return slices.Repeat([]column.Type{double}, count), nil
}

func notANumber(t column.Type) error {
	return fmt.Errorf("takes a number, not %s; %w", t, ErrArgumentType)
}

func notSortable(t column.Type) error { return fmt.Errorf("is not supported for values of type %s", t) }
