package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

const opMap = "map"

// The fields of a map's entries.
const mapKey, mapValue = 0, 1

func mapFunctions() map[string]function {
	lookUp := func(result func(value column.Type) column.Type, run func(*Expr) (kernel, error)) function {
		return function{least: 2, most: 2, bind: bindLookUp(result), kernel: run, total: true, encoded: true}
	}
	values := lookUp(column.ListOf, mapExtractKernel)
	values.seesNulls = true
	return map[string]function{
		opMap:              {most: 2, bind: bindMap, kernel: mapKernel},
		"map_from_entries": {least: 1, most: 1, bind: withList(bindEntries), kernel: entriesKernel},
		"map_entries": infallible(1, withMap(func(args []*Expr) (*Expr, error) {
			return typed(column.ListOf(args[0].Type.Element()), args...), nil
		}), func(c *call) error { c.borrow(c.args[0]); return nil }),
		"map_keys":   mapPart(mapKey),
		"map_values": mapPart(mapValue),
		"cardinality": {least: 1, most: 1, kernel: always(countElements), total: true, encoded: true,
			bind: withMap(func(args []*Expr) (*Expr, error) { return typed(column.Uint64.Type(), args...), nil })},
		"map_extract":       values,
		"map_extract_value": lookUp(func(value column.Type) column.Type { return value }, mapValueKernel),
		"map_contains": macro(2, func(x expansion, args []*Expr) *Expr {
			return x.call("list_contains", x.call("map_keys", args[0]), args[1])
		}),
	}
}

func partOf(mapType column.Type, part int) column.Type { return mapType.Element().Fields()[part].Type }

// withMap binds a function whose first argument is a map.
func withMap(bind binder) binder {
	return func(args []*Expr) (*Expr, error) {
		if t := args[0].Type; t.Kind == column.Null {
			args[0] = NullOf(column.MapOf(t, t))
		} else if t.Kind != column.Map {
			return nil, nil
		}
		return bind(args)
	}
}

func mapPart(part int) function {
	return infallible(1, withMap(func(args []*Expr) (*Expr, error) {
		return typed(column.ListOf(partOf(args[0].Type, part)), args...), nil
	}), func(c *call) error {
		c.borrowNested(c.args[0].Offsets, c.args[0].Children[0].Children[part:part+1])
		return nil
	})
}

func bindMap(args []*Expr) (*Expr, error) {
	if len(args) == 0 {
		empty := Constant(column.ListOf(column.Null.Type()), column.Scalar{})
		args = []*Expr{empty, empty}
	}
	keys, values := asList(args[0]), asList(args[len(args)-1])
	if len(args) != 2 || keys.Type.Kind != column.List || values.Type.Kind != column.List {
		return nil, nil
	}
	return typed(column.MapOf(keys.Type.Element(), values.Type.Element()), keys, values), checkSortable(keys.Type)
}

func mapKernel(*Expr) (kernel, error) {
	var keys, values elementReader
	var maker mapMaker
	return func(c *call) error {
		keyVector, valueVector := keys.read(c.args[0], c.nulls), values.read(c.args[1], c.nulls)
		for row := range c.rows {
			if keys.offsets[row+1] != values.offsets[row+1] {
				return c.fail(row, "needs as many values as keys")
			}
		}
		return maker.finish(c, keys.offsets, keyVector, valueVector)
	}, nil
}

func bindEntries(args []*Expr) (*Expr, error) {
	entry := args[0].Type.Element()
	if entry.Kind != column.Struct || len(entry.Fields()) != 2 {
		return nil, nil
	}
	t := column.MapOf(entry.Fields()[mapKey].Type, entry.Fields()[mapValue].Type)
	return typed(t, args...), checkSortable(column.ListOf(partOf(t, mapKey)))
}

func entriesKernel(*Expr) (kernel, error) {
	var reader elementReader
	var keys fieldReader
	var maker mapMaker
	return func(c *call) error {
		entries := reader.read(c.args[0], c.nulls)
		return maker.finish(c, reader.offsets, keys.read(entries, mapKey), entries.Children[mapValue])
	}, nil
}

// mapMaker makes a result of keys and values, once it has checked the keys.
type mapMaker struct {
	set      []uint32
	entries  column.Vector
	children []*column.Vector
}

func (m *mapMaker) finish(c *call, offsets []uint32, keys, values *column.Vector) error {
	m.entries.Type, m.entries.Len = c.out.Type.Element(), keys.Len
	m.entries.Children = append(m.entries.Children[:0], keys, values)
	isValid := true
	for row := range c.rows {
		from, to := offsets[row], offsets[row+1]
		if m.set = appendSet(m.set[:0], keys, from, to); len(m.set) == int(to-from) {
			continue
		}
		if err := c.fail(row, "has a key that is NULL, or the same key twice"); err != nil {
			return err
		}
		isValid = false
	}
	if isValid {
		m.children = append(m.children[:0], &m.entries)
		c.borrowNested(offsets, m.children)
		return nil
	}
	for row := range c.rows { // Not even the slot of a NULL may have a NULL key.
		if !c.isNull(row) {
			c.out.Children[0].AppendRange(&m.entries, int(offsets[row]), int(offsets[row+1]))
		}
		c.out.EndNested()
	}
	return nil
}

func bindLookUp(result func(value column.Type) column.Type) binder {
	return withMap(func(args []*Expr) (*Expr, error) {
		t, sought, err := soughtAmong(partOf(args[0].Type, mapKey), args[1])
		if err != nil {
			return nil, err
		}
		value := partOf(args[0].Type, mapValue)
		return typed(result(value), convert(args[0], column.MapOf(t, value)), sought), checkSortable(column.ListOf(t))
	})
}

// findKeys returns, in buffer's memory, the entry of each row's key or column.NoRow, and the entries' values.
func findKeys(c *call, buffer []uint32) ([]uint32, *column.Vector) {
	found, maps := column.Sized(buffer, c.rows), c.args[0].Lists()
	for row := range found {
		from, to := maps.Span(row)
		found[row] = search(maps.Elements.Children[mapKey], from, to, c.args[1], row)
	}
	return found, maps.Elements.Children[mapValue]
}

func mapValueKernel(*Expr) (kernel, error) {
	var found []uint32
	return func(c *call) error {
		var values *column.Vector
		found, values = findKeys(c, found)
		c.gather(values, found)
		return nil
	}, nil
}

func mapExtractKernel(*Expr) (kernel, error) {
	var found []uint32
	return func(c *call) error {
		var values *column.Vector
		found, values = findKeys(c, found)
		count := 0
		for _, entry := range found {
			count += int(bit(entry != column.NoRow))
			c.endList(count)
		}
		found = slices.DeleteFunc(found, func(at uint32) bool { return at == column.NoRow })
		c.out.Children[0].AppendRows(values, found)
		c.addNulls(c.args[0].Nulls)
		return nil
	}, nil
}
