package jsontext

import "iter"

// Members yields the keys, with their quotes, and the values of a valid object, which starts at its brace.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for at := SkipSpace(object, 1); Peek(object, at) == '"'; {
			keyEnd, _, _ := SkipString(object, at)
			start := SkipSpace(object, SkipSpace(object, keyEnd)+1)
			end, ok := Skip(object, start, 0)
			if !ok || !yield(object[at:keyEnd], object[start:end]) {
				return
			}
			at = nextItem(object, end)
		}
	}
}

// Elements yields the values of a valid array, which starts at its bracket.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func(value []byte) bool) {
		for at := SkipSpace(array, 1); ; {
			end, ok := Skip(array, at, 0)
			if !ok || !yield(array[at:end]) {
				return
			}
			at = nextItem(array, end)
		}
	}
}

// nextItem returns where the item after a value starts, or else the closing bracket.
func nextItem(data []byte, at int) int {
	at, _ = Pass(data, SkipSpace(data, at), ',')
	return SkipSpace(data, at)
}
