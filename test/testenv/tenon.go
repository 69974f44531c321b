package testenv

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Tenon builds the tenon program, which takes some seconds, and returns its path.
func Tenon(t testing.TB) string {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		t.Fatalf("find the module: %v", err)
	}
	// A test that has listed the sources is run again when they change, and not answered from go test's cache.
	for _, folder := range []string{"cmd", "job", "k8s", "storage"} {
		_ = filepath.WalkDir(filepath.Join(strings.TrimSpace(string(root)), folder), func(string, fs.DirEntry, error) error { return nil })
	}
	path := filepath.Join(t.TempDir(), "tenon")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/tenon/tenon/cmd/tenon").CombinedOutput(); err != nil {
		t.Fatalf("build tenon: %v\n%s", err, output)
	}
	return path
}
