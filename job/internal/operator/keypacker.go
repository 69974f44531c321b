package operator

import (
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

const codeBits = 24

// packer makes one value of a row's keys, so that a table too large for the cache has one miss for them, and not one or
// two for each. Keys that are equal may pack differently, as the two zeros do, so only a combiner can use it.
type packer interface {
	newIndex() *keyIndex
	// pack returns a batch of one column, or nil if packing is no longer possible or of use. Like unpack's, its
	// result is valid until the next call.
	pack(keys *column.Batch) *column.Batch
	unpack(packed *column.Vector) *column.Batch
	// widest returns a size that no row of unpacked keys exceeds.
	widest() int
}

// packedType stands for any 16 bytes.
var packedType = column.DecimalType(column.MaxPrecision, 0)

// keyPacker packs any values of its types, into 16 bytes.
type keyPacker struct {
	fields   []packedField
	coder    valueCoder
	packed   *column.Batch
	unpacked *column.Batch
	codes    []uint32
}

type packedField struct {
	value, null bitField
	coded       *codedValues // if they vary in length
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
			f.value, f.coded = place(codeBits), newCodedValues(t)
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

func (*keyPacker) newIndex() *keyIndex { return newKeyIndex([]column.Type{packedType}) }

func (p *keyPacker) pack(keys *column.Batch) *column.Batch {
	p.packed.Rows = keys.Rows
	words := column.Resize[uint64](p.packed.Columns[0], keys.Rows)
	clear(words)
	for i, f := range p.fields {
		v := keys.Columns[i]
		if f.coded != nil {
			putField(words, f.value, p.coder.number(f.coded, v))
			if f.coded.isLarge() {
				return nil
			}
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

func (p *keyPacker) widest() int {
	size := packedType.Width()
	for _, f := range p.fields {
		size += f.coded.widest()
	}
	return size
}
