package column

import "unsafe"

// At is &values[i] without the check of bounds, for loops that have made sure of them.
func At[T Fixed](values []T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(values)), uintptr(i)*unsafe.Sizeof(values[0])))
}
