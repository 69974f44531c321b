package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/lazy"
	"github.com/tenon/tenon/job/internal/text"
)

// unusualSigns matches the runs of signs that separate fields far more often than they stand in values.
var unusualSigns = lazy.Regexp(
	`[|;,:#@!*\t]*[~^¦§¬‖│\x02-\x08\x1c-\x1e][~^¦§¬‖│\x02-\x08\x1c-\x1e|;,:#@!*\t]*|[|:#@!*]{2,}|þ`)

// unusualDelimiter returns the signs that split each of the first rows into as many fields, if any do.
func (in *inspector) unusualDelimiter() string {
	if len(in.rows) < 2 {
		return ""
	}
	first := in.text(in.rows[0])
	runs := unusualSigns().FindAll(first[:min(len(first), tileSize)], firstRows)
	// An empty field makes a run that is the delimiter twice.
	slices.SortStableFunc(runs, func(a, b []byte) int { return len(a) - len(b) })
	for _, run := range runs {
		if len(run) <= maxDelimiter && in.canDelimit(string(run)) && in.splitsAlike(in.rows, string(run)) {
			return string(run)
		}
	}
	return ""
}

func (in *inspector) splitsAlike(rows []record, delimiter string) bool {
	count := func(row record) int { return bytes.Count(in.text(row), []byte(delimiter)) }
	return count(rows[0]) > 0 &&
		!slices.ContainsFunc(rows, func(row record) bool { return count(row) != count(rows[0]) })
}

// noticeFields warns of rows that plainly have other fields than those that they are read as.
func (in *inspector) noticeFields(rows []record) {
	layout := in.head.Layout
	if len(in.options.Names) > 0 || len(rows) < 2 {
		return
	}
	if layout.Width == 1 {
		in.noticeOneColumn(rows)
		return
	}
	other := in.unusualDelimiter()
	if in.options.Delimiter != "" || other == layout.Delimiter || !strings.Contains(other, layout.Delimiter) {
		return
	}
	if bytes.Count(in.text(rows[0]), []byte(other))*strings.Count(other, layout.Delimiter)+1 == int(rows[0].fields) {
		in.head.warn("is split at %q, but seems to be separated by %q; set `delimiter` to the right one",
			layout.Delimiter, other)
	}
}

func (in *inspector) noticeOneColumn(rows []record) {
	const oneColumn = "is read as one column, though its lines seem to have fields "
	const orNames = "; if it has one column, name it in `names`"
	if slices.ContainsFunc(rows[1:], in.isOneValue) {
		return
	}
	for _, delimiter := range slices.Concat([]string{in.unusualDelimiter()}, usualDelimiters, []string{":", " "}) {
		everyday := delimiter == ":" || delimiter == " "
		split := func(line []byte) [][]byte { return bytes.Split(line, []byte(delimiter)) }
		switch {
		case delimiter == "" || everyday && !in.splitsOffNumbers(rows, split):
		case in.splitsAlike(rows, delimiter):
			in.head.warn(oneColumn+"separated by %q; if so, set `delimiter` to that"+orNames, delimiter)
			return
		case !everyday && in.delimiter == "" && len(rows) > 2 && in.splitsAlike(rows[1:], delimiter):
			in.head.warn(oneColumn+"separated by %q below the first; if so, set `delimiter` to that, and `skip: %d`"+
				orNames, delimiter, in.head.Layout.Line+countLines(in.data[:in.start(rows[1])]))
			return
		}
	}
	if in.splitsOffNumbers(rows, bytes.Fields) {
		in.head.warn(oneColumn + "aligned with spaces, which no `delimiter` can split; cut them with substring" +
			orNames)
	}
}

// isOneValue reports whether a row is a number, a date or the like, or stands in quotes as a whole.
func (in *inspector) isOneValue(row record) bool {
	line := in.text(row)
	return in.evidence(row, 0)&(seenText|seenCommaFraction) == 0 || guessFormats(line) != nil ||
		in.isQuoted(line) && bytes.Count(line, []byte{in.index.quote}) == 2
}

// splitsOffNumbers reports whether some rows split into as many fields, one of which is a number below the first row.
func (in *inspector) splitsOffNumbers(rows []record, split func([]byte) [][]byte) bool {
	numeric := slices.Repeat([]bool{true}, len(split(in.text(rows[0]))))
	for _, row := range rows[1:] {
		fields := split(in.text(row))
		if len(fields) != len(numeric) || len(fields) < 2 {
			return false
		}
		for i, field := range fields {
			_, isNumber := text.ParseFloat(field, 64)
			numeric[i] = numeric[i] && isNumber
		}
	}
	return slices.Contains(numeric, true)
}
