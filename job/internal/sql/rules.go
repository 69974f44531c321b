package sql

import (
	"reflect"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar is written in the tags of the syntax tree's fields, in participle's notation:
//
//	'WORD'  Name   a token with that text, or of that type
//	a b   a | b    a sequence, and the first choice that matches
//	a? a* a+       repetitions
//	(?= a) (?! a)  a look ahead
//	@a             the tokens go to the field: joined if it is a string, and as true if it is a bool
//	@@             the field's own type, by its rule
//
// participle itself takes some milliseconds to start and as many for a query, so it is only the tests' oracle.

type symbolKind uint8

const (
	symbolText symbolKind = iota
	symbolToken
	symbolSequence
	symbolChoice
	symbolRepeated
	symbolAhead
	symbolNotAhead
	symbolCapture
	symbolRule
)

type symbol struct {
	kind        symbolKind
	text        string
	token       lexer.TokenType
	parts       []*symbol
	least, most int // repetitions
	field       int
	rule        func() *rule
}

// rule parses one type of struct.
type rule struct {
	node       reflect.Type
	body       *symbol
	start, end []int // the fields Pos and EndPos, if it has them
}

var rules sync.Map // of a func() *rule for each type

// ruleOf reads a type's tags only once a query needs them.
func ruleOf(node reflect.Type) func() *rule {
	read, _ := rules.LoadOrStore(node, sync.OnceValue(func() *rule {
		start, _ := node.FieldByName("Pos")
		end, _ := node.FieldByName("EndPos")
		r := tagReader{node: node, field: -1}
		return &rule{node: node, body: r.choice(), start: start.Index, end: end.Index}
	}))
	return read.(func() *rule)
}

// tagReader reads a struct's tags as one text.
type tagReader struct {
	node  reflect.Type
	field int
	rest  string // of the field's tag
}

// more skips to the next word, if there is one.
func (r *tagReader) more() bool {
	for r.rest = strings.TrimSpace(r.rest); r.rest == "" && r.field+1 < r.node.NumField(); {
		r.field++
		r.rest = strings.TrimSpace(r.node.Field(r.field).Tag.Get("parser"))
	}
	return r.rest != ""
}

func (r *tagReader) takes(word string) (found bool) {
	if r.more() {
		r.rest, found = strings.CutPrefix(r.rest, word)
	}
	return found
}

func (r *tagReader) choice() *symbol {
	parts := []*symbol{r.sequence()}
	for r.takes("|") {
		parts = append(parts, r.sequence())
	}
	return compound(symbolChoice, parts)
}

func (r *tagReader) sequence() *symbol {
	var parts []*symbol
	for r.more() && r.rest[0] != '|' && r.rest[0] != ')' {
		parts = append(parts, r.repeated(r.single()))
	}
	return compound(symbolSequence, parts)
}

func compound(kind symbolKind, parts []*symbol) *symbol {
	if len(parts) == 1 {
		return parts[0]
	}
	return &symbol{kind: kind, parts: parts}
}

func (r *tagReader) repeated(s *symbol) *symbol {
	switch {
	case r.takes("?"):
		return &symbol{kind: symbolRepeated, parts: []*symbol{s}, most: 1}
	case r.takes("*"):
		return &symbol{kind: symbolRepeated, parts: []*symbol{s}, most: maxLength}
	case r.takes("+"):
		return &symbol{kind: symbolRepeated, parts: []*symbol{s}, least: 1, most: maxLength}
	}
	return s
}

func (r *tagReader) single() *symbol {
	switch field := r.field; {
	case r.takes("@@"):
		node := r.node.Field(field).Type
		for node.Kind() != reflect.Struct {
			node = node.Elem()
		}
		return &symbol{kind: symbolRule, field: field, rule: ruleOf(node)}
	case r.takes("@"):
		return &symbol{kind: symbolCapture, field: field, parts: []*symbol{r.single()}}
	case r.takes("(?="):
		return &symbol{kind: symbolAhead, parts: []*symbol{r.bracketed()}}
	case r.takes("(?!"):
		return &symbol{kind: symbolNotAhead, parts: []*symbol{r.bracketed()}}
	case r.takes("("):
		return r.bracketed()
	case r.takes("'"):
		s := &symbol{kind: symbolText}
		s.text, r.rest, _ = strings.Cut(r.rest, "'")
		return s
	}
	for name, token := range tokenTypes {
		if r.takes(name) {
			return &symbol{kind: symbolToken, token: token}
		}
	}
	panic("sql: the grammar of " + r.node.Name() + " is faulty at " + r.rest)
}

func (r *tagReader) bracketed() *symbol {
	s := r.choice()
	r.takes(")")
	return s
}
