package csv

import (
	"cmp"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// WriteOptions say how to write CSV. An empty string stands for the default.
type WriteOptions struct {
	Header      bool   `json:"header,omitempty"`
	Delimiter   string `json:"delimiter,omitempty"`
	Quote       string `json:"quote,omitempty"`
	NullAs      string `json:"nullAs,omitempty"`
	Spreadsheet bool   `json:"spreadsheet,omitempty"`
}

// style is WriteOptions, checked and with its defaults.
type style struct {
	delimiter, quote byte
	null             string
	spreadsheet      bool
	bareIntegers     bool // no integer needs quotes
}

func (o WriteOptions) style() (style, error) {
	delimiter, err := character("delimiter", cmp.Or(o.Delimiter, ","))
	if err != nil {
		return style{}, err
	}
	quote, err := character("quote", cmp.Or(o.Quote, `"`))
	if err != nil {
		return style{}, err
	}
	if delimiter == quote {
		return style{}, errSameCharacter
	}
	if strings.ContainsAny(o.NullAs, string([]byte{delimiter, quote, '\r', '\n'})) {
		return style{}, fault.Invalidf("`nullAs` %q holds the delimiter, the quote or a line end: choose another",
			o.NullAs)
	}
	bare := delimiter != '-' && quote != '-' && !isInteger([]byte(o.NullAs))
	return style{delimiter, quote, o.NullAs, o.Spreadsheet, bare}, nil
}

// NewEncoding checks the options. compression is one of fileformat.TextCompressions, or "".
func NewEncoding(fields []column.Field, o WriteOptions, compression string) (fileformat.Encoding, error) {
	s, err := o.style()
	if err != nil {
		return nil, err
	}
	var preamble []byte
	if o.Spreadsheet {
		preamble = []byte(byteOrderMark)
	}
	if o.Header {
		names := &column.Batch{Rows: 1}
		for _, field := range fields {
			name := column.NewVector(column.Text.Type())
			name.AppendBytes([]byte(field.Name))
			names.Columns = append(names.Columns, name)
		}
		preamble = s.appendLines(preamble, names)
	}
	return textfile.Lines{Preamble: preamble, Append: s.appendLines, Room: room, Compression: compression}, nil
}

// room allows for values that are longer as text, and are spelled, quoted and joined in buffers that grow.
func room(b *column.Batch, size int) int {
	const cellBytes = 64 // with the text of a long number
	grid := cellBytes * min(b.Rows, gridRows) * len(b.Columns)
	for _, v := range b.Columns {
		if v.Type.Kind.IsNested() {
			size += textfile.NameBytes(v.Flat())
		}
	}
	if size > 2*column.BatchBytes {
		return 6*size + grid
	}
	return 3*size + grid
}
