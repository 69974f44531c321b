package operator

import "github.com/tenon/tenon/job/internal/column"

// place is where a row stands among the sorted rows.
type place struct {
	partition, number, rank, denseRank int64
}

// rankings holds the window functions that follow from a row's place.
var rankings = map[string]func(place) int64{
	"row_number": func(p place) int64 { return p.number },
	"rank":       func(p place) int64 { return p.rank },
	"dense_rank": func(p place) int64 { return p.denseRank },
}

// ranker adds the columns that follow from each row's place.
type ranker struct {
	streaming
	partitions, ties *changes
	needsTies        bool
	rankings         []func(place) int64
	results          []*column.Vector

	places []place
	last   place
	all    column.Batch
}

func (r *ranker) add(ranking func(place) int64) {
	r.rankings, r.results = append(r.rankings, ranking), append(r.results, column.NewVector(column.Int64.Type()))
}

func (r *ranker) Push(b *column.Batch) error {
	newPartition, newPeers := r.partitions.find(b), []bool(nil)
	if r.needsTies {
		newPeers = r.ties.find(b)
	}
	r.places = column.Sized(r.places, b.Rows)
	at := r.last
	for row := range r.places {
		if at.partition == 0 || newPartition[row] {
			at = place{partition: at.partition + 1}
		}
		at.number++
		if at.number == 1 || r.needsTies && newPeers[row] {
			at.rank, at.denseRank = at.number, at.denseRank+1
		}
		r.places[row] = at
	}
	r.last = at
	for i, ranking := range r.rankings {
		values := column.Resize[int64](r.results[i], b.Rows)
		for row, at := range r.places {
			values[row] = ranking(at)
		}
	}
	return r.next.Push(sideBySide(&r.all, b, r.results...))
}

// changes tells which rows differ from the row before them in some columns.
type changes struct {
	columns        *picker
	last           *column.Batch // the last row so far, if any
	flags          []bool
	rows, suspects []uint32
}

func newChanges(types []column.Type, positions []int) *changes {
	return &changes{columns: newPicker(positions), last: column.NewBatch(typesAt(types, positions))}
}

// find returns a flag for each row, which is valid until the next call.
func (c *changes) find(b *column.Batch) []bool {
	b = c.columns.pick(b).Flat()
	c.flags, c.rows = column.Sized(c.flags, b.Rows), column.Ascending(c.rows, b.Rows)
	clear(c.flags)
	for i, v := range b.Columns {
		c.flags[0] = c.flags[0] || c.last.Rows == 0 || !column.Equal(v, 0, c.last.Columns[i], 0)
		for from := 1; from < b.Rows; from += column.PrefetchRows {
			to := min(from+column.PrefetchRows, b.Rows)
			c.suspects = column.AppendUnequal(c.suspects[:0], v, c.rows[from:to], v, c.rows[from-1:to-1])
			for _, row := range c.suspects {
				c.flags[row] = c.flags[row] || !column.Equal(v, int(row), v, int(row)-1)
			}
		}
	}
	c.last.Reset()
	c.last.AppendRange(b, b.Rows-1, b.Rows)
	return c.flags
}

type numberer struct {
	streaming
	before  *int64
	numbers *column.Vector
	all     column.Batch
}

// NewNumberer adds a column that counts on from a number, which the caller may change between two batches.
func NewNumberer(before *int64, next Operator) Operator {
	return &numberer{streaming: streaming{next}, before: before, numbers: column.NewVector(column.Int64.Type())}
}

func (n *numberer) Push(b *column.Batch) error {
	numbers := column.Resize[int64](n.numbers, b.Rows)
	for row := range numbers {
		*n.before++
		numbers[row] = *n.before
	}
	return n.next.Push(sideBySide(&n.all, b, n.numbers))
}
