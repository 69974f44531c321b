package csv

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Open implements fileformat.Format.
func (Format) Open(ctx context.Context, o *fileformat.Opener) (fileformat.Contents, error) {
	options, err := table.Decode[ReadOptions](o.Options)
	if err != nil {
		return nil, err
	}
	dialect, err := options.Dialect()
	tabbed := dialect
	if withTabs := options; err == nil && options.Delimiter == "" {
		withTabs.Delimiter = "\t"
		tabbed, err = withTabs.Dialect()
	}
	if err != nil {
		return nil, fmt.Errorf("table %q: %w", o.Name, err)
	}
	count := len(o.Files)
	c := &contents{settings: settings{Options: options}, Files: make([]fileLayout, count)}
	h := &heads{Opener: o, contents: c, warnings: map[string]bool{}}
	read := func(i int, file fileformat.File, account *memory.Account) (*Head, error) {
		d := dialect
		if cmp.Or(o.Format, traits.NameOf(file.URL)) == tabName {
			d = tabbed
		}
		return d.Inspect(textfile.SourceOf(file), textfile.SampleSize(i, count), h.first, account)
	}
	next := 0
	for ; h.first == nil && next < count; next++ {
		if err := fileformat.ReadFiles(ctx, o, next, next+1, read, h.add); err != nil {
			return nil, err
		}
	}
	if err := fileformat.ReadFiles(ctx, o, next, count, read, h.add); err != nil {
		return nil, err
	}
	h.finish()
	return c, nil
}

// heads unites the heads of CSV files.
type heads struct {
	*fileformat.Opener
	contents *contents
	first    *Head
	firstURL string
	profiles []Profile // by position in the table

	warnedOf     Oddities
	warnings     map[string]bool
	warnedWidths bool
	emptyText    bool // a file shows that its writer has a word for NULL

	// Most files have the header of the one before.
	lastNames     []string
	lastPositions []int
}

func (h *heads) add(index int, head *Head) error {
	url, file := h.Files[index].URL, &h.contents.Files[index]
	if len(head.Names) == 0 {
		return nil
	}
	if !slices.Equal(head.Names, h.lastNames) {
		known := len(h.Table.Columns)
		h.lastNames, h.lastPositions = head.Names, nil
		for _, name := range table.DistinctNames(head.Names) {
			h.lastPositions = append(h.lastPositions, h.Position(name))
		}
		if head.Unsure && known > 0 && slices.Min(h.lastPositions) >= known {
			return fault.Invalidf("its first row names none of the other files' columns, "+
				"so it may lack their header: %s; if it is no part of the table, leave it out with a pattern in `url`",
				MixedHeadersRemedy)
		}
		h.profiles = append(h.profiles, make([]Profile, len(h.Table.Columns)-known)...)
	}
	if h.first == nil {
		h.first, h.firstURL = head, url
	}
	h.warn(url, head)
	file.Layout = head.Layout
	h.Table.Rows += head.Rows
	h.emptyText = h.emptyText || head.Layout.EmptyText
	for field, position := range h.lastPositions {
		h.profiles[position].Merge(head.Profiles[field])
		if position != field {
			file.Positions = h.lastPositions
		}
	}
	return nil
}

// warn tells of each of the guesses about the files once.
func (h *heads) warn(url string, head *Head) {
	const mostWarnings = 10
	t := h.Table
	warnings := (head.Oddities &^ h.warnedOf).Warnings()
	h.warnedOf |= head.Oddities
	for _, warning := range head.Warnings {
		if !h.warnings[warning] && len(h.warnings) < mostWarnings {
			h.warnings[warning], warnings = true, append(warnings, warning)
		}
	}
	if width := h.first.Layout.Width; !head.HasHeader && head.Layout.Width != width && !h.warnedWidths {
		h.warnedWidths = true
		warnings = append(warnings, fmt.Sprintf("has %d columns and %s has %d, with no header to match them by, "+
			"so they are matched by position; if they differ at the start, make a table of each kind, "+
			"with a pattern in `url`", head.Layout.Width, h.firstURL, width))
	}
	for _, warning := range warnings {
		t.Warnings = append(t.Warnings, url+" "+warning)
	}
	switch {
	case head == h.first && head.Unsure && len(h.Types) == 0 && len(h.contents.Options.Names) == 0:
		t.NamesWarning = fmt.Sprintf("the first row of %s, which starts with %.40q, is taken for a header; "+
			"set `header: false` if it is data, or `header: true`", url, head.Names[0])
	case head != h.first && head.HasHeader && slices.Equal(head.Names, h.first.Names):
		t.NamesWarning = ""
	}
}

func (h *heads) finish() {
	t := h.Table
	for i := range h.contents.Files {
		layout := &h.contents.Files[i].Layout
		layout.EmptyText = h.emptyText && layout.BackslashN
	}
	for i := range h.profiles {
		c, p := &t.Columns[i], &h.profiles[i]
		c.Type, c.Inferred, c.Spelling = p.Evidence.Type(), true, p.Spelling()
		h.contents.Orders = append(h.contents.Orders, p.Evidence.Order())
		if reason := p.Ambiguity(); reason != "" {
			c.Unreadable = reason + "; to keep its text, make it VARCHAR in `types`"
		}
		c.Stats.Bytes = t.Rows * table.ValueBytes(c.Type)
		if c.Type.Kind == column.Text {
			c.Stats.Bytes = p.Bytes + 4*t.Rows
		}
	}
}
