package job

import (
	"testing"

	"github.com/tenon/tenon/test/testenv"
)

func TestNestedValuesGoToDatabasesAsJSON(t *testing.T) {
	s := localSite(t)
	s.put("t.csv", "id\n1\n2\n")
	const query = `SELECT id, CASE WHEN id = 1 THEN {'tags': ['a"b', NULL], 'm': MAP {'k': id}} END AS v, ` +
		`to_json([id]) AS j FROM t`
	const rows = `1,"{""tags"":[""a\""b"",null],""m"":{""k"":1}}",[1]; 2,,[2]`
	postgres := testenv.Postgres(t).Database(t)
	for _, url := range []string{"sqlite:" + s.root + "t.db", postgres.URL} {
		in := map[string]Table{"t": tableAt(s.root + "t.csv")}
		s.runSpec(&Spec{Tables: in, Query: query, Output: &Output{URL: url, Table: "made"}}).succeeds()
		in["t"] = Table{URL: []string{url}, Table: "made"}
		s.runSpec(&Spec{Tables: in, Query: "SELECT * FROM t ORDER BY id"}).gives(rows)
	}
	postgres.Exec(t, "CREATE TABLE own (id bigint, v jsonb, j json)")
	s.runSpec(&Spec{
		Tables: map[string]Table{"t": tableAt(s.root + "t.csv")}, Query: query,
		Output: &Output{URL: postgres.URL, Table: "own", Mode: "append"},
	}).succeeds()
	if got := postgres.Query(t, "SELECT concat(v #>> '{tags,0}', j ->> 0) FROM own ORDER BY id"); got != `a"b1 2` {
		t.Errorf("got %s", got)
	}
}

func TestACellIsReadAsNestedOnlyByACast(t *testing.T) {
	s := localSite(t)
	s.put("t.csv", "id,v\n1,\"[1, 2]\"\n")
	database := Table{URL: []string{"sqlite:" + s.root + "t.db"}, Table: "t"}
	s.runSpec(&Spec{
		Tables: map[string]Table{"t": tableAt(s.root + "t.csv")}, Query: "SELECT * FROM t",
		Output: &Output{URL: database.URL[0], Table: "t"},
	}).succeeds()
	for _, table := range []Table{tableAt(s.root + "t.csv"), database} {
		run := func(declared, query string) ending {
			table.Types = map[string]string{"v": declared}
			return s.runSpec(&Spec{Tables: map[string]Table{"t": table}, Query: query})
		}
		for _, declared := range []string{"INT[]", "JSON", "STRUCT(a INT)", "MAP(TEXT, INT)"} {
			run(declared, "SELECT * FROM t").refuses("make the column VARCHAR, and CAST it")
		}
		run("VARCHAR", "SELECT CAST(v AS INT[])[2], v::JSON ->> 0 FROM t").gives("2,1")
	}
}
