package expr

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/text"
)

// partCast converts a child vector. It is compiled at its first use, as most kernels are made just to see that they
// exist.
type partCast struct {
	to    column.Type
	node  node
	input column.Batch
}

// apply converts in the manner of the cast that c is, so under TRY_CAST just the part that fails is NULL.
func (p *partCast) apply(c *call, v *column.Vector) (*column.Vector, error) {
	if p.node == nil {
		cast := Cast
		if c.expr.Op == opTryCast {
			cast = TryCast
		}
		e, err := cast(Column(1, v.Type), p.to)
		if err != nil {
			return nil, err
		}
		if p.node, err = compile(e, []ID{1}); err != nil {
			return nil, err
		}
	}
	p.input.Rows, p.input.Columns = v.Len, append(p.input.Columns[:0], v)
	converted, err := p.node.eval(&p.input)
	if err != nil {
		return nil, err
	}
	return converted.Flat(), nil
}

// sourceFields returns the field of one nested type that gives each of another's, or -1 for one that is NULL. It
// returns nil if the types are too unlike.
func sourceFields(from, to column.Type) []int {
	byPosition := from.Kind != column.Struct || from.IsRow() || to.IsRow()
	if from.Kind != to.Kind || from.Variant || to.Variant || byPosition && len(from.Fields()) != len(to.Fields()) {
		return nil
	}
	sources := make([]int, len(to.Fields()))
	for i, field := range to.Fields() {
		sources[i] = i
		if !byPosition {
			sources[i] = from.FieldIndex(field.Name)
		}
	}
	return sources
}

func everyPart(from, to column.Type, holds func(from, to column.Type) bool) bool {
	sources := sourceFields(from, to)
	for i, source := range sources {
		if source >= 0 && !holds(from.Fields()[source].Type, to.Fields()[i].Type) {
			return false
		}
	}
	return sources != nil
}

func alwaysCastsParts(from, to column.Type) bool { return everyPart(from, to, alwaysCasts) }

// nestedCast returns nil if there is no such cast.
func nestedCast(from, to column.Type) kernel {
	switch {
	case !everyPart(from, to, canCast):
		return nil
	case to.Kind == column.Struct:
		return structCast(sourceFields(from, to), to)
	}
	return listCast(to)
}

func structCast(sources []int, to column.Type) kernel {
	casts, readers := make([]partCast, len(sources)), make([]fieldReader, len(sources))
	fields := make([]*column.Vector, len(sources))
	return func(c *call) (err error) {
		for i, source := range sources {
			if source < 0 {
				fields[i] = c.out.Children[i]
				fields[i].AppendNulls(c.rows)
				continue
			}
			casts[i].to = to.Fields()[i].Type
			if fields[i], err = casts[i].apply(c, readers[i].read(c.args[0], source)); err != nil {
				return err
			}
		}
		c.borrowNested(nil, fields)
		return nil
	}
}

func listCast(to column.Type) kernel {
	var reader elementReader
	cast, children := partCast{to: to.Element()}, make([]*column.Vector, 1)
	return func(c *call) (err error) {
		if children[0], err = cast.apply(c, reader.read(c.args[0], c.nulls)); err != nil {
			return err
		}
		if to.Kind == column.Map && slices.Contains(children[0].Children[0].Nulls, true) {
			return withoutNullKeys(c, reader.offsets, children[0])
		}
		c.borrowNested(reader.offsets, children)
		return nil
	}
}

// withoutNullKeys gives maps, of which those with a key that didn't convert fail.
func withoutNullKeys(c *call, offsets []uint32, entries *column.Vector) error {
	for row := range c.rows {
		from, to := int(offsets[row]), int(offsets[row+1])
		if !slices.Contains(entries.Children[0].Nulls[from:to], true) {
			c.out.Children[0].AppendRange(entries, from, to)
		} else if err := c.fail(row, doesNotConvert); err != nil {
			return err
		}
		c.out.EndNested()
	}
	return nil
}

// splitter appends to a nested vector the parts that a text has, still as text. It appends nothing if it reports false.
type splitter func(c *call, dst *column.Vector, s []byte) bool

func textSplitter() splitter {
	var s text.Splitter
	return func(_ *call, dst *column.Vector, value []byte) bool { return s.Split(dst, value) }
}

// splitCast converts text to a nested type: it splits each value, and casts the parts, whose types textOf gives.
func splitCast(to column.Type, textOf func(part column.Type) column.Type, newSplitter func() splitter) kernel {
	parted := to.WithParts(func(_ int, part column.Type) column.Type { return textOf(part) })
	if to.Kind == column.Map {
		parted = column.MapOf(varchar, textOf(partOf(to, mapValue)))
	}
	if to.Variant || !canCast(parted, to) {
		return nil
	}
	split, parts, cast := newSplitter(), column.NewVector(parted), partCast{to: to}
	var maker mapMaker
	return func(c *call) error {
		parts.Reset()
		for row := range c.rows {
			if c.isNull(row) || !split(c, parts, c.bytes(0, row)) {
				if err := c.fail(row, doesNotConvert); err != nil {
					return err
				}
				parts.AppendNulls(1)
			}
		}
		v, err := cast.apply(c, parts)
		if err != nil {
			return err
		}
		if to.Kind != column.Map {
			c.borrow(v)
			return nil
		}
		c.addNulls(v.Nulls)
		return maker.finish(c, v.Offsets, v.Children[0].Children[mapKey], v.Children[0].Children[mapValue])
	}
}
