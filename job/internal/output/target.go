// Package output is the sink of files in any format, and of standard output. It writes a query's rows as files that no
// reader sees until the whole run has succeeded, and then publishes them.
//
// Each try of a task is an Attempt, whose files are uploads left open. Publish completes the winners' uploads, and
// Clean drops the rest.
package output

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/storage"
)

const (
	modeError     = "error"
	modeOverwrite = "overwrite"
	modeAppend    = "append"

	replacePartitions = "partitions"
	replaceAll        = "all"

	defaultFileSize = 1 << 30
)

// Target says where and how a result is written. All but Resolve need a resolved one.
type Target struct {
	URL         string         `json:"url"`
	Format      string         `json:"format,omitempty"`
	Mode        string         `json:"mode,omitempty"`
	Replace     string         `json:"replace,omitempty"`
	PartitionBy []string       `json:"partitionBy,omitempty"`
	FileSize    int64          `json:"fileSize,omitempty"`
	Options     table.Opaque   `json:"options,omitempty"` // the format's own
	Fields      []column.Field `json:"fields"`
	Ordered     bool           `json:"ordered,omitempty"`

	formats     fileformat.Formats
	encoding    fileformat.Encoding
	compression string // of text
}

// formatOf returns the format that a name's extension stands for, or "". Text may be compressed.
func (t Target) formatOf(name string) string {
	isCompressed := compressionOf(name) != ""
	if isCompressed {
		name = withoutExtension(name)
	}
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
	for _, format := range t.formats {
		switch traits := format.Traits(); {
		case isCompressed && !traits.IsText:
		case slices.Contains(traits.Names, extension):
			return extension
		case traits.WritesAliases && traits.Aliases[extension] != "":
			return traits.Aliases[extension]
		}
	}
	return ""
}

// compressionOf returns the compression of text that a name's extension stands for, or "".
func compressionOf(name string) string {
	for compression, extension := range fileformat.TextCompressions {
		if strings.EqualFold(path.Ext(name), extension) {
			return compression
		}
	}
	return ""
}

// isText reports whether a format is known, and is text.
func (t Target) isText(name string) bool {
	format := t.formats.Named(name)
	return format != nil && format.Traits().IsText
}

// firstName returns the name of the first format whose traits pass a test.
func (t Target) firstName(test func(fileformat.Traits) bool) string {
	return t.formats.Find(test).Traits().Names[0]
}

func (t Target) defaultFormat() string {
	return t.firstName(func(traits fileformat.Traits) bool { return traits.WrittenByDefault })
}

// isSingleFile reports whether the URL names one file, which one task must then write.
func (t Target) isSingleFile() bool { return !t.isBucket() && t.formatOf(t.URL) != "" }

// Resolve fills in the defaults, gives a folder its slash, and checks the settings against Fields. A resolved target
// resolves to itself.
func (t Target) Resolve(formats fileformat.Formats) (_ Target, err error) {
	t.formats = formats
	steps := []func() error{t.resolveURL, t.resolveFormat, t.resolveCompression, t.resolveMode, t.resolvePartitions}
	for _, step := range steps {
		if err := step(); err != nil {
			return Target{}, err
		}
	}
	t.encoding, err = formats.Named(t.Format).NewEncoding(fileformat.Output{
		URL: t.URL, NamedByURL: t.isSingleFile(), Name: t.Format, Options: t.Options, Fields: t.storedFields(),
		Compression: t.compression,
	})
	return t, err
}

func (t *Target) resolveURL() error {
	if t.URL == "" {
		return fault.Invalidf("output.url is empty: give a folder or a file")
	}
	if err := t.checkName(); err != nil {
		return err
	}
	single := t.isSingleFile()
	if !storage.IsRemote(t.URL) {
		t.URL = path.Clean(t.URL)
	}
	if !single && !strings.HasSuffix(t.URL, "/") {
		t.URL += "/"
	}
	switch {
	case t.FileSize < 0:
		return fault.Invalidf("output.fileSize must be positive")
	case single && t.folderSetting() != "":
		return fault.Invalidf("output %s is one file, but %s needs a folder: %s",
			t.URL, t.folderSetting(), t.asFolder(t.stem()))
	case !single:
		t.FileSize = cmp.Or(t.FileSize, defaultFileSize)
	}
	return nil
}

func checkChoice(key, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fault.Invalidf("output.%s is %q, but must be one of %s", key, value, strings.Join(choices, ", "))
}

func (t *Target) resolveFormat() error {
	byName := t.formatOf(t.URL)
	t.Format = cmp.Or(t.Format, byName, t.defaultFormat())
	if err := checkChoice("format", t.Format, t.formats.Names()...); err != nil {
		return err
	}
	if byName != "" && t.formats.Named(byName) != t.formats.Named(t.Format) {
		return fault.Invalidf("output %s is named as %s, but output.format is %s: change one of them",
			t.URL, byName, t.Format)
	}
	return nil
}

// resolveCompression leaves that of a binary format to the format.
func (t *Target) resolveCompression() error {
	const none = "none"
	keys, err := table.Decode[struct{ Compression string }](t.Options)
	if err != nil || !t.isText(t.Format) {
		return err
	}
	byName := none
	if t.isSingleFile() {
		byName = cmp.Or(compressionOf(t.URL), none)
	}
	chosen := cmp.Or(strings.ToLower(keys.Compression), byName)
	choices := append(slices.Sorted(maps.Keys(fileformat.TextCompressions)), none)
	if err := checkChoice("compression", chosen, choices...); err != nil {
		return err
	}
	if t.isSingleFile() && chosen != byName {
		return fault.Invalidf("output %s is not named as output.compression, %s, asks: end the URL in .%s%s",
			t.URL, chosen, t.Format, fileformat.TextCompressions[chosen])
	}
	if chosen != none {
		t.compression = chosen
	}
	return nil
}

func (t *Target) resolveMode() error {
	t.Mode = cmp.Or(t.Mode, modeError)
	if err := checkChoice("mode", t.Mode, modeError, modeOverwrite, modeAppend); err != nil {
		return err
	}
	switch needsReplace := t.Mode == modeOverwrite && len(t.PartitionBy) > 0; {
	case needsReplace && t.Replace == "":
		return fault.Invalidf("overwriting a partitioned output needs output.replace: " +
			"partitions (only those written) or all")
	case needsReplace:
		return checkChoice("replace", t.Replace, replacePartitions, replaceAll)
	case t.Replace != "":
		return fault.Invalidf("output.replace needs mode: overwrite and partitionBy")
	}
	return nil
}

// resolvePartitions spells each partition column as the result does.
func (t *Target) resolvePartitions() error {
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
	}
	var resolved []string
	for _, name := range t.PartitionBy {
		matches := func(other string) bool { return strings.EqualFold(name, other) }
		at := slices.IndexFunc(names, matches)
		if at < 0 {
			return fault.Invalidf("output.partitionBy: the result has no column %q%s", name, fault.Suggest(name, names))
		}
		switch field := t.Fields[at]; {
		case slices.ContainsFunc(names[at+1:], matches):
			return fault.Invalidf("output.partitionBy: the result has two columns named %q: rename one with AS", name)
		case slices.Contains(resolved, field.Name):
			return fault.Invalidf("output.partitionBy names %q twice", name)
		case !field.Type.IsKey() || field.Type.Kind == column.Binary:
			return fault.Invalidf("output.partitionBy: %q is %s, which can't name a folder", name, field.Type)
		case name == "" || isHidden(name):
			return fault.Invalidf("output.partitionBy: readers would skip folders named after %q: rename it with AS",
				name)
		}
		resolved = append(resolved, names[at])
	}
	if len(resolved) > 0 && len(resolved) == len(t.Fields) {
		return fault.Invalidf("output.partitionBy takes every column, which leaves none for the files: select another")
	}
	t.PartitionBy = resolved
	return nil
}

func (t Target) isPartitionColumn(field column.Field) bool {
	return slices.Contains(t.PartitionBy, field.Name)
}

// storedFields returns the columns in the files. Those of the partitions are in the folders' names instead.
func (t Target) storedFields() []column.Field {
	return slices.DeleteFunc(slices.Clone(t.Fields), t.isPartitionColumn)
}

// isHidden reports whether readers of a folder skip a name.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }
