package csv

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Layout is how one file is written.
type Layout struct {
	textfile.Packing

	Delimiter string `json:"delimiter"`
	Width     int    `json:"width"`               // the fields of a record
	Padded    bool   `json:"padded,omitempty"`    // a space follows every delimiter
	Trailing  bool   `json:"trailing,omitempty"`  // rows end in a delimiter that the header lacks
	Commented bool   `json:"commented,omitempty"` // it starts with comments, so later ones are likely

	Unquoted    bool `json:"unquoted,omitempty"`    // quotes mean nothing, though no setting says so
	NeedsQuotes bool `json:"needsQuotes,omitempty"` // the first rows plainly have quoted values
	AllQuoted   bool `json:"allQuoted,omitempty"`   // they have no others, so quotes don't tell text from NA
	Multiline   bool `json:"multiline,omitempty"`   // the sample has line ends within quotes

	Escape     byte `json:"escape,omitempty"`
	EscapesAll bool `json:"escapesAll,omitempty"` // outside quotes too
	BackslashN bool `json:"backslashN,omitempty"` // \N is NULL in any column
	EmptyText  bool `json:"emptyText,omitempty"`  // and an empty field is the empty string

	Header HeaderLine `json:"header,omitzero"`
	Start  int64      `json:"start,omitempty"` // of the first row, in the decompressed UTF-8 text
	Line   int64      `json:"line,omitempty"`  // how many lines precede it
}

// Head is what Inspect learns of a file.
type Head struct {
	Layout    Layout
	Names     []string // as written, so perhaps empty or repeated; none if the file is empty
	HasHeader bool
	Unsure    bool // little but custom says that the first row is a header
	Oddities  Oddities
	Warnings  []string // of other guesses, each the rest of a sentence about the file

	Profiles []Profile // per column, with its bytes estimated for the whole file
	Rows     int64     // estimated
}

func (h *Head) warn(format string, args ...any) {
	h.Warnings = append(h.Warnings, fmt.Sprintf(format, args...))
}

// headSize is the least that is read of a file.
const headSize = 16 << 10

// inspector looks at one file.
type inspector struct {
	reader
	source textfile.Source
	stream *textfile.Stream
	feed   feed
	// Only the columns' memory outlasts the inspector.
	columnMemory textfile.Reservation
	head         Head
	rows         []record // the first records that are not blank

	sampledRows, sampledBytes int64
	examined                  int  // the most values of a column to look at closely
	endsInTotals              bool // the sample so far does
}

// Inspect finds a file's layout and names, and samples about sampleSize bytes of its values, or just the first rows
// if that is 0. first is the head of the table's first file that is not empty, or nil. Errors lack the file's name.
func (d *Dialect) Inspect(source textfile.Source, sampleSize int, first *Head,
	account *memory.Account) (*Head, error) {
	in := &inspector{reader: reader{Dialect: d}, source: source, stream: textfile.NewStream(d.encoding, account)}
	in.columnMemory.Account = account
	for _, r := range []*textfile.Reservation{&in.feed.memory, &in.feed.fields} {
		r.Account = account
		defer r.Release()
	}
	defer in.stream.Release()
	err := textfile.Unwrapped(in.inspect(sampleSize, first))
	head := in.head // a pointer into the inspector would keep its buffers
	return &head, err
}

func (in *inspector) inspect(sampleSize int, first *Head) error {
	if err := in.open(sampleSize); err != nil {
		return err
	}
	_, err := in.feed.more()
	if err := cmp.Or(in.refuseForeign(in.feed.buffer), err); err != nil {
		return err
	}
	if err := in.skipPreamble(); err != nil {
		return err
	}
	if err := in.skipComments(); err != nil {
		return err
	}
	if err := in.readFirstRows(); err != nil {
		return err
	}
	if len(in.rows) == 0 {
		return in.describeBlank()
	}
	if err := in.columnMemory.Grow(columnBytes * int(in.rows[0].fields)); err != nil {
		return err
	}
	if err := in.describe(first); err != nil {
		return err
	}
	return in.sample(sampleSize)
}

// open starts the feed at the first character of the text.
func (in *inspector) open(sampleSize int) error {
	size := max(sampleSize/2, headSize)
	r, packing, start, err := in.stream.Recognise(in.source, size)
	if packing.Compression == "" {
		size = int(min(int64(size), in.source.Size+1))
	}
	in.head.Layout.Packing = packing
	in.feed.open(r, start, size)
	return err
}

// skipPreamble passes the lines that `skip` names, and the "sep=;" line with which Excel is told a delimiter.
func (in *inspector) skipPreamble() error {
	layout := &in.head.Layout
	layout.Delimiter = in.delimiter
	if skip := in.options.Skip; skip != nil {
		for ; layout.Line < int64(*skip); layout.Line++ {
			if line, err := in.feed.skipLine(); line == nil {
				return err
			}
		}
		return nil
	}
	lines := in.feed.lines()
	if len(lines) == 0 {
		return nil
	}
	line := lines[:firstLine(lines)]
	if hint, ok := bytes.CutPrefix(bytes.TrimRight(line, "\r\n"), []byte("sep=")); ok {
		if delimiter, err := character("delimiter", string(hint)); err == nil && in.canDelimit(string(delimiter)) {
			layout.Delimiter = cmp.Or(layout.Delimiter, string(delimiter))
			layout.Line++
			in.feed.consume(len(line))
		}
	}
	return nil
}

// The layout is decided by firstRows rows, or where they are long, by fewRows at least.
const (
	firstRows = 64
	fewRows   = 8
)

// readFirstRows settles the delimiter and the escapes, and indexes the first rows.
func (in *inspector) readFirstRows() error {
	layout := &in.head.Layout
	given := *layout
	for {
		var ambiguous error
		*layout, in.head.Oddities = given, 0
		if given.Delimiter == "" {
			layout.Delimiter, ambiguous = in.recogniseDelimiter(in.feed.lines())
		}
		if err := in.feed.makeRoomForFields(layout.Delimiter); err != nil {
			return err
		}
		in.recogniseEscaping()
		in.indexFirstRows(in.feed.lines(), *layout)
		if len(in.rows) >= fewRows {
			return ambiguous
		}
		ok, err := in.feed.more()
		if ok {
			continue
		}
		in.indexFirstRows(in.feed.lines(), *layout) // the feed has moved the text
		if err == nil && in.end < len(in.data) {
			err = in.openRecordError()
		}
		// Below the first row, the scan will meet the same fault and tell its line.
		if len(in.rows) > 0 && isUnbounded(err) || err == nil {
			return ambiguous
		}
		return in.withRemedy(err, in.data[in.end:])
	}
}

func (in *inspector) indexFirstRows(lines []byte, layout Layout) {
	in.use(layout)
	in.scan(lines, firstRows, false)
	in.rows = in.rows[:0]
	for _, row := range in.records {
		if len(in.rows) < firstRows && !in.isBlank(row) && !in.isComment(row) {
			in.rows = append(in.rows, row)
		}
	}
}

// describeBlank describes a file with nothing but blank lines, which are rows only of one column without a header.
func (in *inspector) describeBlank() error {
	in.head.Names = in.options.Names
	in.head.Layout.Width, in.head.Layout.Start = len(in.head.Names), in.feed.position()
	in.head.Profiles = make([]Profile, len(in.head.Names))
	if !in.feed.ended {
		return fault.Invalidf("the first %d lines are blank: set `skip` to pass them", len(in.records))
	}
	if header := in.options.Header; header != nil && *header {
		in.head.Layout.Width = 0
	}
	return nil
}
