//go:build !amd64

package expr

// Nothing below is called while this is false.
var hasAVX2 = false

func beyond8AVX2(*sieve)   {}
func beyond16AVX2(*sieve)  {}
func beyond32AVX2(*sieve)  {}
func beyond64AVX2(*sieve)  {}
func betweenAVX2(*sieve)   {}
func less32AVX2(*sieve)    {}
func less64AVX2(*sieve)    {}
func equal32AVX2(*sieve)   {}
func equal64AVX2(*sieve)   {}
func amongFewAVX2(*sieve)  {}
func amongManyAVX2(*sieve) {}

func listRowsAVX2([]uint32, rowSet, *[256][8]uint8) {}

func add16AVX2(*wordLoop)      {}
func add32AVX2(*wordLoop)      {}
func add64AVX2(*wordLoop)      {}
func subtract16AVX2(*wordLoop) {}
func subtract32AVX2(*wordLoop) {}
func subtract64AVX2(*wordLoop) {}
func multiply16AVX2(*wordLoop) {}
func multiply32AVX2(*wordLoop) {}
func multiply64AVX2(*wordLoop) {}
func widen16AVX2(*wordLoop)    {}
func widen32AVX2(*wordLoop)    {}
func quotientsAVX2(*wordLoop)  {}

func candidateAVX2(_, _ []byte) int { return 0 }
