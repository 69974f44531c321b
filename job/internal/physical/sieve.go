package physical

import (
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/tree"
)

// Sieve drops rows of a scan that some later join would, as their keys are not among those of its other side. It may
// let any others pass.
type Sieve struct {
	Sides []Node      `json:"-"` // the scan, and then a Read for each test
	Tests []SieveTest `json:"tests"`
}

// SieveTest looks a column of the scan up among the values of a column of a Read.
type SieveTest struct {
	Column logical.Column `json:"column"`
	Source logical.Column `json:"source"`
	// Bytes is the size of the set. With a Range it has a bit for each integer, and without it is a Bloom filter.
	Bytes int64     `json:"bytes"`
	Range *Extremes `json:"range,omitempty"`
}

// Inputs implements Node.
func (n Sieve) Inputs() []Node { return n.Sides }

// WithInputs implements Node.
func (n Sieve) WithInputs(inputs ...Node) Node { n.Sides = inputs; return &n }

// Columns implements Node.
func (n Sieve) Columns() []logical.Column { return n.Sides[0].Columns() }

func (Sieve) requires(input int) requirement {
	if input == 0 {
		return nil
	}
	return replicated{}
}

func (Sieve) provides() properties { return properties{} }

func (n Sieve) describe(d describer) string {
	var tests []string
	for _, test := range n.Tests {
		tests = append(tests, d.Names[test.Column.ID]+" in "+d.Names[test.Source.ID])
	}
	return "sieve " + strings.Join(tests, ", ")
}

// IsSieved reports whether a sieve may have dropped some of a node's rows.
func IsSieved(n Node) bool {
	isMarked := func(read *Read) bool { return read.Shuffle.Sieved }
	return len(tree.All[*Sieve](n)) > 0 || slices.ContainsFunc(StreamedReads(n), isMarked)
}
