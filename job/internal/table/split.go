package table

import (
	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/job/internal/table/sqldb"
)

// Split is a part of one file, or of a database's table, that can be scanned alone.
type Split struct {
	File   File        `json:"file,omitzero"` // without its Groups
	Bytes  int64       `json:"bytes"`         // the stored bytes that it covers
	Span   csv.Span    `json:"span,omitzero"`
	Groups [2]int      `json:"groups,omitzero"` // the first row group, and the one after the last
	Range  sqldb.Range `json:"range,omitzero"`
}

// Splits cuts the files, in order, into parts of about size stored bytes. It leaves out the files whose folders the
// bounds exclude. Bound.Column indexes fields.
func (t *Table) Splits(fields []int, bounds []column.Bound, size int64) []Split {
	if t.Database != nil {
		return t.databaseSplits(size)
	}
	var splits []Split
	for _, file := range t.Files {
		switch {
		case t.excludes(file, fields, bounds):
		case t.CSV == nil:
			splits = appendGroups(splits, file, size)
		default:
			splits = appendSpans(splits, file, max(size, 1))
		}
	}
	return splits
}

func (t *Table) excludes(file File, fields []int, bounds []column.Bound) bool {
	for _, bound := range bounds {
		if c := t.Columns[fields[bound.Column]]; c.Folder {
			// The scan reports a value that can't be read.
			if value, err := folderValue(c, file.URL); err == nil && (value.Null || bound.Excludes(c.Type, value, value)) {
				return true
			}
		}
	}
	return false
}

func appendGroups(splits []Split, file File, size int64) []Split {
	groups := file.Groups
	file.Groups = nil
	for next := 0; next < len(groups); {
		first, rows, bytes := next, groups[next].Rows, groups[next].Bytes
		for next++; next < len(groups) && bytes+groups[next].Bytes/2 < size; next++ {
			rows += groups[next].Rows
			bytes += groups[next].Bytes
		}
		if rows > 0 {
			splits = append(splits, Split{File: file, Bytes: bytes, Groups: [2]int{first, next}})
		}
	}
	return splits
}

func appendSpans(splits []Split, file File, size int64) []Split {
	start := file.Layout.Start
	if file.Layout.Width == 0 {
		return splits
	}
	if !file.Layout.Splittable() {
		return append(splits, Split{File: file, Bytes: file.Size, Span: csv.Span{From: start}})
	}
	length := file.Size - start
	if length <= 0 {
		return splits
	}
	// Equal parts leave no small one at the end.
	for from, left := start, (length-1)/size+1; left > 0; left-- {
		to := from + (file.Size-from)/left
		split := Split{File: file, Bytes: to - from, Span: csv.Span{From: from, To: to, Guess: from > start}}
		if from == start {
			split.Bytes += start
		}
		splits, from = append(splits, split), to
	}
	return splits
}
