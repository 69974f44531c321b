package output

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/tableformat"
	"github.com/tenon/tenon/job/internal/together"
	"github.com/tenon/tenon/storage"
)

const successName = "_SUCCESS"

// Check refuses, before any work, an output that could not be published. inputs are the URLs of the input files.
func (t Target) Check(ctx context.Context, store storage.Store, inputs []string, work string) error {
	own := tableformat.WithoutLinks(t.URL)
	if holds(own, tableformat.WithoutLinks(work)) {
		return fault.Invalidf("output %s holds the work folder %s: move one of them", t.URL, work)
	}
	return together.Do(
		func() error { return t.checkSurroundings(ctx, store) },
		func() error { return t.checkInputsStay(own, inputs) },
		func() error { return t.checkKind(ctx, store) },
		func() error { _, err := t.listObsolete(ctx, store, nil); return err })
}

func (t Target) checkSurroundings(ctx context.Context, store storage.Store) error {
	tables, err := tableformat.Around(ctx, store, t.URL)
	if len(tables) > 0 {
		return t.refuseTable("lies in", tables[0])
	}
	return err
}

// checkInputsStay takes the output's URL without its links.
func (t Target) checkInputsStay(own string, inputs []string) error {
	if !t.replacesAll() {
		return nil
	}
	for _, input := range inputs {
		if holds(t.URL, input) || holds(own, tableformat.WithoutLinks(input)) {
			return fault.Invalidf("overwriting %s would delete the input %s: write to another place", t.URL, input)
		}
	}
	return nil
}

func (t Target) refuseTable(relation string, table tableformat.Table) error {
	return fault.Invalidf("output %s %s %s, which plain files would break: choose a URL apart from that table",
		t.URL, relation, table)
}

// holds reports whether a URL is a file or folder, or lies in that folder.
func holds(fileOrFolder, url string) bool {
	return url == fileOrFolder || strings.HasSuffix(fileOrFolder, "/") && strings.HasPrefix(url, fileOrFolder)
}

// checkKind refuses a folder where a file is to go, and the reverse. It looks just outside the output, where a policy
// may deny access that nothing else needs.
func (t Target) checkKind(ctx context.Context, store storage.Store) error {
	if t.isSingleFile() {
		objects, folders, err := store.Children(ctx, t.URL+"/")
		if len(objects)+len(folders) > 0 {
			return fault.Invalidf("output %s is a folder: to write files into it, %s", t.URL, t.asFolder(t.URL))
		}
		return ignore(err, storage.ErrDenied)
	}
	if t.URL == "/" {
		return nil
	}
	file := strings.TrimSuffix(t.URL, "/")
	_, err := store.Stat(ctx, file)
	if err == nil {
		var extensions []string
		for _, name := range t.formats.Names() {
			extensions = append(extensions, "."+name)
		}
		return fault.Invalidf("output %s is a file, not a folder: choose another URL "+
			"(only one that ends in %s gives one file)", file, fileformat.Enumerate(extensions, "or"))
	}
	return ignore(ignore(err, storage.ErrNotFound), storage.ErrDenied)
}

// ignore returns err, unless it is of a class that is fine.
func ignore(err, fine error) error {
	if errors.Is(err, fine) {
		return nil
	}
	return err
}

// listObsolete checks the mode against what the output holds now, and returns the names, below its folder, that
// publishing files would make obsolete.
func (t Target) listObsolete(ctx context.Context, store storage.Store, files []File) (obsolete []string, err error) {
	if t.isSingleFile() {
		_, err := store.Stat(ctx, t.URL)
		if err == nil && t.Mode == modeError {
			return nil, fault.Invalidf("output %s exists already: set output.mode to overwrite, or choose another URL",
				t.URL)
		}
		return nil, ignore(err, storage.ErrNotFound)
	}
	own, written := map[string]bool{}, t.partitionsOf(files)
	for _, file := range files {
		own[strings.TrimPrefix(file.URL, t.URL)] = true
	}
	// A refusal waits a little, for a table's log: the advice for its other files would break that table.
	var refusal error
	lookAhead := 1000
	for object, err := range store.List(ctx, t.URL) {
		if err != nil {
			return nil, err
		}
		if table, ok := tableformat.Marked(object.URL); ok {
			return nil, t.refuseTable("holds", table)
		}
		name := strings.TrimPrefix(object.URL, t.URL)
		if refusal != nil {
			lookAhead--
		} else if !own[name] {
			refusal = t.checkExisting(name)
		}
		if lookAhead == 0 {
			break
		}
		replaced := t.replacesAll() || t.replacesPartitions() && written[parsePath(name).partition]
		if replaced && !own[name] && name != successName {
			obsolete = append(obsolete, name)
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	slices.Sort(obsolete)
	return obsolete, nil
}

// checkExisting checks one file that is in the output's folder already.
func (t Target) checkExisting(name string) error {
	at := parsePath(name)
	replaceable := at.regular && isJobFile(at.name) && utf8.ValidString(name)
	orElse := "choose another URL"
	if replaceable {
		orElse = "set output.mode to overwrite"
		if len(t.PartitionBy) > 0 {
			orElse += " and output.replace to all"
		}
		orElse += " to delete what it holds, or choose another URL"
	}
	switch {
	case t.Mode == modeError:
		if t.checkSibling(name) == nil {
			orElse = "set output.mode to append, or " + orElse
		}
		return fault.Invalidf("output %s is not empty (it holds %s): %s", t.URL, name, orElse)
	case t.Mode == modeOverwrite && !replaceable:
		return fault.Invalidf("output %s holds %s, which doesn't look like a job's output, "+
			"so tenon won't overwrite the folder: move that file, or choose another URL", t.URL, name)
	case t.replacesAll():
		return nil
	}
	if err := t.checkSibling(name); err != nil {
		return fault.Invalidf("output %s holds %s, %w, or %s", t.URL, name, err, orElse)
	}
	return nil
}

// checkSibling checks a file that is to stay, which readers will take for a part of the same table.
func (t Target) checkSibling(name string) error {
	at := parsePath(name)
	format := t.siblingFormat(at.name)
	switch {
	case slices.ContainsFunc(strings.Split(name, "/"), isHidden):
	case !at.regular:
		return errors.New("whose folders don't match partitionBy, as they are not key=value: move that file")
	case !slices.EqualFunc(at.columns, t.PartitionBy, strings.EqualFold):
		return fmt.Errorf("whose folders don't match partitionBy [%s], and no reader could take both as one table: "+
			"set output.partitionBy to [%s]", strings.Join(t.PartitionBy, ", "), strings.Join(at.columns, ", "))
	case format != "" && format != t.Format:
		return fmt.Errorf("but this job writes %s: set output.format to %s", t.Format, format)
	}
	return nil
}

var ownPart = regexp.MustCompile(`^part-\d+-\d+-[a-z0-9]+\.jsonl$`)

// siblingFormat returns the format of a file in the output's folder, or "" if it may lie beside the target's files.
func (t Target) siblingFormat(name string) string {
	isCompressed := slices.Contains(compressions, strings.ToLower(path.Ext(name)))
	if isCompressed {
		name = withoutExtension(name)
	}
	format := t.formatOf(name)
	// Others' JSON is often a note, such as schema.json, and released jobs append other formats beside it.
	isNote := format == "jsonl" && !ownPart.MatchString(name)
	if isNote || isCompressed && t.formats.Named(format) == t.formats.Named(t.Format) {
		return ""
	}
	return format
}

// isJobFile reports whether a name is a part or a marker, or the checksum that Hadoop keeps beside one on a local disk.
func isJobFile(name string) bool {
	if strings.HasPrefix(name, ".") && path.Ext(name) == ".crc" {
		name = strings.TrimSuffix(name[1:], ".crc")
	}
	return name == successName || strings.HasPrefix(name, "part-")
}
