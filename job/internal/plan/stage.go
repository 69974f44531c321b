package plan

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/job/internal/table"
)

// Stage is a tree of operators that runs as independent tasks.
type Stage struct {
	Name string `json:"name"`
	Root *Node  `json:"root"`
	Sink Sink   `json:"sink"`
	// Serial tasks take their pieces in order, on one goroutine.
	Serial bool `json:"serial,omitempty"`
	// Workers and Pods, unless 0, cap the goroutines of a process and the processes, for the sake of a database.
	Workers int `json:"workers,omitempty"`
	Pods    int `json:"pods,omitempty"`
	// BatchBytes is the size of the batches in the runs that the stage writes or spills.
	BatchBytes int `json:"batchBytes"`
	// Expected is how many bytes of rows the stage should produce.
	Expected int64  `json:"expected"`
	Tasks    []Task `json:"-"` // stored apart, so that a pod need not read them all
}

// Sink says what becomes of a stage's rows. With no field set, they are the job's output.
type Sink struct {
	// Shuffle has them sorted into runs.
	Shuffle *Shuffle `json:"shuffle,omitempty"`
	// Filter names a stage whose Bloom filter a row's keys must pass to be shuffled.
	Filter string `json:"filter,omitempty"`
	// FilterBytes makes of them a Bloom filter of this size, of the keys of the shuffle that Root reads.
	FilterBytes int64 `json:"filterBytes,omitempty"`
	// Merge has each piece of the read at Root written as one run.
	Merge bool `json:"merge,omitempty"`
}

// IsOutput reports whether the rows are the job's output.
func (s Sink) IsOutput() bool { return s.Shuffle == nil && s.FilterBytes == 0 && !s.Merge }

// Shuffle is rows that some stages write as runs for later stages.
type Shuffle struct {
	Stages  []string  `json:"stages,omitempty"`
	Columns []Column  `json:"columns,omitempty"`
	Keys    []Column  `json:"keys,omitempty"`  // hashed
	Order   []SortKey `json:"order,omitempty"` // within a hash; an ordered shuffle is read in order
	Keep    int64     `json:"keep,omitempty"`  // if positive, only this many rows will be read
	ForJoin bool      `json:"forJoin,omitempty"`
	// Strict are the keys under which a NULL matches nothing. Rows that have such a NULL are dropped, or with
	// KeepUnmatched, spread evenly over all hashes.
	Strict        []Column `json:"strict,omitempty"`
	KeepUnmatched bool     `json:"keepUnmatched,omitempty"`
	// Spread has rows without keys spread over all hashes, so that many tasks can read them.
	Spread bool `json:"spread,omitempty"`
	// Merged are the stages that have merged the runs of Stages into fewer, which are read in their place.
	Merged []string `json:"merged,omitempty"`
	// Filter is the stage that makes a Bloom filter of the keys, if one was asked for.
	Filter string `json:"filter,omitempty"`
	// Unfiltered is how many rows there would be without any filter.
	Unfiltered float64 `json:"unfiltered,omitempty"`
}

// Layout returns how the runs hold the rows.
func (s *Shuffle) Layout() shuffle.Layout {
	return shuffle.Layout{Payload: Types(s.Columns), Ordered: len(s.Order) > 0}
}

// Holders returns the stages whose runs hold the rows now.
func (s *Shuffle) Holders() []string {
	if len(s.Merged) > 0 {
		return s.Merged
	}
	return s.Stages
}

// Runs returns the runs that hold the rows now.
func (s *Shuffle) Runs(outputs map[string]*Output) []shuffle.Run {
	var runs []shuffle.Run
	for _, name := range s.Holders() {
		runs = append(runs, outputs[name].Runs...)
	}
	return runs
}

// Gather returns what the stages measured as they wrote the rows.
func (s *Shuffle) Gather(outputs map[string]*Output) *Output {
	if len(s.Stages) == 1 {
		return outputs[s.Stages[0]]
	}
	all := new(Output)
	for _, name := range s.Stages {
		all.Add(outputs[name])
	}
	all.Thin(len(all.Samples))
	return all
}

// Output is what a task, or a whole stage, leaves for later stages.
type Output struct {
	shuffle.Summary
	Extremes []Extremes            `json:"extremes,omitempty"` // of each key; nil if there are no rows
	Filter   *shuffle.StoredFilter `json:"filter,omitempty"`
	Dropped  int64                 `json:"dropped,omitempty"` // rows left out, as they could match nothing
}

// Extremes are the least and the greatest value of a key, if HasExtremes holds for its type. Without a value, Least
// is greater than Greatest.
type Extremes struct {
	Least    int64 `json:"least"`
	Greatest int64 `json:"greatest"`
}

// HasExtremes reports whether values of t are signed integers of 32 or 64 bits in memory.
func HasExtremes(t column.Type) bool {
	return (t.Width() == 4 || t.Width() == 8) && !t.Kind.IsFloat() && !t.Kind.IsUnsigned()
}

// Add includes other in o.
func (o *Output) Add(other *Output) {
	o.Summary.Add(other.Summary)
	o.Dropped += other.Dropped
	if other.Filter != nil {
		o.Filter = other.Filter
	}
	for i, e := range other.Extremes {
		if i == len(o.Extremes) {
			o.Extremes = append(o.Extremes, e)
		}
		o.Extremes[i] = Extremes{min(e.Least, o.Extremes[i].Least), max(e.Greatest, o.Extremes[i].Greatest)}
	}
}

// Task is the work of one index of a stage.
type Task struct {
	Number int     `json:"number"` // unique among the tasks of a round, and in the order of the rows
	Pieces []Piece `json:"pieces"`
}

// Piece is the work that a worker takes at a time: a split of a table, or a range of the shuffles that a stage reads.
type Piece struct {
	Split *table.Split  `json:"split,omitempty"`
	Range shuffle.Range `json:"range,omitzero"`
	// A piece of a hot key has only a Share of the rows of the read numbered Shared, and all those of the other.
	Shared int           `json:"shared,omitempty"`
	Share  shuffle.Share `json:"share,omitzero"`
	// Runs has, for the reads of which a piece needs only some runs, the first and the one after the last.
	Runs map[int][2]int `json:"runs,omitempty"`
}

// Leaves returns the nodes among which a stage's pieces divide the rows: one scan, or reads, or nothing but OneRow.
func (n *Node) Leaves() []*Node {
	if len(n.Inputs) == 0 {
		return []*Node{n}
	}
	var leaves []*Node
	for _, input := range n.streamed() {
		leaves = append(leaves, input.Leaves()...)
	}
	return leaves
}

// streamed returns the inputs that are not broadcast.
func (n *Node) streamed() []*Node {
	if n.Strategy == Broadcast {
		return n.Inputs[:1]
	}
	return n.Inputs
}

// Walk calls visit for n and every node below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, input := range n.Inputs {
		input.Walk(visit)
	}
}

// has reports whether n, or a node below it in the same stage, passes test.
func (n *Node) has(test func(*Node) bool) bool {
	found := false
	n.Walk(func(node *Node) { found = found || test(node) })
	return found
}

// StopsEarly reports whether the stage may end before it has read all of its input.
func (n *Node) StopsEarly() bool {
	return n.has(func(node *Node) bool { return node.Op == OpLimit })
}

// Reads returns the names of the stages whose outputs the stage needs.
func (s *Stage) Reads() []string {
	var names []string
	if s.Sink.Filter != "" {
		names = append(names, s.Sink.Filter)
	}
	s.Root.Walk(func(n *Node) {
		if n.Op == OpRead {
			names = slices.Concat(names, n.Shuffle.Stages, n.Shuffle.Merged)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Joins returns the strategy of each join in the stage, from the last to the first.
func (s *Stage) Joins() []string {
	var strategies []string
	s.Root.Walk(func(n *Node) {
		if n.Op == OpJoin {
			strategies = append(strategies, n.JoinStrategy())
		}
	})
	return strategies
}

// JoinStrategy names a join's strategy as tuning.join does.
func (n *Node) JoinStrategy() string {
	if n.Strategy == SortMerge && n.Thinned {
		return forceSemiJoin
	}
	return string(n.Strategy)
}
