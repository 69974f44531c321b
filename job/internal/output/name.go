package output

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/storage"
)

// The extensions that would promise another thing than the folder that tenon would write.
var (
	compressions = []string{
		".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".lzo", ".snappy", ".br", ".deflate",
		".zip", ".7z", ".tar", ".tgz",
	}
	foreignFormats = []string{
		".orc", ".avro", ".arrow", ".arrows", ".feather", ".ipc", ".lance", ".delta", ".iceberg", ".hudi",
		".geojson", ".xml", ".html", ".htm", ".md", ".yaml", ".yml", ".pdf", ".sql",
		".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".h5", ".hdf5", ".pkl", ".pickle", ".npy", ".npz", ".rds", ".dta",
		".sav", ".sas7bdat", ".dbf", ".db", ".sqlite", ".sqlite3", ".duckdb",
	}
	// textFormats are right for a folder of delimited text, as Hadoop's users name those.
	textFormats = []string{".txt", ".tab", ".psv", ".dat"}
)

// checkName refuses a URL that is named like a format that tenon doesn't write. One that ends in a slash has no
// extension.
func (t Target) checkName() error {
	if !utf8.ValidString(t.URL) { // A run's records are JSON, which would change it.
		return fault.Invalidf("output %q is not valid UTF-8: choose another URL", t.URL)
	}
	extension := strings.ToLower(path.Ext(t.URL))
	isText := slices.Contains(textFormats, extension)
	isForeign := slices.Contains(compressions, extension) || slices.Contains(foreignFormats, extension)
	if t.isBucket() || t.formatOf(t.URL) != "" || !isForeign && (!isText || t.isText(t.Format)) {
		return nil
	}
	stem, format := withoutExtension(t.URL), t.defaultFormat()
	if inner := t.formatOf(stem); inner != "" || isText {
		format = cmp.Or(inner, t.firstName(func(traits fileformat.Traits) bool { return traits.IsText }))
	}
	if slices.Contains(compressions, extension) {
		stem = withoutExtension(stem)
	}
	instead := stem + "." + cmp.Or(t.Format, format) + " for one file, or " + stem + "/ for a folder"
	if t.folderSetting() != "" {
		instead = stem + "/"
	}
	return fault.Invalidf("output %s: tenon doesn't write %s files, only %s: set output.url to %s",
		t.URL, extension, t.describeFormats(), instead)
}

// describeFormats is such as "Parquet, and CSV or TSV, also as .gz or .zst".
func (t Target) describeFormats() string {
	var binary, text []string
	for _, format := range t.formats {
		traits := format.Traits()
		if !traits.IsText {
			binary = append(binary, traits.Title)
			continue
		}
		for _, name := range traits.Names {
			text = append(text, strings.ToUpper(name))
		}
	}
	return strings.Join(binary, ", ") + ", and " + fileformat.Enumerate(text, "or") + ", also as " +
		fileformat.Enumerate(slices.Sorted(maps.Values(fileformat.TextCompressions)), "or")
}

func withoutExtension(url string) string { return strings.TrimSuffix(url, path.Ext(url)) }

// stem returns the URL of one file without the extensions of its format and compression.
func (t Target) stem() string {
	if compressionOf(t.URL) != "" {
		return withoutExtension(withoutExtension(t.URL))
	}
	return withoutExtension(t.URL)
}

func (t Target) isBucket() bool { return storage.IsRemote(t.URL) && strings.Count(t.URL, "/") == 2 }

// folderSetting returns a setting of the target's that one file can't have, if it has any.
func (t Target) folderSetting() string {
	switch {
	case t.FileSize > 0:
		return "fileSize"
	case len(t.PartitionBy) > 0:
		return "partitionBy"
	case t.Mode == modeAppend:
		return "mode: append"
	}
	return ""
}

// asFolder says how to write a folder in place of one file. A folder's name doesn't give its format.
func (t Target) asFolder(folder string) string {
	advice := "set output.url to " + folder + "/ and output.format to " + cmp.Or(t.Format, t.formatOf(t.URL))
	if compression := compressionOf(t.URL); compression != "" {
		advice += ", with compression: " + compression
	}
	return advice
}
