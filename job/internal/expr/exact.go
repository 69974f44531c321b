package expr

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

// Integers and decimals are the exact numbers. Any operation on them can widen its operands to 128 bits, compute, and
// narrow the result with a check. The common ones first try a loop in 64 bits or fewer.

type (
	signed interface{ int8 | int16 | int32 | int64 }
	whole  interface {
		signed | uint8 | uint16 | uint32 | uint64
	}
	float interface{ float32 | float64 }
)

// limits returns the least and the greatest unscaled value of an exact type.
func limits(t column.Type) (least, greatest int128) {
	switch size := 8 * t.Width(); {
	case t.Kind == column.Decimal:
		greatest, _ = subtract(column.PowerOfTen(int(t.Precision)), wide(1))
		return greatest.Neg(), greatest
	case t.Kind.IsUnsigned():
		return int128{}, int128{Lo: math.MaxUint64 >> (64 - size)}
	default:
		return wide(math.MinInt64 >> (64 - size)), wide(math.MaxInt64 >> (64 - size))
	}
}

// isWord reports whether an int64 holds the values of an exact type.
func isWord(t column.Type) bool { return t.Width() <= 8 && t.Kind != column.Uint64 }

func convertValues[To, From whole | float](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}

// load converts the values of a vector of floats, or of whole numbers of up to 64 bits.
func load[To int64 | float](dst []To, v *column.Vector) {
	switch width, kind := v.Type.Width(), v.Type.Kind; {
	case kind == column.Float32:
		convertValues(dst, column.Values[float32](v))
	case kind == column.Float64:
		convertValues(dst, column.Values[float64](v))
	case kind == column.Uint8:
		convertValues(dst, column.Values[uint8](v))
	case kind == column.Uint16:
		convertValues(dst, column.Values[uint16](v))
	case kind == column.Uint32:
		convertValues(dst, column.Values[uint32](v))
	case kind == column.Uint64:
		convertValues(dst, column.Values[uint64](v))
	case width == 1:
		convertValues(dst, column.Values[int8](v))
	case width == 2:
		convertValues(dst, column.Values[int16](v))
	case width == 4:
		convertValues(dst, column.Values[int32](v))
	default:
		convertValues(dst, column.Values[int64](v))
	}
}

// store makes words that fit the result's type the result.
func (c *call) store(words []int64) {
	switch c.out.Type.Width() {
	case 1:
		convertValues(results[int8](c), words)
	case 2:
		convertValues(results[int16](c), words)
	case 4:
		convertValues(results[int32](c), words)
	default:
		copy(results[int64](c), words)
	}
}

// wideBuffer is memory in which to widen a vector.
type wideBuffer struct {
	words  []int64
	values []int128
}

// asWords returns the values of a vector of up to 64 bits, read-only.
func (w *wideBuffer) asWords(v *column.Vector) []int64 {
	if v.Type.Width() == 8 {
		return column.Values[int64](v)
	}
	w.words = column.Sized(w.words, v.Len)
	loadWords(w.words, v)
	return w.words
}

// widen returns a vector's values, read-only.
func (w *wideBuffer) widen(v *column.Vector) []int128 {
	if v.Type.Width() == 16 {
		return column.Values[int128](v)
	}
	extension := -int64(bit(!v.Type.Kind.IsUnsigned()))
	values := column.Sized(w.values, v.Len)
	for i, word := range w.asWords(v) {
		values[i] = int128{Lo: uint64(word), Hi: word >> 63 & extension}
	}
	w.values = values
	return values
}

// eachExact computes exact results. A row fails if f has none, or if it is beyond the result's type.
func (w *wideBuffer) eachExact(c *call, reason string, f func(row int) (int128, bool)) error {
	least, greatest := limits(c.out.Type)
	var values []int128
	if c.out.Type.Width() == 16 {
		values = results[int128](c)
	} else {
		w.words = column.Sized(w.words, c.rows)
	}
	for row := range c.rows {
		if c.isNull(row) {
			continue
		}
		n, ok := f(row)
		if !ok || n.Less(least) || greatest.Less(n) {
			if err := c.fail(row, reason); err != nil {
				return err
			}
		}
		if values != nil {
			values[row] = n
		} else {
			w.words[row] = int64(n.Lo)
		}
	}
	if values == nil {
		c.store(w.words)
	}
	return nil
}

func exactUnary(reason string, f func(int128) (int128, bool)) kernel {
	var in, out wideBuffer
	return func(c *call) error {
		a := in.widen(c.args[0])
		return out.eachExact(c, reason, func(row int) (int128, bool) { return f(a[row]) })
	}
}

func exactBinary(f func(a, b int128) (int128, bool)) kernel {
	var left, right, out wideBuffer
	return func(c *call) error {
		a, b := left.widen(c.args[0]), right.widen(c.args[1])
		return out.eachExact(c, overflows, func(row int) (int128, bool) { return f(a[row], b[row]) })
	}
}
