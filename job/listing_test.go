package job

import (
	"os"
	"testing"
)

func TestSideFilesAreSkipped(t *testing.T) {
	const query = "0f8fad5b-d9cb-469f-a165-70867728950e"
	for name, content := range map[string]string{
		"manifest": "{\n  \"entries\": []\n}\n", "sales_manifest": `{"entries":[]}`, "Manifest.json": `{"a":1}`,
		"q-manifest.csv": "s3://b/t/0000_part_00\n", query + "-manifest.csv": "\n", query + ".metadata": "\x0a\x1b",
		"q.csv.metadata": "\x0a\x1b", "0000_part_00.md5": "d41d8cd9\n", "README": "Sales, by day\n",
	} {
		s := localSite(t)
		s.put("t/0000_part_00", "id\n1\n", "t/"+name, content, "alone/"+name, content)
		s.run(tableAt("t"), "SELECT * FROM t", nil).gives("1").warns(name)
		s.run(tableAt("t/*"), "SELECT * FROM t", nil).gives("1").warns(name)
		s.run(tableAt("alone"), countRows, nil).refuses("only files that describe")
	}
	s := localSite(t)
	s.put("t/a.csv", "id\n1\n", "t/cargo-manifest.csv", "id\n2\n", "u/q-manifest.csv", "s3://b/1\n")
	s.run(tableAt("t"), countRows, nil).gives("2").warns("")
	for _, url := range []string{"u/q-manifest.csv", "u/*manifest.csv"} {
		s.run(Table{URL: []string{url}, Names: []string{"url"}}, "SELECT * FROM t", nil).gives("s3://b/1")
	}
}

func TestAdviceOnOtherFormatsWorks(t *testing.T) {
	const rows = "id\n1\n"
	for _, files := range [][]string{
		{"t/a.csv", rows, "t/k=1/b.tsv", rows, "t/notes.json", "{}"},
		{"t/0000_part_00", rows, "t/0001_part_00", rows, "t/report.xlsx", "PK"},
		{"t/a.parquet", selectOne, "t/deep/b.parquet", selectOne, "t/a.csv", rows},
	} {
		s := localSite(t)
		s.put(files...)
		for _, url := range []string{"t", "t/*", "t/**/*", "[t]"} {
			advised := s.run(tableAt(url), countRows, nil).refuses(`to the pattern (\S+)$`)
			s.run(tableAt(advised[0]), "SELECT sum(id) FROM t", nil).gives("2")
		}
	}
	s := localSite(t)
	s.put("a.xml", "<id>1</id>", "b.zip", "PK", "c.snappy", selectOne, "e.parquet", "PAR1 and no more")
	s.run(tableAt("a.xml"), countRows, nil).refuses("convert it to one of them$")
	s.run(tableAt("b.zip"), countRows, nil).refuses("unpack it$")
	s.run(tableAt("e.parquet"), countRows, nil).refuses("write it again$")
	s.put("f.parquet", rows+"2\n3\n4\n5\n")
	for url, want := range map[string]string{"c.snappy": "1", "f.parquet": "5"} {
		advised := s.run(tableAt(url), countRows, nil).refuses("`format: (\\w+)`")
		s.run(Table{URL: []string{url}, Format: advised[0]}, countRows, nil).gives(want)
	}
}

func TestPathsThatAreNotUTF8(t *testing.T) {
	s := localSite(t)
	if err := os.Mkdir(s.root+"\xe9", 0o700); err != nil {
		t.Skip("the file system takes only UTF-8")
	}
	s.put("a/caf\xe9.csv", "id\n1\n", "b/k=a/f.csv", "id\n1\n", "b/k=\xe9/f.csv", "id\n1\n")
	for _, url := range []string{"a", "a/*.csv", "a/caf\xe9.csv", "b"} {
		s.run(tableAt(url), countRows, nil).refuses("not valid UTF-8: rename")
	}
	s.run(tableAt("b"), countRows+" WHERE k = 'a'", nil).gives("1")
	s.run(tableAt("b"), selectOne, &Output{URL: "\xe9/"}).refuses("not valid UTF-8")
}
