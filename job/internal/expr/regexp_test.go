package expr

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomRegexp(r *rand.Rand, depth int) string {
	if depth == 0 {
		return oneOf(r, strings.Fields(
			`a a b ab k S é É 世 \n \x{FFFD} . (?s:.) [ab] [^a] \w \W \d \pL [k-s] ^ $ (?m:^) (?m:$) \b \B \A \z ()`)...)
	}
	first, second := randomRegexp(r, depth-1), randomRegexp(r, r.IntN(depth))
	switch r.IntN(6) {
	case 0:
		return first + "|" + second
	case 1, 2:
		repetition := oneOf(r, "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0}")
		return oneOf(r, "(", "(", "(?:", "(?i:") + first + ")" + repetition
	}
	return first + second
}

func randomText(r *rand.Rand, most int, pieces ...string) []byte {
	var s []byte
	for range r.IntN(most + 1) {
		s = append(s, oneOf(r, pieces...)...)
	}
	return s
}

func checkRegexp(t *testing.T, p *compiledRegexp, s []byte) {
	t.Helper()
	found := p.regexp.Match(s)
	if p.matches(s) != found || found && !strings.Contains(string(s), string(p.required)) {
		t.Fatalf("%s in %q: want %v, and %q is required", p.regexp, s, found, p.required)
	}
	var got, want [][]int
	for match := range p.all(s, true) {
		got = append(got, slices.Clone(match[:min(len(match), groupEnds)]))
	}
	for _, match := range p.regexp.FindAllSubmatchIndex(s, -1) {
		want = append(want, match[:min(len(match), groupEnds)])
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%s in %q: got %v, want %v", p.regexp, s, got, want)
	}
}

func TestAutomataAgreeWithPackageRegexp(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "a", "b", "A", "k", "\u212A", "ſ", "s", "é", "É", "世", "\n", " ", "1", "\xFF", "\xE4\xB8"}
	for range 3000 {
		p := &compiledRegexp{regexp: regexp.MustCompile(oneOf(r, "", "", "(?i)") + randomRegexp(r, r.IntN(6)))}
		p.buildAutomaton()
		for range 20 {
			checkRegexp(t, p, randomText(r, 12, pieces[:oneOf(r, 3, len(pieces))]...))
		}
	}
}

func TestAutomataStayWithinTheirMemory(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	p := &compiledRegexp{regexp: regexp.MustCompile(`a([ab]{20})c`)}
	checkRegexp(t, p, []byte(strings.Repeat("b", maxTracedBytes)+strings.Repeat("a", 21)+"c"))
	for range 500 {
		checkRegexp(t, p, randomText(r, 200, append(slices.Repeat([]string{"a", "b"}, 20), "c")...))
		if p.automaton.bytes > maxAutomatonBytes+1000 {
			t.Fatalf("the automaton has %d bytes", p.automaton.bytes)
		}
	}
	if !p.automaton.gaveUp {
		t.Error("an automaton with a million states is still in use")
	}
}
