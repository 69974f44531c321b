package expr

import (
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// node evaluates one expression. Its result is read-only, in any encoding, and valid until the next call.
type node interface {
	eval(b *column.Batch) (*column.Vector, error)
}

// Program evaluates expressions over batches, for one goroutine.
type Program struct {
	steps, nodes []node
	extended     column.Batch // the input, and the results of the steps
	out          column.Batch

	exprs  []*Expr
	layout []ID
}

// Compile prepares expressions for batches whose columns have the IDs in layout.
func Compile(exprs []*Expr, layout []ID) (*Program, error) {
	p := &Program{exprs: exprs, layout: layout, out: column.Batch{Columns: make([]*column.Vector, len(exprs))}}
	steps, rewritten, extended := share(exprs, layout)
	nodes, err := compileAll(slices.Concat(steps, rewritten), extended)
	if err != nil {
		return nil, err
	}
	p.steps, p.nodes = nodes[:len(steps)], nodes[len(steps):]
	p.extended.Columns = make([]*column.Vector, len(extended))
	return p, nil
}

// Eval returns a column for each expression. They are read-only, may be b's own, and are valid until the next call.
// They are flat if all of b's are.
func (p *Program) Eval(b *column.Batch) (*column.Batch, error) {
	p.out.Rows, p.extended.Rows = b.Rows, b.Rows
	copy(p.extended.Columns, b.Columns)
	err := evalAll(p.extended.Columns[len(p.layout):], p.steps, &p.extended)
	if err == nil {
		err = evalAll(p.out.Columns, p.nodes, &p.extended)
	} else if written, faulty := compileAll(p.exprs, p.layout); faulty == nil {
		err = evalAll(p.out.Columns, written, b) // In the written order, another error may come first.
	}
	if err != nil {
		return nil, err
	}
	return &p.out, nil
}

func compileAll(exprs []*Expr, layout []ID) (nodes []node, err error) {
	nodes = make([]node, len(exprs))
	for i := 0; i < len(exprs) && err == nil; i++ {
		nodes[i], err = compile(exprs[i], layout)
	}
	return nodes, err
}

func evalAll(results []*column.Vector, nodes []node, b *column.Batch) (err error) {
	for i := 0; i < len(nodes) && err == nil; i++ {
		results[i], err = nodes[i].eval(b)
	}
	return err
}

func compile(e *Expr, layout []ID) (node, error) {
	switch e.Op {
	case OpColumn:
		position, err := positionOf(e.Column, layout)
		return columnNode(position), err
	case OpConstant:
		return &constantNode{value: e.Value, size: e.Value.Size(), copies: column.NewVector(e.Type)}, nil
	}
	n, err := compileOperation(e, layout)
	if err != nil {
		return nil, err
	}
	return onDictionaries(n, e, layout), nil
}

func compileOperation(e *Expr, layout []ID) (node, error) {
	switch f := functions[e.Op]; {
	case f.special != nil:
		return f.special(e, layout)
	case f.kernel != nil:
		run, err := f.kernel(e)
		if fault.IsInvalid(err) { // Call has checked the query's own constants, and no row may meet the planner's.
			run = failing(err)
		} else if err != nil {
			return nil, err
		}
		return newCall(e, e.Args, layout, run)
	}
	return nil, fmt.Errorf("compile: unknown operation %q", e.Op)
}

// failing is a kernel that fails at any row whose result is not NULL already.
func failing(err error) kernel {
	return func(c *call) error {
		if slices.Contains(c.nullFlags(), false) {
			return err
		}
		c.out.AppendNulls(c.rows)
		return nil
	}
}

func positionOf(id ID, layout []ID) (int, error) {
	position := slices.Index(layout, id)
	if position < 0 {
		return 0, fmt.Errorf("compile: column %d is not among %v", id, layout)
	}
	return position, nil
}

type columnNode int

func (n columnNode) eval(b *column.Batch) (*column.Vector, error) { return b.Columns[n], nil }

// constantNode repeats its value once for all batches, so that kernels need no variants for constants.
type constantNode struct {
	value  column.Scalar
	size   int
	copies *column.Vector
	view   column.Vector
}

func (n *constantNode) eval(b *column.Batch) (*column.Vector, error) {
	if n.size > maxGrowthPerRow && n.size*b.Rows > maxGrowth {
		return nil, fault.Invalidf("a constant of %d bytes %s", n.size, tooMuchText)
	}
	if missing := b.Rows - n.copies.Len; missing > 0 {
		n.copies.AppendScalar(n.value, missing)
	}
	n.view = n.copies.View(0, b.Rows)
	return &n.view, nil
}

// onceNode gives a kernel a constant string as a single row, which bytesAt reads for every row.
type onceNode struct{ value *column.Vector }

func (n onceNode) eval(*column.Batch) (*column.Vector, error) { return n.value, nil }

// repeatNode gives a constant to a kernel that takes any encoding.
type repeatNode struct {
	value    *column.Vector
	repeated column.Vector
}

func (n *repeatNode) eval(b *column.Batch) (*column.Vector, error) {
	n.repeated.SetConstant(n.value, b.Rows)
	return &n.repeated, nil
}

func bytesAt(v *column.Vector, row int) []byte { return v.Bytes(min(row, v.Len-1)) }

// partial evaluates an expression for some of a batch's rows, and raises no error for the others.
type partial struct {
	node      node
	positions []int // of the columns that it reads
	inputs    column.Batch
	selected  column.Batch
	free      bool // evaluating all rows costs nothing
	safe      bool // evaluating all rows cannot fail
	sequence  sequence
}

func newPartial(e *Expr, layout []ID) (*partial, error) {
	ids := e.AppendColumns(nil)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	p := &partial{positions: make([]int, len(ids)), safe: !e.CanFail()}
	p.free = e.Op == OpColumn || e.isConstant() && e.Type.Width() > 0
	p.inputs.Columns = make([]*column.Vector, len(ids))
	var err error
	for i, id := range ids {
		p.positions[i], err = positionOf(id, layout)
		if err != nil {
			return nil, err
		}
	}
	p.node, err = compile(e, ids)
	return p, err
}

// takesAll reports whether evaluating all of a batch's rows is the better way to some of them.
func (p *partial) takesAll(wanted, rows int) bool {
	return p.free || wanted == rows || p.safe && wanted > rows/2
}

func (p *partial) read(b *column.Batch) *column.Batch {
	p.inputs.Rows = b.Rows
	for i, position := range p.positions {
		p.inputs.Columns[i] = b.Columns[position]
	}
	return &p.inputs
}

func (p *partial) evalAll(b *column.Batch) (*column.Vector, error) { return p.node.eval(p.read(b)) }

// evalRows takes ascending rows. The value for rows[i] is at v's row at[i]. v may be encoded, and then
// depends on rows.
func (p *partial) evalRows(b *column.Batch, rows []uint32) (v *column.Vector, at []uint32, err error) {
	if p.takesAll(len(rows), b.Rows) {
		v, err = p.evalAll(b)
		return v, rows, err
	}
	p.selected.SetSelection(p.read(b), rows)
	v, err = p.node.eval(&p.selected)
	return v, p.sequence.first(len(rows)), err
}

// sequence holds 0, 1, 2 and so on.
type sequence []uint32

func (s *sequence) first(count int) []uint32 {
	for len(*s) < count {
		*s = append(*s, uint32(len(*s)))
	}
	return (*s)[:count]
}
