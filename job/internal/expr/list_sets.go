package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// listSetFunctions compare the elements of lists.
func listSetFunctions() map[string]function {
	ofTwo := func(all bool) function {
		return function{
			least: 2, most: 2, bind: bindTwoLists(true), kernel: overlapKernel(all), total: true, encoded: true,
		}
	}
	return map[string]function{
		"list_contains": {
			least: 2, most: 2, bind: bindSearch(boolean), kernel: always(listContains), total: true, encoded: true,
		},
		"list_position": {
			least: 2, most: 2, bind: bindSearch(integer), kernel: always(listPosition), total: true, encoded: true,
			seesNulls: true,
		},
		"list_sort": {least: 1, most: 3, bind: withList(bindReorder), kernel: sortKernel, total: true, encoded: true},
		"list_reverse_sort": {least: 1, most: 2, bind: func(args []*Expr) (*Expr, error) {
			return Call("list_sort", slices.Insert(args, 1, Literal("desc"))...)
		}},
		"list_distinct": {
			least: 1, most: 1, bind: withList(bindReorder), total: true, encoded: true,
			kernel: func(*Expr) (kernel, error) { return picking(appendDistinct), nil },
		},
		"list_unique": macro(1, func(x expansion, args []*Expr) *Expr {
			return x.cast(x.call("array_length", x.call("list_distinct", args...)), column.Uint64.Type())
		}),
		"list_intersect": {
			least: 2, most: 2, bind: bindTwoLists(false), kernel: intersectKernel, total: true, encoded: true,
		},
		"list_has_any": ofTwo(false),
		"list_has_all": ofTwo(true),
		"&&":           {syntax: true, least: 2, most: 2, bind: sameAs("list_has_any")},
		"@>":           {syntax: true, least: 2, most: 2, bind: sameAs("list_has_all")},
		"<@": {syntax: true, least: 2, most: 2, bind: func(args []*Expr) (*Expr, error) {
			return Call("list_has_all", args[1], args[0])
		}},
	}
}

func checkSortable(t column.Type) error {
	if !t.Sortable() {
		return fault.Invalidf("comparing the elements of a %s is not supported", t)
	}
	return nil
}

// soughtAmong returns the type in which a value is compared with some of another type, and the value in that.
func soughtAmong(t column.Type, value *Expr) (column.Type, *Expr, error) {
	united, err := Unify(Column(1, t), value)
	if err != nil {
		return t, nil, err
	}
	return united[0].Type, united[1], nil
}

func bindSearch(result column.Type) binder {
	return withList(func(args []*Expr) (*Expr, error) {
		t, sought, err := soughtAmong(args[0].Type.Element(), args[1])
		if err != nil {
			return nil, err
		}
		return typed(result, convert(args[0], column.ListOf(t)), sought), checkSortable(column.ListOf(t))
	})
}

func bindContainsPart(args []*Expr) (*Expr, error) {
	switch args[0].Type.Kind {
	case column.List:
		return Call("list_contains", args...)
	case column.Map:
		return Call("map_contains", args...)
	}
	return nil, nil
}

// search returns the first of some rows of a vector that equals a row of another, or column.NoRow.
func search(among *column.Vector, from, to uint32, sought *column.Vector, row int) uint32 {
	for at := from; at < to; at++ {
		if column.Equal(among, int(at), sought, row) {
			return at
		}
	}
	return column.NoRow
}

func listContains(c *call) error {
	out, lists := results[bool](c), c.args[0].Lists()
	for row := range out {
		from, to := lists.Span(row)
		out[row] = search(lists.Elements, from, to, c.args[1], row) != column.NoRow
	}
	return nil
}

func listPosition(c *call) error {
	lists := c.args[0].Lists()
	return eachRow(c, yieldsNull, func(row int) (int32, bool) {
		from, to := lists.Span(row)
		at := search(lists.Elements, from, to, c.args[1], row)
		return int32(at-from) + 1, at != column.NoRow
	})
}

func bindReorder(args []*Expr) (*Expr, error) {
	return typed(args[0].Type, args...), checkSortable(args[0].Type)
}

func sortKernel(e *Expr) (kernel, error) {
	var chosen [2]bool
	for i, arg := range e.Args[1:] {
		choices := [][]string{{"ASC", "DESC"}, {"NULLS LAST", "NULLS FIRST"}}[i]
		word, err := setting(arg, "the order of list_sort")
		choice := slices.Index(choices, strings.ToUpper(word))
		if err != nil || choice < 0 {
			return nil, fault.Invalidf("argument %d of list_sort must be '%s' or '%s'", i+2, choices[0], choices[1])
		}
		chosen[i] = choice == 1
	}
	descending, nullsFirst := chosen[0], chosen[1]
	return picking(func(_ *call, lists *column.Lists, picks []uint32, row int) []uint32 {
		start, v := len(picks), lists.Elements
		for at, to := lists.Span(row); at < to; at++ {
			picks = append(picks, at)
		}
		slices.SortFunc(picks[start:], func(a, b uint32) int {
			hasNull := v.IsNull(int(a)) || v.IsNull(int(b))
			if hasNull && nullsFirst || !hasNull && descending {
				a, b = b, a
			}
			return column.CompareRows(v, int(a), v, int(b))
		})
		return picks
	}), nil
}

// appendSet appends the first of each value among some rows, but for NULL, in the order of the values.
func appendSet(set []uint32, v *column.Vector, from, to uint32) []uint32 {
	start := len(set)
	for at := from; at < to; at++ {
		if !v.IsNull(int(at)) {
			set = append(set, at)
		}
	}
	added := set[start:]
	slices.SortFunc(added, func(a, b uint32) int {
		return cmp.Or(column.CompareRows(v, int(a), v, int(b)), cmp.Compare(a, b))
	})
	added = slices.CompactFunc(added, func(a, b uint32) bool { return column.Equal(v, int(a), v, int(b)) })
	return set[:start+len(added)]
}

func appendDistinct(_ *call, lists *column.Lists, picks []uint32, row int) []uint32 {
	start := len(picks)
	from, to := lists.Span(row)
	picks = appendSet(picks, lists.Elements, from, to)
	slices.Sort(picks[start:])
	return picks
}

// elementSet holds the values of one list.
type elementSet struct {
	elements *column.Vector
	rows     []uint32
}

func (s *elementSet) load(v *column.Vector, row int) {
	lists := v.Lists()
	from, to := lists.Span(row)
	s.elements, s.rows = lists.Elements, appendSet(s.rows[:0], lists.Elements, from, to)
}

func (s *elementSet) has(v *column.Vector, row uint32) bool {
	_, found := slices.BinarySearchFunc(s.rows, row, func(member, row uint32) int {
		return column.CompareRows(s.elements, int(member), v, int(row))
	})
	return found
}

func bindTwoLists(isTest bool) binder {
	return func(args []*Expr) (*Expr, error) {
		e, err := bindLists(args)
		if err != nil {
			return nil, err
		}
		if err = checkSortable(e.Type); isTest {
			e.Type = boolean
		}
		return e, err
	}
}

// overlapKernel tells whether the first list has any, or all, of the second's elements that are not NULL.
func overlapKernel(all bool) func(*Expr) (kernel, error) {
	return func(*Expr) (kernel, error) {
		var set elementSet
		return func(c *call) error {
			sought := c.args[1].Lists()
			return eachRow(c, yieldsNull, func(row int) (bool, bool) {
				set.load(c.args[0], row)
				for at, to := sought.Span(row); at < to; at++ {
					if !sought.Elements.IsNull(int(at)) && set.has(sought.Elements, at) != all {
						return !all, true
					}
				}
				return all, true
			})
		}, nil
	}
}

func intersectKernel(*Expr) (kernel, error) {
	var set elementSet
	return picking(func(c *call, lists *column.Lists, picks []uint32, row int) []uint32 {
		start := len(picks)
		set.load(c.args[1], row)
		picks = appendDistinct(c, lists, picks, row)
		kept := slices.DeleteFunc(picks[start:], func(at uint32) bool { return !set.has(lists.Elements, at) })
		return picks[:start+len(kept)]
	}), nil
}
