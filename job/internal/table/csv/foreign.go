package csv

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
)

// signatures start the files that no setting can turn into a table.
var signatures = []struct{ start, name string }{
	{"PK\x03\x04", "a ZIP archive or a workbook"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"PAR1\x15", "Parquet"},
	{"Obj\x01", "Avro"},
	{"SEQ\x06", "a Hadoop SequenceFile"},
	{"ARROW1\x00", "Arrow"},
	{"PGCOPY\n\xff", "PostgreSQL's binary COPY"},
	{"SQLite format 3\x00", "a SQLite database"},
	{"\xfd7zXZ\x00", "compressed with xz"},
	{"\x04\x22\x4d\x18", "compressed with LZ4"},
	{"\xff\x06\x00\x00sNaPpY", "compressed with Snappy"},
	{"7z\xbc\xaf", "a 7-Zip archive"},
	{"%PDF-", "a PDF document"},
}

var (
	markupStart = lazy.Regexp(`(?i)^\s*<(\?xml|!doctype|html)`)
	jsonStart   = lazy.Regexp(`^\s*(\[\s*)?\{\s*"`)
)

// refuseForeign takes the start of a file. Some other formats would pass for CSV, and give nonsense.
func (d *Dialect) refuseForeign(start []byte) error {
	name := d.foreignName(start)
	if name == "" {
		return nil
	}
	advice := "convert it to CSV"
	if name == "JSON" {
		advice = "set `format: jsonl`"
	}
	return fault.Invalidf("this is not CSV, but %s: %s, or leave it out with a pattern in `url`", name, advice)
}

func (d *Dialect) foreignName(start []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(start, []byte(s.start)) {
			return s.name
		}
	}
	switch {
	case bytes.HasPrefix(start, []byte("ORC")) && bytes.IndexByte(start, 0) >= 0:
		return "ORC"
	case len(d.options.Names) == 1: // the lines are wanted as they are
	case markupStart().Match(start):
		return "XML or HTML"
	case jsonStart().Match(start) && d.isJSON(start):
		return "JSON"
	}
	return ""
}

// isJSON tells a JSON file from a table whose first column holds JSON.
func (d *Dialect) isJSON(start []byte) bool {
	var first json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(start))
	if err := decoder.Decode(&first); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	rest := trimSpaces(start[decoder.InputOffset():])
	return (len(rest) == 0 || isLineEnd(rest[0])) && (!d.isHeaderless() || bytes.ContainsRune(first, '\n'))
}

// nulError explains a first row with NUL bytes. In UTF-16, every other byte of plain letters is one.
func nulError(line []byte) error {
	var zeros [2]int
	for at, char := range line {
		if char == 0 {
			zeros[at%2]++
		}
	}
	for parity, name := range [2]string{"utf-16be", "utf-16le"} {
		if zeros[parity] >= len(line)/4 && zeros[1-parity] <= zeros[parity]/8 {
			return fault.Invalidf("the first row has NUL bytes, as UTF-16 does: set `encoding` to %s", name)
		}
	}
	return fault.Invalidf("the first row has NUL bytes, so this is not CSV: leave it out with a pattern in `url`")
}
