package parquet

import (
	"bytes"

	"github.com/tenon/tenon/job/internal/column"
)

func countNulls(nulls []bool) int { return bytes.Count(column.Cast[byte](nulls), []byte{1}) }

// spread moves the last count values of v apart, to the rows that nulls doesn't flag, and makes the others NULL. If
// values take four bytes, the slots of those hold blank.
func spread(v *column.Vector, count int, nulls []bool, blank uint32) {
	start := v.Len - count
	if v.Type.Width() == 0 {
		extendOffsets(v, len(nulls)-count)
		offsets, flags := v.Offsets[start:], column.Cast[byte](nulls)
		for i := len(flags); i > 0; i-- {
			offsets[i] = offsets[count]
			count -= int(flags[i-1] ^ 1)
		}
	} else {
		column.Extend[byte](v, len(nulls)-count)
		switch v.Type.Width() {
		case 1:
			spreadValues(column.Values[uint8](v)[start:], count, nulls, 0, 0)
		case 2:
			spreadValues(column.Values[uint16](v)[start:], count, nulls, 0, 0)
		case 4:
			spread32(column.Values[uint32](v)[start:], count, nulls, blank)
		case 8:
			spread64(column.Values[uint64](v)[start:], count, nulls)
		default:
			spreadValues(column.Values[column.Int128](v)[start:], count, nulls, 0, column.Int128{})
		}
	}
	copy(v.NullFlags()[start:], nulls)
}

// spreadValues places the rows from the last down to first, and returns how many values are left for those before.
func spreadValues[T column.Fixed](values []T, count int, nulls []bool, first int, blank T) int {
	values = values[:len(nulls)]
	flags := column.Cast[byte](nulls)
	for i := len(nulls) - 1; i >= first; i-- {
		count -= int(flags[i] ^ 1)
		choices := [2]T{values[count], blank}
		values[i] = choices[flags[i]&1]
	}
	return count
}

func spread32(values []uint32, count int, nulls []bool, blank uint32) {
	n := inBlocks(len(nulls))
	if count = spreadValues(values, count, nulls, n, blank); n > 0 {
		spread32AVX2(values, count, nulls[:n], blank, &orders32)
	}
}

func spread64(values []uint64, count int, nulls []bool) {
	n := inBlocks(len(nulls))
	if count = spreadValues(values, count, nulls, n, 0); n > 0 {
		spread64AVX2(values, count, nulls[:n], &orders64)
	}
}

// The orders have, for a register's rows with each mask of NULLs, where each four bytes come from, or -1.
var (
	orders32 = [256][8]int8(spreadOrders(8))
	orders64 = [16][8]int8(spreadOrders(4))
)

func spreadOrders(rows int) [][8]int8 {
	orders := make([][8]int8, 1<<rows)
	for mask := range orders {
		next := int8(0)
		for i := range 8 {
			orders[mask][i] = -1
			if mask>>(i*rows/8)&1 == 0 {
				orders[mask][i], next = next, next+1
			}
		}
	}
	return orders
}
