package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// subjectOf returns the one operation whose value a condition compares with constants, or else nil.
func subjectOf(term *Expr) *Expr {
	if term.Op == OpAnd || term.Op == OpOr {
		subject := subjectOf(term.Args[0])
		if subject == nil || !every(term.Args[1:], func(arg *Expr) bool { return subject.Equal(subjectOf(arg)) }) {
			return nil
		}
		return subject
	}
	isPlain := func(arg *Expr) bool { return arg.isValue() && !arg.CanFail() }
	if _, compares := comparisons[term.Op]; !compares && term.Op != OpIn || len(term.Args[0].Args) == 0 ||
		!every(term.Args[1:], isPlain) || term.Args[0].IsVolatile() {
		return nil
	}
	return term.Args[0]
}

func withSubject(term, subject *Expr) *Expr {
	args := slices.Clone(term.Args)
	if term.Op == OpAnd || term.Op == OpOr {
		for i, arg := range args {
			args[i] = withSubject(arg, subject)
		}
	} else {
		args[0] = subject
	}
	return &Expr{Op: term.Op, Type: term.Type, Args: args}
}

// groupBySubject makes one term of neighbours that have the same subject, which is then computed once.
func groupBySubject(op string, terms []*Expr) (grouped []*Expr) {
	for len(terms) > 0 {
		subject, count := subjectOf(terms[0]), 1
		for subject != nil && count < len(terms) && subject.Equal(subjectOf(terms[count])) {
			count++
		}
		grouped, terms = append(grouped, connect(op, terms[:count])), terms[count:]
	}
	return grouped
}

// computedFilter computes an expression, and tests a batch of its values alone.
type computedFilter struct {
	value            *partial
	test             filter
	values           column.Batch
	list, passedList rowList
	passed           rowSet
}

func compileComputed(e *Expr, test filter, layout []ID) (filter, error) {
	value, err := newPartial(e, layout)
	f := &computedFilter{value: value, test: test, values: column.Batch{Columns: make([]*column.Vector, 1)}}
	return f.keep, err
}

func (f *computedFilter) keep(b *column.Batch, rows rowSet) (err error) {
	if f.value.takesAll(rows.count(), b.Rows) {
		f.values.Rows = b.Rows
		if f.values.Columns[0], err = f.value.evalAll(b); err != nil {
			return err
		}
		return f.test(&f.values, rows)
	}
	listed := f.list.of(rows, b.Rows)
	f.values.Rows = len(listed)
	if f.values.Columns[0], _, err = f.value.evalRows(b, listed); err != nil {
		return err
	}
	err = f.test(&f.values, f.passed.fill(len(listed)))
	clear(rows)
	for _, i := range f.passedList.of(f.passed, len(listed)) {
		rows[listed[i]/blockRows] |= 1 << (listed[i] % blockRows)
	}
	return err
}
