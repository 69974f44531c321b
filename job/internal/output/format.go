package output

import (
	"io"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/csv"
	"github.com/tenon/tenon/job/internal/table/parquet"
)

// encoder gathers one chunk of a file: a row group, or a block of lines.
type encoder interface {
	Append(*column.Batch) error
	Full() bool
	Seal() error
}

// chunkFile takes the sealed chunks of encoders of its own format.
type chunkFile interface {
	add(encoder) error
	Close() error
}

type csvFile struct{ *csv.File }

func (f csvFile) add(e encoder) error { return f.Add(e.(*csv.Encoder)) }

type parquetFile struct{ *parquet.File }

func (f parquetFile) add(e encoder) error { return f.Add(e.(*parquet.Encoder)) }

func (a *Attempt) newEncoder(memory int) encoder {
	if a.target.Format == formatParquet {
		return parquet.NewEncoder(a.stored, a.target.Parquet, memory)
	}
	return csv.NewEncoder(a.stored, a.target.CSV, memory)
}

func (a *Attempt) newChunkFile(w io.Writer) chunkFile {
	if a.target.Format == formatParquet {
		return parquetFile{parquet.NewFile(w, a.stored, a.target.Parquet)}
	}
	return csvFile{csv.NewFile(w, a.stored, a.target.CSV)}
}
