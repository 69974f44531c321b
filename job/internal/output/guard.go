package output

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/storage"
)

const successName = "_SUCCESS"

// Check refuses, before any work, an output that could not be published. inputs are the URLs of the input files.
func (t Target) Check(ctx context.Context, store storage.Store, inputs []string, work string) error {
	own := withoutLinks(t.URL)
	if holds(own, withoutLinks(work)) {
		return fault.Invalidf("output %s holds the work folder %s: move one of them", t.URL, work)
	}
	if t.Mode == modeOverwrite {
		for _, input := range inputs {
			if holds(t.URL, input) || holds(own, withoutLinks(input)) {
				return fault.Invalidf("overwriting %s would delete the input %s: write to another place", t.URL, input)
			}
		}
	}
	if err := t.checkKind(ctx, store); err != nil {
		return err
	}
	_, err := t.survey(ctx, store, nil)
	return err
}

// holds reports whether a URL is a file or folder, or lies in that folder.
func holds(fileOrFolder, url string) bool {
	return url == fileOrFolder || strings.HasSuffix(fileOrFolder, "/") && strings.HasPrefix(url, fileOrFolder)
}

// withoutLinks resolves the symbolic links in as much of a local path as exists.
func withoutLinks(url string) string {
	if storage.IsRemote(url) || url == "" {
		return url
	}
	existing, rest := filepath.Clean(url), ""
	for existing != filepath.Dir(existing) {
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			existing = resolved
			break
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	resolved := filepath.Join(existing, rest)
	if strings.HasSuffix(url, "/") && resolved != "/" {
		resolved += "/"
	}
	return resolved
}

// checkKind refuses a folder where a file is to go, and the reverse. It looks just outside the output, where a policy
// may deny access that nothing else needs.
func (t Target) checkKind(ctx context.Context, store storage.Store) error {
	if t.SingleFile() {
		objects, folders, err := store.Children(ctx, t.URL+"/")
		if len(objects)+len(folders) > 0 {
			return fault.Invalidf("output %s is a folder: to write files into it, end the URL in a slash", t.URL)
		}
		return unless(err, storage.ErrDenied)
	}
	if t.URL == "/" {
		return nil
	}
	file := strings.TrimSuffix(t.URL, "/")
	_, err := store.Stat(ctx, file)
	if err == nil {
		return fault.Invalidf("output %s is a file, not a folder: choose another URL (only one that ends in .csv, .tsv or .parquet gives one file)", file)
	}
	return unless(unless(err, storage.ErrNotFound), storage.ErrDenied)
}

// unless returns err, unless it is of a class that is fine.
func unless(err, fine error) error {
	if errors.Is(err, fine) {
		return nil
	}
	return err
}

// survey checks the mode against what the output holds now, and returns the names, below its folder, that publishing
// files would make obsolete.
func (t Target) survey(ctx context.Context, store storage.Store, files []File) (obsolete []string, err error) {
	if t.SingleFile() {
		_, err := store.Stat(ctx, t.URL)
		if err == nil && t.Mode == modeError {
			return nil, fault.Invalidf("output %s exists already: set output.mode to overwrite, or choose another URL", t.URL)
		}
		return nil, unless(err, storage.ErrNotFound)
	}
	own, written := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		name := strings.TrimPrefix(file.URL, t.URL)
		own[name] = true
		if file.Rows > 0 {
			written[placeOf(name).partition] = true
		}
	}
	for object, err := range store.List(ctx, t.URL) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(object.URL, t.URL)
		if own[name] {
			continue
		}
		if err := t.admit(name); err != nil {
			return nil, err
		}
		if t.Mode == modeOverwrite && name != successName && (t.Replace != replacePartitions || written[placeOf(name).partition]) {
			obsolete = append(obsolete, name)
		}
	}
	slices.Sort(obsolete)
	return obsolete, nil
}

// admit checks one file that is in the output's folder already.
func (t Target) admit(name string) error {
	at := placeOf(name)
	switch {
	case t.Mode == modeError:
		return fault.Invalidf("output %s is not empty (it holds %s): set output.mode to overwrite or append, or choose another URL", t.URL, name)
	case t.Mode == modeOverwrite && (!at.regular || !isJobFile(at.name) || !utf8.ValidString(name)):
		return fault.Invalidf("output %s holds %s, which doesn't look like a job's output, so tenon won't overwrite the folder: "+
			"move that file, or choose another URL", t.URL, name)
	case t.Mode == modeOverwrite && t.Replace != replacePartitions, slices.ContainsFunc(strings.Split(name, "/"), isHidden):
		return nil
	}
	// The file may stay, and readers take it for a part of the same table.
	if !at.regular || !slices.EqualFunc(at.columns, t.PartitionBy, strings.EqualFold) {
		return fault.Invalidf("output %s holds %s, whose folders don't match partitionBy [%s], and no reader could take both as one table: "+
			"match them, or overwrite it all", t.URL, name, strings.Join(t.PartitionBy, ", "))
	}
	if format := formatOf(at.name); format != "" && format != t.Format {
		return fault.Invalidf("output %s holds %s, but this job writes %s: set output.format to %s, or overwrite it all", t.URL, name, t.Format, format)
	}
	return nil
}

// isJobFile reports whether a name is a part or a marker, or the checksum that Hadoop keeps beside one on a local disk.
func isJobFile(name string) bool {
	if strings.HasPrefix(name, ".") && path.Ext(name) == ".crc" {
		name = strings.TrimSuffix(name[1:], ".crc")
	}
	return name == successName || strings.HasPrefix(name, "part-")
}
