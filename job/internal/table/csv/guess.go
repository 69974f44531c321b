package csv

// The weights of what looks wrong in a stretch of records.
const (
	oddity  = 1       // allowed, but rare: a stray quote, or short rows
	badness = 1 << 20 // a bad row
)

// guessStart returns where the first record of some lines probably starts. The line end before them may have been
// within quotes, so it tries both readings. A wrong guess costs time, and never rows.
func (x *index) guessStart(lines []byte, layout Layout) int {
	x.scan(lines, 1, false)
	outside := x.suspicion(x.records, layout)
	// Where no value is known to span lines, an inch mark is likelier than a closing quote.
	if outside == 0 || outside < badness && !layout.Multiline {
		return 0
	}
	x.scan(lines, 1, true)
	if len(x.records) == 0 || x.suspicion(x.records[1:], layout) >= outside {
		return 0
	}
	return afterLineEnd(lines, len(x.text(x.records[0])))
}

func (x *index) suspicion(rows []record, layout Layout) int {
	score, short := x.strays*oddity+len(x.malformed)*badness, 0
	if len(x.records) == 0 && len(x.data) > 0 {
		score += oddity
	}
	for _, row := range rows {
		if x.isTooWide(row, layout) {
			score += badness
		} else if int(row.fields) < layout.Width && !x.isBlank(row) {
			short = oddity
		}
	}
	return score + short
}
