package plan

// Shares is the bytes that each operator of one worker may hold.
type Shares struct {
	Scan, Reads, Join, Combiner, Sink int
	Upload                            int // the part of Sink that a run takes on its way to S3
}

// workers returns how many goroutines of a process run the stage's pieces, and the memory of each, beside the
// bytes that they hold in common.
func (s *Stage) workers(r Resources, held int64) (count int, bytes int) {
	free := max(r.Budget()-held, r.Budget()/8)
	count = int(max(min(int64(r.CPUs), free/leastWorkerBytes), 1))
	if s.Workers > 0 {
		count = min(count, s.Workers)
	}
	return count, int(free) / count
}

// Divide returns how many workers a process has, and divides each one's memory by fixed weights. held is what they
// hold in common, which includes the tables of the joins that isShared accepts.
func (s *Stage) Divide(r Resources, held int64, isShared func(join *Node) bool) (workers int, shares Shares) {
	const scanWeight, readWeight, joinWeight, combinerWeight, sinkWeight = 2, 4, 3, 10, 8
	const mostScanBytes, mostOutputBytes, mostUploadBytes = 48 << 20, 512 << 20, 256 << 20
	weights, reads := sinkWeight, 0
	if leaves := s.Root.Leaves(); leaves[0].Op == OpRead {
		reads = len(leaves)
	}
	s.Root.Walk(func(n *Node) {
		switch {
		case n.Op == OpScan:
			weights += scanWeight
		case n.Op == OpJoin && !isShared(n):
			weights += joinWeight
		case n.Strategy == Partial:
			weights += combinerWeight
		}
	})
	workers, bytes := s.workers(r, held)
	unit := bytes / (weights + reads*readWeight)
	shares = Shares{
		Scan: min(unit*scanWeight, mostScanBytes), Reads: unit * reads * readWeight, Join: unit * joinWeight,
		Combiner: unit * combinerWeight, Sink: unit * sinkWeight, Upload: min(unit*sinkWeight/4, mostUploadBytes),
	}
	// What the sink has no use for makes the reads' requests larger.
	switch {
	case s.Sink.Merge:
		shares.Reads, shares.Sink = shares.Reads+shares.Sink-shares.Upload, shares.Upload
	case s.Sink.IsOutput() && reads > 0 && shares.Sink > mostOutputBytes:
		shares.Reads, shares.Sink = shares.Reads+shares.Sink-mostOutputBytes, mostOutputBytes
	}
	return workers, shares
}

// RunBytes returns the size of the stage's sort buffers. Sorting is faster in a small one, but a reducer has to hold
// a batch of every run.
func (s *Stage) RunBytes(available int) int {
	const leastBytes, mostBytes, wantedRuns = 32 << 20, 1 << 30, 48 // Arrow's offsets have 31 bits.
	return int(min(int64(available), max(s.Expected/wantedRuns, leastBytes), mostBytes))
}
