package jsonl

import (
	"cmp"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/jsontext"
)

// node is a vector that is being built. A field that a record lacks costs nothing then: its vector falls behind, and is
// filled up with NULLs when it gets its next value, or by pad.
type node struct {
	v    *column.Vector
	path string // for messages
	// inferred is set if a value that doesn't fit asks for a wider type. holds are the classes that do fit.
	inferred bool
	holds    classes
	width    int // the bytes of a row, without text and elements

	object             // of a struct
	key, element *node // of a list, which has no key, or of a map
}

// object is the members of a record or of a struct.
type object struct {
	byKey map[string]*member
	start member // stands before the first
	// isWhole is set if a key that it lacks is a late field, and not just unwanted.
	isWhole bool
}

// member is a key that is known.
type member struct {
	lead string // the key as it is usually written, with its colon
	node *node  // nil if it is not wanted
	// next is the one that followed it last time. Most files keep to one order, which spares the lookup.
	next     *member
	position int
}

// newObject takes a node, or nil, for each field.
func newObject(fields []column.Field, nodes []*node, isWhole bool) object {
	o := object{byKey: make(map[string]*member, len(fields)), isWhole: isWhole}
	for key, i := range keysOf(fields) {
		o.byKey[key] = &member{lead: string(jsontext.AppendQuoted(nil, []byte(key))) + ":", node: nodes[i], position: i}
	}
	return o
}

// newNode returns the node of a vector whose type may lack some struct fields of the whole one.
func newNode(v *column.Vector, whole column.Type, path string, inferred bool) *node {
	n := &node{v: v, path: path, inferred: inferred, width: cmp.Or(v.Type.Width(), 4) + 1}
	n.holds, _ = classesOf(v.Type)
	switch v.Type.Kind {
	case column.List:
		n.element = newNode(v.Children[0], whole.Element(), path+"[]", inferred)
	case column.Map:
		entries, parts := v.Children[0], whole.Element().Fields()
		n.key = newNode(entries.Children[0], parts[0].Type, path+" (a key)", false)
		n.element = newNode(entries.Children[1], parts[1].Type, path+"[]", inferred)
	case column.Struct:
		fields := whole.Fields()
		nodes := make([]*node, len(fields))
		for i, f := range v.Type.Fields() {
			at := whole.FieldIndex(f.Name)
			nodes[at] = newNode(v.Children[i], fields[at].Type, path+"."+f.Name, inferred)
			n.width += nodes[at].width
		}
		n.object = newObject(fields, nodes, inferred && len(v.Children) == len(fields))
	}
	return n
}

// pad fills a vector up to some rows with NULLs, and so all its fields.
func pad(v *column.Vector, rows int) {
	if v.Len < rows {
		v.AppendNulls(rows - v.Len)
	}
	for _, child := range v.Children {
		if v.Type.Kind == column.Struct {
			pad(child, v.Len)
		} else {
			pad(child, child.Len)
		}
	}
}

// truncate drops the rows from a number on, and the parts of one that was begun.
func truncate(v *column.Vector, rows int) {
	rows = min(rows, v.Len)
	v.Len, v.Nulls = rows, v.Nulls[:min(rows, len(v.Nulls))]
	switch width := v.Type.Width(); {
	case width > 0:
		v.Data = v.Data[:rows*width]
	case v.Type.Kind == column.Struct:
		for _, child := range v.Children {
			truncate(child, rows)
		}
	case v.Type.Kind.IsNested():
		v.Offsets = v.Offsets[:rows+1]
		truncate(v.Children[0], int(v.Offsets[rows]))
	default:
		v.Offsets, v.Data = v.Offsets[:rows+1], v.Data[:v.Offsets[rows]]
	}
}

// capacity returns the memory of some vectors' buffers.
func capacity(vectors []*column.Vector) (bytes int) {
	for _, v := range vectors {
		bytes += cap(v.Data) + 4*cap(v.Offsets) + cap(v.Nulls) + capacity(v.Children)
	}
	return bytes
}

// dropBuffers lets go of that memory. The vectors then need a Reset.
func dropBuffers(vectors []*column.Vector) {
	for _, v := range vectors {
		v.Data, v.Offsets, v.Nulls = nil, nil, nil
		dropBuffers(v.Children)
	}
}
