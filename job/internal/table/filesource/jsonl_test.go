package filesource

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon/tenon/job/internal/column"
)

func jsonTable(t *testing.T, content string) definition {
	return definition{URLs: []string{writeFiles(t, map[string]string{"t.jsonl": content}) + "t.jsonl"}}
}

// readJSON has a split at every byte.
func readJSON(t *testing.T, content string, types map[string]string, maxBadRows int64) outcome {
	t.Helper()
	d := jsonTable(t, content)
	d.Types, d.CSV.MaxBadRows = types, maxBadRows
	got := readEveryWay(t, d, 1, 2, 3, 7, 50)
	for i := range got.BadRows {
		got.BadRows[i].File = ""
	}
	return got
}

func TestJSONIsTheSameHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	records := []string{
		`{"id":1,"page":{"url":"a\n{\"b\"}","tags":["é","\ud83d\ude00"]},"at":"2024-01-31"}`,
		`{"page":null,"id":2}`, `{}`, `{"\u0069d":3,"page":{"tags":[]}}`,
	}
	lines, array := strings.Join(records, "\n"), "["+strings.Join(records, ",")+"]"
	indent := func(text string) string {
		var out bytes.Buffer
		if err := json.Indent(&out, []byte(text), "", "  "); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, "\ufeff"+lines)
	wide, wideErr := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	if err := errors.Join(err, wideErr, w.Close()); err != nil {
		t.Fatal(err)
	}
	want := rowsOf("id BIGINT, page STRUCT(url VARCHAR, tags VARCHAR[]), at DATE",
		"1|{'url': 'a\n{\"b\"}', 'tags': [é, 😀]}|2024-01-31", "2|∅|∅", "∅|∅|∅", "3|{'url': NULL, 'tags': []}|∅")
	for name, content := range map[string]string{
		"lines": lines + "\n", "no last line end": lines, "CRLF": strings.Join(records, "\r\n") + "\r\n",
		"CR": strings.Join(records, "\r"), "blank lines": "\n \n" + strings.Join(records, "\n\t\r\n\n") + "\n\n",
		"BOMs": "\ufeff" + strings.Join(records, "\n\ufeff"), "end to end": strings.Join(records, ""),
		"commas": strings.Join(records, ",\n"), "array": array, "indented array": "\ufeff" + indent(array),
		"array of lines": "[\n" + strings.Join(records, ",\n") + "\n]\n", "gzip": zipped.String(), "UTF-16": wide,
		"indented":       indent(records[0]) + "\n" + indent(records[1]) + records[2] + indent(records[3]),
		"indented later": records[0] + "\n" + indent(records[1]) + "\n" + records[2] + "\n" + records[3],
	} {
		t.Run(name, func(t *testing.T) {
			check(t, readJSON(t, content, nil, 0), want)
			nameless := writeFiles(t, map[string]string{"events": content})
			if name != "commas" { // which may be CSV
				check(t, readEveryWay(t, definition{URLs: []string{nameless}}), want)
			}
		})
	}
}

// jsonTypes has values of one field, and the type and the text that they get.
var jsonTypes = []struct{ values, typeName, rows string }{
	{`null;null`, "NULL", "∅;∅"},
	{`null;true`, "BOOLEAN", "∅;true"},
	{`1;-9223372036854775808`, "BIGINT", "1;-9223372036854775808"},
	{`1;18446744073709551616`, "DECIMAL(38,0)", "1;18446744073709551616"},
	{`1;1` + strings.Repeat("0", 38), "JSON", "1;1" + strings.Repeat("0", 38)},
	{`1;0.30000000000000004;-1E2;NaN`, "DOUBLE", "1.0;0.30000000000000004;-100.0;nan"},
	{`9007199254740993;0.5`, "JSON", "9007199254740993;0.5"},
	{`0.5;0.12345678901234567890`, "JSON", "0.5;0.12345678901234567890"},
	{`0.5;1e999`, "JSON", "0.5;1e999"},
	{`1;"1"`, "JSON", `1;"1"`},
	{`"a";[1, "\u00e9"]`, "JSON", `"a";[1,"é"]`},
	{`true;0`, "JSON", "true;0"},
	{`"12";"10:30"`, "VARCHAR", "12;10:30"},
	{`null;"10:30:00.5"`, "TIME", "∅;10:30:00.5"},
	{`"2024-01-31";"2024-01-31T10:00:00"`, "TIMESTAMP", "2024-01-31 00:00:00;2024-01-31 10:00:00"},
	{`"2024-01-31";"2024-01-31 10:00:00.000000001"`, "TIMESTAMP_NS",
		"2024-01-31 00:00:00;2024-01-31 10:00:00.000000001"},
	{`"9999-01-31";"2024-01-31 10:00:00.000000001"`, "VARCHAR", "9999-01-31;2024-01-31 10:00:00.000000001"},
	{`null;"2024-01-31 10:00:00.0000000001"`, "VARCHAR", "∅;2024-01-31 10:00:00.0000000001"},
	{`null;"2024-01-31T10:00:00+01:00"`, "TIMESTAMP WITH TIME ZONE", "∅;2024-01-31 09:00:00+00"},
	{`"2024-01-31T10:00:00Z";"2024-01-31T10:00:00"`, "VARCHAR", "2024-01-31T10:00:00Z;2024-01-31T10:00:00"},
	{`"2024-01-31";"2024-02-31"`, "VARCHAR", "2024-01-31;2024-02-31"},
	{`"2024-01-31";5`, "JSON", `"2024-01-31";5`},
	{`[];[null];[1,2.5]`, "DOUBLE[]", "[];[NULL];[1.0, 2.5]"},
	{`[[1]];[["a"]]`, "JSON[][]", `[[1]];[["a"]]`},
	{`null;{}`, "JSON", "∅;{}"},
	{`{"a":1};{"b":[{"c":1},{"d":2}]}`, "STRUCT(a BIGINT, b STRUCT(c BIGINT, d BIGINT)[])",
		"{'a': 1, 'b': NULL};{'a': NULL, 'b': [{'c': 1, 'd': NULL}, {'c': NULL, 'd': 2}]}"},
	{`{"e":1};{"E":2,"e":3,"":4}`, "STRUCT(e BIGINT, E_1 BIGINT, column2 BIGINT)",
		"{'e': 1, 'E_1': NULL, 'column2': NULL};{'e': 3, 'E_1': 2, 'column2': 4}"},
	{`{"a":1};[1]`, "JSON", `{"a":1};[1]`},
}

func TestJSONTypes(t *testing.T) {
	t.Parallel()
	for _, c := range jsonTypes {
		content := `{"v":` + strings.ReplaceAll(c.values, ";", "}\n{\"v\":") + "}\n"
		check(t, readJSON(t, content, nil, 0), rowsOf("v "+c.typeName, strings.Split(c.rows, ";")...))
	}
}

// lateTable has a line in the part of a file that is not sampled.
func lateTable(t *testing.T, usual, late string) definition {
	const sampledFiles, sampledRows = 8, 64
	files := map[string]string{"01.jsonl": strings.Repeat(usual+"\n", sampledRows) + late + "\n"}
	for i := range sampledFiles {
		files[fmt.Sprintf("%d0.jsonl", i)] = ""
	}
	return definition{URLs: []string{writeFiles(t, files)}}
}

func TestLateJSONValuesGetTheTypesOfEarlyOnes(t *testing.T) {
	t.Parallel()
	for _, c := range jsonTypes[1:] {
		first, rest, _ := strings.Cut(c.values, ";")
		d := lateTable(t, `{"v":`+first+"}", `{"v":`+strings.ReplaceAll(rest, ";", "}\n{\"v\":")+"}")
		q := query{definition: d, splitSize: 1 << 20}
		got := q.run(t)
		if q.widened == 0 && c.typeName != "BIGINT" && c.values != `"12";"10:30"` {
			t.Errorf("%s: nothing was late", c.values)
		}
		check(t, readEveryWay(t, d, 100), got)
		got.Rows = got.Rows[min(63, len(got.Rows)):]
		check(t, got, rowsOf("v "+c.typeName, strings.Split(c.rows, ";")...))
	}
}

func TestJSONKeysThatAreData(t *testing.T) {
	t.Parallel()
	object := func(count int, format string) string {
		members := make([]string, count)
		for i := range members {
			members[i] = fmt.Sprintf(format, i)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	wide := `{"m":` + object(1001, `"k%d":1.5`) + "}"
	for _, d := range []definition{jsonTable(t, `{"m":{"a":1}}`+"\n"+wide), lateTable(t, `{"m":{"a":1}}`, wide)} {
		got := readEveryWay(t, d, 5000)
		if got.Columns != "m MAP(VARCHAR, DOUBLE)" || got.Rows[0] != "{a=1.0}" ||
			strings.Count(got.Rows[len(got.Rows)-1], "=1.5") != 1001 {
			t.Errorf("got %.100v", got)
		}
	}
	many := object(20_001, `"k%d":1`)
	check(t, readEveryWay(t, jsonTable(t, many)), errorOf("t.jsonl...limit of 20000 distinct keys"))
	check(t, readEveryWay(t, lateTable(t, `{"a":1}`, many)),
		errorOf("01.jsonl, line 65...limit of 20000 distinct keys"))

	d := jsonTable(t, `{"m":`+object(200, `"k%d":`+object(200, `"f%d":1`))+"}")
	check(t, readEveryWay(t, d), errorOf("limit of 20000 distinct keys...JSON or a MAP"))
	d.Types = map[string]string{"m": "MAP(VARCHAR, JSON)"}
	if got := readEveryWay(t, d); len(got.Rows) != 1 {
		t.Errorf("got %.100v", got)
	}
}

func TestJSONLimits(t *testing.T) {
	t.Parallel()
	nest := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}\n"
	}
	got := readEveryWay(t, jsonTable(t, nest(999)))
	check(t, got, rowsOf("a JSON"+strings.Repeat("[]", 32), strings.Repeat("[", 999)+strings.Repeat("]", 999)))
	check(t, readEveryWay(t, jsonTable(t, nest(1)+nest(1000))), errorOf("line 2...deeper than the limit of 1000"))
	long := `{"a":1}` + "\n" + `{"b":"` + strings.Repeat("x", 64<<20) + `"}`
	check(t, readEveryWay(t, jsonTable(t, long), 30<<20), errorOf("line 2...longer than the limit of 64 MiB"))
}

func TestBadJSONLines(t *testing.T) {
	t.Parallel()
	const good = `{"n":1,"s":{"l":["a"]}}`
	types := map[string]string{"n": "TINYINT"}
	for line, reason := range map[string]string{
		`{"s":{"l":["b","c"]},"n":`:      "ends too early",
		`{"s":{"l":["b"]},"n":1} and`:    `not valid JSON at its byte 25, "and"`,
		`{"n":1,"other":[1 2]}`:          "not valid JSON at its byte 19",
		`{"n":01}`:                       "not valid JSON",
		`{'n':1}`:                        "not valid JSON",
		`{"s":{"l":["\ud800"]}}`:         "not valid JSON",
		`{"s":{"l":[1.5]},"n":1,]`:       "not valid JSON",
		`[INFO] started`:                 "must be a JSON object",
		`null`:                           "must be a JSON object",
		"{\"s\":{\"l\":[\"caf\xe9\"]}}":  "set `encoding`",
		`{"s":{"l":["b"]},"n":1.5}`:      `column "n": 1.5 is not an exact TINYINT`,
		`{"n":128}`:                      "128 is not an exact TINYINT",
		`{"n":[1]}`:                      "[1] is not an exact TINYINT",
		`{"n":1,"s":{"l":["b"],"l":[]}}`: `"s.l" comes twice`,
	} {
		content := good + "\r\n\n" + line + "\n" + good
		check(t, readJSON(t, content, types, 0), errorOf("t.jsonl, line 3: ..."+reason+"...`maxBadRows`"))
		check(t, readJSON(t, line+"\n"+content, types, 1), errorOf("more bad rows than `maxBadRows`, 1...line 1"))
		got := readJSON(t, content, types, 1)
		if len(got.BadRows) != 1 || got.BadRows[0].Line != 3 ||
			got.BadRows[0].Text != strings.ToValidUTF8(line, "\ufffd") {
			t.Errorf("%s: got %+v", line, got)
		}
		got.BadRows = nil
		check(t, got, rowsOf("n TINYINT, s STRUCT(l VARCHAR[])", "1|{'l': [a]}", "1|{'l': [a]}"))
	}
	check(t, readJSON(t, "a,b\n1,2\n", nil, 5), errorOf("t.jsonl, line 1: a record must be a JSON object"))
	check(t, readJSON(t, "[\n{\"a\":1},\n{\"a\":2}\n", nil, 5), errorOf("the array is never closed"))
	check(t, readJSON(t, "[\n{\"a\":1},\n{\n\"a\" 2}\n]", nil, 5), errorOf("line 4...no row can be skipped"))
	check(t, readJSON(t, "[{\"a\":1},\n2]", nil, 0), errorOf("line 2...must be a JSON object"))
}

func TestDeclaredJSONTypes(t *testing.T) {
	t.Parallel()
	const content = `{"n":"12","d":1.50,"t":[1, 2],"j":"a","s":{"a":1,"b":[2],"c":3},"m":{"1":"2024-01-31","2":null}}`
	check(t, readJSON(t, content, map[string]string{
		"N": "UTINYINT", "d": "DECIMAL(4,2)", "t": "VARCHAR", "j": "JSON", "s": "STRUCT(c DOUBLE, z DATE)",
		"m": "MAP(INTEGER, TIMESTAMP)", "absent": "DATE",
	}, 0), rowsOf("n UTINYINT, d DECIMAL(4,2), t VARCHAR, j JSON, s STRUCT(c DOUBLE, z DATE), "+
		"m MAP(INTEGER, TIMESTAMP), absent DATE",
		`12|1.50|[1,2]|"a"|{'c': 3.0, 'z': NULL}|{1='2024-01-31 00:00:00', 2=NULL}|∅`))
	check(t, readJSON(t, `{"m":{"1":1,"01":2}}`, map[string]string{"m": "MAP(INTEGER, INTEGER)"}, 0), errorOf("twice"))
	check(t, readJSON(t, content, map[string]string{"d": "DECIMAL(4,0)"}, 0), errorOf("1.50 is not an exact"))
}

// A late field beside the wanted one is of no concern, and a wider type must keep the fields that were left out.
func TestANarrowedJSONColumn(t *testing.T) {
	t.Parallel()
	narrow := column.StructOf(column.Field{Name: "b", Type: column.Int64.Type()})
	for late, want := range map[string]string{
		`{"s":{"a":"x","late":1,"b":2}}`: "map[]", `{"s":{"b":2.5}}`: "map[0:STRUCT(a BIGINT, b DOUBLE)]",
	} {
		opened, err := open(t.Context(), lateTable(t, `{"s":{"a":1,"b":2}}`, late))
		if err != nil {
			t.Fatal(err)
		}
		opened.Columns[0] = opened.Columns[0].Narrowed(narrow)
		got, widen, err := (&query{splitSize: 1 << 20}).scan(t, throughJSON(t, opened))
		if err != nil || fmt.Sprint(widen) != want ||
			widen == nil && (len(got.Rows) != 65 || got.Rows[64] != "{'b': 2}") {
			t.Errorf("%s: got %v, %v and %v", late, got, widen, err)
		}
	}
}
