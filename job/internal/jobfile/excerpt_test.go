package jobfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

type sample struct {
	URL   string `json:"url"`
	Count int    `json:"count"`
}

func refusal(t *testing.T, text string, settings ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "job.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := Read(path)
	for i := 0; err == nil && i < len(settings); i++ {
		err = d.Set(reflect.TypeFor[sample](), settings[i])
	}
	if err == nil {
		err = Decode(d, new(sample), nil)
	}
	if err == nil {
		t.Fatalf("%s was accepted", text)
	}
	return err.Error()
}

func TestErrorsRevealNoPassword(t *testing.T) {
	for _, c := range [][]string{
		{"ulr: postgres://me:hunter2@db/x"},
		{"ulr: postgres://me@corp:a@b/hunter2@db/x"},
		{"ulr: 'mysql://me:two words hunter2@db/x'"},
		{"ulr: postgres://db/x?user=me&password=a,hunter2"},
		{"ulr: postgres://me:${PASSWORD:-hunter2}@db/x"},
		{"count: oracle://me:hunter2" + strings.Repeat("x", 60) + "@db/x"},
		{"ulr: KEY:hunter2@minio:9000"},
		{"ulr: KEY:/a+hunter2@minio:9000"},
		{"{postgres://me:hunter2@db/x}"},
		{"url: postgres://me:hunter2: x@db/x"},
		{`env: {PGPASSWORD: "two words hunter2"}`},
		{"env: {MYSQL_PWD: hunter2}"},
		{"env: {'AWS_SECRET_ACCESS_KEY': hunter2}"},
		{"env: [{name: DB_PASSWORD, value: hunter2}]"},
		{"url: x", "postgres://me:hunter2@db/x"},
		{"url: x", "postgres://me:hunter2@db/x?sslmode=disable"},
	} {
		if message := refusal(t, c[0], c[1:]...); strings.Contains(message, "hunter2") {
			t.Errorf("%q: %s", c, message)
		}
	}
}

func TestTheCaretStaysInPlaceAfterAPassword(t *testing.T) {
	for line, shown := range map[string]string{
		"{url: 'mysql://me:é123@db', cuont: 1}": "{url: 'mysql://me:****@db', cuont: 1}",
		"{url: 'mysql://me:${_}@db', cuont: 1}": "{url: 'mysql://me:${_}@db', cuont: 1}",
	} {
		t.Setenv("_", "x")
		want := "did you mean \"count\"?\n    1 | " + shown + "\n      | " + strings.Repeat(" ", 28) + "^"
		if message := refusal(t, line); !strings.HasSuffix(message, want) {
			t.Errorf("got\n%s\nwant\n%s", message, want)
		}
	}
}
