package operator

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	codeBits = 24
	// mostCodedBytes keeps the distinct values of a column within the cache, and their count within codeBits.
	mostCodedBytes = 512 << 10
)

// packedType stands for any 16 bytes.
var packedType = column.DecimalType(column.MaxPrecision, 0)

// keyPacker makes one value of a row's keys, so that a table too large for the cache has one miss for them, and not
// one or two for each. Keys that are equal may pack differently, as the two zeros do, so only a combiner can use it.
type keyPacker struct {
	fields   []packedField
	lookup   lookup
	packed   *column.Batch
	unpacked *column.Batch
	one      column.Batch
	codes    []uint32
}

type packedField struct {
	value, null bitField
	coded       *keyIndex // numbers the values, if they vary in length

	source  *column.Dictionary
	ofEntry []uint32 // the numbers of its values
}

// bitField is a place in two words.
type bitField struct{ word, shift, bits int }

// newKeyPacker returns nil if there is nothing to gain, or if the keys don't fit.
func newKeyPacker(types []column.Type) *keyPacker {
	p := &keyPacker{packed: column.NewBatch([]column.Type{packedType}), unpacked: column.NewBatch(types)}
	var used [2]int
	fits := len(types) > 1
	place := func(bits int) bitField {
		word := slices.IndexFunc(used[:], func(taken int) bool { return taken+bits <= 64 })
		if word < 0 {
			word, fits = 0, false
		}
		used[word] += bits
		return bitField{word, used[word] - bits, bits}
	}
	p.fields = make([]packedField, len(types))
	for i, t := range types {
		if t.Width() == 8 { // first, while a whole word is free
			p.fields[i].value = place(64)
		}
	}
	for i, t := range types {
		switch f := &p.fields[i]; t.Width() {
		case 0:
			f.value, f.coded = place(codeBits), newKeyIndex(types[i:i+1])
		case 8:
			f.null = place(1)
		default:
			f.value, f.null = place(8*t.Width()), place(1)
		}
	}
	if !fits {
		return nil
	}
	return p
}

// outgrown reports whether a column has too many distinct values for packing to pay.
func (p *keyPacker) outgrown() bool {
	return slices.ContainsFunc(p.fields, func(f packedField) bool {
		return f.coded != nil && f.coded.keys.Size() > mostCodedBytes
	})
}

// pack returns a batch of one column, valid until the next call.
func (p *keyPacker) pack(keys *column.Batch) *column.Batch {
	p.packed.Rows = keys.Rows
	words := column.Resize[uint64](p.packed.Columns[0], keys.Rows)
	clear(words)
	for i, f := range p.fields {
		v := keys.Columns[i]
		if f.coded != nil {
			putField(words, f.value, p.number(&p.fields[i], v))
			continue
		}
		switch v = v.Flat(); v.Type.Width() {
		case 1:
			putField(words, f.value, column.Values[uint8](v))
		case 2:
			putField(words, f.value, column.Values[uint16](v))
		case 4:
			putField(words, f.value, column.Values[uint32](v))
		default:
			putField(words, f.value, column.Values[uint64](v))
		}
		for row, null := range v.Nulls {
			if null {
				words[2*row+f.value.word] &^= (1<<f.value.bits - 1) << f.value.shift
				words[2*row+f.null.word] |= 1 << f.null.shift
			}
		}
	}
	return p.packed
}

// number returns that of each row's value. It looks the entries of a small dictionary up only once.
func (p *keyPacker) number(f *packedField, v *column.Vector) []uint32 {
	insert := func(values *column.Vector) []uint32 {
		p.one.Rows, p.one.Columns = values.Len, append(p.one.Columns[:0], values)
		return p.lookup.insert(f.coded, &p.one)
	}
	d := v.Dictionary()
	if d == nil || d != f.source && (d.Values.Len > 2*v.Len || d.Values.Size() > mostCodedBytes/2) {
		return insert(v.Flat())
	}
	if d != f.source {
		null := column.NewVector(v.Type)
		null.AppendNulls(1)
		f.source, f.ofEntry = d, append(f.ofEntry[:0], insert(d.Values)...)
		f.ofEntry = append(f.ofEntry, insert(null)...)
	}
	p.codes = column.Sized(p.codes, v.Len)
	for row, index := range v.Indices() {
		p.codes[row] = f.ofEntry[index]
	}
	for row, null := range v.Nulls {
		if null {
			p.codes[row] = f.ofEntry[d.Values.Len]
		}
	}
	return p.codes
}

// unpack returns the keys, valid until the next call.
func (p *keyPacker) unpack(packed *column.Vector) *column.Batch {
	words := column.Values[uint64](packed)
	for i, f := range p.fields {
		v := p.unpacked.Columns[i]
		switch v.Type.Width() {
		case 0:
			p.codes = column.Sized(p.codes, packed.Len)
			getField(p.codes, words, f.value)
			v.Gather(f.coded.keys.Columns[0], p.codes)
			continue
		case 1:
			getField(column.Resize[uint8](v, packed.Len), words, f.value)
		case 2:
			getField(column.Resize[uint16](v, packed.Len), words, f.value)
		case 4:
			getField(column.Resize[uint32](v, packed.Len), words, f.value)
		default:
			getField(column.Resize[uint64](v, packed.Len), words, f.value)
		}
		getField(column.Cast[uint8](v.NullFlags()), words, f.null)
		if !slices.Contains(v.Nulls, true) {
			v.Nulls = v.Nulls[:0]
		}
	}
	p.unpacked.Rows = packed.Len
	return p.unpacked
}

func putField[T uint8 | uint16 | uint32 | uint64](words []uint64, f bitField, values []T) {
	for row, value := range values {
		words[2*row+f.word] |= uint64(value) << (f.shift & 63)
	}
}

func getField[T uint8 | uint16 | uint32 | uint64](values []T, words []uint64, f bitField) {
	mask := uint64(1)<<f.bits - 1
	for row := range values {
		values[row] = T(words[2*row+f.word] >> (f.shift & 63) & mask)
	}
}

// widest returns a size that no row of unpacked keys exceeds.
func (p *keyPacker) widest() int {
	size := packedType.Width()
	for _, f := range p.fields {
		if f.coded != nil {
			size += f.coded.keys.WidestRow()
		}
	}
	return size
}
