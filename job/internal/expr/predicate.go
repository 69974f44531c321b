package expr

import "github.com/tenon/tenon/job/internal/column"

// Predicate finds the rows in which a condition is true, for one goroutine.
type Predicate struct {
	filter filter
	rows   rowSet
	list   rowList
}

// filter removes from a set of b's rows those in which a condition is not true. It raises no error for other rows.
type filter func(b *column.Batch, rows rowSet) error

// CompilePredicate prepares a condition for batches whose columns have the IDs in layout. A nil condition is true.
func CompilePredicate(condition *Expr, layout []ID) (*Predicate, error) {
	f, err := compileJunction(OpAnd, condition.Conjuncts(), layout)
	if err != nil {
		return nil, err
	}
	return &Predicate{filter: f}, nil
}

// Select returns the rows in ascending order. They are read-only, and valid until the next call.
func (p *Predicate) Select(b *column.Batch) ([]uint32, error) {
	if b.Rows == 0 {
		return nil, nil
	}
	if err := p.filter(b, p.rows.fill(b.Rows)); err != nil {
		return nil, err
	}
	return p.list.of(p.rows, b.Rows), nil
}

func compileFilter(term *Expr, layout []ID) (filter, error) {
	id, _ := term.soleColumn()
	if id == 0 || term.IsVolatile() {
		return compileRowFilter(term, layout)
	}
	position, err := positionOf(id, layout)
	if err != nil {
		return nil, err
	}
	f, err := compileRowFilter(term, layout)
	return onEntries(f, term, position), err
}

func compileRowFilter(term *Expr, layout []ID) (filter, error) {
	if f := compileColumnFilter(term, layout); f != nil {
		return f, nil
	}
	switch subject := subjectOf(term); {
	case subject != nil:
		test, err := compileFilter(withSubject(term, Column(1, subject.Type)), []ID{1})
		if err != nil {
			return nil, err
		}
		return compileComputed(subject, test, layout)
	case term.Op == OpOr:
		return compileJunction(OpOr, term.Args, layout)
	case term.Op == OpAnd && !term.CanFail(): // Within an expression, a term after a NULL one may still fail.
		return compileJunction(OpAnd, term.Conjuncts(), layout)
	}
	return compileComputed(term, rangeFilter(boolean, 0, 1, 0), layout)
}
