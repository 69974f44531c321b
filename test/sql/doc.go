// Package sql checks whole queries against DuckDB, through job.Run alone.
//
// TestCases runs the files in testdata under every join strategy. After a change to a query or a table there, DuckDB
// writes the answers anew:
//
//	go test ./test/sql -run TestCases -update
//
// TestRandomQueries generates tables and queries. A failure gives the flags that repeat it.
//
//	go test ./test/sql -run TestRandomQueries -queries 10000 -seed 7 -timeout 0
package sql
