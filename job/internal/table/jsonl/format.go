// Package jsonl reads and writes JSON Lines, straight into and out of column vectors.
//
// A feed cuts a file into records, and a builder parses each in one pass: it converts the wanted fields, and only
// checks the others. Types come from shapes, which a sample gives, and which a scan reports of values that didn't fit.
package jsonl

import (
	"math"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/storage"
)

// The limits of a table.
const (
	maxRecord = 64 << 20
	maxKeys   = 20_000 // at all depths together
	// An object with more distinct keys than maxFields is a MAP, and what lies deeper than maxNesting is JSON.
	maxFields  = 1000
	maxNesting = 32
)

const formatName = "jsonl"

// Format is the fileformat.Format of JSON Lines.
type Format struct{}

var traits = fileformat.Traits{
	Title: "JSON Lines", Names: []string{formatName},
	Aliases: map[string]string{"ndjson": formatName, "json": formatName},
	IsText:  true, Schemaless: true, WritesAliases: true,
}

// Traits implements fileformat.Format.
func (Format) Traits() fileformat.Traits { return traits }

// options are a table's settings.
type options struct {
	Encoding   string `json:"encoding,omitempty"`
	MaxBadRows int64  `json:"maxBadRows,omitempty"`
}

func decodeOptions(keys table.Opaque) (o options, err error) {
	if others, err := table.Without(keys, "encoding", "maxBadRows"); others != nil || err != nil {
		return o, fault.Invalidf("it is JSON Lines, but has settings for CSV: " +
			"remove all but `encoding` and `maxBadRows`")
	}
	if o, err = table.Decode[options](keys); err == nil {
		_, err = textfile.FindEncoding(o.Encoding)
	}
	return o, err
}

// contents is the fileformat.Contents of JSON Lines.
type contents struct {
	Options options  `json:"options"`
	Files   []layout `json:"files"`
}

// layout is how one file is written.
type layout struct {
	textfile.Packing
	Start int64 `json:"start,omitempty"` // of the text, after a byte-order mark
	// FreeForm is set if line ends don't part the records, as in an array or in indented text.
	FreeForm bool `json:"freeForm,omitempty"`
}

func (l layout) isReadWhole() bool { return l.FreeForm || !l.Splittable() }

func (l layout) whole() textfile.Span { return textfile.Span{From: l.Start, To: math.MaxInt64} }

// part is what a split covers of its file.
type part struct {
	layout
	Span textfile.Span `json:"span"`
}

// Reopen implements fileformat.Format.
func (Format) Reopen(state table.Opaque) (fileformat.Contents, error) {
	return table.Decode[*contents](state)
}

func (c *contents) Settings() table.Opaque { return table.Encode(c.Options) }

func (c *contents) Splits(index int, file storage.Object, _ table.Scan, size int64) (splits []table.Split) {
	l := c.Files[index]
	if l.isReadWhole() {
		return []table.Split{fileformat.NewSplit(file, part{l, l.whole()}, file.Size)}
	}
	for span, bytes := range textfile.Spans(l.Start, file.Size, size) {
		splits = append(splits, fileformat.NewSplit(file, part{l, span}, bytes))
	}
	return splits
}
