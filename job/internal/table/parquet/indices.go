package parquet

import "github.com/tenon/tenon/job/internal/column"

// indexDecoder reads indices into a dictionary, whose values are already converted and checked.
type indexDecoder struct {
	hybrid  hybridDecoder
	indices []uint32
	values  column.Vector
	entries int // of the file: values may have an empty one after them
	longest int
	// shared stands for values in the vectors that refer to them, if there are any.
	shared  *column.Dictionary
	encoded column.Vector
}

func (d *indexDecoder) memory() int {
	bytes := 4*cap(d.indices) + capacity(&d.values)
	if d.shared != nil {
		bytes += d.shared.Overhead()
	}
	return bytes
}

// prepare is called once values holds the dictionary.
func (d *indexDecoder) prepare() {
	v := &d.values
	d.entries, d.longest, d.shared = v.Len, 1, nil
	if v.Len == 0 {
		return
	}
	if v.Type.Width() == 0 {
		d.longest = max(v.WidestValue(), 1)
		v.Data = lengthen(v.Data, slack) // lets a gather use its fixed-size copy for the last values too
	}
	d.shared = column.NewDictionary(v)
}

// blank returns the index for NULLs. That of text is of an empty value, so that they take no bytes once they are flat.
func (d *indexDecoder) blank() uint32 {
	if d.values.Type.Width() > 0 {
		return 0
	}
	if d.values.Len == d.entries {
		d.values.Data = d.values.Data[:d.values.Offsets[d.entries]]
		d.values.EndValue()
		d.values.Data = lengthen(d.values.Data, slack)
		d.shared = column.NewDictionary(&d.values)
	}
	return uint32(d.entries)
}

// readIndices appends count indices to a vector of Uint32.
func (d *indexDecoder) readIndices(dst *column.Vector, count int) error {
	indices := column.Extend[uint32](dst, count)
	if err := d.hybrid.read(indices); err != nil {
		return err
	}
	if !allBelow(indices, uint32(d.entries)) {
		return errBadIndex()
	}
	return nil
}

func errBadIndex() error { return damaged("an index lies outside its dictionary") }

func (d *indexDecoder) decode(dst *column.Vector, count, limit int) error {
	d.indices = column.Sized(d.indices, countWithin(dst, count, d.longest, limit))
	if err := d.hybrid.read(d.indices); err != nil {
		return err
	}
	if !allBelow(d.indices, uint32(d.entries)) {
		return errBadIndex()
	}
	d.encoded.SetDictionary(d.shared, d.indices, nil)
	dst.AppendRange(&d.encoded, 0, len(d.indices))
	return nil
}
