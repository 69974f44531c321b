package sql

import (
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/expr"
	"github.com/tenon/tenon/job/internal/logical"
)

// orderKey is a bound term of ORDER BY.
type orderKey struct {
	at    int
	value *expr.Expr
	order column.Order
}

func (d direction) order() column.Order {
	return column.Order{Descending: fold(d.Way) == "desc", NullsFirst: fold(d.Nulls) == "first"}
}

func (k *block) orderKeys(by *orderBy, c clause) []orderKey {
	if by == nil {
		return nil
	}
	var keys []orderKey
	if by.All != nil {
		for _, it := range k.items {
			keys = append(keys, orderKey{by.Pos.Offset, it.value, by.All.order()})
		}
	}
	for _, written := range by.Keys {
		t := written.Value.term
		key := orderKey{at: t.at, order: written.Direction.order()}
		if i := k.orderedItem(t); i >= 0 {
			key.value = k.items[i].value
		} else {
			key.value = c.bind(t)
		}
		keys = append(keys, key)
	}
	return keys
}

// orderedItem returns the item that a term of ORDER BY picks by its place or its name, or -1.
func (k *block) orderedItem(t *term) int {
	if i := k.ordinal("ORDER BY", t); i >= 0 {
		return i
	}
	if t.form == formString || t.form == formParam {
		panic(refuse(t.at, "ORDER BY a constant has no effect; a column's name goes in double quotes, or in none"))
	}
	k.search(t.at, len(k.items)*(1+len(k.otherNames)))
	if k.otherNames != nil {
		name := t.name
		if t.form != formColumn {
			name = k.spell(t)
		}
		for _, names := range k.otherNames {
			if i := slices.IndexFunc(names, func(n string) bool { return sameName(n, name) }); i >= 0 {
				return i
			}
		}
	}
	if i := k.alias(t, len(k.items)); i >= 0 || t.form != formColumn || t.table != "" {
		return i
	}
	found := -1
	for i, it := range k.items {
		if sameName(it.name, t.name) {
			if found >= 0 && !it.value.Equal(k.items[found].value) {
				return -1
			}
			found = i
		}
	}
	return found
}

// ordinal returns the item that a whole number stands for, or -1 if t is anything else.
func (k *block) ordinal(clause string, t *term) int {
	place, err := strconv.ParseInt(t.name, 10, 64)
	if t.form != formNumber || err != nil {
		return -1
	}
	if place < 1 || place > int64(len(k.items)) {
		panic(refuse(t.at, "%s %d is out of range: the columns are numbered 1 to %d", clause, place, len(k.items)))
	}
	return int(place) - 1
}

// sortable returns a value of a key's type that sorts as e does.
func (b *binder) sortable(at int, use string, e *expr.Expr) *expr.Expr {
	if e.Type.Kind == column.Interval {
		return b.call(at, expr.OpDuration, e)
	}
	checkKey(at, use, e)
	b.checkOrder(at, e)
	return e
}

// sortKeys turns the keys into columns, and drops those that repeat an earlier one.
func (b *binder) sortKeys(computed *extension, keys []orderKey) []logical.SortKey {
	var sorted []logical.SortKey
	for _, key := range keys {
		c := computed.add(b, key.at, b.sortable(key.at, "ORDER BY", key.value))
		b.search(key.at, len(sorted))
		if !slices.ContainsFunc(sorted, func(earlier logical.SortKey) bool { return earlier.Column == c }) {
			sorted = append(sorted, logical.SortKey{Column: c, Order: key.order})
		}
	}
	return sorted
}

// limits returns the values of LIMIT, or -1, and of OFFSET.
func (b *binder) limits(limits []*limit) (count, offset int64) {
	const most = 1 << 61 // more than any table has, and safe to add
	count = -1
	for _, l := range limits {
		if l.Value == nil {
			continue
		}
		name, target := "LIMIT", &count
		if l.Offset {
			name, target = "OFFSET", &offset
		}
		t := l.Value.term
		value, given := b.integer(t.at, name,
			clause{block: &block{binder: b}, name: name, subqueries: new(attachments)}.bind(t))
		if value < 0 {
			panic(refuse(t.at, "%s can't be negative", name))
		}
		if given {
			*target = min(value, most)
		}
	}
	return count, offset
}
