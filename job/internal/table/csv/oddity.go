package csv

import (
	"bytes"

	"github.com/tenon/tenon/job/internal/lazy"
)

// Oddities is a set of the things in a file that could be read in another way than they are.
type Oddities uint16

const (
	secondHeader Oddities = 1 << iota
	emptyRows
	totalsRow
	headerLikeData
	backslashNAsText
	escapesIgnored
	escapesKept
	escapesDecoded
	quotesKept

	// Scans find these.
	headerSkipped
	headerAsData
	commentAsData
	rowsWithinQuotes
	escapedQuotes
)

var oddityWarnings = map[Oddities]string{
	secondHeader: "has a row of text between its header and its numbers or dates, which is read as data; " +
		"if it is a second header or units, pass both with `skip`, and give `names`",
	emptyRows: "has rows of nothing but delimiters, which are read as rows of NULLs; a WHERE can drop them",
	totalsRow: "seems to end in a row of totals, which is read as data; a WHERE can drop it",
	headerLikeData: "starts with a row like data, which `header` makes a header; " +
		"if only some files have one, give its `names` in place of `header`",
	backslashNAsText: "has \\N among text, which is read as text; if it means NULL, set `nulls: ['\\N']`",
	escapesIgnored: "seems to have backslash escapes, which are read as they stand; " +
		"set `escape: '\\'` to decode them, or `escape: none` to keep them",
	escapesKept: "has escapes outside quotes, which are read as they stand, as Spark writes them; " +
		"set `escapeIn: all` to decode them, or `escapeIn: quotes` to keep them",
	escapesDecoded: "has escapes such as \\t outside quotes, which are decoded, as databases write them; " +
		"set `escapeIn: quotes` to keep them, or `escapeIn: all` to decode them",
	quotesKept: "has values in quotes, which are read with their quotes, as databases write them; " +
		"set `quote: '\"'` to drop them, or `quote: none` to keep them",
	headerSkipped: "repeats its header, and the repeats are skipped; " +
		"if they are data, set `header: false`, `skip` and `names`",
	headerAsData: "has rows that equal its header, which are read as data; " +
		"if they are headers, a WHERE can drop them, and if the file has none, set `header: false`",
	commentAsData: "has short rows that start with #, which are read as data; " +
		"set `comment: '#'` to skip them, or `comment: none` to keep them",
	rowsWithinQuotes: "has a quoted value that spans lines which look like whole rows, and is read as one value; " +
		"set `quote: none` if quotes mean nothing here, or `quote: '\"'` if they do",
	escapedQuotes: "is read as a file without quotes, but has escaped ones after its first rows; " +
		"set `quote: '\"'` if its values may be quoted, or else `quote: none`",
}

// Warnings describes each oddity, as the rest of a sentence about a file.
func (o Oddities) Warnings() (warnings []string) {
	for ; o != 0; o &= o - 1 {
		warnings = append(warnings, oddityWarnings[o&-o])
	}
	return warnings
}

// noticeSecondHeader takes the rows below a header.
func (in *inspector) noticeSecondHeader(rows []record) {
	if len(rows) == 0 {
		return
	}
	if likeHeader, likeData := in.looks(rows); likeHeader && !likeData {
		in.head.Oddities, in.head.Unsure = in.head.Oddities|secondHeader, false
	}
}

var totalsLabel = lazy.Regexp(`(?i)^ *(grand )?(totals?|sum):? *$`)

// noticeRows looks at the sampled records, of which a later call may bring more.
func (in *inspector) noticeRows() {
	var last record
	for _, row := range in.records {
		switch {
		case in.isBlank(row), in.layout.EmptyText:
		case len(bytes.TrimLeft(in.text(row), in.layout.Delimiter)) == 0:
			in.head.Oddities |= emptyRows
		default:
			last = row
		}
	}
	if last.fields > 0 {
		label, _ := in.value(last, 0)
		in.endsInTotals = last.fields > 1 && totalsLabel().Match(label)
	}
}

// noticeQuotes looks for signs that the indexed records' quotes mean something else than they are taken to.
func (r *reader) noticeQuotes() Oddities {
	text := r.data[:r.end]
	if r.layout.Unquoted && r.hasEscapes && bytes.Contains(text, []byte{r.layout.Escape, r.Dialect.quote}) {
		for _, row := range r.records {
			if r.hasEscapedQuote(r.text(row)) {
				return escapedQuotes
			}
		}
	}
	if !r.hasQuotes || r.options.Quote != "" || r.layout.NeedsQuotes || r.layout.Width == 1 ||
		countLines(text) == int64(len(r.records)) {
		return 0
	}
	for _, row := range r.records {
		if r.holdsWholeRows(r.data[r.start(row):r.after(row)]) {
			return rowsWithinQuotes
		}
	}
	return 0
}

func (r *reader) hasEscapedQuote(line []byte) bool {
	for at := 0; at+1 < len(line); at++ {
		if line[at] == r.layout.Escape {
			at++
			if line[at] == r.Dialect.quote {
				return true
			}
		}
	}
	return false
}

// holdsWholeRows reports whether a record has several lines, each with the delimiters of a row.
func (r *reader) holdsWholeRows(lines []byte) bool {
	count := 0
	for ; len(lines) > 0; count++ {
		length := firstLine(lines)
		if bytes.Count(lines[:length], []byte(r.layout.Delimiter))+1 != r.layout.Width {
			return false
		}
		lines = lines[length:]
	}
	return count > 1
}
