package expr

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/text"
)

func checkJSON(c *call) error {
	return eachText(c, doesNotConvert, func(dst []byte, row int) ([]byte, bool) {
		return append(dst, c.bytes(0, row)...), jsontext.Valid(c.bytes(0, row))
	})
}

// fromJSON returns the kernel of a cast to any type but text.
func fromJSON(to column.Type) kernel {
	if to.Kind.IsNested() {
		return splitCast(to, func(part column.Type) column.Type {
			if part == varchar {
				return varchar
			}
			return jsonText
		}, func() splitter { return new(jsonSplitter).split })
	}
	texts, cast := column.NewVector(varchar), partCast{to: to}
	return func(c *call) error {
		texts.Reset()
		for row := range c.rows {
			if value := bytes.TrimSpace(c.bytes(0, row)); c.isNull(row) || len(value) == 0 {
				texts.AppendNulls(1)
			} else {
				emitFor(to.Kind, texts, value)
			}
		}
		v, err := cast.apply(c, texts)
		if err == nil {
			c.borrow(v)
		}
		return err
	}
}

// emitFor appends the text whose cast to a kind gives what a value's would.
func emitFor(to column.Kind, dst *column.Vector, value []byte) {
	isTruth := value[0] == 't' || value[0] == 'f'
	f, isNumber := 0.0, false
	if value[0] != '"' && (to == column.Boolean || to.IsInteger() && bytes.ContainsAny(value, ".eE")) {
		f, isNumber = text.ParseFloat(value, 64)
	}
	switch {
	case isTruth && to.IsNumber():
		dst.Data = append(dst.Data, '0'+bit(value[0] == 't'))
	case isNumber && to == column.Boolean:
		dst.Data = strconv.AppendBool(dst.Data, f != 0)
	case isNumber:
		dst.Data = strconv.AppendFloat(dst.Data, math.RoundToEven(f), 'f', 0, 64)
	case to.IsNumber() && value[0] != '"' && !isJSONNull(value):
		dst.Data = append(dst.Data, value...)
	default:
		emitText(dst, value)
		return
	}
	dst.EndValue()
}

type jsonSplitter struct {
	fields [][]byte
	key    []byte
}

func (s *jsonSplitter) split(c *call, dst *column.Vector, value []byte) bool {
	value = bytes.TrimSpace(value)
	switch kind, first, child := dst.Type.Kind, jsontext.Peek(value, 0), dst.Children[0]; {
	case !jsontext.Valid(value):
		return false
	case isJSONNull(value):
		dst.AppendNulls(1)
		return true
	case kind == column.List && first == '[':
		for element := range jsontext.Elements(value) {
			emitPart(child, element)
		}
	case kind == column.Map && first == '{':
		for key, member := range jsontext.Members(value) {
			emitText(child.Children[mapKey], key)
			emitPart(child.Children[mapValue], member)
			child.EndNested()
		}
	case kind == column.Struct && (s.findFields(dst.Type, value) || c.expr.Op == opTryCast):
		for i, member := range s.fields {
			emitPart(dst.Children[i], member)
		}
	default:
		return false
	}
	dst.EndNested()
	return true
}

// findFields reports whether a value is an object with just a struct's fields.
func (s *jsonSplitter) findFields(t column.Type, object []byte) (exact bool) {
	fields := t.Fields()
	s.fields, exact = column.Sized(s.fields, len(fields)), true
	clear(s.fields)
	if jsontext.Peek(object, 0) != '{' {
		return false
	}
	for quoted, member := range jsontext.Members(object) {
		key := unquotedKey(&s.key, quoted)
		at := slices.IndexFunc(fields, func(f column.Field) bool { return f.Name == string(key) })
		if at < 0 || s.fields[at] != nil {
			exact = false
		} else {
			s.fields[at] = member
		}
	}
	return exact && !slices.ContainsFunc(s.fields, func(member []byte) bool { return member == nil })
}

func emitPart(dst *column.Vector, value []byte) {
	switch {
	case value == nil || isJSONNull(value):
		dst.AppendNulls(1)
	case dst.Type.JSON:
		emitJSON(dst, value)
	default:
		emitText(dst, value)
	}
}

func bindFromJSON(args []*Expr) (*Expr, error) {
	structure, err := setting(convert(args[1], varchar), "the structure of from_json")
	if err != nil || !accepts(varchar, args[0]) {
		return nil, err
	}
	if !jsontext.Valid([]byte(structure)) {
		return nil, errStructure
	}
	t, err := structureType(bytes.TrimSpace([]byte(structure)), 0)
	switch {
	case err != nil:
		return nil, err
	case t == varchar:
		return Call("json_extract_string", args[0], Literal("$"))
	}
	return TryCast(convert(args[0], jsonText), t)
}

var errStructure = fault.Invalidf(
	`the structure of from_json is JSON such as {"id": "INTEGER", "tags": ["VARCHAR"]}, ` +
		"with one type in each array, and one key or more in each object, each once")

func structureType(structure []byte, depth int) (t column.Type, err error) {
	switch {
	case depth > column.MaxDepth:
		return t, errTooDeep
	case structure[0] == '"':
		return text.ParseType(string(jsontext.AppendUnquoted(nil, structure)))
	case jsonArrayLength(structure) == 1:
		t, err = structureType(slices.Collect(jsontext.Elements(structure))[0], depth+1)
		return column.ListOf(t), err
	case structure[0] != '{':
		return t, errStructure
	}
	var fields []column.Field
	for key, member := range jsontext.Members(structure) {
		name := string(jsontext.AppendUnquoted(nil, key))
		if slices.ContainsFunc(fields, func(f column.Field) bool { return f.Name == name }) {
			return t, errStructure
		}
		if t, err = structureType(member, depth+1); err != nil {
			return t, err
		}
		fields = append(fields, column.Field{Name: name, Type: t})
	}
	if fields == nil {
		return t, errStructure
	}
	return column.StructOf(fields...), nil
}
