package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

func (d *Dialect) isHeaderless() bool { return d.options.Header != nil && !*d.options.Header }

// describe finds the header, and leaves the feed at the first row.
func (in *inspector) describe(first *Head) error {
	head, layout := &in.head, &in.head.Layout
	rows := in.rows[in.titleRows():]
	if err := in.checkFirstRow(rows[0]); err != nil {
		return err
	}
	if err := in.decideHeader(rows, first); err != nil {
		return err
	}
	layout.Padded = in.Dialect.delimiter == 0 && in.isPadded(rows)
	common, _ := commonestWidth(rows)
	layout.Width = max(common, int(rows[0].fields))
	preamble := 0
	if head.HasHeader {
		head.Names = in.names(rows[0])
		layout.Width = len(head.Names)
		preamble = afterLineEnd(in.data, in.start(rows[0])+len(in.text(rows[0])))
		rows = rows[1:]
		in.noticeSecondHeader(rows)
	}
	if names := in.options.Names; len(names) > 0 {
		if head.HasHeader && len(names) != layout.Width || len(names) > 1 && layout.Width == 1 {
			return fault.Invalidf("`names` has %d names, but the first row has %d columns: check `names` and `delimiter`", len(names), layout.Width)
		}
		head.Names, layout.Width = names, len(names)
	}
	if layout.Width > maxColumns {
		return fault.Invalidf("the file has more than the limit of %d columns: check `delimiter` and its line ends", maxColumns)
	}
	if head.Names == nil {
		head.Names = make([]string, layout.Width)
	}
	layout.Trailing = len(rows) > 0 && !slices.ContainsFunc(rows, func(row record) bool {
		return int(row.fields) != layout.Width+1 || len(trimSpaces(in.raw(row, layout.Width))) > 0
	})
	layout.Line += countLines(in.data[:preamble])
	in.feed.consume(preamble)
	layout.Start = in.feed.position()
	in.use(*layout)
	return nil
}

// checkFirstRow refuses what is not text at all, and a header that can't be read.
func (in *inspector) checkFirstRow(row record) error {
	line := in.text(row)
	switch {
	case bytes.HasPrefix(line, []byte("PK\x03\x04")):
		return fault.Invalidf("this is a ZIP archive or a workbook: unpack it, or save it as CSV")
	case len(line) > maxRecord:
		return errLongRecord
	case in.isHeaderless() && bytes.IndexByte(line[:min(len(line), 2)], 0) < 0:
		return nil // it is a row like any other
	case bytes.IndexByte(line, 0) >= 0:
		return fault.Invalidf("the first row has NUL bytes: if the file is CSV at all, set `encoding`, such as utf-16le")
	}
	if flaw := in.flaw(row, Layout{Transcoded: in.head.Layout.Transcoded, Width: int(row.fields)}, false); flaw != "" {
		return fault.Invalidf("line %d: %s", in.head.Layout.Line+countLines(in.data[:in.start(row)])+1, flaw)
	}
	return nil
}

func (in *inspector) names(header record) []string {
	names := make([]string, header.fields)
	for i := range names {
		name, _ := in.value(header, i)
		names[i] = string(bytes.TrimSpace(name))
	}
	return names
}

// looks compares the first of some rows with the others. It looks like a header if it has text above a column of
// numbers or dates, and like data if it has a number or a date above others.
func (in *inspector) looks(rows []record) (likeHeader, likeData bool) {
	for field := range min(int(rows[0].fields), maxColumns) {
		top := in.evidence(rows[0], field) &^ seenBlank
		var below Evidence
		for _, row := range rows[1:] {
			below |= in.evidence(row, field) &^ seenBlank
		}
		likeHeader = likeHeader || top == seenText && below != 0 && below&seenText == 0
		likeData = likeData || top != 0 && top != seenText && below != seenText
	}
	return likeHeader, likeData
}

func (in *inspector) decideHeader(rows []record, first *Head) error {
	head := &in.head
	if header := in.options.Header; header != nil {
		head.HasHeader = *header
		return nil
	}
	known := in.options.Names
	if len(known) == 0 && first != nil && first.HasHeader {
		known = first.Names
	}
	if slices.EqualFunc(in.names(rows[0]), known, strings.EqualFold) {
		head.HasHeader = true
		return nil
	}
	likeHeader, likeData := in.looks(rows)
	switch {
	case likeHeader && likeData && len(in.options.Names) > 0, !likeHeader && first == nil && in.countsYears(rows):
		return fault.Invalidf("the first row could be a header or data: set `header`")
	case likeHeader || likeData:
		head.HasHeader = likeHeader
	case first != nil:
		head.HasHeader, head.Unsure = first.HasHeader, first.HasHeader && len(in.options.Names) == 0
	default:
		head.HasHeader = len(in.options.Names) == 0
		head.Unsure = head.HasHeader
	}
	if first != nil && first.HasHeader != head.HasHeader && len(in.options.Names) == 0 {
		return fault.Invalidf("of this file and the table's first, only one seems to have a header: set `header`, or give `names`")
	}
	return nil
}

// countsYears reports whether the first of some rows ends like "2020,2021" above values that are no years. It looks
// like data, but is often the header of a table with a column for each year.
func (in *inspector) countsYears(rows []record) bool {
	last := int(rows[0].fields) - 1
	year := func(row record, field int) int64 {
		value, _ := in.value(row, max(field, 0))
		if n, _ := text.ParseInt(value); n >= 1900 && n < 2100 {
			return n
		}
		return 0
	}
	return len(in.options.Names) == 0 && len(rows) > 1 && year(rows[0], last) == year(rows[0], last-1)+1 &&
		!slices.ContainsFunc(rows[1:], func(row record) bool { return year(row, last) != 0 })
}

// titleRows counts the rows above the header, such as a title or an export's comments.
func (in *inspector) titleRows() int {
	if in.options.Skip != nil || in.isHeaderless() {
		return 0
	}
	width, _ := commonestWidth(in.rows)
	top := slices.IndexFunc(in.rows, func(row record) bool { return int(row.fields) >= width && !in.isLoneCell(row) })
	if width == 0 || top <= 0 || top == len(in.rows)-1 {
		return 0
	}
	likeHeader, likeData := in.looks(in.rows[top:])
	if likeHeader && !likeData || !likeData && in.areTitles(in.rows[:top], in.rows[top]) {
		return top
	}
	return 0
}

// isLoneCell reports whether a row has nothing after its first field, as spreadsheets save a title.
func (in *inspector) isLoneCell(row record) bool {
	for field := 1; field < int(row.fields); field++ {
		if value, _ := in.value(row, field); len(trimSpaces(value)) > 0 {
			return false
		}
	}
	return true
}

// areTitles judges the rows above a table of nothing but text, where no types tell the header from data.
func (in *inspector) areTitles(above []record, header record) bool {
	last := above[len(above)-1]
	line := in.text(last)
	gap := afterLineEnd(in.data, in.start(last)+len(line)) < in.start(header)
	if first, _ := in.value(last, 0); gap || len(first) == 0 && in.isLoneCell(last) || line[0] == '#' && last.fields < header.fields {
		return true
	}
	for _, row := range above {
		// One word above "a;b" is likelier the header of a column of lists, and so is anything above "Smith, Ann".
		phrase := bytes.IndexByte(in.raw(row, 0), ' ') >= 0
		if !in.isLoneCell(row) || !phrase && (row.fields > 1 || in.index.delimiter != ',') {
			return false
		}
	}
	return !bytes.HasPrefix(in.raw(header, 1), []byte{' '})
}

// isPadded reports whether a space follows every delimiter that no quote does, as in "1, Ann".
func (in *inspector) isPadded(rows []record) bool {
	if len(rows) < 2 || !bytes.HasPrefix(in.raw(rows[0], 1), []byte{' '}) {
		return false
	}
	for _, row := range rows {
		for field := 1; field < int(row.fields); field++ {
			if raw := in.raw(row, field); len(raw) > 0 && raw[0] != ' ' && raw[0] != in.index.quote {
				return false
			}
		}
	}
	return true
}
