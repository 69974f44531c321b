package csv

import (
	"bytes"
	"regexp"
)

// Oddities is a set of the kinds of row that spreadsheets add to a table. Any could be data, so they are read as data.
type Oddities uint8

const (
	secondHeader Oddities = 1 << iota
	emptyRows
	totalsRow
)

// Warnings describes each oddity, as the rest of a sentence about a file.
func (o Oddities) Warnings() (warnings []string) {
	if o&secondHeader != 0 {
		warnings = append(warnings, "has a row of text between its header and its numbers or dates, which is read as data; "+
			"if it is a second header or units, pass it with `skip`, and give `names`")
	}
	if o&emptyRows != 0 {
		warnings = append(warnings, "has rows of nothing but delimiters, which are read as rows of NULLs; a WHERE can drop them")
	}
	if o&totalsRow != 0 {
		warnings = append(warnings, "seems to end in a row of totals, which is read as data; a WHERE can drop it")
	}
	return warnings
}

// noticeSecondHeader takes the rows below a header.
func (in *inspector) noticeSecondHeader(rows []record) {
	if len(rows) == 0 {
		return
	}
	if likeHeader, likeData := in.looks(rows); likeHeader && !likeData {
		in.head.Oddities |= secondHeader
	}
}

var totalsLabel = regexp.MustCompile(`(?i)^ *(grand )?(totals?|sum):? *$`)

// noticeRows looks at the sampled records, of which a later call may bring more.
func (in *inspector) noticeRows() {
	var last record
	for _, row := range in.records {
		switch {
		case in.isBlank(row):
		case len(bytes.TrimLeft(in.text(row), string(in.index.delimiter))) == 0:
			in.head.Oddities |= emptyRows
		default:
			last = row
		}
	}
	if last.fields > 0 {
		label, _ := in.value(last, 0)
		in.endsInTotals = last.fields > 1 && totalsLabel.Match(label)
	}
}
