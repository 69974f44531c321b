package expr

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// The letters that stand for no character.
const (
	undecodedLetter = iota // a byte that is not ASCII
	endLetter              // the end of the text
)

// twoByteCharacters are those that UTF-8 spells in one or two bytes.
const twoByteCharacters = 0x800

// alphabet has one letter for all the characters that a regular expression doesn't tell apart.
type alphabet struct {
	ofByte   [256]uint32
	ofShort  [twoByteCharacters]uint16
	starts   []rune   // of ranges of characters
	ofRange  []uint32 // the letter of each
	examples []rune   // of each letter
}

func readsCharacter(inst *syntax.Inst) bool {
	return inst.Op == syntax.InstRune || inst.Op == syntax.InstRune1 || inst.Op == syntax.InstRuneAny ||
		inst.Op == syntax.InstRuneAnyNotNL
}

func newAlphabet(program *syntax.Prog) *alphabet {
	tests := characterTests(program)
	a := &alphabet{starts: rangeStarts(tests), examples: []rune{undecodedLetter: -1, endLetter: -1}}
	letters, outcomes := map[string]uint32{}, make([]byte, len(tests))
	for _, start := range a.starts {
		for i, test := range tests {
			outcomes[i] = bit(test.MatchRune(start))
		}
		letter, ok := letters[string(outcomes)]
		if !ok {
			letter, a.examples = uint32(len(a.examples)), append(a.examples, start)
			letters[string(outcomes)] = letter
		}
		a.ofRange = append(a.ofRange, letter)
	}
	for char, at := rune(0), 0; char < twoByteCharacters; char++ {
		if at+1 < len(a.starts) && a.starts[at+1] == char {
			at++
		}
		a.ofShort[char] = uint16(a.ofRange[at]) // Letters are numbered in the order of their first characters.
	}
	for char, letter := range a.ofShort[:utf8.RuneSelf] {
		a.ofByte[char] = uint32(letter)
	}
	return a
}

// characterTests returns a program's distinct tests, and those that ^, $ and \b make.
func characterTests(program *syntax.Prog) []*syntax.Inst {
	tests, seen := []*syntax.Inst{{Rune: []rune("\n")}, {Rune: []rune("09AZ__az")}}, map[string]bool{}
	for i := range program.Inst {
		if inst := &program.Inst[i]; readsCharacter(inst) {
			if key := fmt.Sprint(inst.Arg, inst.Rune); !seen[key] {
				tests, seen[key] = append(tests, inst), true
			}
		}
	}
	return tests
}

func rangeStarts(tests []*syntax.Inst) []rune {
	starts := []rune{0}
	for _, test := range tests {
		if len(test.Rune) != 1 {
			for i, end := range test.Rune {
				starts = append(starts, end+rune(i%2))
			}
			continue
		}
		first := test.Rune[0]
		starts = append(starts, first, first+1)
		for other := unicode.SimpleFold(first); other != first; other = unicode.SimpleFold(other) {
			starts = append(starts, other, other+1)
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (a *alphabet) letterOf(char rune) uint32 {
	if char < twoByteCharacters {
		return uint32(a.ofShort[char])
	}
	at, isStart := slices.BinarySearch(a.starts, char)
	return a.ofRange[at-int(bit(!isStart))]
}

// first returns the letter that a text starts with, and its bytes. The end counts as one.
func (a *alphabet) first(s []byte) (letter uint32, width int) {
	if len(s) == 0 {
		return endLetter, 1
	}
	if s[0] < utf8.RuneSelf {
		return a.ofByte[s[0]], 1
	}
	char, width := utf8.DecodeRune(s)
	return a.letterOf(char), width
}
