package column

// Lists reads a vector of lists or maps in any encoding, and copies no element.
type Lists struct {
	Elements *Vector // flat

	offsets, indices []uint32
	nulls            []bool
}

// Lists is valid as long as v is.
func (v *Vector) Lists() Lists {
	if v.encoding == Flat {
		return Lists{Elements: v.Children[0], offsets: v.Offsets, nulls: v.Nulls}
	}
	return Lists{Elements: v.Base().Children[0], offsets: v.Base().Offsets, indices: v.Indices(), nulls: v.Nulls}
}

// Span returns the rows [from, to) of Elements that a row has. A NULL has none.
func (l *Lists) Span(row int) (from, to uint32) {
	if row < len(l.nulls) && l.nulls[row] {
		return 0, 0
	}
	if l.indices != nil {
		row = int(l.indices[row])
	}
	return l.offsets[row], l.offsets[row+1]
}
