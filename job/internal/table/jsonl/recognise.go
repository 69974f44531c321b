package jsonl

import (
	"bytes"
	"strings"

	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/lazy"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/compression"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Recognises implements fileformat.Recogniser. It takes no file for JSON whose first column merely holds that, and none
// that has settings for CSV.
func (Format) Recognises(file fileformat.File, start []byte, keys table.Opaque, account *memory.Account) (bool, error) {
	first := jsontext.Peek(start, skipGap(start, 0))
	mayBe := strings.IndexByte("{[\x00\xfe\xff", first) >= 0 || compression.Recognise(start) != ""
	o, err := decodeOptions(keys)
	if !mayBe || err != nil {
		return false, nil
	}
	f, err := newFeed(o, account)
	if err != nil {
		return false, err
	}
	defer f.stream.Release()
	if err := f.recognise(textfile.SourceOf(file), headSize); err != nil {
		return false, textfile.Unwrapped(err)
	}
	head := f.buffer[skipGap(f.buffer, 0):]
	if !firstKey().Match(head) {
		return false, nil
	}
	end, ok := jsontext.Skip(head, 0, 0)
	if !ok {
		return !f.ended && end+longestToken >= len(head), nil
	}
	rest := bytes.TrimLeft(head[end:], " ")
	return len(rest) == 0 || strings.IndexByte("\r\n{", rest[0]) >= 0, nil
}

var firstKey = lazy.Regexp(`^(\[\s*)?\{\s*"`)

// recognise finds a file's layout from about size bytes, and opens the feed at its start.
func (f *feed) recognise(source textfile.Source, size int) error {
	r, packing, start, err := f.stream.Recognise(source, size)
	if err != nil {
		return err
	}
	if packing.Splittable() {
		size = int(min(int64(size), source.Size+1))
	}
	f.window = window{r: r, readSize: size, offset: start}
	err = f.more()
	f.layout = layout{Packing: packing, Start: start, FreeForm: isFreeForm(f.buffer, f.ended)}
	f.Span = f.whole()
	return err
}

// isFreeForm tells from a file's head, which may be all of it, whether its records lie otherwise than in lines.
func isFreeForm(head []byte, isAll bool) bool {
	first := skipGap(head, 0)
	second := jsontext.SkipSpace(head, min(first+1, len(head)))
	if jsontext.Peek(head, first) == '[' { // which may also start a line of a log
		return jsontext.Peek(head, second) == '{' || jsontext.Peek(head, second) == ']'
	}
	hasLineEnd := func(text []byte) bool { return bytes.IndexByte(text, '\n') >= 0 }
	if jsontext.Peek(head, first) == '{' && hasLineEnd(head[first:second]) && jsontext.Peek(head, second) == '"' {
		return true
	}
	at := first
	for jsontext.Peek(head, at) == '{' {
		end, ok := jsontext.Skip(head, at, 0)
		goesOn := at == first && !isAll && end+longestToken >= len(head)
		if (ok || goesOn) && hasLineEnd(head[at:end]) {
			return true
		}
		if !ok {
			break
		}
		at = skipGap(head, end)
	}
	return at > first && !isAll && !hasLineEnd(head) // records that are joined end to end
}
