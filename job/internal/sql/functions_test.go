package sql

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/test/testenv"
)

func TestTheListOfDuckDBsFunctionsIsCurrent(t *testing.T) {
	const query = `SELECT DISTINCT lower(function_name) FROM duckdb_functions() ` +
		`WHERE function_type <> 'pragma' AND function_name ~ '[a-zA-Z]\w*' ` +
		`AND function_name !~ 'icu_collate_.*' ORDER BY 1`
	printed, err := exec.Command(testenv.Program(t, "duckdb", "see https://duckdb.org/install"), "-list", "-noheader",
		"-init", os.DevNull, "-c", query).Output()
	if err != nil {
		t.Fatal(err)
	}
	names := strings.Fields(string(printed))
	if diff := cmp.Diff(names, strings.Fields(duckDBNames)); diff != "" {
		t.Errorf("duckdb_functions.txt (-want +got):\n%s", diff)
	}
	for _, name := range slices.AppendSeq(append(scalarFunctions(), aggregateFunctions()...),
		maps.Keys(windowFunctions)) {
		if !slices.Contains(names, name) && !slices.Contains([]string{"coalesce", "if", "ifnull"}, name) {
			t.Errorf("DuckDB has no function %s", name)
		}
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	page, err := os.ReadFile("../../../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, want := range map[string][]string{
		"Functions":        slices.AppendSeq(append(scalarFunctions(), "extract"), maps.Keys(clockKeywords)),
		"Aggregates":       aggregateFunctions(),
		"Window functions": slices.Collect(maps.Keys(windowFunctions)),
	} {
		_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		var listed []string
		for _, firstCell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
			for _, name := range regexp.MustCompile("`([a-z]\\w*)[^`]*`").FindAllStringSubmatch(firstCell, -1) {
				listed = append(listed, name[1])
			}
		}
		slices.Sort(want)
		slices.Sort(listed)
		if diff := cmp.Diff(slices.Compact(want), slices.Compact(listed)); diff != "" {
			t.Errorf("docs/functions.md, %s (-want +got):\n%s", heading, diff)
		}
	}
}
