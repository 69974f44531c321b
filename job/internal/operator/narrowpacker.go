package operator

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

// narrowPacker makes one code of 32 bits of a row's keys, as long as they stay near those that it was made from.
type narrowPacker struct {
	fields []narrowField
	codes  uint64 // how many there are

	packed, unpacked *column.Batch
	coder            valueCoder
	buffers          SetBuffers
	digits, rest     []uint32
}

var codeTypes = []column.Type{column.Uint32.Type()}

// narrowField is a digit of the code. Of an integer, that is its distance from least, or for NULL, the last.
type narrowField struct {
	least         int64
	radix, weight uint64
	coded         *codedValues // numbers any other values
}

// newNarrowPacker allows for so large a share of further values, or returns nil if the codes would be too many.
func newNarrowPacker(keys *column.Batch, margin float64) *narrowPacker {
	p := &narrowPacker{codes: 1, packed: column.NewBatch(codeTypes), unpacked: new(column.Batch)}
	for _, v := range keys.Columns {
		f, width := narrowField{weight: p.codes}, v.Type.Width()
		var values float64
		if (width == 4 || width == 8) && !v.Type.Kind.IsFloat() && !v.Type.Kind.IsUnsigned() {
			bounds := Bounds{Least: math.MaxInt64, Greatest: math.MinInt64}
			bounds.widen(v)
			values = max(float64(bounds.Greatest)-float64(bounds.Least), 0) + 1
			f.least = bounds.Least - int64(min(values*margin, math.MaxUint32)/2)
		} else {
			f.coded = newCodedValues(v.Type)
			for from := 0; from < v.Len && !f.coded.isLarge(); from += column.BatchRows {
				p.coder.number(f.coded, new(v.View(from, min(from+column.BatchRows, v.Len))))
			}
			values = float64(f.coded.keys.Rows)
		}
		const nullAndSpare = 4
		radix := values*(1+margin) + nullAndSpare
		if radix*float64(p.codes) > math.MaxUint32 || f.coded.isLarge() {
			return nil
		}
		f.radix = uint64(radix)
		p.fields, p.codes = append(p.fields, f), p.codes*f.radix
		p.unpacked.Columns = append(p.unpacked.Columns, column.NewVector(v.Type))
	}
	return p
}

func (p *narrowPacker) newIndex() *keyIndex {
	x := newKeyIndex(codeTypes)
	x.codes = p.codes
	return x
}

func (p *narrowPacker) pack(keys *column.Batch) *column.Batch {
	p.packed.Rows = keys.Rows
	codes := column.Resize[uint32](p.packed.Columns[0], keys.Rows)
	clear(codes)
	for i, f := range p.fields {
		if f.coded == nil {
			if !f.addIntegers(codes, p.buffers.words(keys.Columns[i].Flat())) {
				return nil
			}
			continue
		}
		for row, number := range p.coder.number(f.coded, keys.Columns[i]) {
			codes[row] += number * uint32(f.weight)
		}
		if uint64(f.coded.keys.Rows) > f.radix || f.coded.isLarge() {
			return nil
		}
	}
	return p.packed
}

// addIntegers reports whether all values fit.
func (f narrowField) addIntegers(codes []uint32, v *column.Vector) bool {
	greatest, forNull := uint64(0), f.radix-1
	for row, value := range column.Values[int64](v)[:len(codes)] {
		digit := uint64(value - f.least)
		if v.IsNull(row) {
			digit = forNull
		} else {
			greatest = max(greatest, digit)
		}
		codes[row] += uint32(digit * f.weight)
	}
	return greatest < forNull
}

func (p *narrowPacker) unpack(packed *column.Vector) *column.Batch {
	p.rest, p.digits = append(p.rest[:0], column.Values[uint32](packed)...), column.Sized(p.digits, packed.Len)
	for i, f := range p.fields {
		for row, code := range p.rest {
			p.digits[row], p.rest[row] = code%uint32(f.radix), code/uint32(f.radix)
		}
		switch v := p.unpacked.Columns[i]; {
		case f.coded != nil:
			v.Gather(f.coded.keys.Columns[0], p.digits)
		case v.Type.Width() == 4:
			setIntegers[int32](v, p.digits, f)
		default:
			setIntegers[int64](v, p.digits, f)
		}
	}
	p.unpacked.Rows = packed.Len
	return p.unpacked
}

func setIntegers[T int32 | int64](v *column.Vector, digits []uint32, f narrowField) {
	values := column.Resize[T](v, len(digits))
	for row, digit := range digits {
		values[row] = T(f.least + int64(digit))
		if uint64(digit) == f.radix-1 {
			v.NullFlags()[row] = true
		}
	}
}

func (p *narrowPacker) widest() (size int) {
	for _, f := range p.fields {
		size += 8 + f.coded.widest()
	}
	return size
}
