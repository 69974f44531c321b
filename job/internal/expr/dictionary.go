package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// The results for a dictionary are kept only if they are small: in all, as no account holds them, and each, as any
// may be repeated in every row of a batch.
const (
	maxEntryResultsBytes = column.BatchBytes / 4
	maxEntryResultBytes  = column.BatchBytes / column.BatchRows
)

// dictionaryNode evaluates an expression of one column once for a constant, and once for each entry of a dictionary.
//
// It goes row by row until that pays. It goes on that way if any entry fails, since only an entry that a row uses may
// raise an error.
type dictionaryNode struct {
	rowByRow   node
	position   int
	resultType column.Type
	*entryResults
}

// entryResults is the state of a dictionaryNode that has met an encoded column.
type entryResults struct {
	dictionaryUse
	results *column.Dictionary // for source's entries, and then for NULL unless that gives NULL

	inputs  column.Batch
	indices []uint32
	out     column.Vector
}

// dictionaryUse tells when to compute something for all of a dictionary's entries: once more rows than that have
// used it, or used the one before it. So the entries never take more work than twice what the rows would.
type dictionaryUse struct {
	source           *column.Dictionary
	rows, rowsBefore int
	paid             bool
}

// startsToPay counts some rows, and is true at most once for a dictionary.
func (u *dictionaryUse) startsToPay(d *column.Dictionary, rows int) bool {
	if d != u.source {
		*u = dictionaryUse{source: d, rowsBefore: u.rows}
	}
	u.rows += rows
	if u.paid || max(u.rows, u.rowsBefore) <= d.Values.Len {
		return false
	}
	u.paid = true
	return true
}

// entriesAtOnce returns how many of a dictionary's entries make a batch.
func entriesAtOnce(entries *column.Vector) int {
	if entries.Size() <= column.BatchBytes {
		return column.BatchRows
	}
	return min(column.BatchRows, 1+column.BatchBytes/(1+entries.WidestValue()))
}

// soleColumn returns the one column that e reads. It reports false if there are several, and returns 0 for none.
func (e *Expr) soleColumn() (ID, bool) {
	id := e.Column
	for _, arg := range e.Args {
		other, ok := arg.soleColumn()
		if !ok || id != 0 && other != 0 && id != other {
			return 0, false
		}
		id = max(id, other)
	}
	return id, true
}

// isWordArithmetic reports whether computing e for a row is cheaper than fetching its result.
func (e *Expr) isWordArithmetic() bool {
	if !isExact(e.Type.Kind) || !isWord(e.Type) || e.Type.Kind.IsUnsigned() {
		return false
	}
	widens := e.Op == OpCast && e.Type.Width() == 8 && e.Args[0].Type.Scale <= e.Type.Scale
	operates := len(e.Args) == 2 && (e.Op == "+" || e.Op == "-" || e.Op == "*")
	return len(e.Args) == 0 || (widens || operates) && every(e.Args, (*Expr).isWordArithmetic)
}

// onDictionaries wraps e's node in a dictionaryNode, if e reads one column and that can pay.
func onDictionaries(n node, e *Expr, layout []ID) node {
	id, ok := e.soleColumn()
	if !ok || id == 0 || e.isWordArithmetic() || e.IsVolatile() {
		return n
	}
	return &dictionaryNode{rowByRow: n, position: slices.Index(layout, id), resultType: e.Type}
}

func (n *dictionaryNode) eval(b *column.Batch) (*column.Vector, error) {
	v := b.Columns[n.position]
	if b.Rows < 2 || v.Encoding() == column.Flat || v.Encoding() == column.Selected {
		return n.rowByRow.eval(b)
	}
	if n.entryResults == nil {
		n.entryResults = new(entryResults)
		n.inputs.Columns = make([]*column.Vector, n.position+1)
	}
	if v.Encoding() == column.Constant {
		if result := n.evalValues(v.Base()); result != nil {
			n.out.SetConstant(result, b.Rows)
			return &n.out, nil
		}
	} else if n.prepare(v.Dictionary(), b.Rows) {
		return n.lookUp(v), nil
	}
	return n.rowByRow.eval(b)
}

// evalValues returns the flat results for some values of the column, or nil if any fails or is too large.
func (n *dictionaryNode) evalValues(values *column.Vector) *column.Vector {
	n.inputs.Rows, n.inputs.Columns[n.position] = values.Len, values
	results, err := n.rowByRow.eval(&n.inputs)
	if err != nil || results.WidestValue() > maxEntryResultBytes {
		return nil
	}
	return results.Flat()
}

// prepare reports whether the results for a dictionary are there.
func (n *dictionaryNode) prepare(d *column.Dictionary, rows int) bool {
	if d != n.source {
		n.results = nil
	}
	if n.startsToPay(d, rows) && d.Values.Len*n.resultType.Width() <= maxEntryResultsBytes {
		n.results = n.evalEntries(d.Values)
	}
	return n.results != nil
}

func (n *dictionaryNode) evalEntries(entries *column.Vector) *column.Dictionary {
	all, step := column.NewVector(n.resultType), entriesAtOnce(entries)
	for from := 0; from < entries.Len; from += step {
		results := n.evalValues(new(entries.View(from, min(from+step, entries.Len))))
		if results == nil || all.Size()+results.Size() > maxEntryResultsBytes {
			return nil
		}
		all.AppendRange(results, 0, results.Len)
	}
	null := column.NewVector(entries.Type)
	null.AppendNulls(1)
	forNull := n.evalValues(null)
	if forNull == nil {
		return nil
	}
	if !forNull.IsNull(0) {
		all.AppendScalar(forNull.Scalar(0), 1)
	}
	return &column.Dictionary{Values: all}
}

func (r *entryResults) lookUp(v *column.Vector) *column.Vector {
	indices, nulls := v.Indices(), v.Nulls
	if len(nulls) > 0 && r.results.Values.Len > r.source.Values.Len {
		forNull := uint32(r.results.Values.Len - 1)
		r.indices = column.Sized(r.indices, v.Len)
		for row, null := range flags(v.Nulls) {
			r.indices[row] = max(indices[row], uint32(null)*forNull)
		}
		indices, nulls = r.indices, nil
	}
	r.out.SetDictionary(r.results, indices, nulls)
	return &r.out
}
