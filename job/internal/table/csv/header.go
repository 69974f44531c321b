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
	titles, rows := in.rows[:in.titleRows()], in.rows[in.titleRows():]
	if err := in.checkFirstRow(rows[0]); err != nil {
		return err
	}
	if len(titles) > 0 && !in.arePlainlyTitles(titles, rows) {
		lines := layout.Line + countLines(in.data[:in.start(rows[0])])
		head.warn("has its header on line %d, it seems, and the lines above are skipped; "+
			"set `skip: %d` if that is right", lines+1, lines)
	}
	if err := in.decideHeader(rows, first); err != nil {
		return err
	}
	layout.Padded = in.delimiter == "" && in.isPadded(rows)
	common, _ := commonestWidth(rows)
	layout.Width = max(common, int(rows[0].fields))
	in.noticeFields(rows)
	preamble := 0
	if head.HasHeader {
		head.Names = in.names(rows[0])
		layout.Width, preamble = len(head.Names), in.after(rows[0])
		likeHeader, _ := in.looks(rows)
		layout.Header = headerLineOf(in.text(rows[0]), likeHeader || !head.Unsure && layout.Width > 1)
		rows = in.withoutRepeats(rows)[1:]
		in.noticeSecondHeader(rows)
	}
	if !head.HasHeader && in.options.Header == nil && len(in.options.Names) > 1 {
		layout.Header = headerLineOf([]byte(strings.Join(in.options.Names, layout.Delimiter)), true)
	}
	if err := in.applyNames(); err != nil {
		return err
	}
	in.describeQuotes(rows)
	layout.Trailing = len(rows) > 0 && !slices.ContainsFunc(rows, func(row record) bool {
		return int(row.fields) != layout.Width+1 || len(trimSpaces(in.raw(row, layout.Width))) > 0
	})
	layout.Line += countLines(in.data[:preamble])
	in.feed.consume(preamble)
	layout.Start = in.feed.position()
	in.use(*layout)
	return nil
}

// applyNames settles the names, and with them the width.
func (in *inspector) applyNames() error {
	head, layout := &in.head, &in.head.Layout
	if names := in.options.Names; len(names) > 0 {
		if head.HasHeader && len(names) != layout.Width || len(names) > 1 && layout.Width == 1 {
			return fault.Invalidf("`names` has %d names, but the first row has %d columns: "+
				"check `names` and `delimiter`", len(names), layout.Width)
		}
		head.Names, layout.Width = names, len(names)
	}
	if layout.Width > maxColumns {
		return fault.Invalidf("the file has more than the limit of %d columns: check `delimiter` and its line ends",
			maxColumns)
	}
	if head.Names == nil {
		head.Names = make([]string, layout.Width)
	}
	return nil
}

// describeQuotes finds what the writer of some rows put in quotes.
func (in *inspector) describeQuotes(rows []record) {
	layout := &in.head.Layout
	var quoted, bare int
	for _, row := range rows {
		if _, malformed := in.firstMalformed(row); malformed {
			continue
		}
		for field := range int(row.fields) {
			raw := in.raw(row, field)
			if !in.isQuoted(raw) {
				bare += min(len(raw), 1)
				continue
			}
			quoted++
			if !bytes.ContainsAny(raw, "\r\n") && bytes.Contains(raw, []byte(layout.Delimiter)) {
				layout.NeedsQuotes = true
			}
		}
	}
	layout.AllQuoted = quoted > 0 && bare == 0
	layout.NeedsQuotes = layout.NeedsQuotes || layout.AllQuoted
}

// checkFirstRow refuses what is not text at all, and a header that can't be read.
func (in *inspector) checkFirstRow(row record) error {
	line := in.text(row)
	switch {
	case len(line) > maxRecord:
		return errLongRecord
	case in.isHeaderless() && bytes.IndexByte(line[:min(len(line), 2)], 0) < 0:
		return nil // it is a row like any other
	case bytes.IndexByte(line, 0) >= 0:
		return nulError(line)
	}
	in.layout.Transcoded, in.layout.Width = in.head.Layout.Transcoded, int(row.fields)
	if flaw := in.flaw(row, false); flaw != "" {
		return fault.Invalidf("line %d: %s", in.head.Layout.Line+countLines(in.data[:in.start(row)])+1, flaw)
	}
	return nil
}

// withoutRepeats returns some rows, less the later ones that equal the first.
func (in *inspector) withoutRepeats(rows []record) []record {
	return slices.DeleteFunc(slices.Clone(rows), func(row record) bool {
		return row != rows[0] && bytes.Equal(bytes.TrimPrefix(in.text(row), []byte(byteOrderMark)), in.text(rows[0]))
	})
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
	rows = in.withoutRepeats(rows)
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
		if *header && first != nil && !slices.Equal(in.names(rows[0]), first.Names) {
			if likeHeader, likeData := in.looks(rows); likeData && !likeHeader {
				head.Oddities |= headerLikeData
			}
		}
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
		head.HasHeader, head.Unsure = likeHeader, likeHeader && (likeData || in.hasValuesAsNames(rows))
	case first != nil && len(in.options.Names) > 0:
		head.HasHeader = headerLineOf(in.text(rows[0]), first.Layout.Header.Certain) == first.Layout.Header
	case first != nil:
		head.HasHeader, head.Unsure = first.HasHeader, first.HasHeader
	default:
		head.HasHeader = len(in.options.Names) == 0
		head.Unsure = head.HasHeader
	}
	if first != nil && first.HasHeader != head.HasHeader && len(in.options.Names) == 0 {
		return fault.Invalidf("of this file and the table's first, only one seems to have a header: %s",
			MixedHeadersRemedy)
	}
	return nil
}

// MixedHeadersRemedy is the advice for a table some of whose files seem to lack the header.
const MixedHeadersRemedy = "if so, give the header's names as `names`; if all have one, or none, set `header`"

// hasValuesAsNames reports whether the first of some rows has a word for a missing value, or one that recurs below it.
func (in *inspector) hasValuesAsNames(rows []record) bool {
	rows = in.withoutRepeats(rows)
	for field, name := range in.names(rows[0]) {
		recurs := func(row record) bool {
			value, _ := in.value(row, field)
			return string(value) == name
		}
		if name != "" && (missingWord().MatchString(name) || slices.ContainsFunc(rows[1:], recurs)) {
			return true
		}
	}
	return false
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
