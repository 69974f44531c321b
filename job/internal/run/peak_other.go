//go:build !linux

package run

import "runtime/metrics"

// peakMemory returns the bytes that Go has ever taken from the system, which its resident memory can't exceed.
func peakMemory() int64 {
	total := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(total)
	return int64(total[0].Value.Uint64())
}
