package paged

import (
	"sort"

	"github.com/tenon/tenon/job/internal/column"
)

// Vector is a column that only grows. Its positions start at 0.
type Vector struct {
	Type column.Type
	Len  int64
	// Widest is a size that no value exceeds.
	Widest int

	cache *Cache
	pages []*page
	last  int // the page that was used last
	rows  []uint32
}

// NewVector returns an empty Vector.
func (c *Cache) NewVector(t column.Type) *Vector { return &Vector{Type: t, cache: c} }

// Append adds all values of a vector in any encoding.
func (v *Vector) Append(values *column.Vector) error {
	if values.Len == 0 {
		return nil
	}
	v.Widest = max(v.Widest, values.WidestValue())
	valueBytes := values.Size()/values.Len + 1
	for from := 0; from < values.Len; {
		p := v.openPage()
		count := min(values.Len-from, (pageBytes-p.values.Size())/valueBytes+1)
		p.values.AppendRange(values, from, from+count)
		from, p.rows, v.Len = from+count, p.rows+count, v.Len+int64(count)
		if err := v.cache.weigh(p); err != nil {
			return err
		}
	}
	return nil
}

// AppendIntegers adds to a Vector of BIGINT.
func (v *Vector) AppendIntegers(values []int64) error {
	return v.Append(&column.Vector{Type: v.Type, Len: len(values), Data: column.Cast[byte](values)})
}

// openPage returns a last page that has room.
func (v *Vector) openPage() *page {
	if len(v.pages) > 0 {
		if p := v.pages[len(v.pages)-1]; p.stored == 0 && p.values.Size() < pageBytes {
			v.cache.recent.MoveToFront(p.place)
			return p
		}
	}
	p := &page{first: v.Len}
	v.pages = append(v.pages, p)
	v.cache.bytes += entryBytes
	v.cache.admit(p, v.Type)
	return p
}

func (p *page) has(position int64) bool { return uint64(position-p.first) < uint64(p.rows) }

// Page returns the values around a position, and the position of the first. They are read-only, and valid until the
// Vector grows or the Cache is cleared.
func (v *Vector) Page(position int64) (values *column.Vector, first int64, err error) {
	if !v.pages[v.last].has(position) {
		v.last = sort.Search(len(v.pages), func(i int) bool { return v.pages[i].first > position }) - 1
	}
	p := v.pages[v.last]
	values, err = v.cache.use(p, v.Type)
	return values, p.first, err
}

// Read replaces the contents of into with the values in [from, to).
func (v *Vector) Read(into *column.Vector, from, to int64) error {
	into.Type = v.Type
	into.Reset()
	for from < to {
		values, first, err := v.Page(from)
		if err != nil {
			return err
		}
		end := min(to, first+int64(values.Len))
		into.AppendRange(values, int(from-first), int(end-first))
		from = end
	}
	return nil
}

// Gather replaces the contents of into with the values at some positions, and NULL for a negative one. It is fast if
// neighbours lie near each other.
func (v *Vector) Gather(into *column.Vector, positions []int64) error {
	into.Type = v.Type
	into.Reset()
	v.rows = column.Sized(v.rows, len(positions))
	for len(positions) > 0 {
		count := 0
		for count < len(positions) && positions[count] < 0 {
			count++
		}
		if count > 0 {
			into.AppendNulls(count)
			positions = positions[count:]
			continue
		}
		values, first, err := v.Page(positions[0])
		if err != nil {
			return err
		}
		for rows := uint64(values.Len); count < len(positions) && uint64(positions[count]-first) < rows; count++ {
			v.rows[count] = uint32(positions[count] - first)
		}
		into.AppendRows(values, v.rows[:count])
		positions = positions[count:]
	}
	return nil
}
