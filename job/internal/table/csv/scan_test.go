package csv

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

func TestKernelsAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		delimiter, quote := byte(r.Uint32()), byte(r.Uint32())
		data := make([]byte, r.IntN(300))
		want := make([]marks, (len(data)+blockSize-1)/blockSize)
		for i := range data {
			data[i] = []byte{delimiter, quote, '\n', '\r', delimiter ^ 0x80, quote + 1, byte(r.Uint32())}[r.IntN(7)]
			m, bit := &want[i/blockSize], uint64(1)<<(i%blockSize)
			if isLineEnd(data[i]) {
				m.lineEnds |= bit
			}
			if isLineEnd(data[i]) || data[i] == delimiter {
				m.separators |= bit
			}
			if data[i] == quote {
				m.quotes |= bit
			}
		}
		portable := make([]marks, len(data)/blockSize)
		markWords(portable, data, delimiter, quote)
		if got := mark(nil, data, delimiter, quote); !slices.Equal(got, want) ||
			!slices.Equal(portable, want[:len(portable)]) {
			t.Fatalf("%q: chosen kernel %x, portable %x, want %x", data, got, portable, want)
		}
	}
}

const testWidth = 3

// parsed is what reading text with testWidth columns gives.
type parsed struct {
	Rows      [][testWidth]string // "" is NULL, and any value has a leading '
	BadRows   int64
	OpenQuote bool
}

// plainField reads one field a byte at a time. text ends in a line end.
func plainField(text string) (value, rest string, malformed, open bool) {
	if !strings.HasPrefix(strings.TrimLeft(text, " "), `"`) {
		end := strings.IndexAny(text, ",\r\n")
		if end > 0 {
			value = "'" + text[:end]
		}
		return value, text[end:], false, false
	}
	value, text = "'", strings.TrimLeft(text, " ")
	for strings.HasPrefix(text, `"`) {
		part, after, closed := strings.Cut(text[1:], `"`)
		if !closed {
			return "", "", false, true
		}
		value, text = value+part+`"`, after
	}
	end := strings.IndexAny(text, ",\r\n")
	return value[:len(value)-1], text[end:], strings.Trim(text[:end], " ") != "", false
}

func plainParse(text string) (p parsed) {
	for text += "\n"; text != ""; text = text[1:] {
		var row []string
		start, bad := text, false
		for more := true; more; text, more = strings.CutPrefix(text, ",") {
			value, rest, malformed, open := plainField(text)
			p.OpenQuote = open
			if open {
				return p
			}
			row, text, bad = append(row, value), rest, bad || malformed
		}
		switch line := start[:len(start)-len(text)]; {
		case strings.Trim(line, " ") == "":
		case bad || len(row) > testWidth || !utf8.ValidString(line):
			p.BadRows++
		default:
			p.Rows = append(p.Rows, [testWidth]string(append(row, "", "")))
		}
	}
	return p
}

func sourceOf(text string) textfile.Source {
	return textfile.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))}
}

func newScanner(t testing.TB, o ReadOptions) *Scanner {
	t.Helper()
	d, err := o.Dialect()
	if err != nil {
		t.Fatal(err)
	}
	return NewScanner(d, plenty())
}

func plenty() *memory.Account { return memory.NewPool(1<<30).Account("the test", 0) }

// scanInTwo reads the text before and after a cut, the second part again if it guessed wrong.
func scanInTwo(t *testing.T, layout Layout, text string, cut int64) (p parsed) {
	s := newScanner(t, ReadOptions{MaxBadRows: 1 << 40})
	var columns []Column
	for i := range testWidth {
		columns = append(columns, Column{Field: column.Field{Type: column.Text.Type()}, Position: i})
	}
	source := sourceOf(text)
	source.Remote = cut%2 == 0
	scan := func(span textfile.Span) (Report, [][testWidth]string) {
		var rows [][testWidth]string
		report, err := s.Scan(source, layout, span, columns, func(b *column.Batch) error {
			for row := range b.Rows {
				rows = append(rows, [testWidth]string{})
				for i, v := range b.Columns {
					if !v.IsNull(row) {
						rows[len(rows)-1][i] = "'" + string(v.Bytes(row))
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return report, rows
	}
	first, rows := scan(textfile.Span{To: cut})
	second, more := scan(textfile.Span{From: cut, To: source.Size, Guess: cut > 0})
	if second.Start != first.End {
		second, more = scan(textfile.Span{From: first.End, To: source.Size})
	}
	if first.Stopped || second.Stopped {
		return parsed{OpenQuote: true}
	}
	plain := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(text, "\n") +
		"\n")
	if want := strings.Count(plain, "\n"); text != "" && first.Lines+second.Lines != int64(want) {
		t.Errorf("%d and %d lines, want %d in all", first.Lines, second.Lines, want)
	}
	return parsed{Rows: append(rows, more...), BadRows: first.BadRows + second.BadRows}
}

func checkScan(t *testing.T, text string, cut uint) {
	want := plainParse(text)
	if want.OpenQuote {
		want = parsed{OpenQuote: true}
	}
	at := int64(cut % uint(len(text)+1))
	layout := Layout{Delimiter: ",", Width: testWidth, Multiline: true}
	if got := scanInTwo(t, layout, text, at); got.OpenQuote != want.OpenQuote || got.BadRows != want.BadRows ||
		!slices.Equal(got.Rows, want.Rows) {
		t.Fatalf("%.500q cut at %d (-want +got):\n%s", text, at, cmp.Diff(want, got, cmpopts.EquateEmpty()))
	}
}

// checkInference reads text with nothing given. Every value that Inspect sampled must fit the type that it inferred.
func checkInference(t *testing.T, text string) {
	s := newScanner(t, ReadOptions{MaxBadRows: 1 << 40})
	head, err := s.Inspect(sourceOf(text), 4<<20, nil, plenty())
	if err != nil && !fault.IsInvalid(err) {
		t.Fatal(err)
	}
	if err != nil || head.Layout.Width == 0 || head.Layout.Compression != "" {
		return
	}
	var columns []Column
	for i, p := range head.Profiles {
		if seen := p.Evidence; p.Ambiguity() == "" {
			columns = append(columns, Column{
				Field: column.Field{Type: seen.Type()}, Position: i, Inferred: true, Order: seen.Order(),
			})
		}
	}
	span := textfile.Span{From: head.Layout.Start, To: int64(len(text))}
	report, err := s.Scan(sourceOf(text), head.Layout, span, columns, func(*column.Batch) error { return nil })
	if err != nil || report.Misfits != nil || !report.Stopped && report.Rows != head.Rows {
		t.Fatalf("%.500q: %+v gives %+v, %v", text, head, report, err)
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		"n,memo\n1,\"top\n2,decoy\nend\"\n3,plain\n",
		"Title\r\n\r\na;b;c\r\n1,5;31/01/2024 10:00;NA\r\n-2;01.02.2024;\"\"",
		"\ufeffa, b, c\n1e3, 2024-01-31T10:00:00.5Z, 10:30\n0.5, \"x\"\"\" y, true\r",
		strings.Repeat(`"a""b",12",`+"\n", 12),
	} {
		f.Add(seed, uint(17))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		checkScan(t, text, cut)
		checkInference(t, text)
	})
}

func TestScannerAgreesWithAPlainParser(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	pieces := []string{
		",", ",", "\n", "\r\n", "abc", `,"a,b",`, ",\"x\n\"\"\"\n", "12", "\r", " ", `"`, `""`, "é", "\xff", ".5", "-",
		"2024-01-31",
	}
	for i := range 4000 {
		var text strings.Builder
		some := pieces[:5+r.IntN(len(pieces)-4)]
		for range r.IntN(200 + i%100/99*200_000) {
			text.WriteString(some[r.IntN(len(some))])
		}
		checkScan(t, text.String(), r.Uint())
		checkInference(t, text.String())
	}
}

func TestIntegersAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	s := newScanner(t, ReadOptions{})
	columns := []Column{{Field: column.Field{Type: column.Int64.Type()}, Inferred: true}}
	for range 50_000 {
		value := strconv.AppendInt(nil, int64(r.Uint64())>>r.IntN(64), 10)
		if r.IntN(2) == 0 {
			value[r.IntN(len(value))] = "00-+/:.e"[r.IntN(8)]
		}
		text, got := string(value)+",7\n", "no integer"
		_, err := s.Scan(sourceOf(text), Layout{Delimiter: ",", Width: 2}, textfile.Span{To: 1}, columns,
			func(b *column.Batch) error {
				got = fmt.Sprint(column.Values[int64](b.Columns[0])[0])
				return nil
			})
		want := "no integer"
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil &&
			(fmt.Sprint(n) == string(value) || bytes.Equal(value, []byte("-0"))) {
			want = fmt.Sprint(n)
		}
		if err != nil || got != want {
			t.Fatalf("%q reads as %s, %v; want %s", value, got, err, want)
		}
	}
}

// brokenReader loses its connection at any read that goes beyond an offset.
type brokenReader struct {
	io.ReaderAt
	beyond int64
}

var errBroken = fmt.Errorf("connection lost: %w", io.EOF)

func (r brokenReader) ReadAt(p []byte, at int64) (int, error) {
	if at+int64(len(p)) > r.beyond {
		return 0, errBroken
	}
	return r.ReaderAt.ReadAt(p, at)
}

func TestABrokenReadIsNoFaultOfTheFile(t *testing.T) {
	plain := strings.Repeat("1,2\n", 200_000)
	var zipped strings.Builder
	w, err := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, plain); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for compression, text := range map[string]string{"": plain, "gzip": zipped.String()} {
		for _, beyond := range []int64{0, 100, 500_000} {
			s, source := newScanner(t, ReadOptions{}), sourceOf(text)
			source.ReaderAt, source.Remote = brokenReader{source.ReaderAt, beyond}, beyond > 100
			_, inspectErr := s.Inspect(source, 2<<20, nil, plenty())
			layout := Layout{Packing: textfile.Packing{Compression: compression}, Delimiter: ",", Width: 2}
			span := textfile.Span{To: source.Size}
			_, scanErr := s.Scan(source, layout, span, nil, func(*column.Batch) error { return nil })
			for _, err := range []error{inspectErr, scanErr} {
				if !errors.Is(err, errBroken) || fault.IsInvalid(err) {
					t.Errorf("%q, broken beyond byte %d: %v", compression, beyond, err)
				}
			}
		}
	}
}
