package filesource

import (
	"cmp"
	"iter"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/text"
)

const (
	hiveNull = "__HIVE_DEFAULT_PARTITION__"
	// bareNull is how some versions of DuckDB write NULL, and how Spark writes the word. So in VARCHAR it is text.
	bareNull = "NULL"
)

// folderPairs yields the key=value folders of a file's path, the values still escaped.
func folderPairs(url string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		folders, _ := path.Split(url)
		for folder := range strings.SplitSeq(folders, "/") {
			if key, value, found := strings.Cut(folder, "="); found && key != "" && !yield(unescape(key), value) {
				return
			}
		}
	}
}

// unescape leaves alone a name that its writer didn't escape, such as 5%.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return strings.ToValidUTF8(name, string(utf8.RuneError))
}

// addFolderColumns adds a column for each key that the files themselves lack.
func addFolderColumns(o *fileformat.Opener, skipped []string) {
	t := o.Table
	own := len(t.Columns)
	values := map[int]map[string]bool{}
	for _, file := range o.Files {
		for key, value := range folderPairs(file.URL) {
			position := o.Position(key)
			if position < own {
				continue
			}
			if values[position] == nil {
				values[position] = map[string]bool{}
			}
			values[position][value] = true
		}
	}
	for _, folder := range skipped { // A column's type must not depend on the filter.
		for key, value := range folderPairs(folder) {
			if position, found := o.Lookup(key); found && position >= own {
				values[position][value] = true
			}
		}
	}
	for position, distinct := range values {
		c := &t.Columns[position]
		c.Type, c.Inferred, c.Partition = inferFolderType(distinct), true, true
		c.Stats.Bytes, c.Stats.Distinct = t.Rows*table.ValueBytes(c.Type), int64(len(distinct))
		c.Stats.Least, c.Stats.Greatest = folderBounds(c.Type, distinct)
	}
}

// folderBounds returns the least and the greatest of some values, unless they are text.
func folderBounds(t column.Type, values map[string]bool) (least, greatest *column.Scalar) {
	if t.Kind == column.Text {
		return nil, nil
	}
	for value := range values {
		parsed, err := castText(unescape(value), t)
		if err != nil { // It stands for NULL.
			continue
		}
		s := parsed.Scalar(0)
		if least == nil || column.Compare(t, s.Data, least.Data) < 0 {
			least = &s
		}
		if greatest == nil || column.Compare(t, s.Data, greatest.Data) > 0 {
			greatest = &s
		}
	}
	return least, greatest
}

// inferFolderType chooses a type other than text only if it prints every value as it is written.
func inferFolderType(values map[string]bool) column.Type {
	delete(values, hiveNull)
	delete(values, bareNull)
	for _, kind := range []column.Kind{column.Int64, column.Date, column.Timestamp} {
		fits := len(values) > 0
		for value := range values {
			fits = printsAsWritten(unescape(value), kind.Type())
			if !fits {
				break
			}
		}
		if fits {
			return kind.Type()
		}
	}
	return column.Text.Type()
}

func printsAsWritten(value string, t column.Type) bool {
	parsed, err := castText(value, t)
	if err != nil {
		return false
	}
	printed := column.NewVector(column.Text.Type())
	text.AppendText(printed, parsed)
	return string(printed.Bytes(0)) == value
}

func castText(value string, to column.Type) (*column.Vector, error) {
	batch := column.NewBatch([]column.Type{column.Text.Type()})
	batch.Rows = 1
	batch.Columns[0].AppendBytes([]byte(value))
	program, err := fileformat.CompileCasts([]column.Type{column.Text.Type()}, []column.Type{to})
	if err == nil {
		batch, err = program.Eval(batch)
	}
	if err != nil {
		return nil, err
	}
	return batch.Columns[0], nil
}

// folderValue returns what a column holds in a file that lacks it: its innermost folder's value, or else NULL.
func folderValue(c table.Column, url string) (column.Scalar, error) {
	value := hiveNull
	for key, written := range folderPairs(url) {
		if table.NameKey(key) == table.NameKey(c.Name) {
			value = written
		}
	}
	if value == hiveNull || cmp.Or(value, bareNull) == bareNull && c.Type.Kind != column.Text {
		return column.Scalar{Null: true}, nil
	}
	parsed, err := castText(unescape(value), c.Type)
	if err != nil {
		return column.Scalar{}, fault.Invalidf(
			"the folder's value for column %q is not a %s: make it VARCHAR in `types`",
			c.Name, c.Type)
	}
	return parsed.Scalar(0), nil
}
