package run

import (
	"fmt"
	"os"
	"strings"
)

// peakMemory returns the most bytes that the process has had resident, or 0. Getrusage would count its parent's too.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10
}
