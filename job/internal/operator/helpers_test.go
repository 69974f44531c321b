package operator

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/storage"
)

// emitter is an operator that hands its batches, flat, to a function.
type emitter column.Emit

func (e emitter) Push(b *column.Batch) error { return e(b.Flat()) }
func (emitter) EndPartition() error          { return nil }
func (emitter) Finish() error                { return nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func push(to Operator, batches []*column.Batch) error {
	for _, b := range batches {
		if err := to.Push(b); err != nil {
			return err
		}
	}
	return nil
}

func feed(to Operator, batches ...*column.Batch) error {
	if err := push(to, batches); err != nil {
		return err
	}
	return to.Finish()
}

// row is the model of a row, in which any type is text.
type row []string

const null = "NULL"

func textTypes(count int) []column.Type {
	types := make([]column.Type, count)
	for i := range types {
		types[i] = column.Text.Type()
	}
	return types
}

// padded returns a value of at least some length. Its padding is left out of the rows that a collector returns.
func padded(number, length int) string { return strconv.Itoa(number) + strings.Repeat(" ", length) }

func short(r row) string {
	values := make([]string, len(r))
	for i, value := range r {
		values[i], _, _ = strings.Cut(value, " ")
	}
	return strings.Join(values, ",")
}

// batchesOf cuts rows into batches of random lengths and encodings.
func batchesOf(r *rand.Rand, rows []row, mostRows int) []*column.Batch {
	var batches []*column.Batch
	for len(rows) > 0 {
		b := column.NewBatch(textTypes(len(rows[0])))
		b.Rows = min(1+r.IntN(mostRows), len(rows))
		for i, v := range b.Columns {
			for _, each := range rows[:b.Rows] {
				if each[i] == null {
					v.AppendNulls(1)
				} else {
					v.AppendBytes([]byte(each[i]))
				}
			}
			switch encoded, all := new(column.Vector), column.Ascending(nil, b.Rows); r.IntN(3) {
			case 0:
				encoded.SetSelection(v, all)
				b.Columns[i] = encoded
			case 1:
				encoded.SetDictionary(&column.Dictionary{Values: v}, all, nil)
				b.Columns[i] = encoded
			}
		}
		batches, rows = append(batches, b), rows[b.Rows:]
	}
	return batches
}

// collector is a last operator, which holds the one before it to the contract.
type collector struct {
	rows     []string
	ends     []int // how many rows had come at each end of a partition
	finished bool

	folder  *spill.Folder
	spilled bool
}

func newCollector(t *testing.T) (*collector, shuffle.Destination) {
	c := &collector{folder: spill.NewFolder(t.TempDir())}
	t.Cleanup(c.folder.Close)
	return c, shuffle.Spill(c.folder, storage.New(), 16<<10)
}

// workspace returns one with so many bytes, of which a consumer that can spill gets about share.
func (c *collector) workspace(t *testing.T, to shuffle.Destination, bytes, share int) Workspace {
	pool := memory.NewPool(bytes)
	for range bytes/share - 1 {
		pool.Account("another", bytes)
	}
	return Workspace{Context: t.Context(), Pool: pool, Spill: to, Folder: c.folder}
}

func (c *collector) Push(b *column.Batch) error {
	if c.finished || b.Rows == 0 {
		return errors.New("a batch is empty, or came after Finish")
	}
	c.spilled = c.spilled || c.folder.Bytes() > 0
	values := make(row, len(b.Columns))
	for at := range b.Rows {
		for i, v := range b.Flat().Columns {
			switch {
			case v.IsNull(at):
				values[i] = null
			case v.Type.Kind == column.Int64:
				values[i] = strconv.FormatInt(column.Values[int64](v)[at], 10)
			case v.Type.Kind == column.Boolean:
				values[i] = strconv.FormatBool(column.Values[bool](v)[at])
			default:
				values[i] = string(v.Bytes(at))
			}
		}
		c.rows = append(c.rows, short(values))
	}
	return nil
}

func (c *collector) EndPartition() error {
	c.ends = append(c.ends, len(c.rows))
	return nil
}

func (c *collector) Finish() error {
	if c.finished {
		return errors.New("a second Finish")
	}
	c.finished = true
	return nil
}

func (c *collector) checkDone(t *testing.T) {
	t.Helper()
	if !c.finished || c.folder.Bytes() != 0 {
		t.Fatalf("finished is %t, and %d bytes are on the disk", c.finished, c.folder.Bytes())
	}
}
