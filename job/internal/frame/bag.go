package frame

import "math/bits"

// bag counts values, which it knows by their ranks. It is a binary tree over those, in an array with the root at 1.
type bag struct {
	leaves   int
	distinct bool
	counts   []int64 // by rank
	totals   []int64 // of the values below each node, with distinct each once
	most     []int64 // the greatest count below each node; nil unless it is needed
}

// reset leaves the bag empty.
func (b *bag) reset(ranks int, distinct, findsCommonest bool) {
	zeros := func(buffer []int64, count int) []int64 { return append(buffer[:0], make([]int64, count)...) }
	b.leaves, b.distinct = 1<<bits.Len(uint(ranks)), distinct
	b.counts, b.totals = zeros(b.counts, ranks), zeros(b.totals, 2*b.leaves)
	if findsCommonest {
		b.most = zeros(b.most, 2*b.leaves)
	}
}

// change adds 1 or -1 to a rank's count, and reports whether the value has thus come or gone.
func (b *bag) change(rank uint32, by int64) (flipped bool) {
	b.counts[rank] += by
	flipped = b.counts[rank] == max(by, 0)
	if b.distinct && !flipped {
		return false
	}
	leaf := b.leaves + int(rank)
	for node := leaf; node > 0; node /= 2 {
		b.totals[node] += by
	}
	if b.most != nil {
		b.most[leaf] = b.totals[leaf]
		for node := leaf / 2; node > 0; node /= 2 {
			b.most[node] = max(b.most[2*node], b.most[2*node+1])
		}
	}
	return flipped
}

func (b *bag) size() int64 { return b.totals[1] }

// at returns the rank of the value at a place among the sorted values.
func (b *bag) at(place int64) uint32 {
	rank, _ := b.locate(place)
	return rank
}

// locate is at, and also returns how many of the values before the place have that rank.
func (b *bag) locate(place int64) (rank uint32, before int64) {
	node := 1
	for node < b.leaves {
		if node *= 2; place >= b.totals[node] {
			place -= b.totals[node]
			node++
		}
	}
	return uint32(node - b.leaves), place
}

// commonest returns the first place of the first of the values that occur most, or 0 if the bag doesn't know.
func (b *bag) commonest() (place int64) {
	for node := 1; b.most != nil && node < b.leaves; {
		if node *= 2; b.most[node] < b.most[1] {
			place += b.totals[node]
			node++
		}
	}
	return place
}
