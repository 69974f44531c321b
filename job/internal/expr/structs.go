package expr

import (
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

const (
	opStruct = "row" // whose type has the names
	opField  = "struct_extract"
)

func structFunctions() map[string]function {
	return map[string]function{
		opStruct: {
			least: 1, most: many, bind: bindRow, kernel: packKernel, seesNulls: true, total: true, encoded: true,
		},
		opField: {least: 2, most: 2, bind: bindField, kernel: fieldKernel, total: true, encoded: true},
	}
}

func bindRow(args []*Expr) (*Expr, error) {
	fields := make([]column.Field, len(args))
	for i, arg := range args {
		fields[i].Type = arg.Type
	}
	return typed(column.StructOf(fields...), args...), nil
}

// Struct makes a struct of one value or more.
func Struct(names []string, values []*Expr) (*Expr, error) {
	e, fields, seen := &Expr{Op: opStruct}, make([]column.Field, len(names)), map[string]bool{}
	for i, name := range names {
		if seen[strings.ToLower(name)] {
			return nil, fault.Invalidf("the struct has the field %q twice", name)
		}
		seen[strings.ToLower(name)] = true
		fields[i], e.Args = column.Field{Name: name, Type: values[i].Type}, append(e.Args, values[i].settled())
	}
	if e.Type = column.StructOf(fields...); e.Type.Depth() > column.MaxDepth {
		return nil, errTooDeep
	}
	return fold(e), nil
}

func packKernel(e *Expr) (kernel, error) {
	fields := make([]*column.Vector, len(e.Args))
	return func(c *call) error {
		for i, arg := range c.args {
			fields[i] = arg.Flat()
		}
		c.borrowNested(nil, fields)
		return nil
	}, nil
}

// Field returns one field of a struct.
func Field(e *Expr, index int) *Expr {
	field := e.Type.Fields()[index]
	key := Literal(field.Name).settled()
	if e.Type.IsRow() {
		key = constantOf(bigint, int64(index+1))
	}
	return fold(&Expr{Op: opField, Type: field.Type, Args: []*Expr{e, key}})
}

func bindField(args []*Expr) (*Expr, error) {
	t, key := args[0].Type, args[1]
	switch {
	case t.Kind == column.Null:
		return Null(), nil
	case t.Kind != column.Struct:
		return nil, nil
	case t.Variant:
		return nil, fault.Invalidf("looking into a VARIANT is not supported")
	case t.IsRow():
		if key.Type.Kind.IsInteger() {
			key = convert(key, bigint)
		}
		if key.Type != bigint || !key.isValue() || uint64(valueOf[int64](key)-1) >= uint64(len(t.Fields())) {
			return nil, fault.Invalidf("the fields of this row have the constant numbers 1 to %d", len(t.Fields()))
		}
		return Field(args[0], int(valueOf[int64](key)-1)), nil
	}
	name, err := setting(key, "the name of a struct's field")
	if err != nil {
		return nil, err
	}
	if index := t.FieldIndex(name); index >= 0 {
		return Field(args[0], index), nil
	}
	var names []string
	for _, field := range t.Fields() {
		names = append(names, field.Name)
	}
	const longest = 100 // Comparing a longer name would be slow.
	name = string(firstChars([]byte(name), longest))
	return nil, fault.Invalidf("the struct has no field %q%s", name, fault.Suggest(name, names))
}

func fieldKernel(e *Expr) (kernel, error) {
	_, index := e.PartOf()
	return func(c *call) error {
		if v := c.args[0]; v.Encoding() == column.Flat {
			c.borrow(v.Children[index])
		} else {
			c.gather(v.Base().Children[index], v.Indices())
		}
		return nil
	}, nil
}

// gather makes the result of some rows of a vector, which may be column.NoRow.
func (c *call) gather(src *column.Vector, rows []uint32) {
	c.out.AppendRowsOrNulls(src, rows)
	c.addNulls(c.out.Nulls)
}
