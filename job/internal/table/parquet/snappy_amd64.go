package parquet

// snappyTag is what the first byte of an element says. The assembly knows its layout.
type snappyTag struct {
	mask     uint32 // of the distance's bits in the next four bytes
	distance uint16 // its bits in this byte
	length   uint16
}

// snappyTags makes a short literal look like a copy that doesn't overlap, and a long one like a copy that does, so that
// one test finds all the uncommon elements.
var snappyTags = func() (tags [256]snappyTag) {
	for i := range tags {
		length := uint16(i>>2 + 1)
		tags[i] = [...]snappyTag{
			snappyLiteral: {0, min(length, snappyMaxShort), length},
			snappyCopy1:   {0xFF, uint16(i >> 5 << 8), uint16(i>>2&7 + 4)},
			snappyCopy2:   {0xFFFF, 0, length},
			snappyCopy4:   {0xFFFFFFFF, 0, length},
		}[i&3]
	}
	return tags
}()

// expandCommon is expandCommonPortable without the branch on the kind of each element, which no CPU can predict.
func expandCommon(dst []byte, d int, src []byte, s int) (int, int) {
	return expandCommonSSE2(dst, d, src, s, &snappyTags)
}

//go:noescape
func expandCommonSSE2(dst []byte, d int, src []byte, s int, tags *[256]snappyTag) (newD, newS int)
