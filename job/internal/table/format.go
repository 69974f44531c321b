package table

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/storage"
)

const (
	formatCSV     = "csv"
	formatTSV     = "tsv"
	formatParquet = "parquet"
)

var (
	compressions = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2"}
	formats      = map[string]string{
		".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
		".parquet": formatParquet, ".parq": formatParquet, ".pq": formatParquet,
	}
	// Some of these would pass for CSV, and give nonsense.
	foreignFormats = []string{
		".json", ".jsonl", ".ndjson", ".xml", ".html", ".md", ".yaml", ".yml", ".orc", ".avro", ".arrow", ".feather",
		".xls", ".xlsx", ".zip", ".tar", ".tgz", ".xz", ".lz4", ".snappy", ".deflate",
	}
)

// extension returns the extension that tells a file's format, and whether one of compression follows it.
func extension(url string) (ext string, compressed bool) {
	name := strings.ToLower(path.Base(url))
	if ext = path.Ext(name); slices.Contains(compressions, ext) {
		return path.Ext(strings.TrimSuffix(name, ext)), true
	}
	return ext, false
}

// formatOf returns the format that a definition or a file's name gives, if either does.
func (d Definition) formatOf(url string) string {
	ext, _ := extension(url)
	return cmp.Or(d.Format, formats[ext])
}

// isParquet decides a table's format: by its definition, else by its files' names, else by the first bytes of one.
func isParquet(ctx context.Context, store storage.Store, d Definition, files []storage.Object) (bool, error) {
	switch d.Format {
	case formatCSV, formatTSV, formatParquet:
		return d.Format == formatParquet, nil
	case "":
	default:
		return false, fault.Invalidf("table %q: `format` is %q: it must be csv, tsv or parquet", d.Name, d.Format)
	}
	var parquetFile, csvFile string
	for _, file := range files {
		switch ext, _ := extension(file.URL); {
		case slices.Contains(foreignFormats, ext):
			return false, fault.Invalidf("table %q: %s is neither CSV nor Parquet by its name: leave it out with a pattern such as *.csv, or set `format`", d.Name, file.URL)
		case formats[ext] == formatParquet:
			parquetFile = file.URL
		case formats[ext] != "":
			csvFile = file.URL
		}
	}
	if parquetFile != "" && csvFile != "" {
		return false, fault.Invalidf("table %q has files of two formats, %s and %s: choose one with a pattern such as *.parquet", d.Name, csvFile, parquetFile)
	}
	const magic = "PAR1"
	first := slices.IndexFunc(files, func(file storage.Object) bool { return file.Size >= int64(len(magic)) })
	if parquetFile != "" || csvFile != "" || first < 0 {
		return parquetFile != "", nil
	}
	r, err := store.Open(ctx, files[first])
	if err != nil {
		return false, fileError(d.Name, files[first].URL, err)
	}
	defer r.Close()
	start := make([]byte, len(magic))
	if _, err := r.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return false, fileError(d.Name, files[first].URL, err)
	}
	return string(start) == magic, nil
}
