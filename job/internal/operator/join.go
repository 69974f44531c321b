package operator

import (
	"context"
	"errors"
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// JoinSpec describes a hash join, in which the rows of one input probe a table of the other's.
type JoinSpec struct {
	Probe, Table JoinInput
	Strict       []int // the probing keys under which a NULL matches nothing
	Returns      JoinRows

	// Tested and Output are positions among the probing columns, followed by the table's and then by any mark.
	Tested, Output []int
	// Condition, unless nil, is what a pair must meet beside equal keys. It takes the Tested columns.
	Condition *expr.Predicate
	Ranges    []JoinRange // at most two
	// Refers has a broadcast table's columns returned as dictionaries. That pays if rows are then dropped or grouped.
	Refers bool
}

// JoinInput describes one input of a join.
type JoinInput struct {
	Types []column.Type
	Keys  []int
}

// JoinRows says which rows a join returns. A row without a partner has NULLs for the partner's columns.
type JoinRows struct {
	Pairs                          bool
	MatchedProbe                   bool // each once, however many matches it has
	UnmatchedProbe, UnmatchedTable bool
	Marked                         bool // every probing row once, with a BOOLEAN that says whether it has a match
}

// JoinCount is what a join met.
type JoinCount struct {
	ProbeRows      int64 `json:"probeRows"`
	ProbeMatched   int64 `json:"probeMatched"`
	TableRows      int64 `json:"tableRows"`      // unless they are broadcast
	TableUnmatched int64 `json:"tableUnmatched"` // only if the join returns them
	Pairs          int64 `json:"pairs"`
}

// Plus returns the sum of two counts.
func (c JoinCount) Plus(other JoinCount) JoinCount {
	return JoinCount{
		c.ProbeRows + other.ProbeRows, c.ProbeMatched + other.ProbeMatched,
		c.TableRows + other.TableRows, c.TableUnmatched + other.TableUnmatched, c.Pairs + other.Pairs,
	}
}

// Join is the operator that takes a join's probing rows.
type Join interface {
	Operator
	// Count returns what the join has met so far.
	Count() JoinCount
}

type broadcastJoin struct {
	streaming
	*prober
	slice column.Batch
}

// NewBroadcastJoin probes a finished table of all rows of the other input, which many workers may share. It can't
// return the table's unmatched rows.
func NewBroadcastJoin(ctx context.Context, spec JoinSpec, table *JoinTable, next Operator) Join {
	p := newProber(ctx, spec, next.Push)
	p.use(table)
	return &broadcastJoin{streaming: streaming{next}, prober: p}
}

func (j *broadcastJoin) Push(b *column.Batch) error {
	if j.table.index.records == nil {
		return j.join(b)
	}
	const cachedRecords = 1024 // from the comparison of their keys until they are gathered
	return inSlices(b, cachedRecords, &j.slice, j.join)
}

// blockJoin joins with more rows than fit in memory. It spools the probing rows, and replays them against one block
// of the others at a time.
type blockJoin struct {
	*prober
	block   *JoinTable
	account *memory.Account // of block
	next    Operator

	space        Workspace
	spillAccount *memory.Account // for the buffers of spools

	probing *shuffle.Spool // nil until it has a row
	matched []uint64       // a bit for each spooled row
}

func newBlockJoin(w Workspace, spec JoinSpec, next Operator) blockJoin {
	return blockJoin{
		prober: newProber(w.Context, spec, next.Push), block: newJoinTable(spec), next: next, space: w,
		account:      w.Pool.Account("the table of a join", math.MaxInt),
		spillAccount: w.Pool.Account("spilling the rows of a join", 0),
	}
}

// add adds a batch to the block, unless that is full.
func (j *blockJoin) add(b *column.Batch) (added bool, err error) {
	needed := j.block.sizeWith(b)
	if j.block.isEmpty() {
		if err := j.account.Hold(needed); err != nil {
			return false, err
		}
	} else if needed > mostTableBytes || !j.account.TryHold(growthFactor*needed) {
		return false, nil
	}
	j.block.Add(b)
	j.count.TableRows += int64(b.Rows)
	return true, nil
}

func (j *blockJoin) spool(spool **shuffle.Spool, types []column.Type, b *column.Batch) error {
	if *spool == nil {
		*spool = shuffle.NewSpool(j.ctx, j.space.Spill, types, j.spillAccount)
	}
	return (*spool).Add(b)
}

// joinBlocks joins the spooled rows with those in the block and those that rest emits, and is then empty.
func (j *blockJoin) joinBlocks(rest func(column.Emit) error) error {
	err := rest(func(b *column.Batch) error {
		if added, err := j.add(b); added || err != nil {
			return err
		}
		if err := j.joinBlock(false); err != nil {
			return err
		}
		_, err := j.add(b)
		return err
	})
	if err == nil {
		err = j.joinBlock(true)
	}
	if j.probing != nil {
		err = errors.Join(err, j.probing.Delete())
	}
	return errors.Join(err, j.empty())
}

func (j *blockJoin) empty() error {
	j.block, j.probing, j.matched = newJoinTable(j.spec), nil, nil
	j.use(j.block)
	return errors.Join(j.spillAccount.Resize(0), j.account.Resize(0))
}

func (j *blockJoin) joinBlock(last bool) error {
	j.block.Finish()
	j.use(j.block)
	if j.probing != nil {
		position := 0
		err := j.probing.Replay(func(b *column.Batch) error {
			if err := j.match(b); err != nil {
				return err
			}
			err := j.remember(position)
			position += b.Rows
			if err != nil || !last {
				return err
			}
			return j.finishProbeRows(b)
		})
		if err != nil {
			return err
		}
	}
	err := j.emitUnmatchedTableRows()
	j.block.reset()
	return err
}

// remember unites the matches of the batch at a position with those that it had in earlier blocks.
func (j *blockJoin) remember(position int) error {
	matched := j.probeMatched
	if missing := (position+len(matched))/64 + 1 - len(j.matched); missing > 0 {
		if err := j.spillAccount.Reserve(8 * missing); err != nil {
			return err
		}
		j.matched = append(j.matched, make([]uint64, missing)...)
	}
	for row := range matched {
		word, bit := &j.matched[(position+row)/64], uint64(1)<<((position+row)%64)
		if matched[row] {
			*word |= bit
		}
		matched[row] = *word&bit != 0
	}
	return nil
}

type replayingJoin struct {
	blockJoin
	read         func(column.Emit) error
	perPartition bool
}

// NewReplayingJoin stands in for a broadcast join whose table doesn't fit. read emits the table's rows. It is called
// once, at the end, or if the operators after the join need to be told where partitions end, for each partition.
func NewReplayingJoin(w Workspace, spec JoinSpec, read func(column.Emit) error, perPartition bool, next Operator) Join {
	return &replayingJoin{newBlockJoin(w, spec, next), read, perPartition}
}

func (j *replayingJoin) Push(b *column.Batch) error {
	return j.spool(&j.probing, j.spec.Probe.Types, b)
}

func (j *replayingJoin) flush() error {
	if j.probing == nil {
		return nil
	}
	return j.joinBlocks(j.read)
}

func (j *replayingJoin) EndPartition() error {
	if !j.perPartition {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	return j.next.EndPartition()
}

func (j *replayingJoin) Finish() error {
	if err := j.flush(); err != nil {
		return err
	}
	return j.next.Finish()
}

type partitionedJoin struct {
	blockJoin
	// One of these takes the table's rows that the block has no room for, as happens to a hot key's.
	overflow *shuffle.Spool
	sweep    *sweep
}

// NewPartitionedJoin joins two inputs that are partitioned alike on its keys. For each partition, build is given all
// rows of the table's input and the end of the partition, and then probe those of the other.
func NewPartitionedJoin(w Workspace, spec JoinSpec, next Operator) (build Operator, probe Join) {
	j := &partitionedJoin{blockJoin: newBlockJoin(w, spec, next)}
	j.use(j.block)
	return tableBuilder{j}, j
}

type tableBuilder struct{ join *partitionedJoin }

func (t tableBuilder) Push(b *column.Batch) error {
	j := t.join
	if j.overflow == nil && j.sweep == nil {
		if added, err := j.add(b); added || err != nil {
			return err
		}
	}
	if len(j.spec.Ranges) == 0 {
		return j.spool(&j.overflow, j.spec.Table.Types, b)
	}
	if j.sweep == nil {
		j.sweep = newSweep(&j.blockJoin)
	}
	return j.sweep.table.add(b)
}

func (t tableBuilder) EndPartition() error {
	if j := t.join; j.sweep == nil {
		j.block.Finish()
		j.use(j.block)
	}
	return nil
}

func (t tableBuilder) Finish() error { return t.EndPartition() }

func (j *partitionedJoin) Push(b *column.Batch) error {
	if j.sweep != nil {
		return j.sweep.probe.add(b)
	}
	if j.overflow != nil {
		return j.spool(&j.probing, j.spec.Probe.Types, b)
	}
	return j.join(b)
}

func (j *partitionedJoin) flush() error {
	if s := j.sweep; s != nil {
		j.sweep = nil
		return s.join()
	}
	if overflow := j.overflow; overflow != nil {
		j.overflow = nil
		return errors.Join(j.joinBlocks(overflow.Replay), overflow.Delete())
	}
	err := j.emitUnmatchedTableRows()
	j.block.reset()
	j.use(j.block)
	return err
}

func (j *partitionedJoin) EndPartition() error {
	if err := j.flush(); err != nil {
		return err
	}
	return j.next.EndPartition()
}

func (j *partitionedJoin) Finish() error {
	if err := j.flush(); err != nil {
		return err
	}
	return j.next.Finish()
}
