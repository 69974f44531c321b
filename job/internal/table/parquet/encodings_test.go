package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

func TestColumnsKeepTheirDictionaries(t *testing.T) {
	t.Parallel()
	// The dictionaries overflow in the second half, so the chunks end in plain pages.
	want := newTable([]column.Field{{Name: "a", Type: column.Text.Type()}, {Name: "b", Type: column.Int64.Type()}})
	texts, numbers := want.rows.Columns[0], want.rows.Columns[1]
	for ; want.rows.Rows < 200_000; want.rows.Rows++ {
		if row := want.rows.Rows; row%7 == 0 {
			texts.AppendNulls(1)
			numbers.AppendNulls(1)
		} else {
			texts.AppendBytes(fmt.Append(nil, max(row-100_000, row%5)))
			column.Extend[int64](numbers, 1)[0] = int64(max(row-100_000, row%5))
		}
	}
	file, got := encode(t, want, "", 64<<20, 1000), newTable(want.fields)
	byColumn := []map[*column.Dictionary]int{{}, {}}
	selection := Selection{Groups: []int{0}, Fields: []int{0, 1}}
	must(t, newScanner(4<<20).Scan(bytes.NewReader(file), footerOf(t, file), selection, func(b *column.Batch) error {
		for i, v := range b.Columns {
			byColumn[i][v.Dictionary()] += b.Rows
		}
		got.rows.AppendRange(b, 0, b.Rows)
		return nil
	}))
	same(t, got, want)
	for i, rows := range byColumn {
		if len(rows) != 2 || rows[nil] == 0 || rows[nil] > 100_000 {
			t.Errorf("the rows of column %d by dictionary are %v", i, rows)
		}
	}
}

func TestEncodedVectorsAreWrittenAsFlatOnesAre(t *testing.T) {
	t.Parallel()
	for seed := range 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 6))
		types := []column.Type{column.Text.Type(), column.Binary.Type(), randomType(rng, 0), randomType(rng, 2)}
		var out bytes.Buffer
		want := newTable(randomTable(rng, types, 0).fields)
		e := NewEncoder(want.fields, WriteOptions{}, 64<<10<<rng.IntN(10))
		f := NewFile(&out, want.fields, spillFolder)
		for range 4 {
			values := randomTable(rng, types, 1+rng.IntN(1<<rng.IntN(14))).rows
			b := column.NewBatch(types)
			dictionaries := make([]column.Dictionary, len(types))
			for range 3 {
				b.Rows = 1 + rng.IntN(column.BatchRows)
				rows, nulls := make([]uint32, b.Rows), make([]bool, b.Rows*rng.IntN(2))
				for i := range rows {
					rows[i] = rng.Uint32N(uint32(values.Rows))
				}
				for i := range nulls {
					nulls[i] = rng.IntN(4) == 0
				}
				for i, v := range b.Columns {
					dictionaries[i].Values = values.Columns[i]
					switch rng.IntN(5) {
					case 0:
						v.SetConstant(new(values.Columns[i].View(0, 1)), b.Rows)
					case 1:
						v.SetSelection(values.Columns[i], rows)
					default:
						v.SetDictionary(&dictionaries[i], rows, nulls)
					}
				}
				want.rows.AppendRange(b, 0, b.Rows)
				must(t, e.Append(b))
			}
		}
		must(t, e.Seal())
		must(t, f.Add(e))
		must(t, f.Close())
		same(t, decode(t, out.Bytes()), want)
		checkRanges(t, out.Bytes(), want)
	}
}
