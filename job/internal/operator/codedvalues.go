package operator

import "github.com/tenon/tenon/job/internal/column"

// mostCodedBytes keeps the distinct values of a column within the cache, and their count within codeBits.
const mostCodedBytes = 512 << 10

// codedValues numbers the values of one key, for a packer. Its methods take nil for a key that is not numbered.
type codedValues struct {
	*keyIndex
	source  *column.Dictionary
	ofEntry []uint32 // the numbers of its values, and then that of NULL
}

func newCodedValues(t column.Type) *codedValues {
	return &codedValues{keyIndex: newKeyIndex([]column.Type{t})}
}

func (c *codedValues) isLarge() bool { return c != nil && c.keys.Size() > mostCodedBytes }

func (c *codedValues) widest() int {
	if c == nil {
		return 0
	}
	return c.keys.WidestRow()
}

// valueCoder is the scratch memory for using codedValues.
type valueCoder struct {
	lookup  lookup
	one     column.Batch
	numbers []uint32
}

// number returns that of each row's value. It looks the entries of a small dictionary up only once.
func (n *valueCoder) number(c *codedValues, v *column.Vector) []uint32 {
	insert := func(values *column.Vector) []uint32 {
		n.one.Rows, n.one.Columns = values.Len, append(n.one.Columns[:0], values)
		return n.lookup.insert(c.keyIndex, &n.one)
	}
	d := v.Dictionary()
	if d == nil || d != c.source && (d.Values.Len > 2*v.Len || d.Values.Size() > mostCodedBytes/2) {
		return insert(v.Flat())
	}
	if d != c.source {
		null := column.NewVector(v.Type)
		null.AppendNulls(1)
		c.source, c.ofEntry = d, append(c.ofEntry[:0], insert(d.Values)...)
		c.ofEntry = append(c.ofEntry, insert(null)...)
	}
	n.numbers = column.Sized(n.numbers, v.Len)
	for row, index := range v.Indices() {
		n.numbers[row] = c.ofEntry[index]
	}
	for row, null := range v.Nulls {
		if null {
			n.numbers[row] = c.ofEntry[d.Values.Len]
		}
	}
	return n.numbers
}
