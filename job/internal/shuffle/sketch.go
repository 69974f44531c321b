package shuffle

import (
	"math"
	"math/bits"
)

// Sketch counts distinct hashes, to within about 7%. It is a HyperLogLog: each register holds the longest run of zeros
// that its hashes began with.
type Sketch []byte

const registers = 256

// NewSketch returns an empty one.
func NewSketch() Sketch { return make(Sketch, registers) }

// Add includes the hashes of some rows.
func (s Sketch) Add(hashes []uint64, rows []uint32) {
	all := (*[registers]byte)(s)
	for _, row := range rows {
		hash := hashes[row]
		if zeros := uint8(bits.TrailingZeros64(hash>>8|1<<56)) + 1; zeros > all[uint8(hash)] {
			all[uint8(hash)] = zeros
		}
	}
}

// With returns a new sketch of the hashes of both. Either may be nil.
func (s Sketch) With(other Sketch) Sketch {
	if len(other) == 0 {
		return s
	}
	both := NewSketch()
	copy(both, s)
	for i, zeros := range other {
		both[i] = max(both[i], zeros)
	}
	return both
}

// Count returns the estimate.
func (s Sketch) Count() float64 {
	const bias = 0.718
	sum, empty := 0.0, 0.0
	for _, zeros := range s {
		sum += math.Ldexp(1, -int(zeros))
		empty += float64(1 - min(zeros, 1))
	}
	count := bias * registers * registers / sum
	if count < 2.5*registers && empty > 0 { // The share of empty registers is then the better guide.
		return registers * math.Log(registers/empty)
	}
	return count
}
