package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxFaultText is how much of a bad row is kept.
const maxFaultText = 1000

const encodingRemedy = "set `encoding` to the file's character set, such as windows-1252"

// rejection is a bad row of the current tile.
type rejection struct {
	row    record
	reason string
}

// sift returns the indexed records that are rows of the table, and rejects those whose form is wrong.
func (s *Scanner) sift() []record {
	validText := firstInvalid(s.data[:s.end], s.layout.Transcoded) < 0
	clean := validText && len(s.malformed) == 0
	rows := s.records[:0]
	for _, row := range s.records {
		if clean && int(row.fields) == s.layout.Width {
			rows = append(rows, row)
		} else if s.isBlank(row) && s.layout.Width > 1 {
			continue
		} else if reason := s.flaw(row, s.layout, validText); reason != "" {
			s.rejected = append(s.rejected, rejection{row, reason})
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

// flaw says what is wrong with a record's form, or is empty.
func (x *index) flaw(row record, layout Layout, validText bool) string {
	if !validText {
		if at := firstInvalid(x.text(row), layout.Transcoded); at >= 0 {
			return fmt.Sprintf("column %d is not valid text: %s", x.fieldAt(row, x.start(row)+at)+1, encodingRemedy)
		}
	}
	if at, found := x.firstMalformed(row); found {
		return fmt.Sprintf("column %d has text after its closing quote: a quote within quotes must be doubled; if quotes mean nothing here, set `quote: none`", x.fieldAt(row, at)+1)
	}
	if x.isTooWide(row, layout) {
		return fmt.Sprintf("column %d is one too many, as the row has %d and the file %d: quote values that hold %q, or check `delimiter`, `skip` and `names`",
			layout.Width+1, row.fields, layout.Width, rune(x.delimiter))
	}
	return ""
}

func (x *index) isTooWide(row record, layout Layout) bool {
	extra := int(row.fields) - layout.Width
	return extra > 1 || extra == 1 && (!layout.Trailing || len(trimSpaces(x.raw(row, layout.Width))) > 0)
}

// firstInvalid returns where text stops being valid, or -1. In transcoded text, U+FFFD stands for invalid bytes.
func firstInvalid(text []byte, transcoded bool) int {
	if transcoded {
		return bytes.Index(text, []byte(string(utf8.RuneError)))
	}
	if utf8.Valid(text) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

// countLinesAndFaults adds the current tile to the report.
func (s *Scanner) countLinesAndFaults() error {
	slices.SortFunc(s.rejected, func(a, b rejection) int { return int(a.row.first) - int(b.row.first) })
	counted := 0
	for _, bad := range s.rejected {
		s.report.Lines += countLines(s.data[counted:s.start(bad.row)])
		counted = s.start(bad.row)
		if len(s.report.Faults) < maxFaults {
			s.report.Faults = append(s.report.Faults, Fault{s.report.Lines, bad.reason, excerpt(s.text(bad.row), maxFaultText)})
		}
		if s.report.BadRows++; s.report.BadRows > s.options.MaxBadRows {
			return errTooManyBadRows
		}
	}
	s.report.Lines += countLines(s.data[counted:s.end])
	return nil
}

// excerpt returns the start of some text, fit for a message.
func excerpt(text []byte, limit int) string {
	if len(text) > limit {
		return excerpt(text[:limit], limit) + "..."
	}
	return strings.ToValidUTF8(string(text), string(utf8.RuneError))
}
