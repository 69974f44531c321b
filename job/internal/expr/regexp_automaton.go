package expr

import (
	"math/bits"
	"regexp/syntax"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	maxAutomatonBytes = 1 << 20
	maxTracedBytes    = 1 << 16 // of a text in which groups are found
	groupEnds         = 20      // two for each of the groups that SQL can name

	// An automaton that fills its memory starts again, if it has read this many bytes for each move that it built.
	leastBytesPerMove = 10
)

// A move is the next state, as the place of its own moves, and these flags.
const (
	matched  = 1 << 31 // a match ends before the letter
	finished = 1 << 30 // no better match can follow
	unbuilt  = 1 << 29
)

// automaton is a DFA that is built as texts need it. It finds what package regexp would, and declines a text for which
// it lacks the memory.
//
// A state is the threads of the expression's NFA, by priority. Each move records which thread each new one came from,
// and the ends of groups that it passed. So a match's groups are found by following its thread back.
type automaton struct {
	*alphabet
	program  *syntax.Prog
	anchored bool

	states    []state
	placeOf   map[string]uint32
	starts    [len(precedents)]uint32
	moves     []uint32 // for each state and letter
	originsAt []uint32 // for each move: the place of its match's origin, which those of its threads follow
	origins   []origin

	bytes, built, read int
	gaveUp             bool

	trail   []uint32 // the move taken at each byte of a text
	visited []bool
	pending []path
	ends    [groupEnds]int
}

type state struct {
	threads   []uint32 // instructions
	precedent uint8
	searching bool // a match may yet start
}

// precedents has an example of each kind of character that ^ and \b tell apart. The first is for the text's start.
var precedents = [...]rune{-1, '\n', 'a', ' '}

func precedentOf(char rune) uint8 {
	if syntax.IsWordChar(char) {
		return 2
	}
	return 3 - 2*bit(char == '\n')
}

type origin struct {
	thread int32 // or -1 for a match's start
	ends   uint32
}

type path struct {
	instruction uint32
	origin
}

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{
		alphabet: newAlphabet(program), program: program, anchored: program.StartCond()&syntax.EmptyBeginText != 0,
		visited: make([]bool, len(program.Inst)),
	}
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.states, a.moves, a.originsAt, a.origins = a.states[:0], a.moves[:0], a.originsAt[:0], a.origins[:0]
	a.placeOf, a.bytes, a.built, a.read = map[string]uint32{}, 0, 0, 0
	for i := range a.starts {
		a.starts[i] = a.place(state{precedent: uint8(i), searching: true})
	}
}

func (a *automaton) place(s state) uint32 {
	const stateBytes = 96
	key := string(append([]byte{s.precedent, bit(s.searching)}, column.Cast[byte](s.threads)...))
	place, ok := a.placeOf[key]
	if !ok {
		place = uint32(len(a.moves))
		a.placeOf[key], a.states = place, append(a.states, s)
		for range a.examples {
			a.moves, a.originsAt = append(a.moves, unbuilt), append(a.originsAt, 0)
		}
		a.bytes += stateBytes + 2*len(key) + 8*len(a.examples)
	}
	return place
}

// move returns a move, which it may have to build. It is unbuilt if there was no room, and all states are then void.
func (a *automaton) move(place, letter uint32) uint32 {
	at := place + letter
	switch {
	case a.moves[at] != unbuilt:
	case a.bytes+8*len(a.origins) > maxAutomatonBytes:
		a.gaveUp = a.read < leastBytesPerMove*a.built
		a.reset()
		return unbuilt
	default:
		a.built++
		a.originsAt[at] = uint32(len(a.origins))
		move := a.build(a.states[int(place)/len(a.examples)], a.examples[letter])
		a.moves[at] = move
	}
	return a.moves[at]
}

// build follows a state's threads over one character, or -1 for the end, until one of them matches.
func (a *automaton) build(from state, char rune) (move uint32) {
	a.pending = a.pending[:0]
	if from.searching {
		a.pending = append(a.pending, path{uint32(a.program.Start), origin{thread: -1}})
	}
	for i, thread := range slices.Backward(from.threads) {
		a.pending = append(a.pending, path{thread, origin{thread: int32(i)}})
	}
	clear(a.visited)
	context, ofMatch := syntax.EmptyOpContext(precedents[from.precedent], char), len(a.origins)
	a.origins = append(a.origins, origin{})
	next := state{precedent: precedentOf(char)}
	for len(a.pending) > 0 && move != matched {
		p := a.pending[len(a.pending)-1]
		a.pending = a.pending[:len(a.pending)-1]
		if a.visited[p.instruction] {
			continue
		}
		a.visited[p.instruction] = true
		switch inst := &a.program.Inst[p.instruction]; {
		case inst.Op == syntax.InstMatch:
			move, a.origins[ofMatch] = matched, p.origin
		case !readsCharacter(inst):
			a.follow(inst, p.origin, context)
		case char >= 0 && inst.MatchRune(char):
			next.threads, a.origins = append(next.threads, inst.Out), append(a.origins, p.origin)
		}
	}
	next.searching = from.searching && move != matched && !a.anchored && char >= 0
	if !next.searching && len(next.threads) == 0 {
		return move | finished
	}
	return move | a.place(next)
}

// follow takes an instruction that reads nothing.
func (a *automaton) follow(inst *syntax.Inst, from origin, context syntax.EmptyOp) {
	switch {
	case inst.Op == syntax.InstFail, inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^context != 0:
		return
	case inst.Op == syntax.InstAlt, inst.Op == syntax.InstAltMatch:
		a.pending = append(a.pending, path{inst.Arg, from})
	case inst.Op == syntax.InstCapture && inst.Arg < groupEnds:
		from.ends |= 1 << inst.Arg
	}
	a.pending = append(a.pending, path{inst.Out, from})
}

// matches reports whether s has a match, if it knows.
func (a *automaton) matches(s []byte) (found, known bool) {
	if a.gaveUp {
		return false, false
	}
	a.read += len(s)
	for place, at := a.starts[0], 0; ; {
		place, at = a.run(s, place, at)
		letter, width := a.first(s[at:])
		place, at = a.move(place, letter), at+width
		if place >= unbuilt {
			return place&matched != 0, place != unbuilt
		}
	}
}

// run takes the moves that have no flag, from a position on.
//
//go:noinline
func (a *automaton) run(s []byte, place uint32, at int) (uint32, int) {
	for moves, letters := a.moves, &a.ofByte; at < len(s); at++ {
		move := moves[place+letters[s[at]]]
		if move >= unbuilt {
			break
		}
		place = move
	}
	return place, at
}

// runOnTrail is run, and records the moves. While it stays in one state, no step has to wait for the one before.
//
//go:noinline
func (a *automaton) runOnTrail(s []byte, place uint32, at int) (uint32, int) {
	for moves, letters, trail := a.moves, &a.ofByte, a.trail[:len(s)]; at < len(s); at++ {
		taken := place + letters[s[at]]
		if move := moves[taken]; move != place {
			if move >= unbuilt {
				break
			}
			place = move
		}
		trail[at] = taken
	}
	return place, at
}

// withinCharacter marks the trail at a character's later bytes.
const withinCharacter = ^uint32(0)

// find returns the ends of the groups of the first match from a position on, or nil. They are valid until the next
// call.
func (a *automaton) find(s []byte, from int) (ends []int, known bool) {
	if a.gaveUp || len(s) > maxTracedBytes {
		return nil, false
	}
	place, end := a.starts[0], -1
	if from > 0 {
		place = a.starts[precedentOf(rune(s[from-1]))]
	}
	a.trail = column.Sized(a.trail, len(s)+1)
	for at, trail := from, a.trail; ; {
		start := at
		place, at = a.runOnTrail(s, place, at)
		letter, width := a.first(s[at:])
		a.read += at + width - start
		move := a.move(place, letter)
		trail[at] = place + letter
		if move&matched != 0 {
			end = at
		}
		if move&(finished|unbuilt) != 0 {
			if end < 0 || move == unbuilt {
				return nil, move != unbuilt
			}
			return a.trace(end), true
		}
		for i := 1; i < width; i++ {
			trail[at+i] = withinCharacter
		}
		place, at = move&^matched, at+width
	}
}

// trace follows the trail back from the end of a match. A group that was passed several times keeps its last text.
func (a *automaton) trace(end int) []int {
	ends := a.ends[:min(a.program.NumCap, groupEnds)]
	for i := range ends {
		ends[i] = -1
	}
	trail, originsAt, origins := a.trail, a.originsAt, a.origins
	var settled uint32
	for at, thread := end, int32(-1); ; at-- {
		if trail[at] == withinCharacter {
			continue
		}
		from := origins[originsAt[trail[at]]+uint32(thread+1)]
		if from == (origin{thread: thread}) && thread >= 0 { // The commonest case, in which no step waits for another.
			continue
		}
		for fresh := from.ends &^ settled; fresh != 0; fresh &= fresh - 1 {
			ends[bits.TrailingZeros32(fresh)] = at
		}
		if from.thread < 0 {
			ends[0], ends[1] = at, end
			return ends
		}
		thread, settled = from.thread, settled|from.ends
	}
}
