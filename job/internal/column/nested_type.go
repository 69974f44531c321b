package column

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// MaxDepth is how many lists, structs and maps a type may have within each other.
const MaxDepth = 64

// ListOf returns the type of lists of elements.
func ListOf(element Type) Type {
	return Type{Kind: List, Children: intern([]Field{{"element", element}})}
}

// StructOf returns the type of structs with at least one field. Those of a row, such as (1, 2), have no names.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Children: intern(fields)} }

// MapOf returns the type of maps. As in Arrow, a map is a list of entries, which are structs of a key and a value.
// Neither an entry nor its key is ever NULL.
func MapOf(key, value Type) Type {
	entry := StructOf(Field{"key", key}, Field{"value", value})
	return Type{Kind: Map, Children: intern([]Field{{"entries", entry}})}
}

// IsNested reports whether k is LIST, STRUCT or MAP.
func (k Kind) IsNested() bool { return k >= List }

// Fields describes the child vectors of a nested type: a struct's fields, a list's element or a map's entry. Other
// types have none. The slice is read-only.
func (t Type) Fields() []Field {
	if t.Children.fields == nil {
		return nil
	}
	return *t.Children.fields
}

// Element returns the type of a list's elements, or of a map's entries.
func (t Type) Element() Type { return t.Fields()[0].Type }

// WithParts returns a nested type like t, whose Fields have other types.
func (t Type) WithParts(change func(i int, part Type) Type) Type {
	fields := slices.Clone(t.Fields())
	for i, f := range fields {
		fields[i].Type = change(i, f.Type)
	}
	t.Children = intern(fields)
	return t
}

// IsRow reports whether t is a struct whose fields have no names.
func (t Type) IsRow() bool {
	return t.Kind == Struct && !slices.ContainsFunc(t.Fields(), func(f Field) bool { return f.Name != "" })
}

// FieldIndex finds a struct's field by its name, in any letter case if none is spelled just so. It returns -1 if
// there is none.
func (t Type) FieldIndex(name string) int {
	if i := slices.IndexFunc(t.Fields(), func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields(), func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Depth returns how many lists, structs and maps t has within each other.
func (t Type) Depth() int {
	if t.Kind == Map {
		return t.Element().Depth()
	}
	depth := 0
	for _, f := range t.Fields() {
		depth = max(depth, 1+f.Type.Depth())
	}
	return depth
}

// Children holds a nested type's fields. They are interned, so that a Type stays small and compares with ==.
type Children struct{ fields *[]Field }

// interned maps a description of some fields to their Children. It grows only with the schemas that a process meets.
var interned sync.Map

func intern(fields []Field) Children {
	var key []byte
	for _, f := range fields {
		t := f.Type
		key = fmt.Appendf(key, "%q %d %d %d %t %t %p,", f.Name, t.Kind, t.Precision, t.Scale, t.Variant, t.JSON,
			t.Children.fields)
	}
	children, _ := interned.LoadOrStore(string(key), Children{new(slices.Clone(fields))})
	return children.(Children)
}

// Equal is ==, for go-cmp.
func (c Children) Equal(other Children) bool { return c == other }

// MarshalJSON writes the fields.
func (c Children) MarshalJSON() ([]byte, error) { return json.Marshal(c.fields) }

// UnmarshalJSON reads the fields and interns them.
func (c *Children) UnmarshalJSON(data []byte) error {
	var fields []Field
	if err := json.Unmarshal(data, &fields); err != nil || fields == nil {
		return err
	}
	*c = intern(fields)
	return nil
}

// nestedName spells a nested type as DuckDB does.
func (t Type) nestedName() string {
	fields := t.Fields()
	switch t.Kind {
	case List:
		return fields[0].Type.String() + "[]"
	case Map:
		entry := fields[0].Type.Fields()
		return fmt.Sprintf("MAP(%s, %s)", entry[0].Type, entry[1].Type)
	}
	parts, isRow := make([]string, len(fields)), t.IsRow()
	for i, f := range fields {
		parts[i] = f.Type.String()
		if !isRow {
			parts[i] = quoteIfNeeded(f.Name) + " " + parts[i]
		}
	}
	name := "STRUCT("
	if t.Variant {
		name = "VARIANT("
	}
	return name + strings.Join(parts, ", ") + ")"
}

func quoteIfNeeded(name string) string {
	const digits, letters = "0123456789", "_abcdefghijklmnopqrstuvwxyz"
	if name != "" && strings.Trim(strings.ToLower(name), digits+letters) == "" && !strings.Contains(digits, name[:1]) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
