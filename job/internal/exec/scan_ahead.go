package exec

import (
	"context"
	"sync"

	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/physical"
	"github.com/tenon/tenon/job/internal/table"
)

// A split in S3 starts with a wait that may be longer than all the work on it. So a worker has several scanners, which
// start its next splits early, and take turns at its operators in the order of the splits. Each has a pool of its own:
// in the worker's, it could make an operator spill while another scanner is using that.

// scannersAhead reserves the memory of as many scanners as are worth having, and returns a pool for each, or none.
func (w *worker) scannersAhead(account *memory.Account, columns int) (pools []*memory.Pool) {
	const mostScanners, leastBytes, bytesPerColumn = 6, 6 << 20, 512 << 10
	var fetched, stored int64
	for _, piece := range w.pieces {
		fetched, stored = max(fetched, piece.Split.Fetched), max(stored, piece.Split.Bytes)
	}
	// A task that has had to do with fewer workers is short of memory. One that has only one has no second chance.
	isShort := w.workers == 1 || w.workers < w.Stage.WorkersFor(w.Resources, w.workerBytes)
	if fetched == 0 || isShort || w.Table.Speculative || w.Stage.StopsEarly() {
		return nil
	}
	each := int(min(leastBytes+bytesPerColumn*int64(columns)+stored, physical.ScanBytes))
	count := min(mostScanners, (len(w.pieces)+w.workers-1)/w.workers, w.pool.Free()/2/each)
	for ; count > 1; count-- {
		if account.TryResize(account.Held() + count*each) {
			for range count {
				pools = append(pools, memory.NewPool(each))
			}
			break
		}
	}
	return pools
}

// turns hands out a worker's splits, and lets their scanners go on one after another.
type turns struct {
	mu   sync.Mutex
	last chan struct{} // closed when the last split that was handed out is done
}

// take returns a split, a channel that is closed when its turn comes, and one to close at its end.
func (t *turns) take(w *worker) (index int, turn <-chan struct{}, done chan<- struct{}, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index, ok = w.take(); ok {
		turn, t.last = t.last, make(chan struct{})
	}
	return index, turn, t.last, ok
}

// scanInTurns returns the first error in the order of the splits.
func (w *worker) scanInTurns(scanners []table.Scanner, scan splitScan) (failure error) {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	order := turns{last: make(chan struct{})}
	close(order.last)
	var all sync.WaitGroup
	for _, scanner := range scanners {
		all.Go(func() {
			for ctx.Err() == nil {
				index, turn, done, ok := order.take(w)
				if !ok {
					return
				}
				err := scan(ctx, scanner, index, func() { <-turn })
				<-turn
				if err != nil && failure == nil {
					failure = err
					cancel()
				}
				close(done)
			}
		})
	}
	all.Wait()
	if failure == nil {
		return w.ctx.Err()
	}
	return failure
}
