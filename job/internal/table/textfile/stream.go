package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/compression"
)

// ByteOrderMark is that of UTF-8.
const ByteOrderMark = "\xef\xbb\xbf"

// Packing is what stands between a file's bytes and its UTF-8 text.
type Packing struct {
	Compression string `json:"compression,omitempty"`
	Transcoded  bool   `json:"transcoded,omitempty"` // it is not UTF-8
}

// Splittable reports whether a scan can start in the middle of the file.
func (p Packing) Splittable() bool { return p.Compression == "" && !p.Transcoded }

// Stream reads the text of one file at a time, and reuses its buffers. The errors of the readers that it returns are
// for StreamError.
type Stream struct {
	encoding     encoding.Encoding // nil for UTF-8
	fetcher      fetcher
	decompressor Reservation
}

// NewStream returns a stream of files in an encoding that FindEncoding gave.
func NewStream(e encoding.Encoding, account *memory.Account) *Stream {
	none := Reservation{Account: account}
	return &Stream{encoding: e, fetcher: fetcher{memory: none}, decompressor: none}
}

// Recognise opens a file of which about size bytes will be read. start is where its text begins: after a ByteOrderMark.
func (s *Stream) Recognise(source Source, size int) (_ io.Reader, p Packing, start int64, _ error) {
	s.fetcher.open(source, 0, int64(size)+compression.MagicSize, maxFetch)
	stored := bufio.NewReaderSize(&s.fetcher, compression.MagicSize)
	magic, err := stored.Peek(compression.MagicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, p, 0, StreamError(err)
	}
	p.Compression = compression.Recognise(magic)
	plain, err := compression.NewReader(stored, p.Compression, s.decompressor.Grow)
	if err != nil {
		return nil, p, 0, StreamError(err)
	}
	r := bufio.NewReaderSize(plain, len(ByteOrderMark))
	mark, err := r.Peek(len(ByteOrderMark))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, p, 0, StreamError(err)
	case string(mark) == ByteOrderMark:
		_, err = r.Discard(len(mark))
		return r, p, int64(len(mark)), err
	case s.encoding != nil || bytes.HasPrefix(mark, []byte("\xff\xfe")) || bytes.HasPrefix(mark, []byte("\xfe\xff")):
		p.Transcoded = true
		return s.transcode(r), p, 0, nil
	}
	return r, p, 0, nil
}

// Open reads a file's text from a position on. planned is about where the reading of a Splittable one will end.
func (s *Stream) Open(source Source, p Packing, from, planned int64) (io.Reader, error) {
	account := s.decompressor.Account
	ahead := (s.fetcher.memory.bytes + account.Share() - account.Held()) * 3 / 4
	if p.Splittable() {
		s.fetcher.open(source, from, planned, ahead)
		return &s.fetcher, nil
	}
	s.fetcher.open(source, 0, source.Size, ahead)
	r, err := compression.NewReader(&s.fetcher, p.Compression, s.decompressor.Grow)
	if err == nil && p.Transcoded {
		r = s.transcode(r)
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, r, from)
	}
	// The position is one past the end if it follows a last line that has no line end.
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, StreamError(err)
	}
	return r, nil
}

// TextSize estimates the text of a compressed file, of which so many bytes have been read.
func (s *Stream) TextSize(read int64) int64 {
	const usualRatio = 4 // for where too little was read to measure more
	return int64(float64(s.fetcher.source.Size) * max(float64(read)/float64(s.fetcher.at), usualRatio))
}

// Close ends the reading of a file.
func (s *Stream) Close() {
	s.fetcher.close()
	s.decompressor.Release()
}

// Release is Close for the last file.
func (s *Stream) Release() {
	s.Close()
	s.fetcher.memory.Release()
}

// transcode gives UTF-8, with U+FFFD in place of bytes that the encoding doesn't have.
func (s *Stream) transcode(r io.Reader) io.Reader {
	fallback := s.encoding
	if fallback == nil {
		fallback = encoding.Nop
	}
	return transform.NewReader(r, unicode.BOMOverride(fallback.NewDecoder()))
}

// EncodingRemedy is what to do about text that is not valid.
const EncodingRemedy = "set `encoding` to the file's character set, such as windows-1252"

// FindEncoding reads the setting `encoding`, and returns nil for UTF-8.
func FindEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(cmp.Or(name, "utf-8")), "latin-", "latin", 1))
	if err != nil || found == encoding.Replacement {
		return nil, fault.Invalidf("`encoding` %q is unknown: use a name such as utf-8, utf-16le, "+
			"windows-1252 or shift_jis", name)
	}
	if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

// FirstInvalid returns where text stops being valid, or -1. In transcoded text, U+FFFD stands for invalid bytes.
func FirstInvalid(text []byte, transcoded bool) int {
	if transcoded {
		return bytes.Index(text, []byte(string(utf8.RuneError)))
	}
	if utf8.Valid(text) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}
