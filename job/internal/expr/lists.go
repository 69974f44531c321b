package expr

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	opList      = "list_value"
	opElement   = "list_extract"
	opJoinLists = "join_lists" // the operator ||, for which a NULL is not an empty list
)

func listFunctions() map[string]function {
	return map[string]function{
		opList: {most: many, bind: bindList, kernel: listKernel, seesNulls: true, total: true, encoded: true},
		"array_length": {
			least: 1, most: 1, bind: ofList(bigint), kernel: always(countElements), total: true, encoded: true,
		},
		opElement:    {least: 2, most: 2, bind: bindSubscript, kernel: elementKernel, total: true, encoded: true},
		"list_slice": {least: 3, most: 4, bind: bindSlice, kernel: sliceKernel, encoded: true},
		"list_reverse": macro(1, func(x expansion, args []*Expr) *Expr {
			return x.call("list_slice", asList(args[0]), OpenEnd(), OpenEnd(), constantOf(bigint, int64(-1)))
		}),
		"list_concat": {
			least: 1, most: many, bind: bindLists, kernel: always(concatLists), seesNulls: true, encoded: true,
		},
		opJoinLists: {
			syntax: true, lowered: true, least: 2, most: 2, bind: bindLists, kernel: always(concatLists), encoded: true,
		},
		"list_append": macro(2, func(x expansion, args []*Expr) *Expr {
			return x.call("list_concat", args[0], x.call(opList, args[1]))
		}),
		"list_prepend": macro(2, func(x expansion, args []*Expr) *Expr {
			return x.call("list_concat", x.call(opList, args[0]), args[1])
		}),
		"flatten":         {least: 1, most: 1, bind: bindFlatten, kernel: always(flatten), total: true, encoded: true},
		"range":           {least: 1, most: 3, bind: bindSeries, kernel: always(series(false))},
		"generate_series": {least: 1, most: 3, bind: bindSeries, kernel: always(series(true))},
	}
}

// asList takes a bare NULL for a list.
func asList(e *Expr) *Expr {
	if e.Type.Kind == column.Null {
		return NullOf(column.ListOf(e.Type))
	}
	return e
}

// withList binds a function whose first argument is a list.
func withList(bind binder) binder {
	return func(args []*Expr) (*Expr, error) {
		if args[0] = asList(args[0]); args[0].Type.Kind != column.List {
			return nil, nil
		}
		return bind(args)
	}
}

func ofList(result column.Type) binder {
	return withList(func(args []*Expr) (*Expr, error) { return typed(result, args...), nil })
}

// endList ends a row of a result whose elements are added later. end is how many there will then be.
func (c *call) endList(end int) {
	c.out.Offsets = append(c.out.Offsets, uint32(end))
	c.out.Len++
}

// picking makes a kernel whose lists have some of the elements of its first argument's. pick appends those of one row
// that is not NULL.
func picking(pick func(c *call, lists *column.Lists, picks []uint32, row int) []uint32) kernel {
	var picks []uint32
	var lists column.Lists
	return func(c *call) error {
		lists, picks = c.args[0].Lists(), picks[:0]
		for row := range c.rows {
			if !c.isNull(row) {
				picks = pick(c, &lists, picks, row)
			}
			c.endList(len(picks))
		}
		c.out.Children[0].AppendRows(lists.Elements, picks)
		return nil
	}
}

func bindList(args []*Expr) (*Expr, error) {
	if len(args) == 0 {
		return typed(column.ListOf(column.Null.Type())), nil
	}
	args, err := Unify(args...)
	if err != nil {
		return nil, err
	}
	return typed(column.ListOf(args[0].Type), args...), nil
}

func listKernel(e *Expr) (kernel, error) {
	pile := column.NewVector(e.Type.Element())
	var places []uint32
	return func(c *call) error {
		places = places[:0]
		for row := range c.rows {
			for i := range c.args {
				places = append(places, uint32(i*c.rows+row))
			}
			c.endList(len(places))
		}
		if len(c.args) == 1 {
			c.out.Children[0].AppendRange(c.args[0], 0, c.rows)
			return nil
		}
		pile.Reset()
		for _, arg := range c.args {
			pile.AppendRange(arg, 0, c.rows)
		}
		c.out.Children[0].AppendRows(pile, places)
		return nil
	}, nil
}

func countElements(c *call) error {
	out, lists := results[int64](c), c.args[0].Lists()
	for row := range out {
		from, to := lists.Span(row)
		out[row] = int64(to - from)
	}
	return nil
}

// bindSubscript binds x[key] for any x.
func bindSubscript(args []*Expr) (*Expr, error) {
	switch t := args[0].Type; {
	case t.Kind == column.Null:
		return Null(), nil
	case t.Kind == column.Struct:
		return Call(opField, args...)
	case t.Kind == column.Map:
		return Call("map_extract_value", args...)
	case t == jsonText:
		return Call("json_extract", args...)
	case !accepts(bigint, args[1]):
		return nil, nil
	case t == varchar:
		return Call("list_slice", args[0], args[1], args[1])
	case t.Kind == column.List:
		return typed(t.Element(), args[0], convert(args[1], bigint)), nil
	}
	return nil, nil
}

func elementKernel(*Expr) (kernel, error) {
	var picks []uint32
	return func(c *call) error {
		picks = column.Sized(picks, c.rows)
		lists := c.args[0].Lists()
		for row, index := range argument[int64](c, 1) {
			from, to := lists.Span(row)
			if index < 0 {
				index += int64(to-from) + 1
			}
			picks[row] = column.NoRow
			if index > 0 && index <= int64(to-from) && !c.isNull(row) {
				picks[row] = from + uint32(index-1)
			}
		}
		c.gather(lists.Elements, picks)
		return nil
	}, nil
}

const openEnd = math.MinInt64

// OpenEnd stands for a bound that a slice leaves out, as in x[2:].
func OpenEnd() *Expr { return constantOf(bigint, int64(openEnd)) }

func bindSlice(args []*Expr) (*Expr, error) {
	t := args[0].Type
	switch {
	case t.Kind == column.Null:
		return Null(), nil
	case t.Kind == column.Text && len(args) == 3:
		t = varchar
	case t.Kind != column.List:
		return nil, nil
	}
	return signature(args, t, t, bigint), nil
}

// sliceBounds returns the positions [from, to) of the items first to last, which count from 1, or from the end if
// they are negative.
func sliceBounds(first, last int64, count int) (from, to int) {
	n := int64(count)
	if first < 0 {
		first += n + 1
	}
	if last == openEnd {
		last = n
	} else if last < 0 {
		last += n + 1
	}
	from = int(min(max(first, 1)-1, n))
	return from, max(int(min(last, n)), from)
}

func sliceKernel(e *Expr) (kernel, error) {
	if e.Type == varchar {
		return sliceText, nil
	}
	slice := picking(appendSlice)
	return func(c *call) error {
		for row := 0; len(c.args) > 3 && row < c.rows; row++ {
			if c.integer(3, row) == 0 && !c.isNull(row) {
				return c.fail(row, "has a step of 0")
			}
		}
		return slice(c)
	}, nil
}

func sliceText(c *call) error {
	return eachText(c, yieldsNull, func(dst []byte, row int) ([]byte, bool) {
		s := c.args[0].Raw(row)
		from, to := sliceBounds(c.integer(1, row), c.integer(2, row), charCount(s))
		return append(dst, firstChars(afterChars(s, from), to-from)...), true
	})
}

func appendSlice(c *call, lists *column.Lists, picks []uint32, row int) []uint32 {
	start, end := lists.Span(row)
	first, last, step := c.integer(1, row), c.integer(2, row), 1
	if len(c.args) > 3 {
		step = c.count(3, row)
	}
	if step < 0 {
		first, last = last, first
	}
	from, to := sliceBounds(first, last, int(end-start))
	at := from
	if step < 0 {
		at = to - 1
	}
	for ; from <= at && at < to; at += step {
		picks = append(picks, start+uint32(at))
	}
	return picks
}

// bindLists gives lists one type, which is the result's.
func bindLists(args []*Expr) (*Expr, error) {
	args[0] = asList(args[0])
	if !every(args, func(e *Expr) bool { return asList(e).Type.Kind == column.List }) {
		return nil, mismatchf("a list can be combined only with other lists; add a CAST")
	}
	return bindAlike(args)
}

func concatLists(c *call) error {
	for row := range c.rows {
		for i := 0; i < len(c.args) && !c.isNull(row); i++ {
			lists := c.args[i].Lists()
			from, to := lists.Span(row)
			c.out.Children[0].AppendRange(lists.Elements, int(from), int(to))
		}
		c.out.EndNested()
	}
	return nil
}

func bindFlatten(args []*Expr) (*Expr, error) {
	list := asList(args[0])
	if list.Type.Kind == column.List && list.Type.Element().Kind == column.Null {
		list = convert(list, column.ListOf(list.Type))
	}
	if list.Type.Kind != column.List || list.Type.Element().Kind != column.List {
		return nil, nil
	}
	return typed(list.Type.Element(), list), nil
}

func flatten(c *call) error {
	outer := c.args[0].Lists()
	inner := outer.Elements.Lists()
	for row := range c.rows {
		for at, end := outer.Span(row); at < end; at++ {
			from, to := inner.Span(int(at))
			c.out.Children[0].AppendRange(inner.Elements, int(from), int(to))
		}
		c.out.EndNested()
	}
	return nil
}

func bindSeries(args []*Expr) (*Expr, error) {
	if len(args) == 1 {
		args = []*Expr{constantOf(bigint, int64(0)), args[0]}
	}
	if len(args) == 2 {
		args = append(args, constantOf(bigint, int64(1)))
	}
	return signature(args, column.ListOf(bigint), bigint), nil
}

// series makes lists of whole numbers, which reach their end only if it is closed.
func series(closed bool) kernel {
	return func(c *call) error {
		numbers := c.out.Children[0]
		for row := range c.rows {
			start, step := c.integer(0, row), c.integer(2, row)
			count := seriesLength(start, c.integer(1, row), step, closed)
			if c.isNull(row) {
				count = 0
			}
			if count > uint64(maxGrowth/8-numbers.Len) {
				return c.fail(row, tooManyParts)
			}
			values := column.Extend[int64](numbers, int(count))
			for i := range values {
				values[i] = start + int64(i)*step
			}
			c.out.EndNested()
		}
		return nil
	}
}

func seriesLength(start, end, step int64, closed bool) uint64 {
	distance, stride := uint64(end-start), uint64(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	switch {
	case step == 0, start == end && !closed, start != end && (start < end) != (step > 0):
		return 0
	case !closed:
		distance--
	}
	return min(distance/stride, math.MaxInt64) + 1
}
