package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Tenon builds the tenon program, which takes some seconds, and returns its path.
func Tenon(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tenon")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/tenon/tenon/cmd/tenon").CombinedOutput(); err != nil {
		t.Fatalf("build tenon: %v\n%s", err, output)
	}
	return path
}
