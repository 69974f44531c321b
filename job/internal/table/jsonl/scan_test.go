package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/fileformat"
	"github.com/tenon/tenon/job/internal/table/textfile"
	"github.com/tenon/tenon/job/internal/text"
	"github.com/tenon/tenon/storage"
)

// inMemory is a table of one file, without a store.
type inMemory struct {
	testing.TB
	contents
	table.Table
	file fileformat.File
}

func newAccount(bytes int) *memory.Account { return memory.NewPool(bytes).Account("the scan", bytes) }

func openInMemory(t testing.TB, data []byte) (*inMemory, error) {
	file := fileformat.File{Object: storage.Object{URL: "/t", Size: int64(len(data))}, ReaderAt: bytes.NewReader(data)}
	var s sample
	err := s.take(textfile.SourceOf(file), options{}, 2<<20, newAccount(1<<30))
	m := &inMemory{TB: t, contents: contents{options{MaxBadRows: math.MaxInt64}, []layout{s.layout}}, file: file}
	for _, f := range s.records.inferFields() {
		m.Columns = append(m.Columns, table.Column{Field: f, Inferred: true})
	}
	return m, err
}

func (m *inMemory) newScanner(account *memory.Account) fileformat.Scanner {
	s, err := Format{}.NewScanner(m.Settings(), table.Scan{Schema: m.Schema}, account, nil)
	if err != nil {
		m.Fatal(err)
	}
	return s
}

// scan reads the columns at some positions.
func (m *inMemory) scan(s fileformat.Scanner, positions []int, size int64, emit column.Emit) (table.Verdict, error) {
	splits := m.contents.Splits(0, m.file.Object, table.Scan{}, size)
	reports := make([]table.Report, len(splits))
	for i, split := range splits {
		state, err := table.Decode[fileformat.Split[table.Opaque]](split.State)
		if err != nil {
			m.Fatal(err)
		}
		reports[i], err = s.Scan(m.file, state.Part, func(func(int) bool) ([]int, column.Emit, error) {
			return positions, emit, nil
		})
		if reports[i].Ran = true; err != nil {
			return table.Verdict{}, err
		}
	}
	return m.Judge(m.Schema, splits, reports)
}

// rewrite reads all columns, widens them as a run does, and writes the rows again.
func (m *inMemory) rewrite(size int64) (lines []byte, _ []table.BadRow, _ error) {
	var positions []int
	for position := range m.Columns {
		positions = append(positions, position)
	}
	for range 10 {
		var fields []column.Field
		for _, c := range m.Columns {
			fields = append(fields, c.Field)
		}
		lines = nil
		verdict, err := m.scan(m.newScanner(newAccount(1<<30)), positions, size, func(b *column.Batch) error {
			lines = records{column.StructOf(fields...)}.appendLines(lines, b)
			return nil
		})
		if err != nil && !fault.IsInvalid(err) {
			m.Fatal(err)
		}
		if len(verdict.Widen) == 0 {
			return lines, verdict.BadRows, err
		}
		for position, to := range verdict.Widen {
			m.Retype(position, to)
		}
	}
	panic("widening doesn't end")
}

func decodeAll(data []byte) (values []any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for err == nil {
		var value any
		if err = decoder.Decode(&value); err == nil {
			values = append(values, value)
		}
	}
	if err == io.EOF {
		err = nil
	}
	return values, err
}

// keeps reports whether a value that was read and written again still says what it did.
func keeps(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		count := 0
		for name, value := range got {
			if value != nil {
				count++
			}
			if original, found := want[name]; found && !keeps(value, original) {
				return false
			}
		}
		for _, value := range want { // Some may have been renamed.
			if value != nil {
				count--
			}
		}
		return ok && count == 0
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, keeps)
	case json.Number:
		got, _ := got.(json.Number)
		if got == want {
			return true
		}
		if exact, isInteger := new(big.Int).SetString(string(want), 10); isInteger {
			return strings.TrimSuffix(string(got), ".0") == exact.String() || got == "-0.0" && exact.Sign() == 0
		}
		a, errA := got.Float64()
		b, errB := want.Float64()
		return errA == nil && errB == nil && a == b
	case string:
		got, ok := got.(string)
		return ok && (got == want || sameMoment([]byte(got), []byte(want)))
	}
	return got == want
}

func sameMoment(a, b []byte) bool {
	if x, ok := text.ParseTime(a); ok {
		y, ok := text.ParseTime(b)
		return ok && x == y
	}
	x, okX := text.ParseTimestamp(a)
	y, okY := text.ParseTimestamp(b)
	return okX && okY && x.Seconds-int64(x.Offset) == y.Seconds-int64(y.Offset) && x.Nanos == y.Nanos &&
		x.HasZone == y.HasZone
}

// renamed matches the keys that may be taken for those that others are renamed to.
var renamed = regexp.MustCompile(`(_|column)\d`)

// FuzzAgainstEncodingJSON reads a file whole in its sampled types, and in splits from no types at all.
func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":{"c":[1.5,null],"d":"x\n"}}` + "\n" + `{"b":{"e":true},"a":12345678901234567890}` + "\r\n{}",
		`{"t":"2024-01-31","z":"2024-01-31T10:00:00Z","c":"10:00:00"}` + "\n" + `{"t":"2024-01-31 10:00:00.000000001"}`,
		`[{"l":[{"a":1},{"A":[]}]},` + "\n" + `{"l":[{"a":"\u00e9","":-1e3}]}]`,
		`{"a":[1,{"b":2` + "\n" + `{"a":[3],"a":4}` + "\n" + `{"a":[5]}{"a":{}}`,
	} {
		f.Add([]byte(seed), uint8(7))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		m, err := openInMemory(t, data)
		if err != nil || len(m.Columns) == 0 || renamed.Match(data) || len(data) > 1<<20 {
			return
		}
		lines, bad, err := m.rewrite(math.MaxInt64)
		for i := range m.Columns {
			m.Columns[i].Type = column.Null.Type()
		}
		again, badAgain, errAgain := m.rewrite(int64(size) + 1)
		if (err == nil) != (errAgain == nil) {
			t.Fatalf("whole: %v; split: %v", err, errAgain)
		}
		want, wantErr := decodeAll(data)
		isObject := func(value any) bool { _, ok := value.(map[string]any); return ok }
		switch {
		case err != nil:
			return
		case len(bad)+len(badAgain) > 0:
			mustBeBad(t, slices.Concat(bad, badAgain))
			return
		case !bytes.Equal(lines, again):
			t.Fatalf("whole:\n%ssplit:\n%s", lines, again)
		case wantErr != nil:
			return
		case len(want) == 1 && !isObject(want[0]):
			want, _ = want[0].([]any)
		case slices.ContainsFunc(want, func(value any) bool { return !isObject(value) }):
			return
		}
		if got, err := decodeAll(lines); err != nil || !keeps(got, want) {
			t.Fatalf("got %s: %v", lines, err)
		}
	})
}

func mustBeBad(t *testing.T, rows []table.BadRow) {
	for _, row := range rows {
		if text := row.Text; text[0] == '{' && json.Valid([]byte(text)) && !strings.Contains(row.Reason, "twice") &&
			!strings.Contains(strings.ToLower(text), `\ud`) && !strings.ContainsRune(text, utf8.RuneError) {
			t.Fatalf("%+v is a good row", row)
		}
	}
}

func TestAShortRecordReservesItsLargeRow(t *testing.T) {
	var fields []string
	for i := range 500 {
		fields = append(fields, fmt.Sprintf(`"f%d":1`, i))
	}
	m, err := openInMemory(t, []byte(`{"l":[{`+strings.Join(fields, ",")+"}"+strings.Repeat(",{}", 10_000)+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	for limit, want := range map[int]error{32 << 20: memory.ErrExhausted, 96 << 20: nil} {
		account := newAccount(limit)
		_, err := m.scan(m.newScanner(account), []int{0}, math.MaxInt64, func(b *column.Batch) error {
			if held := capacity(b.Columns); held > account.Held() ||
				b.Columns[0].Children[0].Children[499].Len != 10_001 {
				t.Errorf("the batch holds %d bytes, and %d are reserved", held, account.Held())
			}
			return nil
		})
		if !errors.Is(err, want) || account.Held() > 4<<20 {
			t.Errorf("within %d bytes: got %v, and %d stay reserved", limit, err, account.Held())
		}
	}
}

func events(t testing.TB, count int) *inMemory {
	var data []byte
	for i := range count {
		data = fmt.Appendf(data, `{"id":%d,"ts":"2026-01-01T10:00:%02dZ","page":{"url":"https://shop.example/%x",`+
			`"title":"a \"café\"","referrer":null},"items":[%s{"sku":"SKU-%d","price":%d.25}],"new":true}`+"\n",
			i, i%60, i*i, strings.Repeat(`{"sku":"x","price":1.5},`, i%4), i%977, i%311)
	}
	m, err := openInMemory(t, data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestARemoteFileGivesTheSameRows(t *testing.T) {
	m := events(t, 5000)
	want, _, _ := m.rewrite(math.MaxInt64)
	m.file.URL = "s3://lake/t"
	for _, size := range []int64{70_000, math.MaxInt64} {
		got, _, err := m.rewrite(size)
		if err != nil || !bytes.Equal(got, want) || bytes.Count(got, []byte("\n")) != 5000 {
			t.Errorf("splits of %d bytes: got %d bytes of %d, and %v", size, len(got), len(want), err)
		}
	}
}

func discard(*column.Batch) error { return nil }

func TestAScanAllocatesNothingForARow(t *testing.T) {
	const rows = 20_000
	m := events(t, rows)
	s := m.newScanner(newAccount(32 << 20))
	allocations := testing.AllocsPerRun(2, func() {
		if _, err := m.scan(s, []int{0, 1, 2, 3, 4}, math.MaxInt64, discard); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > rows/100 {
		t.Errorf("%.0f allocations", allocations)
	}
}

func BenchmarkScan(b *testing.B) {
	m := events(b, 50_000)
	for name, positions := range map[string][]int{"one column": {0}, "all": {0, 1, 2, 3, 4}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(m.file.Size)
			for s := m.newScanner(newAccount(32 << 20)); b.Loop(); {
				if _, err := m.scan(s, positions, math.MaxInt64, discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
