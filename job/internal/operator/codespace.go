package operator

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	mostDirectCodes = 1 << 17
	mostCachedCodes = 1 << 18
)

// keyShape is how one key of a batch is encoded.
type keyShape struct {
	dictionary *column.Dictionary
	leader     int  // the first key with the same indices, as those have that a join took from one row
	hasNulls   bool // that the dictionary doesn't tell of
}

// appendShape reports false unless each key has a dictionary.
func appendShape(shape []keyShape, keys *column.Batch) (_ []keyShape, ok bool) {
	for i, v := range keys.Columns {
		if v.Dictionary() == nil {
			return shape, false
		}
		own := keyShape{v.Dictionary(), i, v.HasOwnNulls()}
		if !own.hasNulls && v.Base().Len > 1 {
			own.leader = slices.IndexFunc(keys.Columns, func(other *column.Vector) bool {
				return unsafe.SliceData(other.Indices()) == unsafe.SliceData(v.Indices()) && !other.HasOwnNulls() &&
					other.Base().Len == v.Base().Len
			})
		}
		shape = append(shape, own)
	}
	return shape, true
}

// codeSpace gives one number, a code, to the keys of each row of batches of one shape, and remembers its group.
type codeSpace struct {
	shape  []keyShape
	digits []digit
	codes  uint64 // how many there can be, or 0 if too many

	direct []uint32  // by code, its number plus one, if the codes are few
	hashed *keyIndex // numbers them otherwise
	groups []uint32  // by number

	lastUsed int
	verdict
}

// verdict says whether codes pay, by the rows since the last one.
type verdict struct{ rows, misses, resting int }

// digit is the part in a code of the keys that have one leader.
type digit struct {
	leader  int
	entries int
	// ids, unless nil, numbers the entries' values, of which there are radix. Many rows of a table often share a few.
	ids           []uint32
	radix, weight uint64
	misses        int
}

// newCodeSpace takes over what holds of an earlier one, which may be nil.
func newCodeSpace(shape []keyShape, earlier *codeSpace) *codeSpace {
	s := &codeSpace{shape: shape, hashed: newKeyIndex([]column.Type{column.Uint64.Type()})}
	if earlier != nil {
		s.verdict = earlier.verdict
	}
	for i, key := range shape {
		if entries := key.dictionary.Values.Len; key.leader == i && (entries > 1 || key.hasNulls) {
			s.digits = append(s.digits, digit{leader: i, entries: entries, radix: uint64(entries) + 1})
			if earlier != nil {
				earlier.lend(&s.digits[len(s.digits)-1], shape)
			}
		}
	}
	s.weigh()
	return s
}

// lend copies the ids of a digit that has the same dictionaries in another shape.
func (s *codeSpace) lend(to *digit, shape []keyShape) {
	at := slices.IndexFunc(s.digits, func(d digit) bool { return d.leader == to.leader })
	for i, key := range shape {
		if at < 0 || (key.leader == to.leader || s.shape[i].leader == to.leader) && key != s.shape[i] {
			return
		}
	}
	*to = s.digits[at]
}

func (s *codeSpace) weigh() {
	s.codes = 1
	for i, d := range s.digits {
		s.digits[i].weight = s.codes
		if s.codes > math.MaxUint64/d.radix {
			s.codes = 0
		}
		s.codes *= d.radix
	}
	s.reset()
}

func (s *codeSpace) reset() {
	s.direct, s.groups = s.direct[:0], s.groups[:0]
	s.hashed.reset()
}

func (s *codeSpace) size() int {
	size := 4*(len(s.direct)+len(s.groups)) + s.hashed.size()
	for _, d := range s.digits {
		size += 4 * len(d.ids)
	}
	return size
}

// prepare reports whether to use codes for a batch. It numbers a digit's values once the misses have cost as much.
func (s *codeSpace) prepare(keys *column.Batch, l *lookup) bool {
	for i, d := range s.digits {
		if d.misses > d.entries && d.entries <= mostCachedCodes && s.numberValues(&s.digits[i], l) {
			s.weigh()
			s.rows, s.misses = 0, 0
		}
	}
	if s.resting > 0 || s.codes == 0 {
		s.resting -= min(keys.Rows, s.resting)
		return false
	}
	if len(s.groups) > mostCachedCodes {
		s.reset()
	}
	if s.codes <= mostDirectCodes && len(s.direct) == 0 {
		s.direct = column.Sized(s.direct, int(s.codes))
		clear(s.direct)
	}
	return true
}

// numberValues reports false if the values hardly repeat.
func (s *codeSpace) numberValues(d *digit, l *lookup) bool {
	values, types := &column.Batch{Rows: d.entries}, []column.Type(nil)
	for _, key := range s.shape {
		if key.leader == d.leader {
			v := key.dictionary.Values
			values.Columns, types = append(values.Columns, v), append(types, v.Type)
		}
	}
	distinct, ids := newKeyIndex(types), make([]uint32, 0, d.entries)
	// Values that take much memory are left as they are.
	err := inSlices(values, column.BatchRows, new(column.Batch), func(b *column.Batch) error {
		if distinct.size()+b.Size() > 2*column.BatchBytes {
			return ErrDone
		}
		ids = append(ids, l.insert(distinct, b)...)
		return nil
	})
	d.misses = math.MinInt
	if err != nil || distinct.keys.Rows > d.entries*3/4 {
		return false
	}
	d.ids, d.radix = ids, uint64(distinct.keys.Rows)+1
	return true
}

func (s *codeSpace) encode(codes []uint64, keys *column.Batch) {
	clear(codes)
	for _, d := range s.digits {
		v := keys.Columns[d.leader]
		indices := v.Indices()[:len(codes)]
		switch {
		case s.shape[d.leader].hasNulls:
			for row, null := range column.Cast[uint8](v.Nulls)[:len(codes)] {
				id := uint64(indices[row])
				if d.ids != nil {
					id = uint64(d.ids[id])
				}
				codes[row] += (id + (d.radix-1-id)*uint64(null)) * d.weight
			}
		case d.ids != nil:
			for row, index := range indices {
				codes[row] += uint64(d.ids[index]) * d.weight
			}
		default:
			for row, index := range indices {
				codes[row] += uint64(index) * d.weight
			}
		}
	}
}

func (s *codeSpace) judge(rows, misses int) {
	const trialRows, restFactor = 1 << 17, 16
	for i := range s.digits {
		s.digits[i].misses += misses
	}
	s.rows, s.misses = s.rows+rows, s.misses+misses
	if s.rows < trialRows {
		return
	}
	if s.misses > s.rows*2/3 {
		s.resting = restFactor * trialRows
	}
	s.rows, s.misses = 0, 0
}
