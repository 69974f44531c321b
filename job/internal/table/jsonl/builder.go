package jsonl

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// builder parses records into a batch. Like those of jsontext, its methods take a position in the record and return the
// one after what they read, or false. Then the record's syntax is wrong, or else obstacle says what is.
type builder struct {
	batch column.Batch
	root  object
	width int // of a row, without text and elements

	used, room int // the bytes of the batch, and the most that are reserved for
	memory     textfile.Reservation

	data     []byte
	obstacle obstacle
	hasLate  bool // the record has a key that is no column

	unquoted []byte
	hashes   []uint64
}

// obstacle is why a valid record can't be a row.
type obstacle struct {
	node     *node
	at       int  // of the value that doesn't fit
	repeated bool // the node's key comes twice, or one of a map's
	err      error
}

// newBuilder returns a builder of the columns at some positions.
func newBuilder(columns []table.Column, positions []int, account *memory.Account) (*builder, error) {
	b := &builder{memory: textfile.Reservation{Account: account}, width: 1}
	fields, nodes, keys := make([]column.Field, len(columns)), make([]*node, len(columns)), len(columns)
	for i, c := range columns {
		fields[i] = c.Field
	}
	for _, position := range positions {
		c := columns[position]
		v := column.NewVector(c.Type)
		nodes[position] = newNode(v, c.WholeType(), c.Name, c.Inferred && !c.AsText)
		b.batch.Columns, b.width = append(b.batch.Columns, v), b.width+nodes[position].width
		keys += shapeOf(c.WholeType()).countKeys()
	}
	b.root = newObject(fields, nodes, true)
	return b, account.Reserve(keyBytes*keys + keptBytes)
}

// keptBytes is the most that the batch's buffers keep from one batch to the next.
const keptBytes = 2 * column.BatchBytes

func (b *builder) isFull() bool {
	return b.batch.Rows == column.BatchRows || b.used >= column.BatchBytes/2
}

// finish returns the batch, which lasts until reset.
func (b *builder) finish() *column.Batch {
	for _, v := range b.batch.Columns {
		pad(v, b.batch.Rows)
	}
	return &b.batch
}

func (b *builder) reset() {
	if capacity(b.batch.Columns)+cap(b.unquoted)+8*cap(b.hashes) > keptBytes {
		dropBuffers(b.batch.Columns)
		b.unquoted, b.hashes = nil, nil
	}
	b.batch.Reset()
	b.memory.Release()
	b.data, b.used, b.room = nil, 0, column.BatchBytes
}

// take is called before the batch grows. A short record can make a large row, as with a list of empty objects.
func (b *builder) take(bytes int) bool {
	b.used += bytes
	return b.used <= b.room || b.makeRoom()
}

func (b *builder) makeRoom() bool {
	room := b.used + column.BatchBytes
	if b.obstacle.err = b.memory.Grow(room * 3 / 2); b.obstacle.err != nil { // as buffers grow ahead of their contents
		return false
	}
	b.room = room
	return true
}

// add makes a row of the record that a line starts with, and returns where the line goes on.
func (b *builder) add(line []byte) (next int, ok bool) {
	b.data, b.obstacle, b.hasLate = line, obstacle{}, false
	if ok = line[0] == '{' && b.take(b.width); ok {
		next, ok = b.members(&b.root, 0, b.batch.Rows, 1)
	}
	if ok {
		next, ok = afterRecord(line, next)
	}
	if ok {
		b.batch.Rows++
		return next, true
	}
	for _, v := range b.batch.Columns {
		truncate(v, b.batch.Rows)
	}
	return 0, false
}

// members reads an object as a row of its fields.
func (b *builder) members(o *object, at, row, depth int) (_ int, ok bool) {
	data, last := b.data, &o.start
	for at = jsontext.SkipSpace(data, at+1); jsontext.Peek(data, at) == '"'; at = jsontext.SkipSpace(data, at+1) {
		m := last.next
		if m != nil && len(data)-at >= len(m.lead) && string(data[at:at+len(m.lead)]) == m.lead {
			at, last = at+len(m.lead), m
		} else if m, at, ok = b.lookUp(o, at); !ok {
			return at, false
		} else if m != nil {
			last.next, last = m, m
		}
		if at = jsontext.SkipSpace(data, at); m == nil || m.node == nil {
			at, ok = jsontext.Skip(data, at, depth)
		} else if m.node.v.Len == row || b.catchUp(m.node, row) {
			at, ok = b.value(m.node, at, depth)
		} else {
			ok = false
		}
		if !ok {
			return at, false
		}
		if at = jsontext.SkipSpace(data, at); jsontext.Peek(data, at) != ',' {
			break
		}
	}
	return jsontext.Pass(data, at, '}')
}

// lookUp reads a key and its colon. An unknown key has no member.
func (b *builder) lookUp(o *object, at int) (m *member, end int, ok bool) {
	key, end, ok := b.string(at)
	if !ok {
		return nil, end, false
	}
	if m = o.byKey[string(key)]; m == nil && o.isWhole {
		if o != &b.root {
			return nil, end, false
		}
		b.hasLate = true
	}
	end, ok = jsontext.Pass(b.data, jsontext.SkipSpace(b.data, end), ':')
	return m, end, ok
}

// catchUp gives a field NULLs up to a row, unless it has a value for that already.
func (b *builder) catchUp(n *node, row int) bool {
	if n.v.Len > row {
		b.obstacle = obstacle{node: n, repeated: true}
		return false
	}
	n.v.AppendNulls(row - n.v.Len)
	return true
}

// string returns a string's text, which lasts until the next call.
func (b *builder) string(at int) (text []byte, end int, ok bool) {
	end, escaped, ok := jsontext.SkipString(b.data, at)
	switch {
	case !ok:
		return nil, end, false
	case !escaped:
		return b.data[at+1 : end-1], end, true
	}
	b.unquoted = jsontext.AppendUnquoted(b.unquoted[:0], b.data[at:end])
	return b.unquoted, end, true
}

// value appends one to a node.
func (b *builder) value(n *node, at, depth int) (end int, ok bool) {
	switch c, kind := jsontext.Peek(b.data, at), n.v.Type.Kind; {
	case c == 'n' && bytes.HasPrefix(b.data[at:], []byte("null")):
		n.v.AppendNulls(1)
		return at + len("null"), true
	case kind == column.Text:
		end, ok = b.text(n, at, depth)
	case !kind.IsNested():
		end, ok = b.scalar(n, at)
	case kind == column.Struct && c == '{':
		if end, ok = b.members(&n.object, at, n.v.Len, depth+1); ok {
			n.v.EndNested()
		}
	case kind == column.List && c == '[':
		end, ok = b.elements(n, at, depth+1)
	case kind == column.Map && c == '{':
		end, ok = b.entries(n, at, depth+1)
	}
	if !ok && b.obstacle.node == nil {
		b.obstacle.node, b.obstacle.at = n, at
	}
	return end, ok
}

// text reads a string for a VARCHAR. Other values, and all for a JSON, are kept as JSON.
func (b *builder) text(n *node, at, depth int) (end int, ok bool) {
	v := n.v
	if !v.Type.JSON && jsontext.Peek(b.data, at) == '"' {
		end, escaped, ok := jsontext.SkipString(b.data, at)
		switch {
		case !ok || !b.take(end-at):
			return end, false
		case escaped:
			v.Data = jsontext.AppendUnquoted(v.Data, b.data[at:end])
		default:
			v.Data = append(v.Data, b.data[at+1:end-1]...)
		}
		v.EndValue()
		return end, true
	}
	if end, ok = jsontext.Skip(b.data, at, depth); !ok || n.inferred && !v.Type.JSON || !b.take(end-at) {
		return end, false
	}
	v.Data = jsontext.AppendCompact(slices.Grow(v.Data, end-at), b.data[at:end])
	v.EndValue()
	return end, true
}

func (b *builder) elements(n *node, at, depth int) (_ int, ok bool) {
	data := b.data
	for at = jsontext.SkipSpace(data, at+1); jsontext.Peek(data, at) != ']'; at = jsontext.SkipSpace(data, at+1) {
		if !b.take(n.element.width) {
			return at, false
		}
		if at, ok = b.value(n.element, at, depth); !ok {
			return at, false
		}
		if at = jsontext.SkipSpace(data, at); jsontext.Peek(data, at) != ',' {
			break
		}
	}
	n.v.EndNested()
	return jsontext.Pass(data, at, ']')
}

func (b *builder) entries(n *node, at, depth int) (_ int, ok bool) {
	const hashBytes = 8
	data, entries := b.data, n.v.Children[0]
	first := entries.Len
	for at = jsontext.SkipSpace(data, at+1); jsontext.Peek(data, at) == '"'; at = jsontext.SkipSpace(data, at+1) {
		if ok = b.take(n.key.width + n.element.width + hashBytes); ok {
			at, ok = b.value(n.key, at, depth)
		}
		if ok {
			at, ok = jsontext.Pass(data, jsontext.SkipSpace(data, at), ':')
		}
		if ok {
			at, ok = b.value(n.element, jsontext.SkipSpace(data, at), depth)
		}
		if !ok {
			return at, false
		}
		entries.EndNested()
		if at = jsontext.SkipSpace(data, at); jsontext.Peek(data, at) != ',' {
			break
		}
	}
	if b.hasRepeats(n.key.v, first) {
		b.obstacle = obstacle{node: n.key, repeated: true}
		return at, false
	}
	n.v.EndNested()
	return jsontext.Pass(data, at, '}')
}

// hasRepeats reports whether two of a map's keys, which start at a row, have the same hash of 64 bits.
func (b *builder) hasRepeats(keys *column.Vector, first int) bool {
	b.hashes = b.hashes[:0]
	for row := first; row < keys.Len; row++ {
		b.hashes = append(b.hashes, xxh3.Hash(keys.Raw(row)))
	}
	slices.Sort(b.hashes)
	return len(slices.Compact(b.hashes)) < len(b.hashes)
}

// explain says why a valid record is a bad row.
func (o obstacle) explain(record []byte) string {
	if o.repeated {
		return fmt.Sprintf("%q comes twice in one object: correct it, or make what holds it JSON in `types`",
			o.node.path)
	}
	end, _ := jsontext.Skip(record, o.at, 0)
	return fmt.Sprintf("column %q: %s is not an exact %s: correct it, or change `types`",
		o.node.path, textfile.Excerpt(record[o.at:end], 60), o.node.v.Type)
}
