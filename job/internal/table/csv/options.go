// Package csv reads and writes delimited text, straight into and out of column vectors.
//
// Reading has three steps, each over a few kilobytes at a time so that they stay in the CPU's cache: mark finds the
// delimiters, quotes and line ends of 64 bytes at once; an index turns those into the bounds of fields and records;
// and a converter parses each wanted column. Before that, Inspect finds a file's Layout and samples its values.
package csv

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
)

// The limits of a file.
const (
	maxRecord    = 16 << 20
	maxColumns   = 20_000
	maxDelimiter = 16
)

const (
	byteOrderMark = textfile.ByteOrderMark
	noQuote       = 0xff // UTF-8 never holds this byte
	none          = "none"
)

// ReadOptions are a table's settings. What is unset is recognised from the files, or has its default.
type ReadOptions struct {
	Header          *bool    `json:"header,omitempty"`
	Names           []string `json:"names,omitempty"`
	Delimiter       string   `json:"delimiter,omitempty"`
	Quote           string   `json:"quote,omitempty"`
	Escape          string   `json:"escape,omitempty"`
	EscapeIn        string   `json:"escapeIn,omitempty"`
	Comment         string   `json:"comment,omitempty"`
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
	delimiter       string // empty if each file's is to be recognised
	quote, point    byte
	escape          byte // 0 if there is none
	comment         []byte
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
	err := d.setSyntax()
	switch {
	case err != nil:
		return nil, err
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return nil, fault.Invalidf("`decimal` is %q: it must be \".\" or \",\"", o.Decimal)
	case o.Skip != nil && *o.Skip < 0, o.MaxBadRows < 0:
		return nil, fault.Invalidf("`skip` and `maxBadRows` can't be negative")
	case len(o.Names) > maxColumns:
		return nil, fault.Invalidf("`names` has %d names, and the limit is %d", len(o.Names), maxColumns)
	}
	d.encoding, err = textfile.FindEncoding(o.Encoding)
	if err != nil {
		return nil, err
	}
	d.dateFormat, err = compileFormat("dateFormat", o.DateFormat)
	if err != nil {
		return nil, err
	}
	d.timestampFormat, err = compileFormat("timestampFormat", o.TimestampFormat)
	if err != nil {
		return nil, err
	}
	d.chosenNulls = slices.ContainsFunc(o.Nulls, isUsualNull)
	d.numericNulls = slices.ContainsFunc(o.Nulls, func(null string) bool {
		digits := strings.TrimPrefix(null, "-")
		return digits != "" && isDigit(digits[0])
	})
	return d, nil
}

// setSyntax checks the settings that cut text into records and fields.
func (d *Dialect) setSyntax() (err error) {
	o := d.options
	if o.Delimiter != "" {
		d.delimiter = spellOut(o.Delimiter)
		if len(d.delimiter) > maxDelimiter || !utf8.ValidString(d.delimiter) ||
			strings.ContainsAny(d.delimiter, reserved) {
			return fault.Invalidf("`delimiter` is %q: it must be at most %d bytes of text, with no digit or line end",
				o.Delimiter, maxDelimiter)
		}
	}
	if o.Quote != none {
		d.quote, err = character("quote", cmp.Or(o.Quote, `"`))
		if err != nil {
			return err
		}
	}
	if o.Escape != "" && o.Escape != none {
		// Shells and YAML double a backslash, so users often do where they needn't.
		d.escape, err = character("escape", strings.Replace(o.Escape, `\\`, `\`, 1))
		if err != nil {
			return err
		}
	}
	if d.escape == d.quote {
		d.escape = 0 // a doubled quote is always understood
	}
	if o.Comment != none {
		d.comment = []byte(o.Comment)
	}
	switch {
	case strings.IndexByte(d.delimiter, d.quote) >= 0:
		return errSameCharacter
	case d.escape != 0 && strings.IndexByte(d.delimiter, d.escape) >= 0:
		return fault.Invalidf("`delimiter` and `escape` share a character: change one")
	case d.quote == ' ':
		return fault.Invalidf("`quote` can't be a space: for a file without quotes, set `quote: none`")
	case o.EscapeIn != "" && o.EscapeIn != inQuotes && o.EscapeIn != inAllFields:
		return fault.Invalidf("`escapeIn` is %q: it must be %s or %s", o.EscapeIn, inQuotes, inAllFields)
	case o.EscapeIn != "" && d.escape == 0, o.EscapeIn == inQuotes && d.quote == noQuote:
		return fault.Invalidf("`escapeIn` means nothing without `escape`, or without quotes: remove it")
	case strings.ContainsAny(o.Comment, "\r\n"):
		return fault.Invalidf("`comment` can't hold a line end")
	}
	return nil
}

// reserved can't be a part of a delimiter, a quote or an escape.
const reserved = "\x00\r\n0123456789"

var characterCode = lazy.Regexp(`\\(t|x[0-7][[:xdigit:]]|[01][0-7]{2}|u[[:xdigit:]]{4})`)

// spellOut replaces codes such as \t, \x01 and Hive's \001. Shells and YAML make the real characters awkward to type.
func spellOut(value string) string {
	if value == "tab" {
		return "\t"
	}
	return characterCode().ReplaceAllStringFunc(value, func(code string) string {
		char, _, _, _ := strconv.UnquoteChar(code, 0) // a surrogate gives NUL, which is reserved
		return string(char)
	})
}

// character reads a setting that is one character.
func character(setting, value string) (byte, error) {
	char := spellOut(value)
	if len(char) != 1 || char[0] >= utf8.RuneSelf || strings.Contains(reserved, char) {
		return 0, fault.Invalidf("`%s` is %q: it must be one ASCII character, and not a digit or a line end",
			setting, value)
	}
	return char[0], nil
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
