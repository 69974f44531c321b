package parquet

import (
	"io"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
)

// Footer describes a file. It holds little for each row group, and nothing for each chunk: a scan decodes those that it
// needs. Only AsText, AsBinary and Narrow change it, so scanners may share it after those.
type Footer struct {
	Fields []column.Field
	Sizes  []int64 // by field: the estimated bytes in memory, once decoded
	Groups []Group

	sources   []source  // by field
	varieties []variety // by field
	leaves    int
	createdBy string
	ordered   []bool // by leaf, if the file says: its statistics are in the order of its type
	dataEnd   int64
	encoded   []byte // the whole footer, unless that is large
	meter     meter
}

// Group describes a row group.
type Group struct {
	Rows   int64
	Stored int64 // bytes in the file

	encoded extent // its part of the footer
}

// source says how a field is read.
type source struct {
	*node
	firstLeaf int // among the file's
	leaves    []leaf
	kept      []int // the leaves' places among the file's, if Narrow has chosen them
	layout    *layout
	err       error // why it can't be read
}

// ReadFooter reads the footer of a file of the given size, and reserves its memory until Close. A field that can't be
// read fails only when it is scanned.
func ReadFooter(r io.ReaderAt, size int64, account *memory.Account) (*Footer, error) {
	return readFooter(r, size, account, footerUse{})
}

// footerUse says what reading a footer can spare.
type footerUse struct {
	local    bool // a second read is cheaper than guessing the footer's length
	onlyScan bool // the sizes and varieties are not wanted
}

func readFooter(r io.ReaderAt, size int64, account *memory.Account, use footerUse) (*Footer, error) {
	f := &Footer{meter: meter{Meter: memory.NewMeter(account, nil)}}
	d := &footerDecoder{footer: f, footerUse: use}
	err := d.open(r, size)
	if err == nil {
		err = d.decode()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the footer's memory.
func (f *Footer) Close() { f.meter.Release() }

// AsText has a BLOB field read as UTF-8, which Impala and old versions of Hive write without saying so.
func (f *Footer) AsText(field int) {
	if f.Fields[field].Type.Kind == column.Binary {
		f.setConversion(field, bytesAsText)
	}
}

var bytesAsText = conversion{to: column.Text.Type(), check: func(v *column.Vector) error {
	if checkText(v) != nil {
		return fault.Invalidf("its bytes are not valid UTF-8, so they are not text: make it BLOB in `types`")
	}
	return nil
}}

// AsBinary has a field of text read as its bytes.
func (f *Footer) AsBinary(field int) {
	if f.Fields[field].Type.Kind == column.Text && f.sources[field].isText() {
		f.setConversion(field, conversion{to: column.Binary.Type()})
	}
}

func (f *Footer) setConversion(field int, c conversion) {
	f.sources[field].leaves[0].conversion, f.Fields[field].Type = c, c.to
}
