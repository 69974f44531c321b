package text

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
)

// AppendText appends src's rows to a Text vector, as CAST AS VARCHAR writes them. NULLs stay NULL.
func AppendText(dst, src *column.Vector) {
	src = src.Flat()
	precision, scale := int(src.Type.Precision), int(src.Type.Scale)
	switch kind := src.Type.Kind; kind {
	case column.Null:
		dst.AppendNulls(src.Len)
	case column.Text:
		dst.AppendRange(src, 0, src.Len)
	case column.Boolean:
		appendValues(dst, src, strconv.AppendBool)
	case column.Int8:
		appendValues(dst, src, appendSigned[int8])
	case column.Int16:
		appendValues(dst, src, appendSigned[int16])
	case column.Int32:
		appendValues(dst, src, appendSigned[int32])
	case column.Int64:
		appendValues(dst, src, appendSigned[int64])
	case column.Uint8:
		appendValues(dst, src, appendUnsigned[uint8])
	case column.Uint16:
		appendValues(dst, src, appendUnsigned[uint16])
	case column.Uint32:
		appendValues(dst, src, appendUnsigned[uint32])
	case column.Uint64:
		appendValues(dst, src, appendUnsigned[uint64])
	case column.Float32:
		appendValues(dst, src, func(b []byte, f float32) []byte { return appendFloat(b, f, 32) })
	case column.Float64:
		appendValues(dst, src, func(b []byte, f float64) []byte { return appendFloat(b, f, 64) })
	case column.Decimal:
		if precision <= column.MaxShortPrecision {
			appendValues(dst, src, func(b []byte, n int64) []byte { return appendDecimal(b, n, precision, scale) })
		} else {
			appendValues(dst, src, func(b []byte, n column.Int128) []byte {
				return appendLongDecimal(b, n, precision, scale)
			})
		}
	case column.Date:
		appendValues(dst, src, appendDate)
	case column.Time:
		appendValues(dst, src, appendTime)
	case column.Timestamp, column.TimestampNS, column.TimestampTZ:
		appendValues(dst, src, func(b []byte, n int64) []byte { return appendTimestamp(b, n, kind) })
	case column.Interval:
		appendValues(dst, src, appendInterval)
	case column.List, column.Struct, column.Map:
		appendNested(dst, src)
	default:
		for row := range src.Len {
			dst.Data = appendBlob(dst.Data, src.Bytes(row))
			dst.EndValue()
		}
		copyNulls(dst, src)
	}
}

func appendValues[T column.Fixed](dst, src *column.Vector, appendOne func([]byte, T) []byte) {
	values, data, nulls := column.Values[T](src), dst.Data, src.Nulls
	dst.Offsets = slices.Grow(dst.Offsets, len(values))[:dst.Len+1+len(values)]
	ends := dst.Offsets[dst.Len+1:][:len(values)]
	for i, value := range values {
		if i >= len(nulls) || !nulls[i] {
			data = appendOne(data, value)
		}
		ends[i] = uint32(len(data))
	}
	dst.Data, dst.Len = data, dst.Len+len(values)
	if len(dst.Nulls) > 0 {
		dst.Nulls = append(dst.Nulls, make([]bool, len(values))...)
	}
	copyNulls(dst, src)
}

func copyNulls(dst, src *column.Vector) {
	if len(src.Nulls) > 0 {
		copy(dst.NullFlags()[dst.Len-src.Len:], src.Nulls)
	}
}

func appendSigned[T int8 | int16 | int32 | int64](dst []byte, n T) []byte {
	dst, magnitude := appendSign(dst, int64(n))
	return appendPadded(dst, magnitude, 1)
}

func appendUnsigned[T uint8 | uint16 | uint32 | uint64](dst []byte, n T) []byte {
	return appendPadded(dst, uint64(n), 1)
}

func appendDate(dst []byte, days int32) []byte {
	if days == InfiniteDate || days == -InfiniteDate {
		return appendInfinity(dst, int64(days))
	}
	year, month, day := Civil(int64(days))
	shown := uint64(max(year, 1-year))
	if shown > 9999 {
		dst = appendPadded(dst, shown/10000, 1)
	}
	digits := eightDigits(shown%10000*10000+uint64(month*100+day)) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, digits&0xFFFFFFFF|'-'<<32|digits>>32&0xFFFF<<40|'-'<<56)
	dst = binary.LittleEndian.AppendUint16(dst, uint16(digits>>48))
	if year < 1 {
		dst = append(dst, " (BC)"...)
	}
	return dst
}

func appendInfinity(dst []byte, sign int64) []byte {
	dst, _ = appendSign(dst, sign)
	return append(dst, "infinity"...)
}

func appendTime(dst []byte, micros int64) []byte {
	dst, magnitude := appendSign(dst, micros)
	return appendClock(dst, magnitude/MicrosPerSecond, magnitude%MicrosPerSecond*1000)
}

func appendClock(dst []byte, seconds, nanos uint64) []byte {
	hours := seconds / 3600
	if hours > 99 {
		dst = appendPadded(dst, hours/100, 1)
	}
	digits := (eightDigits(hours%100*10000+seconds/60%60*100+seconds%60) | asciiZeros) >> 16
	dst = binary.LittleEndian.AppendUint64(dst, digits&0xFFFF|':'<<16|digits>>16&0xFFFF<<24|':'<<40|digits>>32<<48)
	if nanos == 0 {
		return dst
	}
	dst = appendPadded(append(dst, '.'), nanos, 9)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendTimestamp(dst []byte, value int64, kind column.Kind) []byte {
	if value == InfiniteTimestamp || value == -InfiniteTimestamp {
		return appendInfinity(dst, value)
	}
	m := MomentOf(value, kind)
	days, seconds := FloorDiv(m.Seconds, secondsPerDay)
	dst = appendClock(append(appendDate(dst, int32(days)), ' '), uint64(seconds), uint64(m.Nanos))
	if m.HasZone {
		dst = append(dst, "+00"...)
	}
	return dst
}
