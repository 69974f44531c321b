// Package tabletest is the conformance suite of sources and sinks. It uses a kind as a run does, by way of the package
// kinds, and sends all that a run would record through JSON.
package tabletest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

// Subject is a kind of table or a format of files, which is both written and read.
type Subject struct {
	// NewPlace returns a place that is the test's own, and holds no table yet.
	NewPlace func(t *testing.T) Place
	// Format is the value of `format`, if it takes one.
	Format string
	// Types are those that it gives back as it got them, besides BIGINT. VARCHAR is one.
	Types []column.Type
	// Untyped is set if the columns' types must be declared for that.
	Untyped bool
	// Headless is set if only rows tell the order of the columns.
	Headless bool
	// Holds, unless nil, reports whether it can keep a value of one of those types.
	Holds func(t column.Type, value column.Scalar) bool
}

// Place is where one table is written and read.
type Place struct {
	URL   string // whole. If it has a password, no record may
	Table string
	// Contents lists all that the place holds, staged or published, except records of which runs have published.
	Contents func() []string
}

// Password is for a Place's URL.
const Password = "correct-horse"

// Folder is the NewPlace of a format of files.
func Folder(t *testing.T) Place {
	root := t.TempDir()
	return Place{URL: root + "/table/", Contents: func() (paths []string) {
		err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return paths
	}}
}

// Run runs the suite.
func Run(t *testing.T, s Subject) {
	for name, test := range map[string]func(*harness){
		"types and NULLs":                testRoundTrip,
		"no rows":                        testNoRows,
		"splits":                         testSplits,
		"a value longer than a split":    testLongValue,
		"pushed columns and bounds":      testPushdown,
		"errors of emit":                 testEmitError,
		"pinning":                        testPinning,
		"nothing shows before publish":   testInvisibility,
		"twin attempts":                  testTwins,
		"publish can be repeated":        testRepeatedPublish,
		"runs that publish at once":      testRacingRuns,
		"modes":                          testModes,
		"unpublished rows leave nothing": testNoLitter,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newHarness(t, s))
		})
	}
}
