package parquet

import "github.com/parquet-go/bitpack"

// maxVectorWidth is the width up to which a packed value lies within four bytes, wherever it starts.
const maxVectorWidth = 25

// packing says where the values of a packed group lie. Each half of the group is loaded into one half of a register.
type packing struct {
	bytes     [packedGroup][4]uint8 // of each value, within its half
	shifts    [packedGroup]uint32
	mask      uint32
	valueMask uint32 // of the whole bytes that a repeated value takes
	width     int
	half      int // the byte in which the second half starts
	valueSize int
}

var packings = func() (all [maxVectorWidth + 1]packing) {
	for width := range all {
		p := packing{mask: 1<<width - 1, width: width, half: width / 2, valueSize: (width + 7) / 8}
		p.valueMask = 1<<(8*p.valueSize) - 1
		for i := range packedGroup {
			first := uint8(i*width/8 - i/4*p.half)
			p.bytes[i], p.shifts[i] = [4]uint8{first, first + 1, first + 2, first + 3}, uint32(i*width%8)
		}
		all[width] = p
	}
	return all
}()

// unpackGroups fills dst, which is whole groups, from data, which has slack beyond them.
func unpackGroups(dst []uint32, data []byte, width int) {
	data = data[:cap(data)]
	if hasAVX2 && width <= maxVectorWidth && len(dst)/packedGroup*width+16 <= len(data) {
		unpackAVX2(dst, data, &packings[width])
	} else {
		bitpack.Unpack(dst, data, uint(width))
	}
}

// expandRuns decodes whole runs from the start of data, which has slack. It may stop at any run, and write to all of
// dst.
func expandRuns(dst []uint32, data []byte, width int) (values, used int) {
	if !hasAVX2 || width == 0 || width > maxVectorWidth {
		return 0, 0
	}
	return expandRunsAVX2(dst, withSlack(data), &packings[width])
}

// withSlack returns the part of data beyond which a kernel may read half a register.
func withSlack(data []byte) []byte { return data[:max(min(len(data), cap(data)-16), 0)] }
