package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// PartOf returns the struct or the list that e is just one part of, and that part's index among its type's Fields. For
// any other e, it returns nil.
func (e *Expr) PartOf() (holder *Expr, index int) {
	switch {
	case e.Op == opElement:
		return e.Args[0], 0
	case e.Op != opField:
		return nil, 0
	case e.Args[1].Type == varchar:
		return e.Args[0], e.Args[0].Type.FieldIndex(string(e.Args[1].Value.Data))
	}
	return e.Args[0], int(valueOf[int64](e.Args[1])) - 1
}

// IgnoresParts reports whether e's value is the same whatever fields the structs in its arguments have.
func (e *Expr) IgnoresParts() bool {
	return slices.Contains([]string{OpIsNull, OpIsNotNull, "array_length"}, e.Op)
}

// Narrowed returns e for columns whose structs lack fields that it doesn't use. e may be nil.
func (e *Expr) Narrowed(types map[ID]column.Type) *Expr {
	if e == nil {
		return nil
	}
	if t, found := types[e.Column]; found {
		return Column(e.Column, t)
	}
	changed := *e
	changed.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		changed.Args[i] = arg.Narrowed(types)
	}
	if holder, index := changed.PartOf(); holder != nil {
		changed.Type = holder.Type.Fields()[index].Type
	}
	return &changed
}
