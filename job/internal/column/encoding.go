package column

// Encoding says where a vector's values lie.
//
// A vector that is not Flat is encoded: its row i is NULL if its own Nulls say so, and is otherwise row Indices()[i]
// of Base(). So Type, Len and Nulls mean the same in every encoding. Data, Offsets and Children are nil, and Values
// and Bytes panic: a kernel either calls Flat first, or reads through Base and Indices. The other functions of this
// package read vectors of any encoding.
//
// An encoded vector is read-only, borrows the memory that it was made from, and belongs to one goroutine.
type Encoding uint8

// The encodings.
const (
	Flat              Encoding = iota
	Constant                   // the base has one row
	DictionaryEncoded          // the base is a Dictionary's values, which many batches share
	Selected                   // the base is a vector of the batch that was filtered
)

// indirection is the state of an encoded vector. Its buffers are used again for each batch.
type indirection struct {
	base        *Vector
	indices     []uint32
	dictionary  *Dictionary
	hasOwnNulls bool

	flat      *Vector // the rows, if flattened
	flattened bool

	ownIndices []uint32
	ownNulls   []bool
}

// Encoding returns v's encoding.
func (v *Vector) Encoding() Encoding { return v.encoding }

// Base returns the flat vector that holds an encoded vector's values.
func (v *Vector) Base() *Vector { return v.encoded().base }

// Indices returns the row of Base for each row of an encoded vector. Those of NULLs are in range too.
func (v *Vector) Indices() []uint32 { return v.encoded().indices }

// Dictionary returns v's dictionary, or nil if v is not DictionaryEncoded.
func (v *Vector) Dictionary() *Dictionary {
	if v.encoding != DictionaryEncoded {
		return nil
	}
	return v.indirect.dictionary
}

// HasOwnNulls is false only if an encoded vector's rows are NULL just where their rows of Base are.
func (v *Vector) HasOwnNulls() bool { return len(v.Nulls) > 0 && v.encoded().hasOwnNulls }

func (v *Vector) encoded() *indirection {
	if v.encoding == Flat {
		panic("column: a flat vector is used as an encoded one")
	}
	return v.indirect
}

func (v *Vector) mustBeFlat() {
	if v.encoding != Flat {
		panic("column: an encoded vector is used as a flat one")
	}
}

// scratch returns the buffers that v keeps for when it is encoded.
func (v *Vector) scratch() *indirection {
	if v.indirect == nil {
		v.indirect = new(indirection)
	}
	return v.indirect
}

func (v *Vector) encode(encoding Encoding, base *Vector, d *Dictionary, indices []uint32, nulls []bool) {
	base.mustBeFlat()
	x := v.scratch()
	x.base, x.indices, x.dictionary, x.flattened, x.hasOwnNulls = base, indices, d, false, true
	*v = Vector{Type: base.Type, Len: len(indices), Nulls: nulls, encoding: encoding, indirect: x}
}

var batchOfZeros [BatchRows]uint32

// Zeros returns so many, which are read-only.
func Zeros(count int) []uint32 {
	if count > BatchRows {
		return make([]uint32, count)
	}
	return batchOfZeros[:count:count]
}

// SetConstant makes v count copies of the only row of a flat vector.
func (v *Vector) SetConstant(value *Vector, count int) {
	indices := Zeros(count)
	v.encode(Constant, value, nil, indices, v.scratch().gatherNulls(value.Nulls, indices))
}

// SetDictionary makes v the given entries of a dictionary. nulls is empty, or flags further rows as NULL.
func (v *Vector) SetDictionary(d *Dictionary, indices []uint32, nulls []bool) {
	hasOwnNulls := len(nulls) > 0
	if len(d.Values.Nulls) > 0 {
		either := v.scratch().gatherNulls(d.Values.Nulls, indices)
		for row, null := range nulls {
			either[row] = either[row] || null
		}
		nulls = either
	}
	v.encode(DictionaryEncoded, d.Values, d, indices, nulls)
	v.indirect.hasOwnNulls = hasOwnNulls
}

// SetSelection makes v the given rows of another vector, in that order, and copies no value. A constant or a
// dictionary stays one.
func (v *Vector) SetSelection(src *Vector, rows []uint32) { v.setSelection(src, rows, nil) }

// setSelection takes the indices that the rows have in src, if they are known.
func (v *Vector) setSelection(src *Vector, rows, indices []uint32) {
	x := v.scratch()
	nulls := x.gatherNulls(src.Nulls, rows)
	switch src.encoding {
	case Flat:
		v.encode(Selected, src, nil, rows, nulls)
	case Constant:
		v.encode(Constant, src.Base(), nil, Zeros(len(rows)), nulls)
	default:
		if indices == nil {
			x.ownIndices = Sized(x.ownIndices, len(rows))
			gather(x.ownIndices, src.Indices(), rows)
			indices = x.ownIndices
		}
		v.encode(src.encoding, src.Base(), src.Dictionary(), indices, nulls)
		x.hasOwnNulls = src.indirect.hasOwnNulls
	}
}

func (x *indirection) gatherNulls(nulls []bool, rows []uint32) []bool {
	if len(nulls) == 0 {
		return nil
	}
	x.ownNulls = Sized(x.ownNulls, len(rows))
	gather(x.ownNulls, nulls, rows)
	return x.ownNulls
}

// Flat returns v if it is flat, and otherwise a read-only flat copy, which is made once and is valid as long as v is.
func (v *Vector) Flat() *Vector {
	if v.encoding == Flat {
		return v
	}
	return v.flatten()
}

func (v *Vector) flatten() *Vector {
	x := v.indirect
	if x.flattened {
		return x.flat
	}
	if x.flat == nil || x.flat.Type != v.Type {
		x.flat = NewVector(v.Type)
	}
	x.flat.Reset()
	x.flat.AppendRange(v, 0, v.Len)
	x.flattened = true
	return x.flat
}

// resolve returns the flat vector, and the row of it, that hold the value of a row that is not NULL.
func (v *Vector) resolve(row int) (*Vector, int) {
	if v.encoding == Flat {
		return v, row
	}
	return v.indirect.base, int(v.indirect.indices[row])
}
