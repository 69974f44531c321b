package operator

import (
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

// absent is the number of a key that is not in the index.
const absent = math.MaxUint32

// keyIndex numbers distinct keys from 0. It is the hash table of both joins and aggregates. NULL is a key like any
// other.
//
// A slot holds the lower half of a key's hash above its number plus one. (The upper half chose the partition, so
// within one it hardly varies.) A lookup trusts that half while it probes, and then checks all its rows a column at a
// time.
type keyIndex struct {
	keys  *column.Batch
	slots []uint64
	room  int // the most keys that it is to hold, or 0
	// records, unless nil, has the keys as its first fields. keys then has only their types and count.
	records *records

	codes  uint64   // unless 0, the one key is a UINTEGER below this, and never NULL
	direct []uint32 // by code, its number plus one; unless nil, in the place of the slots
}

const leastSlots = 16

func newKeyIndex(types []column.Type) *keyIndex {
	return &keyIndex{keys: column.NewBatch(types), slots: make([]uint64, leastSlots)}
}

// reset empties the index, and leaves it as many slots as it has just needed.
func (x *keyIndex) reset() {
	x.slots = x.slots[:min(len(x.slots), 2*slotsFor(x.keys.Rows))]
	clear(x.slots)
	x.keys.Reset()
	x.direct = nil
}

func (x *keyIndex) size() int { return x.keys.Size() + 8*len(x.slots) }

func home(tag uint64, slots int) int { return int(tag * uint64(slots) >> 32) }

// slotsFor keeps at most two in three slots full. Each further probe is a mispredicted branch, so a table is sparser
// while that costs little memory.
func slotsFor(keys int) int { return keys*3/2 + min(keys*2, 1<<19) + 1 }

func (x *keyIndex) makeRoom(keys int) {
	if x.direct != nil || slotsFor(keys) <= len(x.slots) {
		return
	}
	if slots := max(slotsFor(keys), x.grownSlots()); !x.becomeDirect(slots) {
		x.rehash(slots)
	}
}

// grownSlots takes larger steps where they are known to be affordable, as each copies all slots.
func (x *keyIndex) grownSlots() int {
	if x.room > 0 {
		return min(4*len(x.slots), slotsFor(x.room))
	}
	if len(x.slots) <= cacheBytes/8 {
		return 4 * len(x.slots)
	}
	return 2 * len(x.slots)
}

// reserve makes room for so many keys, of the sizes that those so far have.
func (x *keyIndex) reserve(keys int) {
	x.room = keys
	for _, v := range x.keys.Columns {
		v.Reserve(keys, len(v.Data)*keys/v.Len*17/16)
	}
}

func (x *keyIndex) rehash(slots int) {
	old := x.slots
	x.slots = column.Large[uint64](slots)
	column.Touch(x.slots) // A page that is read first and written later would fault twice.
	for _, slot := range old {
		if slot != 0 {
			at := home(slot>>32, len(x.slots))
			for x.slots[at] != 0 {
				at = x.after(at)
			}
			x.slots[at] = slot
		}
	}
}

func (x *keyIndex) after(at int) int {
	if at+1 == len(x.slots) {
		return 0
	}
	return at + 1
}
