package column

// WidestRow returns a size that no row of b exceeds.
func (b *Batch) WidestRow() int {
	size := 0
	for _, v := range b.Columns {
		longest := uint32(0)
		for i := 1; i < len(v.Offsets); i++ {
			longest = max(longest, v.Offsets[i]-v.Offsets[i-1])
		}
		size += v.Type.Width() + int(longest)
	}
	return size
}

// FitRows returns how many of the given rows, and at least one, can be gathered into limit bytes. widest is
// b.WidestRow(), which nearly always spares a look at each row.
func (b *Batch) FitRows(rows []uint32, widest, limit int) int {
	if widest*len(rows) <= limit {
		return len(rows)
	}
	for i, row := range rows {
		for _, v := range b.Columns {
			limit -= len(v.Raw(int(row)))
		}
		if limit < 0 {
			return max(i, 1)
		}
	}
	return len(rows)
}
