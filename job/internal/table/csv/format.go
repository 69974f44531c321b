package csv

import (
	"slices"

	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/storage"
)

const (
	commaName = "csv"
	tabName   = "tsv"
)

// Format is the fileformat.Format of delimited text.
type Format struct{}

var traits = fileformat.Traits{
	Title: "CSV", Names: []string{commaName, tabName}, Aliases: map[string]string{"tab": tabName},
	IsText: true, ReadByDefault: true,
}

// Traits implements fileformat.Format.
func (Format) Traits() fileformat.Traits { return traits }

// settings are what all of a table's files share.
type settings struct {
	Options ReadOptions `json:"options"`
	Orders  []DateOrder `json:"orders"` // of the files' columns, by position in the table
}

// contents is the fileformat.Contents of delimited text.
type contents struct {
	settings
	Files []fileLayout `json:"files"`
}

// fileLayout is how one file is written, and where its fields belong.
type fileLayout struct {
	Layout
	// Positions are those of a record's fields in the table. There are none if they are its first columns.
	Positions []int `json:"positions,omitempty"`
}

// fieldOf returns which field of the file's records holds a column of the table, or -1.
func (f fileLayout) fieldOf(position int) int {
	if f.Positions != nil {
		return slices.Index(f.Positions, position)
	}
	if position < f.Width {
		return position
	}
	return -1
}

// part is what a split covers of its file.
type part struct {
	fileLayout
	Span textfile.Span `json:"span"`
}

// Reopen implements fileformat.Format.
func (Format) Reopen(state table.Opaque) (fileformat.Contents, error) {
	return table.Decode[*contents](state)
}

func (c *contents) Settings() table.Opaque { return table.Encode(c.settings) }

func (c *contents) Splits(index int, file storage.Object, _ table.Scan, size int64) (splits []table.Split) {
	layout := c.Files[index]
	switch {
	case layout.Width == 0:
		return nil
	case !layout.Splittable():
		return []table.Split{fileformat.NewSplit(file, part{layout, textfile.Span{From: layout.Start}}, file.Size)}
	}
	for span, bytes := range textfile.Spans(layout.Start, file.Size, size) {
		splits = append(splits, fileformat.NewSplit(file, part{layout, span}, bytes))
	}
	return splits
}

func (c *contents) Respell(position int, value string) (string, bool) {
	dialect, err := c.Options.Dialect()
	if err != nil || position >= len(c.Orders) {
		return "", false
	}
	return dialect.Respell(value, c.Orders[position])
}

// partScanner is the fileformat.Scanner of delimited text.
type partScanner struct {
	columns []table.Column
	orders  []DateOrder
	spans   *Scanner
}

// NewScanner implements fileformat.Format.
func (Format) NewScanner(state table.Opaque, scan table.Scan, account *memory.Account,
	_ *spill.Folder) (fileformat.Scanner, error) {
	s, err := table.Decode[settings](state)
	if err != nil {
		return nil, err
	}
	dialect, err := s.Options.Dialect()
	if err != nil {
		return nil, err
	}
	return &partScanner{scan.Columns, s.Orders, NewScanner(dialect, account)}, nil
}

// Scan puts bad rows, values that need a wider type and a fault from emit into the report.
func (s *partScanner) Scan(file fileformat.File, state table.Opaque, project fileformat.Project) (table.Report, error) {
	p, err := table.Decode[part](state)
	if err != nil {
		return table.Report{}, err
	}
	positions, emit, err := project(func(position int) bool { return p.fieldOf(position) >= 0 })
	if err != nil {
		return table.Report{}, err
	}
	columns := make([]Column, len(positions))
	for i, position := range positions {
		c := s.columns[position]
		columns[i] = Column{
			Field: c.Field, Position: p.fieldOf(position), Inferred: c.Inferred, Order: s.orders[position],
		}
	}
	found, err := s.spans.Scan(textfile.SourceOf(file), p.Layout, p.Span, columns, emit)
	return table.Report{
		Rows: found.Rows, ShortRows: found.ShortRows, BadRows: found.BadRows, Stopped: found.Stopped,
		State: table.Encode(found),
	}, err
}
