package expr

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

//go:noescape
func beyond8AVX2(args *sieve)

//go:noescape
func beyond16AVX2(args *sieve)

//go:noescape
func beyond32AVX2(args *sieve)

//go:noescape
func beyond64AVX2(args *sieve)

//go:noescape
func betweenAVX2(args *sieve)

//go:noescape
func less32AVX2(args *sieve)

//go:noescape
func less64AVX2(args *sieve)

//go:noescape
func equal32AVX2(args *sieve)

//go:noescape
func equal64AVX2(args *sieve)

//go:noescape
func amongFewAVX2(args *sieve)

//go:noescape
func amongManyAVX2(args *sieve)

//go:noescape
func listRowsAVX2(dst []uint32, s rowSet, positions *[256][8]uint8)

//go:noescape
func add16AVX2(args *wordLoop)

//go:noescape
func add32AVX2(args *wordLoop)

//go:noescape
func add64AVX2(args *wordLoop)

//go:noescape
func subtract16AVX2(args *wordLoop)

//go:noescape
func subtract32AVX2(args *wordLoop)

//go:noescape
func subtract64AVX2(args *wordLoop)

//go:noescape
func multiply16AVX2(args *wordLoop)

//go:noescape
func multiply32AVX2(args *wordLoop)

//go:noescape
func multiply64AVX2(args *wordLoop)

//go:noescape
func widen16AVX2(args *wordLoop)

//go:noescape
func widen32AVX2(args *wordLoop)

//go:noescape
func quotientsAVX2(args *wordLoop)

//go:noescape
func candidateAVX2(data, needle []byte) int
