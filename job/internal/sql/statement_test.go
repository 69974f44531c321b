package sql

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/logical"
	"github.com/tenon/tenon/test/testenv"
)

func declared(name string, kind column.Kind) Column {
	return Column{Field: column.Field{Name: name, Type: kind.Type()}}
}

func inferred(name string, kind column.Kind) Column {
	return Column{Field: column.Field{Name: name, Type: kind.Type()}, Inferred: true}
}

var testTables = map[string][]Column{
	"T": {
		declared("Aa", column.Int32),
		declared("b", column.Int64),
		declared("s", column.Text),
		declared("d", column.Date),
		declared("f", column.Boolean),
		declared("year", column.Int16),
	},
	"u": {declared("aA", column.Int64), declared("c", column.Float64), declared("my col", column.Text)},
	"csv": {
		inferred("zip", column.Int64),
		inferred("n", column.Int64),
		inferred("day", column.Date),
		inferred("blank", column.Null),
	},
}

func bind(query string) (*logical.Plan, map[string][]int, error) {
	s, err := Parse(query)
	if err != nil {
		return nil, nil, err
	}
	bound, err := s.Bind(testTables, map[string]string{"word": "abc", "n": "3"}, time.Time{})
	return bound.Plan, bound.AsText, err
}

// mustBind also checks that the tree keeps package logical's rules.
func mustBind(t *testing.T, query string) (*logical.Plan, map[string][]int) {
	t.Helper()
	q, asText, err := bind(query)
	if err != nil {
		t.Fatal(err)
	}
	if err := checkTree(q); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return q, asText
}

// checkTree checks that each node uses only its inputs' columns, with their types, and that each column has one maker.
func checkTree(q *logical.Plan) (err error) {
	made := map[expr.ID]bool{}
	var walk func(n logical.Node)
	walk = func(n logical.Node) {
		var given []logical.Column
		for _, input := range n.Inputs() {
			walk(input)
			given = append(given, input.Columns()...)
		}
		for _, c := range usedColumns(n) {
			if !slices.Contains(given, c) {
				err = fmt.Errorf("a %T uses %+v, which its inputs lack", n, c)
			}
		}
		for i, c := range n.Columns() {
			if slices.Contains(n.Columns()[:i], c) || c.ID > q.LastColumn || made[c.ID] && !slices.Contains(given, c) {
				err = fmt.Errorf("a %T makes %+v again", n, c)
			}
			made[c.ID] = true
		}
	}
	output := q.Outputs[0]
	walk(output.Root.Node)
	if len(output.Fields) != len(output.Root.Columns()) {
		return fmt.Errorf("%d names for %d columns", len(output.Fields), len(output.Root.Columns()))
	}
	return err
}

func usedColumns(n logical.Node) (used []logical.Column) {
	for pending := n.Expressions(); len(pending) > 0; pending = append(pending[1:], pending[0].Args...) {
		if pending[0].Op == expr.OpColumn {
			used = append(used, columnOf(pending[0]))
		}
	}
	return used
}

func readLines(t testing.TB, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

func TestNamesAndTypesAreDuckDBs(t *testing.T) {
	queries := readLines(t, "testdata/accepted.sql")
	script := "SET autoinstall_known_extensions = false;\n"
	for name, columns := range testTables {
		if name != "csv" {
			script += "CREATE TABLE " + name + " (" + spellEach(columns, ", ", func(c Column) string {
				return quoteName(c.Name) + " " + c.Type.String()
			}) + ");\n"
		}
	}
	for _, query := range queries {
		script += "CREATE OR REPLACE TABLE result AS " + query + ";\n" +
			"SELECT column_name || ' ' || replace(column_type, 'HUGEINT', 'DECIMAL(38,0)') " +
			"FROM (DESCRIBE result); SELECT '----';\n"
	}
	duckdb := testenv.Program(t, "duckdb",
		"install DuckDB 1.5.1's command-line client, as with pip install duckdb-cli==1.5.1")
	cmd := exec.CommandContext(t.Context(), duckdb, "-init", os.DevNull, "-list", "-noheader")
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	answers := strings.Split(string(out), "\n----\n")
	for i, query := range queries {
		q, _ := mustBind(t, query)
		var got []string
		for j, c := range q.Outputs[0].Root.Columns() {
			got = append(got, q.Outputs[0].Fields[j]+" "+c.Type.String())
		}
		if diff := cmp.Diff(strings.Split(answers[i], "\n"), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
	}
}

func TestTables(t *testing.T) {
	s, err := Parse(`WITH a AS (SELECT * FROM a), b AS (SELECT * FROM A, "C d")
		SELECT (SELECT 1 FROM e) FROM B JOIN (WITH f AS (SELECT 1) SELECT * FROM f) ON 1 IN (SELECT * FROM F, E)
		ORDER BY EXISTS (SELECT * FROM g)`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a", "C d", "F", "E", "g"}, s.Tables()); diff != "" {
		t.Error(diff)
	}
}

func TestInferredColumnsThatMeetText(t *testing.T) {
	for query, want := range map[string][]int{
		"SELECT zip + 1, zip || 'x', blank = s FROM csv, t WHERE zip = '12' AND day > '2020-01-01'": nil,
		"SELECT * FROM csv WHERE n = $n":                                                       nil,
		"SELECT * FROM csv WHERE n = $word":                                                    {1},
		"SELECT * FROM csv JOIN t ON zip = s":                                                  {0},
		"SELECT * FROM csv WHERE zip IN ('1', 'SW1')":                                          {0},
		"SELECT substring(zip, n), day LIKE '2020%' FROM csv":                                  {0, 2},
		"SELECT starts_with(zip, n) FROM csv":                                                  {0, 1},
		"SELECT * FROM csv WHERE n = zip AND lower(zip) = 'a'":                                 {0, 1},
		"SELECT coalesce(zip, n) = s FROM csv, t":                                              {0, 1},
		"SELECT s FROM t UNION SELECT day FROM csv":                                            {2},
		"SELECT s IN (SELECT max(z) FROM (SELECT zip AS z FROM csv)) FROM t":                   {0},
		"WITH w AS (SELECT zip FROM csv UNION ALL SELECT n FROM csv) SELECT lower(zip) FROM w": {0, 1},
		"SELECT lag(zip, 1, 'none') OVER (ORDER BY n) FROM csv":                                {0},
	} {
		if _, asText := mustBind(t, query); !slices.Equal(asText["csv"], want) {
			t.Errorf("%s: got %v as text, want %v", query, asText, want)
		}
	}
}

// Each line of refused.txt has a query, with a ‸ where the fault is, and a part of the message.
func TestRefusals(t *testing.T) {
	for _, line := range readLines(t, "testdata/refused.txt") {
		marked, want, _ := strings.Cut(line, " => ")
		before, after, _ := strings.Cut(marked, "‸")
		place := fmt.Sprintf("query, line 1, column %d: ", len([]rune(before))+1)
		_, _, err := bind(before + after)
		if !fault.IsInvalid(err) || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v", line, err)
		}
	}
}

func TestRefusalShowsTheLine(t *testing.T) {
	_, _, err := bind("SELECT 1\r\nFROM t\r\n\tWHERE s = 'é' AND yezr = 1\r\nLIMIT 1")
	want := `query, line 3, column 20: unknown column "yezr"; did you mean "year"?
   WHERE s = 'é' AND yezr = 1
                     ^`
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func chain(n int, format string) string {
	var s strings.Builder
	for i := range n {
		fmt.Fprintf(&s, format, i+1, i)
	}
	return s.String()
}

func nest(n int, before, middle, after string) string {
	return strings.Repeat(before, n) + middle + strings.Repeat(after, n)
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ query, want string }{
		"length":    {"SELECT 1" + strings.Repeat(" ", maxLength), "longer than"},
		"brackets":  {"SELECT " + nest(100_000, "(", "1", ")"), "nested more than"},
		"cases":     {"SELECT " + nest(300, "CASE WHEN f THEN ", "1", " END"), "nested more than"},
		"signs":     {"SELECT " + nest(5000, "NOT ", "true", ""), "operators deep"},
		"sums":      {"SELECT 1" + strings.Repeat("+1", 5000), "operators deep"},
		"intervals": {"SELECT " + nest(5000, "INTERVAL ", "1", " DAY"), "syntax error"},
		"WITH chain": {
			"WITH w0 AS (SELECT 1)" + chain(300, ", w%d AS (SELECT * FROM w%d)") + " SELECT * FROM w300",
			"nested more than",
		},
		"WITH doubling": {
			"WITH w0 AS (SELECT 1)" + chain(60, ", w%d AS (SELECT 1 FROM w%d, w%[2]d)") + " SELECT * FROM w60",
			"SELECTs, tables",
		},
		"NOT IN":      {nest(60, "SELECT b FROM t WHERE b NOT IN (", "SELECT 1", ")"), "SELECTs, tables"},
		"aliases":     {"SELECT b AS x0" + chain(60, ", x%[2]d + x%[2]d AS x%[1]d") + " FROM t", "parts"},
		"stars":       {nest(60, "SELECT *, * FROM (", "SELECT 1", ")"), "parts"},
		"BETWEEN":     {"SELECT " + nest(60, "(", "f", " BETWEEN f AND f)") + " FROM t", "parts"},
		"simple CASE": {"SELECT " + nest(60, "CASE ", "b", " WHEN 1 THEN 2 WHEN 2 THEN 1 END") + " FROM t", "parts"},
	} {
		if _, _, err := bind(c.query); !fault.IsInvalid(err) || !strings.Contains(err.Error(), c.want) ||
			len(err.Error()) > 500 {
			t.Errorf("%s: got %.600v, want %q", name, err, c.want)
		}
	}
}

func TestLargeQueriesWithinTheLimits(t *testing.T) {
	for _, query := range []string{
		"SELECT * FROM t WHERE b IN (0" + chain(20_000, ", %[1]d") + ")",
		"SELECT * FROM t WHERE b = 0" + chain(5000, " OR b = %[1]d"),
		"SELECT b FROM t" + strings.Repeat(" UNION ALL SELECT b FROM t", 500),
		"SELECT count(*)" + chain(1000, ", sum(b) FILTER (WHERE aa = %[1]d)") + " FROM t",
		"SELECT " + nest(90, "((SELECT ", "1", ") + 1)"),
		nest(190, "(", "SELECT 1", ")"),
	} {
		mustBind(t, query)
	}
}

func mutatedQueries(t *testing.T, count int) (mutated []string) {
	var queries [][]string
	var words []string
	for _, query := range readLines(t, "testdata/accepted.sql") {
		var tokens []string
		for _, token := range tokenize(query) {
			tokens = append(tokens, token.Value)
		}
		queries, words = append(queries, tokens), append(words, tokens...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		tokens := slices.Clone(queries[random.IntN(len(queries))])
		for range 1 + random.IntN(2) {
			at, from := random.IntN(len(tokens)), random.IntN(len(words)-2)
			tokens = slices.Replace(tokens, at, min(len(tokens), at+random.IntN(2)), words[from:from+random.IntN(3)]...)
		}
		mutated = append(mutated, strings.Join(tokens, " "))
	}
	return mutated
}

// Queries with a few words changed are bound to a sound tree or refused. They never cause a panic.
func TestMutatedQueries(t *testing.T) {
	for _, query := range mutatedQueries(t, 5000) {
		q, _, err := bind(query)
		if err == nil {
			err = checkTree(q)
		}
		if err != nil && !fault.IsInvalid(err) {
			t.Fatalf("%s: %v", query, err)
		}
	}
}
