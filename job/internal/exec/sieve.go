package exec

import (
	"context"
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/job/internal/operator"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/job/internal/shuffle"
)

// loadSieve makes the sets of keys that the rows of the stage's scan are tested against.
func (p *Process) loadSieve(ctx context.Context, n *physical.Sieve) error {
	sets := p.pool.Account("the keys of a sieve", 0)
	for i, test := range n.Tests {
		if int(test.Bytes) > p.pool.Free()/8 { // The stage was planned for more memory, and is right without it.
			continue
		}
		if err := sets.Reserve(int(test.Bytes)); err != nil {
			return err
		}
		var set *operator.KeySet
		if test.Range != nil {
			set = operator.NewRangeSet(operator.Bounds(*test.Range))
		} else {
			set = operator.NewBloomSet(test.Bytes)
		}
		if err := p.fillSet(ctx, set, n.Sides[i+1].(*physical.Read).Shuffle, test.Source); err != nil {
			return err
		}
		p.sieve = append(p.sieve, operator.SieveTest{Column: logical.Position(n.Columns(), test.Column.ID), Set: set})
	}
	return nil
}

func (p *Process) fillSet(ctx context.Context, set *operator.KeySet, read *physical.Shuffle, c logical.Column) error {
	runs, err := p.Runs(ctx, read, 0, math.MaxInt)
	if err != nil {
		return err
	}
	account := p.pool.Account("the reader of a sieve's keys", p.Resources.LoadBytes())
	defer account.Close()
	var buffers operator.SetBuffers
	source, at := shuffle.NewSource(p.Store, read.Layout(), 0), logical.Position(read.Columns, c.ID)
	return source.ReadAll(ctx, runs, account, account.Share(), func(b *column.Batch) error {
		set.Add(b.Columns[at], &buffers)
		return nil
	})
}
