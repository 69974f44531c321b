package jsonl

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/table"
)

// shape is what is known of the values in one place: a column, a field or the elements of a list.
type shape struct {
	Seen classes `json:"seen,omitempty"`
	// Fields are those of objects, in the order in which they first appear, until there are too many. Element is the
	// shape of their values from then on, or that of the elements of arrays.
	Fields  []*field `json:"fields,omitempty"`
	Element *shape   `json:"element,omitempty"`

	byKey map[string]*field
}

type field struct {
	Key string `json:"key"`
	shape
	bytes int64 // of a column's values in the sample
}

// keysOf finds the keys that fields are named after. Those differ where table.DistinctNames had to change them: the key
// "" is column0, and "A" is A_1 beside "a".
func keysOf(fields []column.Field) map[string]int {
	keys, earlier := make(map[string]int, len(fields)), map[string]bool{}
	for i, f := range fields {
		base := strings.TrimRight(f.Name, "0123456789")
		if twin, found := strings.CutSuffix(base, "_"); found && base != f.Name && earlier[table.NameKey(twin)] {
			keys[twin] = i
		} else if f.Name == "column"+strconv.Itoa(i) {
			keys[""] = i
		}
		earlier[table.NameKey(f.Name)] = true
	}
	for i, f := range fields {
		keys[f.Name] = i
	}
	return keys
}

// shapeOf returns the least shape that has an inferred type.
func shapeOf(t column.Type) *shape {
	switch t.Kind {
	case column.List:
		return &shape{Seen: seenArray, Element: shapeOf(t.Element())}
	case column.Map:
		return &shape{Seen: seenObject, Element: shapeOf(t.Element().Fields()[1].Type)}
	case column.Struct:
		s := &shape{Seen: seenObject, byKey: map[string]*field{}}
		for _, f := range t.Fields() {
			s.Fields = append(s.Fields, &field{Key: f.Name, shape: *shapeOf(f.Type)})
		}
		for key, i := range keysOf(t.Fields()) {
			s.byKey[key] = s.Fields[i]
		}
		return s
	}
	_, implied := classesOf(t)
	return &shape{Seen: implied}
}

func (s *shape) inferType() column.Type {
	switch {
	case s.Seen == seenArray:
		return column.ListOf(s.Element.inferType())
	case s.Seen == seenObject && s.Element != nil:
		return column.MapOf(column.Text.Type(), s.Element.inferType())
	case s.Seen == seenObject && len(s.Fields) > 0:
		return column.StructOf(s.inferFields()...)
	}
	return s.Seen.plainType()
}

func (s *shape) inferFields() []column.Field {
	fields := make([]column.Field, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = column.Field{Name: f.Key, Type: f.inferType()}
	}
	for i, name := range table.FieldNames(fields) {
		fields[i].Name = name
	}
	return fields
}

// countKeys returns how many fields a shape has, at all depths.
func (s *shape) countKeys() int {
	if s == nil {
		return 0
	}
	count := len(s.Fields) + s.Element.countKeys()
	for _, f := range s.Fields {
		count += f.countKeys()
	}
	return count
}

// keyBytes is about what a field of a shape or of a builder takes.
const keyBytes = 512

// learner adds to the shapes of one table, and counts their keys.
type learner struct {
	keys     int
	unquoted []byte
}

// check fails once the shapes have too many keys.
func (l *learner) check() error {
	if l.keys <= maxKeys {
		return nil
	}
	return fault.Invalidf("the records have more than the limit of %d distinct keys: in `types`, make the columns "+
		"whose keys are data JSON or a MAP; if those are the records' own keys, write them as values", maxKeys)
}

// unquote returns the text of a valid string, which lasts until the next call.
func (l *learner) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	l.unquoted = jsontext.AppendUnquoted(l.unquoted[:0], quoted)
	return l.unquoted
}

// field finds or adds a field of a record or an object.
func (l *learner) field(s *shape, key []byte) *field {
	f := s.byKey[string(key)]
	if f == nil {
		if s.byKey == nil {
			s.byKey = map[string]*field{}
		}
		f = &field{Key: string(key)}
		s.Fields, s.byKey[f.Key] = append(s.Fields, f), f
		l.keys++
	}
	return f
}

// member returns the shape that takes the values of an object's key.
func (l *learner) member(s *shape, key []byte) *shape {
	if len(s.Fields) == maxFields && s.byKey[string(key)] == nil {
		l.makeMap(s)
	}
	if s.Element != nil {
		return s.Element
	}
	return &l.field(s, key).shape
}

func (l *learner) makeMap(s *shape) {
	l.keys -= s.countKeys()
	fields := s.Fields
	*s = shape{Seen: seenObject, Element: new(shape)}
	for _, f := range fields {
		l.merge(s.Element, &f.shape)
	}
}

// see adds some classes, and reports whether the shape is nested.
func (l *learner) see(s *shape, seen classes) bool {
	if s.Seen |= seen; s.Seen == seenArray && s.Element == nil {
		s.Element = new(shape)
	}
	if s.Seen == seenArray || s.Seen == seenObject {
		return true
	}
	if s.Fields != nil || s.Element != nil {
		l.keys -= s.countKeys()
		*s = shape{Seen: s.Seen}
	}
	return false
}

// observe adds a valid value of a column, which lies within depth of its lists and structs.
func (l *learner) observe(s *shape, value []byte, depth int) {
	if !l.see(s, l.classify(value, depth)) {
		return
	}
	switch value[0] {
	case '[':
		for element := range jsontext.Elements(value) {
			l.observe(s.Element, element, depth+1)
		}
	case '{':
		for key, member := range jsontext.Members(value) {
			if l.keys > maxKeys {
				return
			}
			l.observe(l.member(s, l.unquote(key)), member, depth+1)
		}
	}
}

func (l *learner) classify(value []byte, depth int) (class classes) {
	switch c := value[0]; {
	case (c == '[' || c == '{') && depth == maxNesting:
		return seenOther
	case c == '[':
		return seenArray
	case c == '{':
		return seenObject
	case c == 't' || c == 'f':
		return seenBoolean
	case c == '"':
		_, class = classifyString(l.unquote(value))
	case string(value) != "null":
		_, class = classifyNumber(value)
	}
	return class
}

// merge adds all that another shape has seen.
func (l *learner) merge(s, other *shape) {
	if !l.see(s, other.Seen) {
		return
	}
	if other.Element != nil {
		if s.Element == nil {
			l.makeMap(s)
		}
		l.merge(s.Element, other.Element)
	}
	for _, f := range other.Fields {
		l.merge(l.member(s, []byte(f.Key)), &f.shape)
	}
}

// mergeRecords is merge for the shapes of whole records, which never become maps.
func (l *learner) mergeRecords(s, other *shape) {
	for _, f := range other.Fields {
		own := l.field(s, []byte(f.Key))
		own.bytes += f.bytes
		l.merge(&own.shape, &f.shape)
	}
}
