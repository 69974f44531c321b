package main

// void load_generators(void *database);
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

type connection struct{ duckdb.Connection }

// connect opens a database in memory that has the generators.
func connect() (c connection, err error) {
	var database duckdb.Database
	var message string
	if duckdb.OpenExt("", &database, duckdb.Config{}, &message) == duckdb.StateError {
		return c, errors.New(message)
	}
	C.load_generators(database.Ptr)
	if duckdb.Connect(database, &c.Connection) == duckdb.StateError {
		return c, errors.New("cannot connect to DuckDB")
	}
	_, err = c.texts("SET autoinstall_known_extensions = false")
	return c, err
}

// texts runs a statement, and returns the first column of its result, if that is text.
func (c connection) texts(sql string) (values []string, err error) {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(c.Connection, sql, &result) == duckdb.StateError {
		return nil, errors.New(duckdb.ResultError(&result))
	}
	if duckdb.ColumnType(&result, 0) != duckdb.TypeVarchar {
		return nil, nil
	}
	for chunk := duckdb.FetchChunk(result); chunk.Ptr != nil; chunk = duckdb.FetchChunk(result) {
		first := (*duckdb.StringT)(duckdb.VectorGetData(duckdb.DataChunkGetVector(chunk, 0)))
		cells := unsafe.Slice(first, duckdb.DataChunkGetSize(chunk))
		for row := range cells {
			values = append(values, duckdb.StringTData(&cells[row]))
		}
		duckdb.DestroyDataChunk(&chunk)
	}
	return values, nil
}

func quoted(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
