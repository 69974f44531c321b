package parquet

import "github.com/tenon/tenon/job/internal/column"

// Narrow has a nested field read with only the leaves that a cast to another type needs, and with those as text or
// bytes where that type asks for it. Struct fields match by name.
func (f *Footer) Narrow(field int, wanted column.Type) {
	s := &f.sources[field]
	if stored := f.Fields[field].Type; stored == wanted || !stored.Kind.IsNested() || s.err != nil {
		return
	}
	n := narrowing{source: s}
	s.layout = n.narrow(s.layout, wanted)
	s.leaves, s.kept, f.Fields[field].Type = n.leaves, n.kept, s.layout.t
}

// leafInFile returns which of the file's leaves one of a source's is.
func (s *source) leafInFile(i int) int {
	if s.kept != nil {
		return s.kept[i]
	}
	return s.firstLeaf + i
}

// narrowing gathers the leaves of a source that stay.
type narrowing struct {
	source *source
	leaves []leaf
	kept   []int
}

func (n *narrowing) narrow(l *layout, wanted column.Type) *layout {
	narrowed := &layout{t: l.t, leaf: len(n.leaves), depth: l.depth}
	if len(l.children) == 0 {
		kept := n.source.leaves[l.leaf]
		switch {
		case l.t.Kind == column.Binary && wanted.Kind != column.Binary:
			kept.conversion = bytesAsText
		case l.t.Kind == column.Text && wanted.Kind == column.Binary && kept.isText():
			kept.conversion = conversion{to: wanted}
		}
		narrowed.t = kept.conversion.to
		n.leaves, n.kept = append(n.leaves, kept), append(n.kept, n.source.leafInFile(l.leaf))
		return narrowed
	}
	if l.t.Kind != wanted.Kind || l.t.Variant || l.t.IsRow() || wanted.IsRow() {
		wanted = l.t
	}
	var fields []column.Field
	keep := func(i int, to column.Type) {
		child := n.narrow(l.children[i], to)
		narrowed.children = append(narrowed.children, child)
		fields = append(fields, column.Field{Name: l.t.Fields()[i].Name, Type: child.t})
	}
	if l.t.Kind == column.Map { // whose entries' fields may have any names in the file
		entry := *l.children[0]
		entry.t = l.t.Element()
		narrowed.children = []*layout{n.narrow(&entry, wanted.Element())}
		parts := narrowed.children[0].children
		narrowed.t = column.MapOf(parts[0].t, parts[1].t)
		return narrowed
	}
	for i, to := range wantedParts(l.t, wanted) {
		if to != nil {
			keep(i, *to)
		}
	}
	if len(fields) == 0 { // Some leaf must tell which structs are NULL.
		keep(0, l.children[0].t)
	}
	switch {
	case l.t.Kind == column.List:
		narrowed.t = column.ListOf(fields[0].Type)
	case !l.t.Variant:
		narrowed.t = column.StructOf(fields...)
	}
	return narrowed
}

// wantedParts returns, for each part of a stored type, what another type of its kind wants of it, or nil.
func wantedParts(stored, wanted column.Type) []*column.Type {
	parts := make([]*column.Type, len(stored.Fields()))
	for i, field := range wanted.Fields() {
		if stored != wanted {
			i = stored.FieldIndex(field.Name)
		}
		if i >= 0 {
			parts[i] = &field.Type
		}
	}
	return parts
}
