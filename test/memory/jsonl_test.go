package memory

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAJSONListOfAMillionItems(t *testing.T) {
	t.Parallel()
	in := input{Path: filepath.Join(t.TempDir(), "t.jsonl"), Kind: "list", Rows: 3, Width: 1}
	file, err := os.Create(in.Path)
	if err != nil {
		t.Fatal(err)
	}
	w := bufio.NewWriter(file) // A child's peak starts at its parent's, so the text is never held whole.
	fmt.Fprint(w, `{"id":1,"c0":[]}`+"\n"+`{"id":2,"c0":[null`)
	for i := range 1_000_000 {
		fmt.Fprintf(w, `,{"sku":"SKU-%d","quantity":%d,"price":%d.25}`, i, i%5, i%500)
	}
	fmt.Fprint(w, "]}\n"+`{"id":3}`)
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		t.Fatal(err)
	}
	for _, shape := range []string{"copy", "group"} {
		j := job{shape: shape, output: "parquet", limit: 256 * mebibyte, cpus: 2}
		if got := j.run(t, in); got.status != 0 || got.rows != in.Rows || got.peak > j.limit {
			t.Errorf("%s: %v", shape, got)
		}
	}
	j := job{shape: "copy", output: "parquet", limit: 96 * mebibyte, cpus: 2}
	if got := j.run(t, in); !got.isRefusal() || got.peak > j.limit {
		t.Error(got)
	}
}
