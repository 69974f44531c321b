package optimize

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/estimate"
	"github.com/tenon/tenon/job/internal/expr"
)

// mostSearched is the number of parts up to which every order is tried. The work grows as three to that power.
const mostSearched = 10

func (s partSet) count() int { return bits.OnesCount64(uint64(s)) }
func (s partSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// joinTree is one way to join some parts.
type joinTree struct {
	parts       partSet
	sides       [2]*joinTree // nil for a single part
	rows, width float64
	// keyless counts its joins that have no key, and twice those without any condition. Fewer beat any cost, as an
	// estimate that makes such a join look cheap may be wrong.
	keyless int
	cost    float64
}

func (t *joinTree) compare(other *joinTree) int {
	return cmp.Or(cmp.Compare(t.keyless, other.keyless), cmp.Compare(t.cost, other.cost))
}

// leaves returns a tree for each part. Its width is that of the given columns, which all its joins must carry.
func (g *joinGraph) leaves(carried []expr.ID) []*joinTree {
	leaves := make([]*joinTree, len(g.parts))
	for i, size := range g.sizes {
		leaves[i] = &joinTree{parts: 1 << i, rows: max(size.Rows, 1)}
	}
	for _, id := range carried {
		leaves[g.owners[id]].width += g.sizes[g.owners[id]].Columns[id].Width
	}
	return leaves
}

// bestTree tries every order of a few trees. Of more, it first joins the pairs that give the fewest rows.
func (g *joinGraph) bestTree(trees []*joinTree) *joinTree {
	for len(trees) > mostSearched {
		var best joinTree
		for j, b := range trees {
			for _, a := range trees[:j] {
				t := g.join(a, b, g.rows(a, b))
				t.keyless -= a.keyless + b.keyless
				if best.parts == 0 || cmp.Or(cmp.Compare(t.keyless, best.keyless), cmp.Compare(t.rows, best.rows)) < 0 {
					best = t
				}
			}
		}
		best = g.join(best.sides[0], best.sides[1], best.rows)
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return best.parts.has(t.parts) }), &best)
	}
	best := make([]joinTree, 1<<len(trees)) // by a set of the trees
	for i, t := range trees {
		best[1<<i] = *t
	}
	for set := 3; set < len(best); set++ {
		g.search(best, set)
	}
	return &best[len(best)-1]
}

// search finds the best tree of a set, from those of its subsets.
func (g *joinGraph) search(best []joinTree, set int) {
	var rows float64
	fewestKeyless := 2 * mostParts
	for some := (set - 1) & set; some > set^some; some = (some - 1) & set {
		a, b := &best[some], &best[set^some]
		if a.keyless+b.keyless > fewestKeyless {
			continue
		}
		if keyless := a.keyless + b.keyless + g.keyless(a.parts, b.parts); keyless < fewestKeyless {
			fewestKeyless, rows = keyless, g.rows(a, b)
			best[set] = g.join(a, b, rows)
		} else if t := g.join(a, b, rows); t.compare(&best[set]) < 0 {
			best[set] = t
		}
	}
}

func (g *joinGraph) keyless(a, b partSet) int {
	switch {
	case slices.ContainsFunc(g.classes, func(c *equalClass) bool { return c.links(a, b) }):
		return 0
	case slices.ContainsFunc(g.others, func(t joinTerm) bool { return t.links(a, b) }):
		return 1
	}
	return 2
}

func (g *joinGraph) rows(a, b *joinTree) float64 {
	const mostRows = 1e30
	var keys []estimate.Key
	for _, c := range g.classes {
		if c.links(a.parts, b.parts) {
			keys = append(keys, estimate.Key{c.valuesIn(a.parts), c.valuesIn(b.parts)})
		}
	}
	rows := a.rows * b.rows * estimate.PairShare(keys)
	for _, term := range g.others {
		if term.links(a.parts, b.parts) {
			rows *= term.share
		}
	}
	return min(max(rows, 1), mostRows)
}

// join counts costs in probes of a hash table. The side that the table is built of must also be written and read
// again, and so must the other, if that table is too large to be copied.
func (g *joinGraph) join(a, b *joinTree, rows float64) joinTree {
	const storedRow, bytesPerProbe, mostCopiedBytes = 4, 8, 256 << 20
	stored := func(t *joinTree) float64 { return t.rows * (storedRow + t.width/bytesPerProbe) }
	if stored(a) < stored(b) {
		a, b = b, a
	}
	keyless := g.keyless(a.parts, b.parts)
	cost := a.cost + b.cost + a.rows + stored(b) + rows*(1+b.width/bytesPerProbe/4)
	if stored(b)*bytesPerProbe > mostCopiedBytes {
		cost += stored(a)
	}
	if keyless > 0 {
		cost += a.rows * b.rows
	}
	return joinTree{
		parts: a.parts | b.parts, sides: [2]*joinTree{a, b}, rows: rows, width: a.width + b.width,
		keyless: a.keyless + b.keyless + keyless, cost: cost,
	}
}
