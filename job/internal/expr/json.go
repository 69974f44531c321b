package expr

import (
	"bytes"
	"math"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/text"
)

const notJSON = "is given text that is not JSON; test it with json_valid first"

func jsonFunctions() map[string]function {
	return map[string]function{
		"json_valid": infallible(1, takes(boolean, varchar), func(c *call) error {
			return eachRow(c, yieldsNull, func(row int) (bool, bool) { return jsontext.Valid(c.bytes(0, row)), true })
		}),
		"json_extract":        jsonLookUp{jsonText, emitJSON}.function(2),
		"json_extract_string": jsonLookUp{varchar, emitText}.function(2),
		"json_value":          jsonLookUp{varchar, emitScalar}.function(2),
		"json_exists":         jsonLookUp{boolean, emitTrue}.function(2),
		"json_array_length":   jsonLookUp{column.Uint64.Type(), emitLength}.function(1),
		"json_keys":           jsonLookUp{column.ListOf(varchar), emitKeys}.function(1),
		"json_type":           jsonLookUp{varchar, emitType}.function(1),
		"->":                  {syntax: true, least: 2, most: 2, bind: sameAs("json_extract")},
		"->>":                 {syntax: true, least: 2, most: 2, bind: sameAs("json_extract_string")},
		"json": macro(1, func(x expansion, args []*Expr) *Expr {
			return x.call("json_extract", args[0], Literal("$"))
		}),
		"to_json":     infallible(1, bindToJSON, printing(text.AppendJSON)),
		"from_json":   {least: 2, most: 2, bind: bindFromJSON},
		"json_array":  {most: many, bind: bindJSONArray},
		"json_object": {most: many, bind: bindJSONObject},
	}
}

// jsonLookUp is a function of the value at a path. With wildcards, or with a list of paths, it gives a list.
type jsonLookUp struct {
	result column.Type
	emit   func(dst *column.Vector, value []byte)
}

func (j jsonLookUp) function(leastArguments int) function {
	return function{least: leastArguments, most: 2, bind: j.bind, kernel: j.kernel}
}

func (j jsonLookUp) bind(args []*Expr) (*Expr, error) {
	args = append(args, Literal("$"))
	document, path := args[0], args[1]
	switch {
	case document.Type == jsonText || document.Type.Kind.IsNested():
		document = convert(document, jsonText)
	case accepts(varchar, document):
		document = convert(document, varchar)
	default:
		return nil, nil
	}
	switch {
	case path.Type.Kind.IsInteger():
		return typed(j.result, document, convert(path, bigint)), nil
	case path.Type == column.ListOf(varchar):
		return typed(column.ListOf(j.result), document, path), nil
	case !accepts(varchar, path):
		return nil, nil
	}
	var parsed jsonPath
	if path = convert(path, varchar); path.isValue() && !parsed.parse(path.Value.Data) {
		return nil, fault.Invalidf("%s is not a JSON path that is supported, such as '$.a[0].b' or '$.a[*]'",
			path.Format(nil))
	}
	if parsed.hasWildcard() {
		return typed(column.ListOf(j.result), document, path), nil
	}
	return typed(j.result, document, path), nil
}

// jsonSearch is the state of a jsonLookUp's kernel.
type jsonSearch struct {
	jsonLookUp
	path  jsonPath
	fixed bool // the path is a constant
	found [][]byte
}

func (j jsonLookUp) kernel(e *Expr) (kernel, error) {
	s := &jsonSearch{jsonLookUp: j, fixed: e.Args[1].isValue() && e.Args[1].Type == varchar}
	if s.fixed {
		s.path.parse(e.Args[1].Value.Data)
	}
	return func(c *call) error {
		for row := range c.rows {
			if c.isNull(row) {
				c.out.AppendNulls(1)
				continue
			}
			document := c.bytes(0, row)
			if !jsontext.Valid(document) { // A file may call any text JSON.
				return c.fail(row, notJSON)
			}
			if !s.appendRow(c, bytes.TrimSpace(document), row) {
				return c.fail(row, "has a path that is not valid, or that has a wildcard and is not a constant")
			}
		}
		c.addNulls(c.out.Nulls)
		return nil
	}, nil
}

func (s *jsonSearch) appendRow(c *call, document []byte, row int) bool {
	switch paths := c.args[1]; {
	case paths.Type.Kind == column.List:
		for at := paths.Offsets[row]; at < paths.Offsets[row+1]; at++ {
			if paths.Children[0].IsNull(int(at)) || !s.usePath(paths.Children[0].Bytes(int(at))) {
				return false
			}
			s.appendOne(c.out.Children[0], document)
		}
		c.out.EndNested()
		return true
	case c.out.Type != s.result:
		s.found = s.path.find(s.found[:0], document, s.path.steps)
		for _, value := range s.found {
			s.emit(c.out.Children[0], value)
		}
		c.out.EndNested()
		return true
	case paths.Type == bigint:
		s.path.setIndex(c.count(1, row))
	case !s.fixed && !s.usePath(c.bytes(1, row)):
		return false
	}
	s.appendOne(c.out, document)
	return true
}

func (s *jsonSearch) usePath(path []byte) bool { return s.path.parse(path) && !s.path.hasWildcard() }

func (s *jsonSearch) appendOne(dst *column.Vector, document []byte) {
	switch s.found = s.path.find(s.found[:0], document, s.path.steps); {
	case len(s.found) > 0:
		s.emit(dst, s.found[0])
	case s.result == boolean:
		column.Extend[bool](dst, 1)[0] = false
	default:
		dst.AppendNulls(1)
	}
}

func isJSONNull(value []byte) bool { return string(value) == "null" }

func emitJSON(dst *column.Vector, value []byte) {
	dst.Data = appendCanonical(dst.Data, value)
	dst.EndValue()
}

func emitText(dst *column.Vector, value []byte) {
	switch {
	case isJSONNull(value):
		dst.AppendNulls(1)
	case value[0] == '"' && len(value) > 1:
		dst.Data = jsontext.AppendUnquoted(dst.Data, value)
		dst.EndValue()
	default:
		emitJSON(dst, value)
	}
}

func emitScalar(dst *column.Vector, value []byte) {
	if value[0] == '{' || value[0] == '[' || isJSONNull(value) {
		dst.AppendNulls(1)
	} else {
		emitJSON(dst, value)
	}
}

func emitTrue(dst *column.Vector, _ []byte) { column.Extend[bool](dst, 1)[0] = true }

func emitLength(dst *column.Vector, value []byte) {
	column.Extend[uint64](dst, 1)[0] = uint64(jsonArrayLength(value))
}

func emitKeys(dst *column.Vector, value []byte) {
	if value[0] == '{' {
		for key := range jsontext.Members(value) {
			emitText(dst.Children[0], key)
		}
	}
	dst.EndNested()
}

func emitType(dst *column.Vector, value []byte) {
	dst.Data = append(dst.Data, jsonType(value)...)
	dst.EndValue()
}

func jsonType(value []byte) string {
	switch first := value[0]; {
	case first == '{':
		return "OBJECT"
	case first == '[':
		return "ARRAY"
	case first == '"':
		return "VARCHAR"
	case first == 't' || first == 'f':
		return "BOOLEAN"
	case isJSONNull(value):
		return "NULL"
	}
	if _, ok := text.ParseUint(value); ok && value[0] != '-' {
		return "UBIGINT"
	}
	if _, ok := text.ParseInt(value); ok {
		return "BIGINT"
	}
	return "DOUBLE"
}

// appendCanonical writes a value as DuckDB does once it has parsed it: compactly, and with its floats respelled.
func appendCanonical(dst, value []byte) []byte {
	start := 0
	for at := 0; at < len(value); {
		end := at + 1
		switch char := value[at]; {
		case char == '"':
			end, _, _ = jsontext.SkipString(value, at)
		case char == '-' || char-'0' <= 9:
			end, _ = jsontext.SkipNumber(value, at)
			if number := value[at:end]; bytes.ContainsAny(number, ".eE") || string(number) == "-0" {
				dst, start = appendCanonicalNumber(jsontext.AppendCompact(dst, value[start:at]), number), end
			}
		}
		at = max(end, at+1)
	}
	return jsontext.AppendCompact(dst, value[start:])
}

func appendCanonicalNumber(dst, number []byte) []byte {
	if string(number) == "-0" {
		return append(dst, '0')
	}
	if f, ok := text.ParseFloat(number, 64); ok && !math.IsInf(f, 0) {
		return text.AppendJSONFloat(dst, f)
	}
	return append(dst, number...)
}

func bindToJSON(args []*Expr) (*Expr, error) {
	if args[0].Type == jsonText {
		return Call("json", args...)
	}
	return typed(jsonText, args...), nil
}

func bindJSONArray(args []*Expr) (e *Expr, err error) {
	x := expansion{&err}
	for i, arg := range args {
		args[i] = x.call("to_json", arg)
	}
	e = x.call("to_json", x.call(opList, args...))
	return e, err
}

func bindJSONObject(args []*Expr) (*Expr, error) {
	if len(args) == 0 {
		return convert(Literal("{}"), jsonText), nil
	}
	if len(args)%2 == 1 {
		return nil, fault.Invalidf("json_object takes a value after each key")
	}
	var names []string
	var values []*Expr
	for i := 0; i < len(args); i += 2 {
		name, err := setting(args[i], "a key of json_object")
		if err != nil {
			return nil, err
		}
		names, values = append(names, name), append(values, args[i+1])
	}
	object, err := Struct(names, values)
	if err != nil {
		return nil, err
	}
	return Call("to_json", object)
}
