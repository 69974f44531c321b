package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

// The bytes of a Nested value hold, for each leaf of its shape in turn:
//
//	uvarint  the number of levels
//	bytes    a repetition level and a definition level, that many times
//	bytes    the values that are present, as PLAIN has them, except that a boolean takes a byte

// nestedReader reads the rows of a nested column.
type nestedReader struct {
	levels []byte
	values column.Vector
}

// nestedConversion leaves a leaf's values as they are stored.
func nestedConversion(l leaf) conversion {
	c := conversion{to: l.physicalType()}
	if l.isText() && c.to.Kind == column.Binary {
		c.check = checkText
	}
	return c
}

func rowTooLarge() error { return unsupported("a nested value of more than %d MiB", maxValueBytes>>20) }

// readRows is chunkReader.readRows for a nested column, with a reader for each leaf of the top-level node n.
func (r *nestedReader) readRows(dst *column.Vector, n *node, chunks []*chunkReader, rows, limit int) error {
	var lift uint32
	if n.Repetition != format.Optional {
		lift = 1
	}
	for dst.Len < rows && len(dst.Data) < limit {
		start, nulls := len(dst.Data), 0
		for _, c := range chunks {
			if err := r.readLeaf(c, lift); err != nil {
				return err
			}
			if r.levels[1] == 0 {
				nulls++
			}
			dst.Data = append(binary.AppendUvarint(dst.Data, uint64(len(r.levels)/2)), r.levels...)
			if dst.Data = appendPlain(dst.Data, &r.values, c.leaf.node); len(dst.Data)-start > maxValueBytes {
				return rowTooLarge()
			}
		}
		switch nulls {
		case 0:
			dst.EndValue()
		case len(chunks):
			dst.Data = dst.Data[:start]
			dst.AppendNulls(1)
		default:
			return damaged("the parts of a nested value disagree")
		}
	}
	return nil
}

// readLeaf reads one row of a leaf, which may span pages, and adds lift to its definition levels.
func (r *nestedReader) readLeaf(c *chunkReader, lift uint32) error {
	r.levels, r.values.Type = r.levels[:0], c.conversion.to
	r.values.Reset()
	for len(r.levels) == 0 || c.leaf.maxRepetition > 0 && !c.exhausted() {
		if err := c.loadLevels(); err != nil {
			return err
		}
		repetitions, definitions := c.repetitions.ready, c.definitions.ready
		if len(r.levels) == 0 && repetitions[0] != 0 {
			return damaged("a row starts inside a list")
		}
		count, want := 0, r.values.Len
		for ; count < len(repetitions) && (repetitions[count] != 0 || len(r.levels) == 0); count++ {
			r.levels = append(r.levels, byte(repetitions[count]), byte(definitions[count]+lift))
			if definitions[count] == c.leaf.maxDefinition {
				want++
			}
		}
		c.repetitions.ready, c.definitions.ready, c.pageLeft = repetitions[count:], definitions[count:], c.pageLeft-count
		if err := r.readValues(c, want); err != nil || count < len(repetitions) {
			return err
		}
	}
	return nil
}

// readValues reads until the row has want values.
func (r *nestedReader) readValues(c *chunkReader, want int) error {
	for len(r.levels)+len(r.values.Data) <= maxValueBytes {
		if r.values.Len == want {
			return nil
		}
		if err := c.readValues(&r.values, want-r.values.Len, column.BatchBytes); err != nil {
			return err
		}
	}
	return rowTooLarge()
}

// loadLevels makes the same positive number of both kinds of level ready.
func (c *chunkReader) loadLevels() error {
	if err := c.advance(); err != nil {
		return err
	}
	if err := c.repetitions.load(c.pageLeft, c.leaf.maxRepetition); err != nil {
		return err
	}
	return c.definitions.load(c.pageLeft, c.leaf.maxDefinition)
}

var errNestedValue = errors.New("a nested value does not fit its type")

// nestedRows holds some rows of one leaf, on their way to its chunk.
type nestedRows struct {
	repetitions, definitions []byte
	values                   column.Vector
}

func (r *nestedRows) reset(l leaf) {
	r.repetitions, r.definitions, r.values.Type = r.repetitions[:0], r.definitions[:0], l.physicalType()
	r.values.Reset()
}

func (r *nestedRows) addNull() {
	r.repetitions, r.definitions = append(r.repetitions, 0), append(r.definitions, 0)
}

// add takes a leaf's part from the start of a value, and returns the rest.
func (r *nestedRows) add(l leaf, value []byte) ([]byte, error) {
	count, n := binary.Uvarint(value)
	if n <= 0 || count > uint64(len(value)-n)/2 {
		return nil, errNestedValue
	}
	value = value[n:]
	present := 0
	for ; count > 0; count, value = count-1, value[2:] {
		r.repetitions, r.definitions = append(r.repetitions, value[0]), append(r.definitions, value[1])
		if uint32(value[1]) == l.maxDefinition {
			present++
		}
	}
	if length := max(int(l.Length), r.values.Type.Width()); length > 0 {
		if present*length > len(value) {
			return nil, errNestedValue
		}
		return value[copy(extendFixed(&r.values, present, length), value):], nil
	}
	for range present {
		if len(value) < 4 || int(binary.LittleEndian.Uint32(value)) > len(value)-4 {
			return nil, errNestedValue
		}
		end := 4 + int(binary.LittleEndian.Uint32(value))
		r.values.AppendBytes(value[4:end])
		value = value[end:]
	}
	return value, nil
}

// writeNested adds the rows of a Nested vector to the chunks of its leaves.
func writeNested(chunks []*chunkWriter, v *column.Vector, w *workspace) error {
	w.rests = column.Sized(w.rests, v.Len)
	for row := range w.rests {
		w.rests[row] = v.Bytes(row)
	}
	defer clear(w.rests)
	rows := &w.nested
	for _, c := range chunks {
		rows.reset(c.leaf)
		for row, rest := range w.rests {
			var err error
			if v.IsNull(row) {
				rows.addNull()
			} else if w.rests[row], err = rows.add(c.leaf, rest); err != nil {
				return err
			}
			if row < v.Len-1 && 2*len(rows.definitions)+rows.values.Size() < c.pageBytes/2 {
				continue
			}
			if err := c.addNested(rows, w); err != nil {
				return err
			}
			rows.reset(c.leaf)
		}
	}
	return nil
}
