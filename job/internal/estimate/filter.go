package estimate

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// The shares of rows that are taken to pass a test of which statistics say nothing.
const (
	equalShare   = 0.1
	unknownShare = 0.4
	leastShare   = 1e-9
)

// filtered returns the size of the rows that pass a condition.
func (s Size) filtered(condition *expr.Expr) Size {
	share, byColumn := s.shares(condition)
	size := s.Thinned(share)
	for _, own := range byColumn {
		c := size.Columns[own.id]
		c.Distinct, c.Nulls = max(min(c.Distinct, s.Columns[own.id].Distinct*own.share()), 1), 0
		size.Columns[own.id] = c
	}
	return size
}

// Selectivity returns the share of the rows that pass a condition, which may be nil.
func (s Size) Selectivity(condition *expr.Expr) float64 {
	share, _ := s.shares(condition)
	return share
}

// columnShare is what the terms on one column keep: a part of its range, and of that a share.
type columnShare struct {
	id              expr.ID
	from, to, other float64
}

func (c columnShare) share() float64 { return max((c.to-c.from)*c.other, leastShare) }

func (s Size) shares(condition *expr.Expr) (share float64, byColumn []*columnShare) {
	share = 1
	found := map[expr.ID]*columnShare{}
	for _, term := range condition.Conjuncts() {
		id, isSole := soleColumn(term)
		if !isSole {
			share *= s.termShare(term)
			continue
		}
		own := found[id]
		if own == nil {
			own = &columnShare{id: id, to: 1, other: 1}
			found[id], byColumn = own, append(byColumn, own)
		}
		if from, to, isRange := s.rangeOf(term); isRange {
			own.from, own.to = max(own.from, from), min(own.to, to)
		} else {
			own.other *= s.termShare(term)
		}
	}
	for _, own := range byColumn {
		share *= own.share()
	}
	return max(share, leastShare), byColumn
}

func soleColumn(term *expr.Expr) (expr.ID, bool) {
	ids := term.AppendColumns(nil)
	for _, id := range ids {
		if id != ids[0] {
			return 0, false
		}
	}
	if len(ids) == 0 {
		return 0, false
	}
	return ids[0], true
}

// rangeOf returns the part of a column's range, between 0 and 1, that a comparison with a constant keeps.
func (s Size) rangeOf(term *expr.Expr) (from, to float64, ok bool) {
	isBelow := term.Op == expr.OpLess || term.Op == expr.OpLessEqual
	if !isBelow && term.Op != expr.OpGreater && term.Op != expr.OpGreaterEqual || term.Args[1].Op != expr.OpConstant {
		return 0, 0, false
	}
	subject, limit := term.Args[0], number(term.Args[1])
	const microsPerDay = 86400e6
	if subject.IsCast() && subject.Args[0].Type.Kind == column.Date && subject.Type.Kind == column.Timestamp {
		subject, limit = subject.Args[0], limit/microsPerDay
	}
	bounds, step := s.Of(subject).Range, 1.0
	if subject.Type.Kind.IsFloat() {
		step = 0
	}
	if bounds == nil {
		return 0, 0, false
	}
	if term.Op == expr.OpLessEqual || term.Op == expr.OpGreater {
		limit += step
	}
	at := min(max((limit-bounds[0])/(bounds[1]-bounds[0]+step), 0), 1)
	if isBelow {
		return 0, at, !math.IsNaN(at)
	}
	return at, 1, !math.IsNaN(at)
}

// number returns a constant as it lies in memory, or NaN if that is no signed number.
func number(constant *expr.Expr) float64 {
	data, t := constant.Value.Data, constant.Type
	switch {
	case constant.Value.Null || t.Kind.IsUnsigned():
	case t.Kind == column.Float32:
		return float64(column.Cast[float32](data)[0])
	case t.Kind == column.Float64:
		return column.Cast[float64](data)[0]
	case t.Width() == 2:
		return float64(column.Cast[int16](data)[0])
	case t.Width() == 4:
		return float64(column.Cast[int32](data)[0])
	case t.Width() == 8:
		return float64(column.Cast[int64](data)[0])
	}
	return math.NaN()
}

func (s Size) termShare(term *expr.Expr) float64 {
	const leastNulls, leastNegated = 0.01, 0.05
	switch term.Op {
	case expr.OpOr:
		sum := 0.0
		for _, branch := range term.Args {
			sum += s.Selectivity(branch)
		}
		return min(sum, 0.9)
	case expr.OpConstant:
		if term.Equal(expr.Bool(true)) {
			return 1
		}
		return 0
	case expr.OpNot:
		return max(1-s.Selectivity(term.Args[0]), leastNegated)
	case expr.OpIsNull:
		if nulls := s.Of(term.Args[0]).Nulls; nulls > 0 {
			return max(nulls, leastNulls)
		}
		return equalShare
	case expr.OpIsNotNull:
		return max(1-s.Of(term.Args[0]).Nulls, leastNegated)
	case expr.OpEqual, expr.OpNotDistinct, expr.OpIn:
		return min(float64(len(term.Args)-1)*s.valueShare(term.Args[0], term.Args[1]), 0.9)
	case "<>":
		return max(1-s.valueShare(term.Args[0], term.Args[1]), unknownShare)
	case "like", "ilike":
		return equalShare
	}
	return unknownShare
}

// valueShare returns how many rows have a subject that equals a value.
func (s Size) valueShare(subject, value *expr.Expr) float64 {
	c := s.Of(subject)
	if subject.Op != expr.OpColumn && !subject.IsCast() || value.Op != expr.OpConstant || !c.Counted && c.Range == nil {
		return equalShare
	}
	return 1 / max(c.Distinct, 1)
}
