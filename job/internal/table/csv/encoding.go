package csv

import (
	"cmp"

	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// outputKeys are the keys of a job's output, whose header is on unless it says otherwise.
type outputKeys struct {
	WriteOptions
	Header *bool `json:"header"`
}

func (k outputKeys) hasHeader() bool { return k.Header == nil || *k.Header }

// NewEncoding implements fileformat.Format.
func (Format) NewEncoding(o fileformat.Output) (fileformat.Encoding, error) {
	keys, err := table.Decode[outputKeys](o.Options)
	if err != nil {
		return nil, err
	}
	options := keys.WriteOptions
	options.Header = keys.hasHeader()
	if o.Name == tabName {
		options.Delimiter = cmp.Or(options.Delimiter, "\t")
	}
	return NewEncoding(o.Fields, options, o.Compression)
}

// HasRows takes a file to have a header if the output does.
func (Format) HasRows(file fileformat.File, options table.Opaque) (bool, error) {
	keys, err := table.Decode[outputKeys](options)
	if err != nil {
		return true, err
	}
	return textfile.HasRows(file, keys.hasHeader())
}
