package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// The hybrid encoding holds levels and dictionary indices as runs: either one value repeated, or groups of bit-packed
// values.
const packedGroup = 8

type hybridDecoder struct {
	data    []byte // has slack
	width   int
	value   uint32
	repeats int // left of a repeated run
	groups  int // left of a packed run
	group   [packedGroup]uint32
	held    int // how many values at the end of group are not yet taken
}

func (h *hybridDecoder) reset(data []byte, width int) { *h = hybridDecoder{data: data, width: width} }

func (h *hybridDecoder) read(dst []uint32) error {
	for len(dst) > 0 {
		var n int
		switch {
		case h.repeats > 0:
			n = min(h.repeats, len(dst))
			fill(dst[:n], h.value)
			h.repeats -= n
		case h.held > 0:
			n = copy(dst, h.group[packedGroup-h.held:])
			h.held -= n
		case h.groups > 0 && len(dst) >= packedGroup:
			n = min(h.groups, len(dst)/packedGroup) * packedGroup
			h.unpack(dst[:n])
		case h.groups > 0:
			h.unpack(h.group[:])
			h.held = packedGroup
		default:
			var used int
			n, used = expandRuns(dst, h.data, h.width)
			if h.data = h.data[used:]; used == 0 && !h.nextRun() {
				return errShortRuns()
			}
		}
		dst = dst[n:]
	}
	return nil
}

func errShortRuns() error { return damaged("a page's levels or indices end too soon") }

// run returns how many of the next values are known, without unpacking any, to equal value.
func (h *hybridDecoder) run(value uint32) int {
	if h.repeats == 0 && h.groups == 0 && h.held == 0 && !h.nextRun() || h.value != value {
		return 0
	}
	return h.repeats
}

func (h *hybridDecoder) unpack(dst []uint32) {
	unpackGroups(dst, h.data, h.width)
	h.groups -= len(dst) / packedGroup
	h.data = h.data[min(len(dst)/packedGroup*h.width, len(h.data)):]
}

func (h *hybridDecoder) nextRun() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header>>32 > 0 {
		return false
	}
	count, data := int(header>>1), h.data[n:]
	switch valueBytes := (h.width + 7) / 8; {
	case header&1 == 0 && len(data) < valueBytes:
		return false
	case header&1 == 0:
		h.value = binary.LittleEndian.Uint32(data[:4]) & (1<<(8*valueBytes) - 1)
		h.repeats, data = count, data[valueBytes:]
	case h.width == 0:
		h.value, h.repeats = 0, count*packedGroup
	default:
		h.groups = min(count, (len(data)+h.width-1)/h.width) // some writers don't pad the last run
	}
	h.data = data
	return true
}

func fill[T uint8 | uint32](dst []T, value T) {
	head := dst[:min(len(dst), 32)]
	for i := range head {
		head[i] = value
	}
	for filled := len(head); filled < len(dst); {
		filled += copy(dst[filled:], dst[:filled])
	}
}

// appendHybrid encodes values of the given width, which is at least 1. It may write to values' slack.
func appendHybrid(dst []byte, values []uint32, width int) []byte {
	// A shorter run would save less than the two headers that it costs.
	leastRun := max(packedGroup, 48/width)
	packFrom := 0
	for i := 0; i+leastRun <= len(values); {
		value, end := values[i], i
		if (value^values[i+1])|(value^values[i+3])|(value^values[i+leastRun-1]) == 0 {
			for end < len(values) && values[end] == value {
				end++
			}
		}
		if end-i < leastRun {
			i += packedGroup
			continue
		}
		dst = appendRepeated(appendPacked(dst, values[packFrom:i], width), value, end-i, width)
		i, packFrom = end, end
	}
	rest := values[packFrom:]
	padded := lengthen(rest, -len(rest)&(packedGroup-1))
	clear(padded[len(rest):])
	return appendPacked(dst, padded, width)
}

func appendRepeated(dst []byte, value uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

func appendPacked(dst []byte, values []uint32, width int) []byte {
	// parquet-mr unpacks a whole run at once, so runs are kept short.
	const longestRun = 4096
	for len(values) > 0 {
		run := values[:min(len(values), longestRun)]
		dst = binary.AppendUvarint(dst, uint64(len(run)/packedGroup)<<1|1)
		start := len(dst)
		dst = lengthen(dst, len(run)/packedGroup*width)
		bitpack.Pack(dst[start:], run, uint(width))
		values = values[len(run):]
	}
	return dst
}
