package csv

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// shapes make one field each.
var shapes = map[string]func(r *rand.Rand) string{
	"short integers": func(r *rand.Rand) string {
		if r.IntN(8) == 0 {
			return "NA"
		}
		return fmt.Sprint(r.IntN(2500)>>r.IntN(8) - 10)
	},
	"long integers": func(r *rand.Rand) string { return fmt.Sprint(r.Int64N(1e12)) },
	"amounts":       func(r *rand.Rand) string { return fmt.Sprintf("%.2f", r.Float64()*1000) },
	"doubles":       func(r *rand.Rand) string { return fmt.Sprint(r.Float64()) },
	"dates":         func(r *rand.Rand) string { return fmt.Sprintf("2024-%02d-%02d", 1+r.IntN(12), 1+r.IntN(28)) },
	"timestamps": func(r *rand.Rand) string {
		return fmt.Sprintf("2024-01-31 %02d:%02d:07", r.IntN(24), r.IntN(60))
	},
	"text":        func(r *rand.Rand) string { return strings.Repeat("x", 1+r.IntN(20)) },
	"quoted text": func(r *rand.Rand) string { return `"a, ` + strings.Repeat("x", r.IntN(20)) + `"` },
}

// eachShape gives a benchmark a function that scans a table of ten columns.
func eachShape(b *testing.B, run func(b *testing.B, scan func(column.Emit))) {
	for name, field := range shapes {
		b.Run(name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 0))
			var text strings.Builder
			for i := range 400_000 {
				text.WriteString(field(r) + ",,,,,,,,,\n"[i%10:][:1])
			}
			s, source := newScanner(b, ReadOptions{Header: new(false)}), sourceOf(text.String())
			head, err := s.Inspect(source, 1<<20, nil, plenty())
			if err != nil {
				b.Fatal(err)
			}
			var columns []Column
			for i, p := range head.Profiles {
				columns = append(columns, Column{
					Field: column.Field{Type: p.Evidence.Type()}, Position: i, Inferred: true,
				})
			}
			b.SetBytes(source.Size)
			b.ReportAllocs()
			run(b, func(emit column.Emit) {
				span := textfile.Span{To: source.Size}
				if report, err := s.Scan(source, head.Layout, span, columns, emit); err != nil ||
					report.Stopped || report.Misfits != nil {
					b.Fatal(report, err)
				}
			})
		})
	}
}

func BenchmarkScan(b *testing.B) {
	eachShape(b, func(b *testing.B, scan func(column.Emit)) {
		for b.Loop() {
			scan(func(*column.Batch) error { return nil })
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	eachShape(b, func(b *testing.B, scan func(column.Emit)) {
		var batches []*column.Batch
		scan(func(batch *column.Batch) error {
			kept := &column.Batch{}
			for _, v := range batch.Columns {
				kept.Columns = append(kept.Columns, column.NewVector(v.Type))
			}
			kept.AppendRange(batch, 0, batch.Rows)
			batches = append(batches, kept)
			return nil
		})
		encoding, _ := NewEncoding(nil, WriteOptions{}, "")
		encoder, file := encoding.NewEncoder(1<<20), encoding.NewWriter(io.Discard, nil)
		for b.Loop() {
			for _, batch := range batches {
				if encoder.Append(batch) != nil || file.Add(encoder) != nil {
					b.Fatal("the write failed")
				}
			}
		}
	})
}

func BenchmarkMark(b *testing.B) {
	data := []byte(strings.Repeat("12,\"a\",\n", tileSize/8))
	dst := make([]marks, len(data)/blockSize)
	for name, kernel := range map[string]func([]marks, []byte, byte, byte){
		"chosen": markBlocks, "portable": markWords,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				kernel(dst, data, ',', '"')
			}
		})
	}
}
