package physical

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// Arrangement says how a shuffle's runs hold its rows. With no field set, one task reads them all.
type Arrangement struct {
	Keys    []logical.Column  `json:"keys,omitempty"`  // hashed
	Order   []logical.SortKey `json:"order,omitempty"` // within a hash; an ordered shuffle is read in order
	Keep    int64             `json:"keep,omitempty"`  // if positive, only this many rows will be read
	ForJoin bool              `json:"forJoin,omitempty"`
	// Strict are the keys under which a NULL matches nothing. Rows that have such a NULL are dropped, or with
	// KeepUnmatched, spread evenly over all hashes.
	Strict        []logical.Column `json:"strict,omitempty"`
	KeepUnmatched bool             `json:"keepUnmatched,omitempty"`
	// Spread has rows without keys spread over all hashes, so that many tasks can read them.
	Spread bool `json:"spread,omitempty"`
	// ByRuns has rows without keys left as they come, and read by many tasks that each take whole runs.
	ByRuns bool `json:"byRuns,omitempty"`
}

// Shuffle is rows that some stages write as runs for later stages.
type Shuffle struct {
	Arrangement
	Columns []logical.Column `json:"columns,omitempty"`
	Names   []string         `json:"names,omitempty"` // of the columns, for whoever opens a run
	Stages  []string         `json:"stages,omitempty"`
	// Thinned is set if only the rows that passed a Bloom filter were written.
	Thinned bool `json:"thinned,omitempty"`
	// Merged are the stages that have merged the runs of Stages into fewer, which are read in their place.
	Merged []string `json:"merged,omitempty"`
	// Filter is the stage that makes a Bloom filter of the keys, if one was asked for.
	Filter string `json:"filter,omitempty"`
	// Unfiltered is how many rows there would be without any filter.
	Unfiltered float64 `json:"unfiltered,omitempty"`
}

// Layout returns how the runs hold the rows.
func (s *Shuffle) Layout() shuffle.Layout {
	return shuffle.Layout{Payload: logical.Types(s.Columns), Names: s.Names, Ordered: len(s.Order) > 0}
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
