package table

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
)

// FolderTest is a condition on nothing but columns that come from key=value folders.
type FolderTest struct {
	Condition *expr.Expr `json:"condition"`
	IDs       []expr.ID  `json:"ids"`
	Columns   []Column   `json:"columns"` // one for each ID
}

// FolderFilter has, for each scan of a table, the tests that its rows must pass.
type FolderFilter [][]FolderTest

// CanExclude reports whether every scan has a test.
func (f FolderFilter) CanExclude() bool {
	return len(f) > 0 && !slices.ContainsFunc(f, func(tests []FolderTest) bool { return len(tests) == 0 })
}

// Excludes reports whether no scan wants a row below a folder.
func (f FolderFilter) Excludes(folder string) bool {
	for _, tests := range f {
		if !slices.ContainsFunc(tests, func(test FolderTest) bool { return test.fails(folder) }) {
			return false
		}
	}
	return len(f) > 0
}

// looksDeeper reports whether a test needs a key that a folder's path has yet to give.
func (f FolderFilter) looksDeeper(folder string) bool {
	return slices.ContainsFunc(slices.Concat(f...), func(test FolderTest) bool { return !test.appliesTo(folder) })
}

func (t FolderTest) appliesTo(folder string) bool {
	keys := map[string]bool{}
	for key := range folderPairs(folder) {
		keys[nameKey(key)] = true
	}
	return !slices.ContainsFunc(t.Columns, func(c Column) bool { return !keys[nameKey(c.Name)] })
}

// fails is false if in any doubt, which leaves the matter to the scan.
func (t FolderTest) fails(folder string) bool {
	if !t.appliesTo(folder) {
		return false
	}
	row := &column.Batch{Rows: 1}
	for _, c := range t.Columns {
		value, err := folderValue(c, folder)
		if err != nil {
			return false
		}
		v := column.NewVector(c.Type)
		v.AppendScalar(value, 1)
		row.Columns = append(row.Columns, v)
	}
	predicate, err := expr.CompilePredicate(t.Condition, t.IDs)
	if err != nil {
		return false
	}
	passed, err := predicate.Select(row)
	return err == nil && len(passed) == 0
}
