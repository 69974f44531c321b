package expr

import "github.com/tenon/tenon/job/internal/column"

// choiceNode is a CASE or a COALESCE. Each branch sees only the rows that those before it left open.
//
// Values of a fixed width go straight to their rows. Others pile up in the order of the branches, and one gather puts
// them in the order of the rows.
type choiceNode struct {
	branches    []branch
	skipsNulls  bool
	open, taken rowSet
	list        rowList
	places      []uint32 // of each row's value in the pile, or in a branch's base
	pile, out   *column.Vector

	keptRows, keptAt []uint32
}

type branch struct {
	when filter
	then *partial
}

func compileChoice(e *Expr, layout []ID) (node, error) {
	n := &choiceNode{skipsNulls: e.Op == opCoalesce, pile: column.NewVector(e.Type), out: column.NewVector(e.Type)}
	for args := e.Args; len(args) > 0; args = args[1:] {
		var condition *Expr
		switch {
		case len(args) == 1:
		case e.Op == opCase:
			condition, args = args[0], args[1:]
		case args[0].Op == OpColumn:
			condition = &Expr{Op: OpIsNotNull, Type: boolean, Args: args[:1]}
		}
		when, err := compileJunction(OpAnd, condition.Conjuncts(), layout)
		if err != nil {
			return nil, err
		}
		then, err := newPartial(args[0], layout)
		if err != nil {
			return nil, err
		}
		n.branches = append(n.branches, branch{when, then})
	}
	return n, nil
}

func (n *choiceNode) eval(b *column.Batch) (*column.Vector, error) {
	n.pile.Reset()
	n.out.Reset()
	n.places = column.Sized(n.places, b.Rows)
	open := n.open.fill(b.Rows)
	for i := 0; i < len(n.branches) && !open.isEmpty(); i++ {
		branch, isLast := n.branches[i], i == len(n.branches)-1
		if isLast && n.out.Len > 0 && branch.then.free {
			break // startResult has put it in place.
		}
		if err := branch.when(b, n.taken.assign(open)); err != nil {
			return nil, err
		}
		rows := n.list.of(n.taken, b.Rows)
		if len(rows) == 0 {
			continue
		}
		v, at, err := branch.then.evalRows(b, rows)
		if err != nil {
			return nil, err
		}
		retriesNulls := n.skipsNulls && len(v.Nulls) > 0 && !isLast
		if len(rows) == b.Rows && !retriesNulls && n.out.Len == 0 {
			return v, nil
		}
		if retriesNulls {
			rows, at = n.dropNulls(v, rows, at)
		}
		open.remove(n.taken)
		if err := n.place(b, v, rows, at); err != nil {
			return nil, err
		}
	}
	if n.pile.Len > 0 {
		n.out.Gather(n.pile, n.places)
	}
	return n.out, nil
}

// dropNulls takes the rows whose value is NULL out of those taken.
func (n *choiceNode) dropNulls(v *column.Vector, rows, at []uint32) (keptRows, keptAt []uint32) {
	n.keptRows, n.keptAt = column.Sized(n.keptRows, len(rows)), column.Sized(n.keptAt, len(rows))
	nulls, kept := flags(v.Nulls), 0
	for i, row := range rows {
		null := nulls[at[i]]
		n.keptRows[kept], n.keptAt[kept] = row, at[i]
		n.taken[row/blockRows] &^= uint64(null) << (row % blockRows)
		kept += int(null ^ 1)
	}
	return n.keptRows[:kept], n.keptAt[:kept]
}

// place makes v's row at[i] the result for rows[i].
func (n *choiceNode) place(b *column.Batch, v *column.Vector, rows, at []uint32) error {
	if v.Type.Width() == 0 {
		for i, row := range rows {
			n.places[row] = uint32(n.pile.Len + i)
		}
		n.pile.AppendRows(v, at)
		return nil
	}
	if n.out.Len == 0 {
		if err := n.startResult(b); err != nil {
			return err
		}
	}
	if len(v.Nulls) > 0 {
		scatter(n.out.NullFlags(), rows, v.Nulls, at)
	} else if nulls := n.out.Nulls; len(nulls) > 0 {
		for _, row := range rows {
			nulls[row] = false
		}
	}
	if v.Encoding() != column.Flat {
		indices, inBase := v.Indices(), n.places[:len(at)]
		for i, row := range at {
			inBase[i] = indices[row]
		}
		v, at = v.Base(), inBase
	}
	scatterValues(n.out, rows, v, at)
	return nil
}

// startResult gives the result its rows. If the last branch costs nothing, they have its values, as one copy is
// cheaper than placing them.
func (n *choiceNode) startResult(b *column.Batch) error {
	last := n.branches[len(n.branches)-1].then
	if !last.free {
		column.Resize[byte](n.out, b.Rows)
		return nil
	}
	v, err := last.evalAll(b)
	if err == nil {
		n.out.AppendRange(v, 0, b.Rows)
	}
	return err
}

func scatterValues(dst *column.Vector, rows []uint32, src *column.Vector, at []uint32) {
	switch dst.Type.Width() {
	case 1:
		scatter(dst.Data, rows, src.Data, at)
	case 2:
		scatter(column.Values[uint16](dst), rows, column.Values[uint16](src), at)
	case 4:
		scatter(column.Values[uint32](dst), rows, column.Values[uint32](src), at)
	case 8:
		scatter(column.Values[uint64](dst), rows, column.Values[uint64](src), at)
	default:
		scatter(column.Values[int128](dst), rows, column.Values[int128](src), at)
	}
}

//go:noinline
func scatter[T column.Fixed](dst []T, rows []uint32, src []T, at []uint32) {
	at = at[:len(rows)]
	for i, row := range rows {
		dst[row] = src[at[i]]
	}
}
