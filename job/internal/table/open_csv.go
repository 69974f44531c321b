package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/storage"
)

// The types of a CSV table come from sampleSize bytes of at most sampledFiles files, and the first rows of the others.
const (
	sampleSize   = 2 << 20
	sampledFiles = 8
)

func (o *opener) openCSV(ctx context.Context) error {
	t := o.table
	t.CSV = new(o.CSV)
	dialect, err := o.CSV.Dialect()
	tabbed := dialect
	if options := o.CSV; err == nil && options.Delimiter == "" {
		options.Delimiter = "\t"
		tabbed, err = options.Dialect()
	}
	if err != nil {
		return fmt.Errorf("table %q: %w", o.Name, err)
	}
	heads := &csvHeads{opener: o}
	stride := (len(t.Files) + sampledFiles - 1) / sampledFiles
	read := func(i int, r storage.Reader) (*csv.Head, error) {
		file, d, size := &t.Files[i], dialect, 0
		if o.formatOf(file.URL) == formatTSV {
			d = tabbed
		}
		if i%stride == 0 {
			size = sampleSize / min(len(t.Files), sampledFiles)
		}
		return d.Inspect(csv.Source{ReaderAt: r, Size: file.Size, Remote: storage.IsRemote(file.URL)}, size, heads.first)
	}
	next := 0
	for ; heads.first == nil && next < len(t.Files); next++ {
		if err := readFiles(ctx, o, next, next+1, read, heads.add); err != nil {
			return err
		}
	}
	if err := readFiles(ctx, o, next, len(t.Files), read, heads.add); err != nil {
		return err
	}
	for i, evidence := range heads.evidence {
		c := &t.Columns[i]
		c.Type, c.Inferred, c.Order, c.Doubt = evidence.Type(), true, evidence.Order(), evidence.Doubt()
		if c.Type.Kind == column.Text {
			t.Sizes[i] += 4 * t.Rows
		} else {
			t.Sizes[i] = t.Rows * valueSize(c.Type)
		}
	}
	return nil
}

// csvHeads unites the heads of CSV files.
type csvHeads struct {
	*opener
	first    *csv.Head
	evidence []csv.Evidence // by position in the table
	warnedOf csv.Oddities

	// Most files have the header of the one before.
	lastNames     []string
	lastPositions []int
}

func (h *csvHeads) add(file *File, head *csv.Head) error {
	if len(head.Names) == 0 {
		return nil
	}
	if !slices.Equal(head.Names, h.lastNames) {
		known := len(h.table.Columns)
		h.lastNames, h.lastPositions = head.Names, nil
		for _, name := range distinctNames(head.Names) {
			h.lastPositions = append(h.lastPositions, h.position(name))
		}
		if head.Unsure && known > 0 && slices.Min(h.lastPositions) >= known {
			return fault.Invalidf("its first row names none of the other files' columns: set `header`, or leave the file out")
		}
		h.evidence = append(h.evidence, make([]csv.Evidence, len(h.table.Columns)-known)...)
	}
	if h.first == nil {
		h.first = head
	}
	for _, warning := range (head.Oddities &^ h.warnedOf).Warnings() {
		h.table.Warnings = append(h.table.Warnings, file.URL+" "+warning)
	}
	h.warnedOf |= head.Oddities
	file.Layout, file.Rows = head.Layout, head.Rows
	h.table.Rows += head.Rows
	for field, position := range h.lastPositions {
		h.evidence[position] |= head.Evidence[field]
		h.table.Sizes[position] += head.Bytes[field]
		if position != field {
			file.Positions = h.lastPositions
		}
	}
	return nil
}
