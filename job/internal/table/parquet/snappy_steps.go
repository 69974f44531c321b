package parquet

// stepTables has the constants of expandStepsAVX2.
type stepTables struct {
	positions    [16]uint8
	literalMasks [8]uint64 // by length: a literal's bytes in a word
	// By the distance of a copy that overlaps itself: how its bytes repeat, and the most of 16 that are whole repeats.
	patterns [16][16]uint8
	strides  [16]uint8
}

var steps = func() (t stepTables) {
	for i := range uint8(16) {
		t.positions[i], t.literalMasks[i%8] = i, 1<<(i%8*8)-1
		for distance := uint8(1); distance < 16; distance++ {
			t.patterns[distance][i], t.strides[distance] = i%distance, 16-16%distance
		}
	}
	return t
}()

// stepper chooses between the kernels. The sooner that the one for steps gives up, the longer it is left out.
type stepper struct {
	ofWords          bool // the bytes are 8-byte numbers
	pause, lastPause int  // in bytes of output
}

// expand is expandCommon, but quicker where there is AVX2 and the elements are short.
func (p *stepper) expand(dst []byte, d int, src []byte, s int) (int, int) {
	const leastPause, longestPause, worthwhile = 2 * snappyMaxCopy, 64 << 10, 4 << 10
	if !hasAVX2 {
		return expandCommon(dst, d, src, s)
	}
	for {
		if p.pause <= 0 {
			from := d
			d, s = expandStepsAVX2(dst, d, src, s, &steps, p.ofWords)
			p.lastPause = min(max(4*p.lastPause, leastPause), longestPause)
			if d-from >= worthwhile {
				p.lastPause = leastPause
			}
			p.pause = p.lastPause
		}
		from := d
		d, s = expandCommon(dst[:min(d+p.pause+snappyMaxCopy, len(dst))], d, src, s)
		if p.pause -= d - from; p.pause > 0 {
			return d, s
		}
	}
}
