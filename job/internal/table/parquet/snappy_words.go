package parquet

// Snappy makes of most 8-byte numbers a literal of the low bytes, and a copy of the others from an earlier number. A
// step is such a pair, or a copy alone. Its kernel joins the two in a register, so that later copies find whole words
// in the CPU's store buffer, and finds the sizes of steps 32 positions at a time, so that one needn't wait for the next.

// stepTags has what the first byte of an element says.
type stepTags struct {
	// If it starts a step: its literal's size with and without this byte, and the mask of that in a word.
	skips, literals [256]uint8
	literalMasks    [256]uint64
	// If it is the step's copy. Elements that can't be have a distance of 0.
	lengths                  [256]uint8
	distances, distanceMasks [256]uint32
}

// maxStepLiteral is what the shortest copy leaves of a word.
const maxStepLiteral = 4

var steps = func() (t stepTags) {
	for tag := range 256 {
		switch length := tag>>2 + 1; {
		case tag&3 == snappyLiteral && length <= maxStepLiteral:
			t.skips[tag], t.literals[tag], t.literalMasks[tag] = uint8(length+1), uint8(length), 1<<(8*length)-1
		case tag&3 == snappyCopy1:
			t.lengths[tag], t.distances[tag], t.distanceMasks[tag] = uint8(tag>>2&7+4), uint32(tag>>5<<8), 0xFF
		case tag&3 == snappyCopy2:
			t.lengths[tag], t.distanceMasks[tag] = uint8(length), 0xFFFF
		}
	}
	return t
}()

// expandWords is expandCommon for a page of 8-byte numbers. The sooner that steps give out, the longer it goes without.
func (state *snappyState) expandWords(dst []byte, d int, src []byte, s int) (int, int) {
	const leastPause, longestPause, worthwhile = 2 * snappyMaxCopy, 16 << 10, 256
	for {
		if state.pause <= 0 {
			from := d
			d, s = expandStepsAVX2(dst, d, src, s, &steps)
			state.lastPause = min(max(2*state.lastPause, leastPause), longestPause)
			if d-from >= worthwhile {
				state.lastPause = leastPause
			}
			state.pause = state.lastPause
		}
		from := d
		d, s = expandCommon(dst[:min(d+state.pause+snappyMaxCopy, len(dst))], d, src, s)
		if state.pause -= d - from; state.pause > 0 {
			return d, s
		}
	}
}
