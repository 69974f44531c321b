package expr

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

// longList is the number of constants from which a hash set beats comparing with each.
const longList = 6

func bindIn(args []*Expr) (*Expr, error) {
	if len(args) == 2 {
		return Call(OpEqual, args...)
	}
	e, err := bindCompared(args, true)
	if err != nil || len(args) <= leastPacked || e.Args[0].Type.Kind.IsNested() {
		return e, err
	}
	packed, err := packIn(e.Args[0], e.Args[1:])
	return cmp.Or(packed, e), err
}

func compileIn(e *Expr, layout []ID) (node, error) {
	t := e.Args[0].Type
	operands, constants := []*Expr{e.Args[0]}, column.NewVector(t)
	listsNull := slices.ContainsFunc(e.Args[1:], (*Expr).isNull)
	for _, item := range e.Args[1:] {
		switch {
		case item.isNull():
		case item.isConstant() && len(e.Args) > longList && !t.Kind.IsNested():
			constants.AppendScalar(item.Value, 1)
		default:
			operands = append(operands, item)
		}
	}
	lookUp, equal := newSet(constants), comparator(t, comparison{})
	var matches []bool
	return newCall(e, operands, layout, func(c *call) error {
		found, value := results[bool](c), c.args[0]
		lookUp(found, value)
		matches = column.Sized(matches, c.rows)
		for _, item := range c.args[1:] {
			equal(matches, value, item)
			for row, null := range item.Nulls {
				matches[row] = matches[row] && !null
			}
			for row, match := range flags(matches) {
				flags(found)[row] |= match
			}
			c.addNulls(item.Nulls)
		}
		if listsNull || len(c.nulls) > 0 {
			for row, null := range c.nullFlags() {
				c.nulls[row] = (null || listsNull) && !found[row]
			}
		}
		c.addNulls(value.Nulls)
		return nil
	})
}

// newSet returns a function that tells which of a vector's values are among the members.
func newSet(members *column.Vector) func(found []bool, v *column.Vector) {
	if members.Len == 0 {
		return func(found []bool, _ *column.Vector) { clear(found) }
	}
	if members.Type.Width() == 0 {
		return newTextSet(members)
	}
	if hasWordOrder(members.Type) {
		if lookUp := newDenseSet(members); lookUp != nil {
			return lookUp
		}
	}
	var buffer wideBuffer
	set := newKeySet(buffer.keys(members))
	return func(found []bool, v *column.Vector) {
		for row, key := range buffer.keys(v) {
			found[row] = set.filled[set.slot(key)]
		}
	}
}

// newDenseSet has a bit for each number between the least member and the greatest. It returns nil if they are too many.
func newDenseSet(members *column.Vector) func(found []bool, v *column.Vector) {
	const bitsPerMember = 1024
	var buffer wideBuffer
	values := buffer.asWords(members)
	least := slices.Min(values)
	span := uint64(slices.Max(values) - least)
	if span > uint64(min(bitsPerMember*members.Len, 1<<24)) {
		return nil
	}
	set := make(rowSet, blocksOf(int(span)+1))
	for _, value := range values {
		set[(value-least)/blockRows] |= 1 << ((value - least) % blockRows)
	}
	return func(found []bool, v *column.Vector) {
		out := flags(found)
		for row, value := range buffer.asWords(v) {
			distance := uint64(value - least)
			out[row] = uint8(set.has(uint32(distance&allOnesIf(distance <= span)))) & bit(distance <= span)
		}
	}
}

// keySet is an open hash table, sparse enough that most searches end at their first slot.
type keySet struct {
	keys   []int128
	filled []bool
}

func newKeySet(keys []int128) *keySet {
	const leastSlots = 256
	slots := max(4<<bits.Len(uint(len(keys))), leastSlots)
	s := &keySet{keys: make([]int128, slots), filled: make([]bool, slots)}
	for _, key := range keys {
		slot := s.slot(key)
		s.keys[slot], s.filled[slot] = key, true
	}
	return s
}

// slot returns where a key is, or would go.
func (s *keySet) slot(key int128) uint64 {
	for hash := column.Mix(key.Lo, uint64(key.Hi)); ; hash++ {
		slot := hash & uint64(len(s.keys)-1)
		if bit(s.filled[slot])&bit((s.keys[slot].Lo^key.Lo)|uint64(s.keys[slot].Hi^key.Hi) != 0) == 0 {
			return slot
		}
	}
}
