package parquet

import "github.com/tenon/tenon/job/internal/column"

// flagsOfBits has a byte for each bit of its index.
var flagsOfBits = func() (flags [256]uint64) {
	for i := range flags {
		for bit := range 8 {
			flags[i] |= uint64(i>>bit&1) << (8 * bit)
		}
	}
	return flags
}()

// readFlags is read for a width of 1. It flags the values that are 0 if inverted, and else the others. It returns the
// greatest that was repeated, which has a whole byte.
func (h *hybridDecoder) readFlags(flags []bool, inverted bool) (greatest uint32, _ error) {
	var flip uint8
	if inverted {
		flip = 1
	}
	for dst := column.Cast[uint8](flags); len(dst) > 0; {
		var n int
		switch {
		case h.repeats > 0:
			n, greatest = min(h.repeats, len(dst)), max(greatest, h.value)
			fill(dst[:n], uint8(min(h.value, 1))^flip)
			h.repeats -= n
		case h.held > 0:
			n, dst[0] = 1, uint8(h.group[packedGroup-h.held])^flip
			h.held--
		case h.groups > 0 && len(dst) >= packedGroup:
			packed := h.data[:min(h.groups, len(dst)/packedGroup)]
			words := column.Cast[uint64](dst)[:len(packed)]
			for i, bits := range packed {
				words[i] = flagsOfBits[bits^-flip]
			}
			n, h.groups, h.data = len(packed)*packedGroup, h.groups-len(packed), h.data[len(packed):]
		case h.groups > 0:
			h.unpack(h.group[:])
			h.held = packedGroup
		default:
			var used int
			n, used = expandFlagRuns(dst, h.data, flip)
			if h.data = h.data[used:]; used == 0 && !h.nextRun() {
				return 0, errShortRuns()
			}
		}
		dst = dst[n:]
	}
	return greatest, nil
}

// expandFlagRuns is expandRuns for readFlags. It leaves any repeated value above 1 to the caller.
func expandFlagRuns(dst, data []byte, flip uint8) (values, used int) {
	if !hasAVX2 {
		return 0, 0
	}
	return expandFlagRunsAVX2(dst, withSlack(data), flip)
}
