package filesource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/storage"
)

var (
	// Some of these would pass for CSV, and give nonsense.
	foreignFormats = []string{
		".xml", ".html", ".md", ".yaml", ".yml", ".orc", ".avro", ".arrow", ".feather", ".xls", ".xlsx",
	}
	archives = []string{".zip", ".tar", ".tgz", ".xz", ".lz4", ".snappy", ".deflate"}
)

func (l *lister) defaultFormat() fileformat.Format {
	return l.formats.Find(func(t fileformat.Traits) bool { return t.ReadByDefault })
}

func (l *lister) formatByName(url string) fileformat.Format {
	return l.formats.Find(func(t fileformat.Traits) bool { return t.NameOf(url) != "" })
}

// chooseFormat decides a table's format: by its definition, else by its files' names, else by the first bytes of one.
func (l *lister) chooseFormat(ctx context.Context, files []storage.Object,
	pool *memory.Pool) (fileformat.Format, error) {
	if f := l.formats.Named(l.Format); f != nil {
		return f, nil
	}
	if l.Format != "" {
		return nil, fault.Invalidf("table %q: `format` is %q: it must be %s",
			l.Name, l.Format, fileformat.Enumerate(l.formats.Names(), "or"))
	}
	examples, counts := map[fileformat.Format]string{}, map[fileformat.Format]int{}
	for _, file := range files {
		if f := l.formatByName(file.URL); f != nil {
			examples[f], counts[f] = file.URL, counts[f]+1
		} else if l.isForeign(file.URL) {
			return nil, l.refuseForeign(ctx, files, file)
		}
	}
	found := slices.DeleteFunc(slices.Clone(l.formats), func(f fileformat.Format) bool { return examples[f] == "" })
	if len(found) > 1 {
		likely := found[1]
		if likely.Traits().IsText && counts[likely] <= counts[found[0]] { // as with a file of notes in JSON
			likely = found[0]
		}
		advice := l.howToKeep(files, func(url string) bool { return l.formatByName(url) == likely })
		return nil, fault.Invalidf("table %q has files of two formats, %s and %s, and can have one: for %s, %s",
			l.Name, examples[found[0]], examples[found[1]], likely.Traits().Title, advice)
	}
	if len(found) == 1 {
		return found[0], nil
	}
	const shortestMagic = 4
	first := slices.IndexFunc(files, func(file storage.Object) bool { return file.Size >= shortestMagic })
	if first < 0 {
		return l.defaultFormat(), nil
	}
	start, err := l.startOf(ctx, files[first])
	if f := l.formatByMagic(start); f != nil || err != nil {
		return f, err
	}
	f, err := l.formatByContents(ctx, files[first], start, pool)
	if err != nil {
		return nil, fileformat.FileError(l.Name, files[first].URL, err)
	}
	return cmp.Or(f, l.defaultFormat()), nil
}

func (l *lister) startOf(ctx context.Context, file storage.Object) ([]byte, error) {
	const longestMagic = 16
	start, err := firstBytes(ctx, l.store, file, longestMagic)
	if err != nil {
		return nil, fileformat.FileError(l.Name, file.URL, err)
	}
	return start, nil
}

func (l *lister) formatByMagic(start []byte) fileformat.Format {
	return l.formats.Find(func(t fileformat.Traits) bool {
		return t.Magic != "" && strings.HasPrefix(string(start), t.Magic)
	})
}

func (l *lister) formatByContents(ctx context.Context, file storage.Object, start []byte,
	pool *memory.Pool) (fileformat.Format, error) {
	r, err := l.store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	account := pool.Account("reading it", 0)
	defer account.Close()
	for _, f := range l.formats {
		if recogniser, ok := f.(fileformat.Recogniser); ok {
			found, err := recogniser.Recognises(fileformat.File{Object: file, ReaderAt: r}, start, l.Options, account)
			if found || err != nil {
				return f, err
			}
		}
	}
	return nil, nil
}

func (l *lister) isForeign(url string) bool {
	extension, _ := fileformat.Extension(url)
	isListed := slices.Contains(foreignFormats, extension) || slices.Contains(archives, extension)
	return isListed && l.formatByName(url) == nil
}

// refuseForeign offers `format` only for a file that starts as a known one does. Any other would be read as nonsense.
func (l *lister) refuseForeign(ctx context.Context, all []storage.Object, file storage.Object) error {
	start, err := l.startOf(ctx, file)
	if err != nil {
		return err
	}
	advice := "convert it to one of them"
	if extension, _ := fileformat.Extension(file.URL); slices.Contains(archives, extension) {
		advice = "unpack it"
	}
	isWanted := func(url string) bool { return !l.isForeign(url) }
	switch actual := l.formatByMagic(start); {
	case actual != nil:
		advice = fmt.Sprintf("it starts as %s does, so set `format: %s`",
			actual.Traits().Title, actual.Traits().Names[0])
	case slices.ContainsFunc(all, func(other storage.Object) bool { return other.Size > 0 && isWanted(other.URL) }):
		advice += " if it holds rows; or else " + l.howToKeep(all, isWanted)
	}
	var titles []string
	for _, f := range l.formats {
		titles = append(titles, f.Traits().Title)
	}
	return fault.Invalidf("table %q: %s is neither %s by its name: %s",
		l.Name, file.URL, fileformat.Enumerate(titles, "nor"), advice)
}

// firstBytes returns the start of a file, or all of a shorter one.
func firstBytes(ctx context.Context, store storage.Store, file storage.Object, count int) ([]byte, error) {
	if file.Size == 0 {
		return nil, nil
	}
	r, err := store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	start := make([]byte, min(int64(count), file.Size))
	if _, err := r.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return start, nil
}
