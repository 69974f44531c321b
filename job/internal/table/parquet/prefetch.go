package parquet

import (
	"cmp"
	"io"
	"slices"
)

// extent is a range of a file's bytes.
type extent struct{ start, end int64 }

func (e extent) size() int64 { return e.end - e.start }

// The shape of remote reads.
const (
	leastRequest    = 64 << 10
	greatestRequest = 8 << 20
	greatestGap     = 512 << 10 // of unwanted bytes that are read to save a request
	maxInFlight     = 32
)

// segment is one read of the remote file.
type segment struct {
	extent
	unread    int64 // wanted bytes that have not been copied out
	lastGroup int
	data      []byte
	done      chan struct{} // nil until the read starts
	err       error
}

// prefetcher serves a scan's small reads from large ones, which it makes ahead of their need within a budget.
type prefetcher struct {
	meter    *meter
	r        io.ReaderAt
	budget   int
	held     int
	waiting  []*segment // in the order in which they should be needed
	started  []*segment
	free     [][]byte
	inFlight chan struct{}
}

// start begins to read the given chunks of some row groups.
func (p *prefetcher) start(r io.ReaderAt, groups [][]extent, budget int) {
	p.r, p.budget, p.waiting = r, budget, planSegments(groups, int64(budget))
	p.inFlight = make(chan struct{}, maxInFlight)
	p.readAhead()
}

// planSegments joins neighbouring chunks. The columns of a row group are read side by side, so if it is larger than
// half of the budget, it is read in rounds that each take the same fraction of every chunk.
func planSegments(groups [][]extent, budget int64) []*segment {
	var segments []*segment
	half := max(budget/2, leastRequest)
	request := min(half, greatestRequest)
	for group, chunks := range groups {
		slices.SortFunc(chunks, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
		var total int64
		for _, chunk := range chunks {
			total += chunk.size()
		}
		rounds, gaps := (total+half-1)/half, budget/4
		for round := range rounds {
			for _, chunk := range chunks {
				share := max((chunk.size()+rounds-1)/rounds, leastRequest)
				end := min(chunk.start+(round+1)*share, chunk.end)
				for start := chunk.start + round*share; start < end; start += request {
					segments = addExtent(segments, extent{start, min(start+request, end)}, group, request, &gaps)
				}
			}
		}
	}
	return segments
}

// addExtent lengthens the last segment if it can, at the cost of some of the gaps that are allowed.
func addExtent(segments []*segment, e extent, group int, request int64, gaps *int64) []*segment {
	if len(segments) > 0 {
		last := segments[len(segments)-1]
		if gap := e.start - last.end; gap >= 0 && gap <= min(greatestGap, *gaps) && e.end-last.start <= request {
			last.end, last.lastGroup = e.end, group
			last.unread += e.size()
			*gaps -= gap
			return segments
		}
	}
	return append(segments, &segment{extent: e, unread: e.size(), lastGroup: group})
}

func (p *prefetcher) memory() int {
	bytes := p.held
	for _, b := range p.free {
		bytes += cap(b)
	}
	return bytes
}

func (p *prefetcher) readAhead() {
	for len(p.waiting) > 0 && p.held+int(p.waiting[0].size()) <= p.budget {
		size := int(p.waiting[0].size())
		buffer := p.reuse(size)
		if buffer == nil && !p.meter.Try(roomFor(size)) {
			return
		}
		p.launch(0, buffer)
	}
}

// demand starts the read of a waiting segment that is needed now.
func (p *prefetcher) demand(position int) (*segment, error) {
	size := int(p.waiting[position].size())
	buffer := p.reuse(size)
	if buffer == nil {
		if err := p.meter.take(roomFor(size)); err != nil {
			return nil, err
		}
	}
	return p.launch(position, buffer), nil
}

// roomFor returns the capacity of a new buffer. The next row group's is likely to be of about the same size.
func roomFor(size int) int { return size + size/16 }

// launch starts the read of one of the waiting segments, into a new buffer if it is given none.
func (p *prefetcher) launch(position int, buffer []byte) *segment {
	s := p.waiting[position]
	copy(p.waiting[1:], p.waiting[:position])
	p.waiting, p.started = p.waiting[1:], append(p.started, s)
	if buffer == nil {
		buffer = make([]byte, s.size(), roomFor(int(s.size())))
	}
	s.data, s.done = buffer, make(chan struct{})
	p.held += cap(s.data)
	go func() {
		p.inFlight <- struct{}{}
		s.err = readAt(p.r, s.data, s.start)
		<-p.inFlight
		close(s.done)
	}()
	return s
}

// reuse returns a free buffer that suits a size. Or it returns nil, and drops enough others for a new one.
func (p *prefetcher) reuse(size int) []byte {
	spare := 0
	for i, b := range p.free {
		if cap(b) >= size && cap(b) <= size+size/2 {
			p.free = slices.Delete(p.free, i, i+1)
			return b[:size]
		}
		spare += cap(b)
	}
	for len(p.free) > 0 && p.held+spare+size > p.budget {
		spare -= cap(p.free[0])
		p.free = slices.Delete(p.free, 0, 1)
	}
	return nil
}

// ReadAt is for the scanner's goroutine alone.
func (p *prefetcher) ReadAt(dst []byte, offset int64) (int, error) {
	for n := 0; n < len(dst); {
		position := offset + int64(n)
		s, err := p.segmentAt(position)
		if err != nil {
			return n, err
		}
		if s == nil { // bytes that are read for a second time
			more, err := p.r.ReadAt(dst[n:], position)
			return n + more, err
		}
		<-s.done
		if s.err != nil {
			return n, s.err
		}
		copied := copy(dst[n:], s.data[position-s.start:])
		n += copied
		s.unread -= int64(copied)
		if s.unread <= 0 {
			p.release(func(other *segment) bool { return other == s })
			p.readAhead()
		}
	}
	return len(dst), nil
}

// segmentAt returns the segment that holds a position, with its read started, or nil.
func (p *prefetcher) segmentAt(position int64) (*segment, error) {
	holds := func(s *segment) bool { return s.start <= position && position < s.end }
	if i := slices.IndexFunc(p.started, holds); i >= 0 {
		return p.started[i], nil
	}
	if i := slices.IndexFunc(p.waiting, holds); i >= 0 {
		return p.demand(i)
	}
	return nil, nil
}

func (p *prefetcher) release(unwanted func(*segment) bool) {
	p.started = slices.DeleteFunc(p.started, func(s *segment) bool {
		if !unwanted(s) {
			return false
		}
		<-s.done
		p.held -= cap(s.data)
		p.free, s.data = append(p.free, s.data), nil
		return true
	})
}

// passed drops what is left of the row groups up to the one at the given position.
func (p *prefetcher) passed(group int) {
	for len(p.waiting) > 0 && p.waiting[0].lastGroup <= group {
		p.waiting = p.waiting[1:]
	}
	p.release(func(s *segment) bool { return s.lastGroup <= group })
	p.readAhead()
}

// stop waits for the reads that have started.
func (p *prefetcher) stop() {
	p.release(func(*segment) bool { return true })
	p.r, p.waiting = nil, nil
}
