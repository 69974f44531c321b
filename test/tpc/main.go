// Command tpc writes the tables of TPC-H or TPC-DS as Parquet, and each of the queries as a job file.
//
//	go run . tpch|tpcds DIR SCALE
//
// The generators and the queries are DuckDB's, which takes cgo and a C++ compiler. So this is a module of its own. A
// job file reads its tables below ${DATA}, and writes to ${OUT}.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

var generators = map[string]string{"tpch": "dbgen", "tpcds": "dsdgen"}

func main() {
	if len(os.Args) != 4 || generators[os.Args[1]] == "" {
		log.Fatal("usage: tpc tpch|tpcds DIR SCALE")
	}
	scale, err := strconv.ParseFloat(os.Args[3], 64)
	if err != nil {
		log.Fatal(err)
	}
	db, err := connect()
	if err == nil {
		_, err = generate(db, os.Args[1], os.Args[2], scale)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate also leaves the tables in the database, and returns the queries.
func generate(db connection, suite, dir string, scale float64) (queries []string, err error) {
	if _, err := db.texts(fmt.Sprintf("CALL %s(sf = %g)", generators[suite], scale)); err != nil {
		return nil, err
	}
	tables, err := db.texts("SHOW TABLES")
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		made := os.MkdirAll(filepath.Join(dir, table), 0o755)
		_, err := db.texts(fmt.Sprintf("COPY %s TO %s", table, quoted(filepath.Join(dir, table, "data.parquet"))))
		if err := errors.Join(made, err); err != nil {
			return nil, err
		}
	}
	queries, err = db.texts(fmt.Sprintf("SELECT query FROM %s_queries() ORDER BY query_nr", suite))
	err = errors.Join(err, os.MkdirAll(filepath.Join(dir, "jobs"), 0o755))
	for i, query := range queries {
		err = errors.Join(err, writeJob(jobPath(dir, i), query, tables))
	}
	return queries, err
}

func jobPath(dir string, index int) string {
	return filepath.Join(dir, "jobs", fmt.Sprintf("q%02d.yaml", index+1))
}

func writeJob(path, query string, tables []string) error {
	type output struct {
		URL string `json:"url"`
	}
	job := struct {
		Tables map[string]string `json:"tables"`
		Query  string            `json:"query"`
		Output output            `json:"output"`
	}{map[string]string{}, query, output{"${OUT}/"}}
	for _, table := range tables {
		if regexp.MustCompile(`(?i)\b` + table + `\b`).MatchString(query) {
			job.Tables[table] = "${DATA}/" + table + "/"
		}
	}
	text, err := json.MarshalIndent(job, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
