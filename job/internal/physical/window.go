package physical

import (
	"slices"

	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// Window computes window functions over sorted rows.
type Window struct {
	Unary
	logical.Result
	logical.Windowing
}

// WithInputs implements Node.
func (n Window) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

// requires sorts by the keys too, which parts those that have the same hash.
func (n Window) requires(int) requirement {
	order := make([]logical.SortKey, len(n.Keys))
	for i, key := range n.Keys {
		order[i].Column = key
	}
	return sorted{within: n.Keys, order: append(order, n.Order...)}
}

func (n Window) provides() properties {
	p := n.Input.provides()
	return properties{serial: p.serial || len(n.Keys) == 0, order: p.order, sortedWithin: p.sortedWithin}
}

func (n Window) describe(d describer) string {
	return "window" + d.List(" by ", n.Keys) + d.List(" in order of ", logical.SortColumns(n.Order))
}

// Number is row_number() OVER (), in many tasks. Each piece is some whole runs, and so is known to follow so many rows.
type Number struct {
	Unary
	Out logical.Column `json:"out"`
}

// Columns implements Node.
func (n Number) Columns() []logical.Column { return append(slices.Clip(n.Input.Columns()), n.Out) }

// WithInputs implements Node.
func (n Number) WithInputs(inputs ...Node) Node { n.Input = inputs[0]; return &n }

func (Number) requires(int) requirement { return wholeRuns{} }

func (Number) provides() properties { return properties{} }

func (Number) describe(describer) string { return "number the rows" }

// wholeRuns requires a Read whose pieces are whole runs.
type wholeRuns struct{}

func (wholeRuns) metBy(input Node) bool {
	read, ok := input.(*Read)
	return ok && read.Shuffle.ByRuns
}

func (wholeRuns) arrangement() Arrangement { return Arrangement{ByRuns: true} }

func (p *planner) window(n *logical.Window, input Node) part {
	onlyNumbers := len(n.Keys)+len(n.Order) == 0 && len(n.Calls) == 1 && n.Calls[0].Function == logical.RowNumber
	if !onlyNumbers || input.provides().serial {
		window := &Window{Unary{input}, n.Result, n.Windowing}
		if !window.requires(0).metBy(input) {
			window.Input = withShortlist(input, n.Keys, n.Order, n.Top)
		}
		return p.enforce(n, window)
	}
	planned := p.enforce(n, &Number{Unary{input}, n.Calls[0].Out})
	if planned.node != nil {
		planned.node = rename(planned.node, n.Out, n.Out)
	}
	return planned
}

// runPieces puts consecutive runs into pieces.
func runPieces(runs []shuffle.Run, rowBytes float64, pieceBytes int64) []weighted {
	pieces, before := []weighted{{}}, int64(0)
	for i, first := 0, 0; i < len(runs); i++ {
		if pieces[len(pieces)-1].bytes >= float64(pieceBytes) {
			pieces, first = append(pieces, weighted{Piece: Piece{RowsBefore: before}}), i
		}
		last := &pieces[len(pieces)-1]
		last.Runs, last.bytes = map[int][2]int{0: {first, i + 1}}, last.bytes+rowBytes*float64(runs[i].Rows)
		before += runs[i].Rows
	}
	return pieces
}
