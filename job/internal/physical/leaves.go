package physical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// leaf is the part of a node that has no input.
type leaf struct{ takesAnyRows }

// Inputs implements Node.
func (leaf) Inputs() []Node { return nil }

// Scan reads splits of a table.
type Scan struct {
	leaf
	logical.Result
	Table  string         `json:"table"`
	Fields []int          `json:"fields,omitempty"` // each column's position in the table
	Bounds []column.Bound `json:"bounds,omitempty"` // outside which it may skip rows
	Whole  bool           `json:"whole,omitempty"`  // it must read every row, as they are counted
}

// WithInputs implements Node.
func (n *Scan) WithInputs(...Node) Node { return n }

func (n *Scan) provides() properties { return properties{direct: !n.Whole} }

func (n *Scan) describe(d describer) string {
	var bounded []expr.ID
	for _, bound := range n.Bounds {
		bounded = append(bounded, n.Out[bound.Column].ID)
	}
	return fmt.Sprintf("scan %s: %d of %d columns", n.Table, len(n.Fields), len(d.tables[n.Table].Columns)) +
		d.List(", skipping data by ", logical.Among(n.Out, bounded))
}

// Read returns rows that earlier stages wrote.
type Read struct {
	leaf
	Shuffle *Shuffle `json:"shuffle"`

	result logical.ResultID
}

// Columns implements Node.
func (n *Read) Columns() []logical.Column { return n.Shuffle.Columns }

// WithInputs implements Node.
func (n *Read) WithInputs(...Node) Node { return n }

func (n *Read) provides() properties {
	s := n.Shuffle
	switch {
	case s.Spread || s.ByRuns:
		return properties{}
	case len(s.Order) > 0:
		return properties{order: s.Order, sortedWithin: s.Keys}
	}
	keys := make(partitioning, len(s.Keys))
	for i, key := range s.Keys {
		keys[i] = partitionKey{[]expr.ID{key.ID}, s.KeepUnmatched && slices.Contains(s.Strict, key)}
	}
	return properties{serial: len(keys) == 0, partitionings: []partitioning{keys}}
}

func (n *Read) describe(describer) string { return "read " + strings.Join(n.Shuffle.Holders(), ", ") }
