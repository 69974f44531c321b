package expr

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon/tenon/job/internal/column"
)

// A junction times its terms in its first batches, and then in one of every so many.
const (
	firstTimedBatches = 4
	timedBatchPeriod  = 32
)

// junction is the filter of an AND or an OR. Each term sees only the rows that those before it left open.
//
// Terms that cannot fail are put in the order of their time for each row that they decide. One that can fail keeps its
// place, and no other passes it, so it sees the same rows as in the written order.
type junction struct {
	terms       []junctionTerm
	isOr        bool
	batches     int
	open, tried rowSet
}

type junctionTerm struct {
	filter         filter
	stretch        int     // terms move only among those of the same stretch
	nanos, decided float64 // of recent batches
}

func compileJunction(op string, terms []*Expr, layout []ID) (filter, error) {
	j, stretch := &junction{isOr: op == OpOr}, 0
	for _, term := range groupByColumn(op, groupBySubject(op, terms)) {
		f, err := compileFilter(term, layout)
		if err != nil {
			return nil, err
		}
		barrier := int(bit(term.CanFail()))
		j.terms = append(j.terms, junctionTerm{filter: f, stretch: stretch + barrier})
		stretch += 2 * barrier
	}
	if len(j.terms) == 1 {
		return j.terms[0].filter, nil
	}
	return j.keep, nil
}

// groupByColumn makes one term of those on the same column, which may then be one range, one set or one truth table.
// It moves no term past one that can fail.
func groupByColumn(op string, terms []*Expr) []*Expr {
	var groups [][]*Expr
	groupOf := map[ID]int{}
	for _, term := range terms {
		id, _ := term.soleColumn()
		if term.CanFail() {
			id, groupOf = 0, map[ID]int{}
		}
		if at, ok := groupOf[id]; ok && id != 0 {
			groups[at] = append(groups[at], term)
		} else {
			groupOf[id], groups = len(groups), append(groups, []*Expr{term})
		}
	}
	if len(groups) == 1 && len(terms) > 1 {
		return mergeTerms(op, terms)
	}
	grouped := make([]*Expr, len(groups))
	for i, group := range groups {
		grouped[i] = connect(op, group)
	}
	return grouped
}

// mergeTerms takes terms on one column. It joins an AND's bounds, or makes one list of an OR's many equalities.
func mergeTerms(op string, terms []*Expr) []*Expr {
	merges := func(term *Expr) bool {
		if op == OpAnd {
			_, _, ok := boundsOf(term)
			return ok
		}
		return (term.Op == OpEqual || term.Op == OpIn) && term.Args[0].Op == OpColumn &&
			every(term.Args[1:], (*Expr).isValue)
	}
	var merged, others []*Expr
	for _, term := range terms {
		if merges(term) {
			merged = append(merged, term)
		} else {
			others = append(others, term)
		}
	}
	switch {
	case op == OpAnd && len(merged) > 1:
		return append(others, And(merged...))
	case op == OpOr && len(merged) > longList:
		list := &Expr{Op: OpIn, Type: boolean, Args: []*Expr{merged[0].Args[0]}}
		for _, term := range merged {
			list.Args = append(list.Args, term.Args[1:]...)
		}
		return append(others, list)
	}
	return terms
}

func (j *junction) keep(b *column.Batch, rows rowSet) error {
	timed := j.batches < firstTimedBatches || j.batches%timedBatchPeriod == 0
	j.batches++
	open := rows
	if j.isOr {
		open = j.open.assign(rows)
	}
	for i := 0; i < len(j.terms) && !open.isEmpty(); i++ {
		apply := j.apply
		if timed {
			apply = j.applyTimed
		}
		if err := apply(&j.terms[i], b, open); err != nil {
			return err
		}
	}
	if j.isOr {
		rows.remove(open)
	}
	if timed {
		slices.SortStableFunc(j.terms, func(a, b junctionTerm) int {
			return cmp.Or(cmp.Compare(a.stretch, b.stretch), cmp.Compare(b.yield(), a.yield()))
		})
	}
	return nil
}

// apply removes the rows that a term decides.
func (j *junction) apply(term *junctionTerm, b *column.Batch, open rowSet) error {
	if !j.isOr {
		return term.filter(b, open)
	}
	err := term.filter(b, j.tried.assign(open))
	open.remove(j.tried)
	return err
}

func (j *junction) applyTimed(term *junctionTerm, b *column.Batch, open rowSet) error {
	before, start := open.count(), time.Now()
	err := j.apply(term, b, open)
	term.nanos = term.nanos/4 + float64(time.Since(start))
	term.decided = term.decided/4 + float64(before-open.count())
	return err
}

func (t *junctionTerm) yield() float64 { return t.decided / (t.nanos + 1) }
