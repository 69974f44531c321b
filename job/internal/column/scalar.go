package column

// Scalar is one value of a type that the context gives. It survives JSON.
type Scalar struct {
	Null bool   `json:"null,omitempty"`
	Data []byte `json:"data,omitempty"` // as it lies in a Vector's Data
}

// ScalarOf returns a fixed-width value as a Scalar.
func ScalarOf[T Fixed](value T) Scalar { return Scalar{Data: Cast[byte]([]T{value})} }

// Scalar returns a copy of one row's value.
func (v *Vector) Scalar(row int) Scalar {
	if v.IsNull(row) {
		return Scalar{Null: true}
	}
	return Scalar{Data: append([]byte(nil), v.Raw(row)...)}
}

// Raw returns one value as it lies in Data.
func (v *Vector) Raw(row int) []byte {
	if width := v.Type.Width(); width > 0 {
		return v.Data[row*width : (row+1)*width]
	}
	return v.Bytes(row)
}

// AppendScalar adds count copies of a value.
func (v *Vector) AppendScalar(value Scalar, count int) {
	switch {
	case value.Null:
		v.AppendNulls(count)
	case v.Type.Width() == 0:
		for range count {
			v.AppendBytes(value.Data)
		}
	default:
		slots := v.extend(count)
		for filled := copy(slots, value.Data); filled < len(slots); {
			filled += copy(slots[filled:], slots[:filled])
		}
	}
}

// Bound says that only rows whose value in one column lies in [Min, Max], and so is not NULL, are wanted. A reader may
// use it to skip data, and may return other rows too. A nil end is open.
type Bound struct {
	Column int     `json:"column"` // a position among the columns that are read
	Min    *Scalar `json:"min,omitempty"`
	Max    *Scalar `json:"max,omitempty"`
}

// Excludes reports whether no value of type t in [least, greatest] is wanted.
func (b Bound) Excludes(t Type, least, greatest Scalar) bool {
	return b.Min != nil && Compare(t, greatest.Data, b.Min.Data) < 0 ||
		b.Max != nil && Compare(t, least.Data, b.Max.Data) > 0
}
