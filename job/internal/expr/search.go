package expr

import (
	"bytes"
	"iter"

	"github.com/tenon/tenon/job/internal/column"
)

// index is bytes.Index for a needle that is not empty.
//
// candidateAVX2 stops where the needle's first, middle and last bytes match, or where under 32 places remain. Once
// that has often been in vain, bytes.Index takes over.
func index(data, needle []byte) int {
	const bytesPerMiss = 16
	at := 0
	for misses := 0; hasAVX2 && len(data)-at >= len(needle)+vectorBytes && misses <= 8+at/bytesPerMiss; misses++ {
		at += candidateAVX2(data[at:], needle)
		if bytes.HasPrefix(data[at:], needle) {
			return at
		}
		at = min(at+1, len(data))
	}
	if found := bytes.Index(data[at:], needle); found >= 0 {
		return at + found
	}
	return -1
}

// rowsContaining yields the rows of a flat vector of text that contain a needle, by searching all its bytes at once.
func rowsContaining(v *column.Vector, needle []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		offsets := v.Offsets[:v.Len+1]
		data := v.Data[:offsets[v.Len]]
		for row := 0; row < v.Len; row++ {
			if len(needle) > 0 {
				start := int(offsets[row])
				found := index(data[start:], needle)
				if found < 0 {
					return
				}
				row = rowAt(offsets, row, uint32(start+found))
				if start+found+len(needle) > int(offsets[row+1]) { // Any later place in the row ends beyond it too.
					continue
				}
			}
			if !yield(row) {
				return
			}
		}
	}
}

// rowAt returns the row that holds a byte, which is not before a given row.
func rowAt(offsets []uint32, row int, position uint32) int {
	const stride = 16
	for row+stride < len(offsets) && offsets[row+stride] <= position {
		row += stride
	}
	for offsets[row+1] <= position {
		row++
	}
	return row
}

func containsKernel(e *Expr) (kernel, error) {
	if !e.Args[1].isValue() || e.Args[0].isConstant() {
		return ofTwoStrings(bytes.Contains)(e)
	}
	return func(c *call) error {
		out := results[bool](c)
		clear(out)
		for row := range rowsContaining(c.args[0], e.Args[1].Value.Data) {
			out[row] = true
		}
		return nil
	}, nil
}
