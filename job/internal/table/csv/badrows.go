package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/table/textfile"
)

// rejection is a bad row of the current tile.
type rejection struct {
	row    record
	reason string
}

// sift returns the indexed records that are rows of the table, and rejects those whose form is wrong.
func (s *Scanner) sift() []record {
	validText := textfile.FirstInvalid(s.data[:s.end], s.layout.Transcoded) < 0
	clean := validText && len(s.malformed) == 0 && len(s.comment) == 0
	rows := s.records[:0]
	for _, row := range s.records {
		if clean && int(row.fields) == s.layout.Width && !s.mayBeHeader(row) {
			rows = append(rows, row)
			continue
		}
		isData, oddity := s.classify(row)
		s.report.Oddities |= oddity
		if !isData {
			continue
		}
		if reason := s.flaw(row, validText); reason != "" {
			s.rejected = append(s.rejected, rejection{row, reason})
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

// classify tells a table's rows from blank lines, comments and repeats of the header.
func (r *reader) classify(row record) (isData bool, oddity Oddities) {
	switch {
	case r.isBlank(row):
		return r.layout.Width == 1, 0
	case r.isComment(row):
		return false, 0
	case r.isHeader(row) && r.layout.Header.Certain:
		return false, headerSkipped
	case r.isHeader(row):
		return true, headerAsData
	case r.looksLikeComment(row) && r.options.Comment == "":
		return true, commentAsData
	}
	return true, 0
}

// flaw says what is wrong with a record's form, or is empty.
func (r *reader) flaw(row record, validText bool) string {
	line := r.text(row)
	if !validText {
		if at := textfile.FirstInvalid(line, r.layout.Transcoded); at >= 0 {
			field := r.fieldAt(row, r.start(row)+at)
			return fmt.Sprintf("column %d is not valid text: %s", field+1, textfile.EncodingRemedy)
		}
	}
	if at, found := r.firstMalformed(row); found {
		return fmt.Sprintf("column %d has text after its closing quote: %s", r.fieldAt(row, at)+1, r.quoteRemedy(line))
	}
	if r.isTooWide(row) {
		width := r.layout.Width
		return fmt.Sprintf("column %d is one too many, as the row has %d and the file %d: %s",
			width+1, row.fields, width, r.widthRemedy(line))
	}
	return ""
}

const escapeRemedy = "if a backslash escapes the next character, set `escape: '\\'`"

// quoteRemedy says what to do about a record whose quotes don't pair up.
func (r *reader) quoteRemedy(text []byte) string {
	switch {
	case r.layout.Escape == 0 && bytes.Contains(text, []byte{'\\', r.index.quote}):
		return escapeRemedy
	case r.layout.NeedsQuotes: // without them, other rows would be misread
		return "a quote within quotes must be doubled, so correct the file"
	}
	return "a quote within quotes must be doubled; if quotes mean nothing here, set `quote: none`"
}

func (r *reader) widthRemedy(line []byte) string {
	delimiter, escape := r.layout.Delimiter, cmp.Or(r.layout.Escape, '\\')
	escapesDelimiter := bytes.Contains(line, append([]byte{escape}, delimiter...))
	switch {
	case r.layout.Escape == 0 && (escapesDelimiter || bytes.Contains(line, []byte{escape, r.index.quote})):
		return escapeRemedy
	case escapesDelimiter && !r.layout.EscapesAll:
		return "if escapes count outside quotes too, set `escapeIn: all`"
	case line[0] == commentSign:
		return "if it is a comment, set `comment: '#'`"
	case r.layout.Width == 1:
		return "if the file has one column, set `delimiter` to a character that it lacks, such as \\x01; " +
			"if its first lines are no part of the table, pass them with `skip`"
	}
	return fmt.Sprintf("quote values that hold %q; if the file has more columns, list them all in `names`, "+
		"and pass its header with `skip`", delimiter)
}

// withRemedy adds advice to the error of a record without an end. text starts with that record.
func (r *reader) withRemedy(err error, text []byte) error {
	if !errors.Is(err, errOpenQuote) && (!errors.Is(err, errLongRecord) || r.inside == 0) {
		return err
	}
	return fmt.Errorf("%w; %s", err, r.quoteRemedy(text[:min(len(text), tileSize)]))
}

func (x *index) isTooWide(row record) bool {
	extra := int(row.fields) - x.layout.Width
	return extra > 1 || extra == 1 && (!x.layout.Trailing || len(trimSpaces(x.raw(row, x.layout.Width))) > 0)
}

// countLinesAndFaults adds the current tile to the report.
func (s *Scanner) countLinesAndFaults() error {
	slices.SortFunc(s.rejected, func(a, b rejection) int { return int(a.row.first) - int(b.row.first) })
	counted := 0
	for _, bad := range s.rejected {
		s.report.Lines += countLines(s.data[counted:s.start(bad.row)])
		counted = s.start(bad.row)
		if err := s.report.Reject(s.text(bad.row), bad.reason, s.options.MaxBadRows); err != nil {
			return err
		}
	}
	s.report.Lines += countLines(s.data[counted:s.end])
	return nil
}
