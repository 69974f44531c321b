// Package csv reads and writes delimited text, straight into and out of column vectors.
//
// Reading has three steps, each over a few kilobytes at a time so that they stay in the CPU's cache: mark finds the
// delimiters, quotes and line ends of 64 bytes at once; an index turns those into the bounds of fields and records;
// and a converter parses each wanted column. Before that, Inspect finds a file's Layout and samples its values.
package csv

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

// The limits of a file.
const (
	maxRecord  = 16 << 20
	maxColumns = 20_000
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	noQuote       = 0xff // UTF-8 never holds this byte
)

// ReadOptions are a table's settings. What is unset is recognised from the files, or has its default.
type ReadOptions struct {
	Header          *bool    `json:"header,omitempty"`
	Names           []string `json:"names,omitempty"`
	Delimiter       string   `json:"delimiter,omitempty"`
	Quote           string   `json:"quote,omitempty"`
	Skip            *int     `json:"skip,omitempty"`
	Nulls           []string `json:"nulls,omitempty"`
	Encoding        string   `json:"encoding,omitempty"`
	Decimal         string   `json:"decimal,omitempty"`
	DateFormat      string   `json:"dateFormat,omitempty"`
	TimestampFormat string   `json:"timestampFormat,omitempty"`
	MaxBadRows      int64    `json:"maxBadRows,omitempty"`
}

// Dialect is ReadOptions, checked and ready for use. It is safe for concurrent use.
type Dialect struct {
	options         ReadOptions
	delimiter       byte // 0 if each file's is to be recognised
	quote, point    byte
	encoding        encoding.Encoding // nil for UTF-8
	dateFormat      *text.Format
	timestampFormat *text.Format
	numericNulls    bool // one of the nulls starts like a number
	chosenNulls     bool // the nulls name some of the usual ones, so the others are not inferred
}

var errSameCharacter = fault.Invalidf("`delimiter` and `quote` are the same character: change one")

// Dialect checks the options.
func (o ReadOptions) Dialect() (*Dialect, error) {
	d := &Dialect{options: o, quote: noQuote, point: cmp.Or(o.Decimal, ".")[0]}
	var err error
	if o.Delimiter != "" {
		if d.delimiter, err = character("delimiter", o.Delimiter); err != nil {
			return nil, err
		}
	}
	if o.Quote != "none" {
		if d.quote, err = character("quote", cmp.Or(o.Quote, `"`)); err != nil {
			return nil, err
		}
	}
	switch {
	case d.delimiter == d.quote:
		return nil, errSameCharacter
	case d.quote == ' ':
		return nil, fault.Invalidf("`quote` can't be a space: for a file without quotes, set `quote: none`")
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return nil, fault.Invalidf("`decimal` is %q: it must be \".\" or \",\"", o.Decimal)
	case o.Skip != nil && *o.Skip < 0, o.MaxBadRows < 0:
		return nil, fault.Invalidf("`skip` and `maxBadRows` can't be negative")
	case len(o.Names) > maxColumns:
		return nil, fault.Invalidf("`names` has %d names, and the limit is %d", len(o.Names), maxColumns)
	}
	if d.encoding, err = findEncoding(o.Encoding); err != nil {
		return nil, err
	}
	if d.dateFormat, err = compileFormat("dateFormat", o.DateFormat); err != nil {
		return nil, err
	}
	if d.timestampFormat, err = compileFormat("timestampFormat", o.TimestampFormat); err != nil {
		return nil, err
	}
	d.chosenNulls = slices.ContainsFunc(o.Nulls, isUsualNull)
	d.numericNulls = slices.ContainsFunc(o.Nulls, func(null string) bool {
		digits := strings.TrimPrefix(null, "-")
		return digits != "" && isDigit(digits[0])
	})
	return d, nil
}

// character reads a setting that is one character. Shells and YAML make a real tab awkward to type.
func character(setting, value string) (byte, error) {
	if value == `\t` || value == "tab" {
		return '\t', nil
	}
	if len(value) != 1 || value[0] == 0 || value[0] >= utf8.RuneSelf || isLineEnd(value[0]) || isDigit(value[0]) {
		return 0, fault.Invalidf("`%s` is %q: it must be one ASCII character, and not a digit or a line end", setting, value)
	}
	return value[0], nil
}

func findEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(cmp.Or(name, "utf-8")), "latin-", "latin", 1))
	if err != nil || found == encoding.Replacement {
		return nil, fault.Invalidf("`encoding` %q is unknown: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	}
	if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

func compileFormat(setting, format string) (*text.Format, error) {
	if format == "" {
		return nil, nil
	}
	compiled, err := text.CompileFormat(format)
	if err != nil {
		return nil, fault.Invalidf("`%s`: %w", setting, err)
	}
	return compiled, nil
}

func isDigit(c byte) bool   { return c-'0' < 10 }
func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }
