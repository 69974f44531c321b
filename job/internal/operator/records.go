package operator

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

// records holds rows one after another, so that to fetch one from a large table misses the cache once, and not once
// or twice for each column. A record has 32 NULL flags, a slot for each column, and then its text. The slot of a text
// tells where in the record that ends.
type records struct {
	fields   []recordField
	header   int // the bytes before the text
	lastText int // its slot, or 0
	data     []byte
	// places has where each row starts. Once it is nil, rows are known by their places.
	places []uint32

	mu                 sync.Mutex
	rows, used, widest int
	hasNulls           uint32 // a flag for each column
}

type recordField struct {
	column.Type
	slot   int
	before int // the slot of the text before this one, or 0
}

const (
	mostRecordFields = 32
	flagBytes        = 4
	// recordSlack lets short values be copied with moves of a fixed size.
	recordSlack = 48
)

// suitsRecords reports whether rows of some types, which take so many bytes in all, can be held as records.
func suitsRecords(types []column.Type, rows int, bytes int64) bool {
	return len(types) <= mostRecordFields && bytes+flagBytes*int64(rows) < math.MaxUint32-recordSlack &&
		!slices.ContainsFunc(types, func(t column.Type) bool { return t.Kind.IsNested() })
}

func newRecords(types []column.Type, rows int, bytes int64) *records {
	r := &records{header: flagBytes, places: column.Large[uint32](rows)}
	for _, t := range types {
		r.fields = append(r.fields, recordField{t, r.header, r.lastText})
		if t.Width() == 0 {
			r.lastText, r.header = r.header, r.header+4
		}
		r.header += t.Width()
	}
	r.data = column.Large[byte](int(bytes) + flagBytes*rows + recordSlack)
	return r
}

func slotOf[T column.Fixed](data []byte, place uint32, slot int) *T {
	return (*T)(unsafe.Pointer(column.At(data, int(place)+slot)))
}

// add takes flat columns, from any goroutine.
func (r *records) add(columns []*column.Vector, rows int) {
	places := r.place(columns, rows)
	for i, v := range columns {
		switch f := r.fields[i]; f.Width() {
		case 0:
			r.putText(f, places, v)
		case 1:
			putSlots(r.data, places, f.slot, column.Values[uint8](v))
		case 2:
			putSlots(r.data, places, f.slot, column.Values[uint16](v))
		case 4:
			putSlots(r.data, places, f.slot, column.Values[uint32](v))
		case 8:
			putSlots(r.data, places, f.slot, column.Values[uint64](v))
		default:
			putSlots(r.data, places, f.slot, column.Values[column.Int128](v))
		}
		for row, null := range column.Cast[uint8](v.Nulls) {
			*slotOf[uint32](r.data, places[row], 0) |= uint32(null) << i
		}
	}
}

// place finds room for some rows.
func (r *records) place(columns []*column.Vector, rows int) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	places := r.places[r.rows:][:rows]
	for i, v := range columns {
		if len(v.Nulls) > 0 {
			r.hasNulls |= 1 << i
		}
		if v.Type.Width() == 0 {
			for row := range places {
				places[row] += v.Offsets[row+1] - v.Offsets[row]
			}
		}
	}
	used, widest := r.used, r.widest
	for row, text := range places {
		size := r.header + int(text)
		places[row], used, widest = uint32(used), used+size, max(widest, size)
	}
	_ = r.data[used+recordSlack-1] // From here on, nothing checks that the measured sizes were right.
	r.rows, r.used, r.widest = r.rows+rows, used, widest
	return places
}

func putSlots[T column.Fixed](data []byte, places []uint32, slot int, values []T) {
	for row, value := range values[:len(places)] {
		*slotOf[T](data, places[row], slot) = value
	}
}

func (r *records) textStart(f recordField, place uint32) uint32 {
	if f.before == 0 {
		return uint32(r.header)
	}
	return *slotOf[uint32](r.data, place, f.before)
}

func (r *records) putText(f recordField, places []uint32, v *column.Vector) {
	for row, place := range places {
		start := r.textStart(f, place)
		*slotOf[uint32](r.data, place, f.slot) = start + uint32(copy(r.data[place+start:], v.Bytes(row)))
	}
}

// locate returns the places of some rows, in buffer's memory unless they are known by those.
func (r *records) locate(buffer *[]uint32, rows []uint32) []uint32 {
	if r.places == nil {
		return rows
	}
	*buffer = column.Sized(*buffer, len(rows))
	column.Prefetch(r.places, rows)
	for i, row := range rows {
		(*buffer)[i] = r.places[row]
	}
	return *buffer
}

// prefetch starts to load the lines that a record of the usual size lies in.
func (r *records) prefetch(places []uint32) {
	const lineBytes, mostBytes = 64, 192
	last := min(r.used/max(r.rows, 1), mostBytes) - 1
	for some := range slices.Chunk(places, 8) { // A record's lines are fetched while its page is still at hand.
		for offset := 0; offset < last+lineBytes; offset += lineBytes {
			column.Prefetch(r.data[min(offset, last):], some)
		}
	}
}

// gather replaces v's rows with one column of some records.
func (r *records) gather(v *column.Vector, field int, places []uint32) {
	switch f := r.fields[field]; f.Width() {
	case 0:
		r.getText(v, f, places)
	case 1:
		getSlots(column.Resize[uint8](v, len(places)), r.data, places, f.slot)
	case 2:
		getSlots(column.Resize[uint16](v, len(places)), r.data, places, f.slot)
	case 4:
		getSlots(column.Resize[uint32](v, len(places)), r.data, places, f.slot)
	case 8:
		getSlots(column.Resize[uint64](v, len(places)), r.data, places, f.slot)
	default:
		getSlots(column.Resize[column.Int128](v, len(places)), r.data, places, f.slot)
	}
	if r.hasNulls>>field&1 == 1 {
		nulls := column.Cast[uint8](v.NullFlags())
		for i, place := range places {
			nulls[i] = uint8(*slotOf[uint32](r.data, place, 0) >> field & 1)
		}
	}
}

func getSlots[T column.Fixed](values []T, data []byte, places []uint32, slot int) {
	for i, place := range places[:len(values)] {
		values[i] = *slotOf[T](data, place, slot)
	}
}

func (r *records) getText(v *column.Vector, f recordField, places []uint32) {
	v.Reset()
	var starts, ends [column.PrefetchRows]uint32
	for block := range slices.Chunk(places, len(starts)) {
		end := uint32(len(v.Data))
		for i, place := range block {
			start := r.textStart(f, place)
			end += *slotOf[uint32](r.data, place, f.slot) - start
			starts[i], ends[i] = place+start, end
		}
		v.AppendPieces(r.data, starts[:len(block)], ends[:len(block)])
	}
}

func (r *records) size(row uint32) int {
	if r.places != nil {
		row = r.places[row]
	}
	return int(r.textStart(recordField{before: r.lastText}, row))
}
