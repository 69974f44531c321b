package expr

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// compiledRegexp uses an automaton where it can, once it has read enough text to pay for one.
type compiledRegexp struct {
	regexp    *regexp.Regexp
	automaton *automaton
	read      int
	required  []byte // every match contains it; known once there is an automaton
	abutting  bool   // an empty match counts even right after another, which only the automaton finds
}

// bytesBeforeAutomaton takes package regexp about as long as an automaton takes to build.
const bytesBeforeAutomaton = 4096

func (p *compiledRegexp) hasAutomatonFor(s []byte) bool {
	if p.automaton == nil {
		if p.read += len(s) + 1; p.read > bytesBeforeAutomaton || p.abutting {
			p.buildAutomaton()
		}
	}
	return p.automaton != nil
}

func (p *compiledRegexp) buildAutomaton() {
	tree, err := syntax.Parse(p.regexp.String(), syntax.Perl)
	if err != nil {
		return
	}
	if program, err := syntax.Compile(tree.Simplify()); err == nil {
		// Simplifying may drop groups, as in (a){0}, but they keep their numbers.
		program.NumCap = 2 * (p.regexp.NumSubexp() + 1)
		p.automaton = newAutomaton(program)
		if !p.automaton.anchored {
			p.required = requiredText(tree)
		}
	}
}

// requiredText returns the longest literal that it can see to be in every match.
func requiredText(tree *syntax.Regexp) (longest []byte) {
	switch tree.Op {
	case syntax.OpLiteral:
		isInexact := func(char rune) bool { return char == utf8.RuneError || !utf8.ValidRune(char) }
		if tree.Flags&syntax.FoldCase == 0 && !slices.ContainsFunc(tree.Rune, isInexact) {
			return []byte(string(tree.Rune))
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			if required := requiredText(sub); len(required) > len(longest) {
				longest = required
			}
		}
	}
	return longest
}

func (p *compiledRegexp) matches(s []byte) bool {
	if p.hasAutomatonFor(s) {
		if found, known := p.automaton.matches(s); known {
			return found
		}
	}
	return p.regexp.Match(s)
}

// all yields the ends of the groups of the first match, or of each, as regexp's FindAll would find them.
func (p *compiledRegexp) all(s []byte, global bool) iter.Seq[[]int] {
	return func(yield func([]int) bool) { p.eachMatch(s, global, yield) }
}

func (p *compiledRegexp) eachMatch(s []byte, global bool, yield func([]int) bool) {
	count := 0
	for from, lastEnd := 0, -1; p.hasAutomatonFor(s); {
		match, known := p.automaton.find(s, from)
		if !known {
			break
		}
		if match == nil {
			return
		}
		abuts := match[1] == lastEnd
		count += int(bit(!abuts))
		if (!abuts || p.abutting) && (!yield(match) || !global) {
			return
		}
		if lastEnd = match[1]; lastEnd > match[0] {
			from = lastEnd
		} else if from = lastEnd; from == len(s) {
			return
		} else {
			_, width := utf8.DecodeRune(s[from:])
			from += width
		}
	}
	most := 1
	if global {
		most = -1
	}
	for _, match := range p.regexp.FindAllSubmatchIndex(s, most)[count:] {
		if !yield(match) {
			return
		}
	}
}
