package parquet

import (
	"bytes"
	"cmp"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
)

// shredding is the levels of some rows of a nested column, as far as they are known above one of its vectors.
type shredding struct {
	repetitions, definitions []byte
	rows                     []uint32 // of the vector: one for each entry that reaches it
	repetition, definition   uint8    // the greatest so far; the entries that reach the vector have this definition
}

// start makes s the rows [from, to) of a column.
func (s *shredding) start(from, to int) {
	s.repetitions, s.definitions = column.Sized(s.repetitions, to-from), column.Sized(s.definitions, to-from)
	clear(s.repetitions)
	clear(s.definitions)
	s.rows, s.repetition, s.definition = column.Sized(s.rows, to-from), 0, 0
	for i := range s.rows {
		s.rows[i] = uint32(from + i)
	}
}

// skipNulls makes s the entries above, of which only those go on whose row is not NULL.
func (s *shredding) skipNulls(above *shredding, nulls []bool) {
	s.repetitions = append(s.repetitions[:0], above.repetitions...)
	s.definitions = append(s.definitions[:0], above.definitions...)
	s.rows, s.repetition, s.definition = column.Sized(s.rows, len(above.rows)), above.repetition, above.definition+1
	next, kept := 0, 0
	for i, level := range s.definitions {
		if level != above.definition {
			continue
		}
		if row := above.rows[next]; len(nulls) == 0 || !nulls[row] {
			s.definitions[i], s.rows[kept] = s.definition, row
			kept++
		}
		next++
	}
	s.rows = s.rows[:kept]
}

// expand makes s the entries above, with one for each element in place of each list that has any.
func (s *shredding) expand(above *shredding, offsets []uint32) {
	elements := 0
	for _, row := range above.rows {
		elements += int(offsets[row+1] - offsets[row])
	}
	most := len(above.definitions) + elements
	repetitions, definitions := column.Sized(s.repetitions, most), column.Sized(s.definitions, most)
	s.rows, s.repetition, s.definition = column.Sized(s.rows, elements)[:0], above.repetition+1, above.definition+1
	next, count := 0, 0
	for i, level := range above.definitions {
		first := count
		if level == above.definition {
			row := above.rows[next]
			for element := offsets[row]; element < offsets[row+1]; element++ {
				repetitions[count], definitions[count], s.rows = s.repetition, s.definition, append(s.rows, element)
				count++
			}
			next++
		}
		if count == first {
			definitions[count] = level
			count++
		}
		repetitions[first] = above.repetitions[i]
	}
	s.repetitions, s.definitions = repetitions[:count], definitions[:count]
}

// shredder takes the vectors of a nested column apart into the chunks of its leaves, one level at a time.
type shredder struct {
	*workspace
	chunks []*chunkWriter // those that are still to get the rows
}

// writeNested adds the rows of a flat vector, about a page for each leaf at a time.
func (c *encoderColumn) writeNested(v *column.Vector, w *workspace) error {
	step := max(v.Len*c.chunks[0].pageBytes*len(c.chunks)/(2*v.Size()), 1)
	for from := 0; from < v.Len; from += step {
		s := shredder{w, c.chunks}
		s.stage(0).start(from, min(from+step, v.Len))
		if err := s.shred(c.node, v, 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *shredder) stage(depth int) *shredding {
	if depth == len(s.shreddings) {
		s.shreddings = append(s.shreddings, new(shredding))
	}
	return s.shreddings[depth]
}

// shred writes the rows of v that the stage at a depth has. n is v's node, as nodeOf makes it.
func (s *shredder) shred(n *node, v *column.Vector, depth int) error {
	if n.Repetition == format.Optional {
		s.stage(depth+1).skipNulls(s.stage(depth), nullsOf(v))
		depth++
	}
	switch v.Type.Kind {
	case column.List, column.Map:
		s.stage(depth+1).expand(s.stage(depth), v.Offsets)
		inner := n.Children[0]
		if v.Type.Kind == column.List {
			inner = inner.Children[0]
		}
		return s.shred(inner, v.Children[0], depth+1)
	case column.Struct:
		for i, field := range v.Children {
			if err := s.shred(n.Children[i], field, depth); err != nil {
				return err
			}
		}
		return nil
	}
	chunk := s.chunks[0]
	s.chunks = s.chunks[1:]
	return s.writeLeaf(chunk, v, *s.stage(depth))
}

// maxPiece is the most entries that a leaf gets at once. Only a row that has more may lie in several pages.
const maxPiece = 64 << 10

func (s *shredder) writeLeaf(chunk *chunkWriter, v *column.Vector, rest shredding) error {
	for len(rest.definitions) > 0 {
		count, present := len(rest.definitions), len(rest.rows)
		if count > maxPiece {
			count = cmp.Or(max(bytes.LastIndexByte(rest.repetitions[:maxPiece+1], 0), 0), maxPiece)
			present = bytes.Count(rest.definitions[:count], []byte{rest.definition})
		}
		s.view = v.View(0, v.Len)
		s.view.Nulls, s.present.Type = nil, v.Type
		s.present.Gather(&s.view, rest.rows[:present])
		values, err := s.toPhysical(chunk, &s.present)
		if err == nil {
			err = chunk.addEntries(rest.repetitions[:count], rest.definitions[:count], values, s.workspace)
		}
		if err != nil {
			return err
		}
		rest.repetitions, rest.definitions = rest.repetitions[count:], rest.definitions[count:]
		rest.rows = rest.rows[present:]
	}
	return nil
}
