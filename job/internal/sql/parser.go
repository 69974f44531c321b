package sql

import (
	"reflect"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// parser applies the grammar's rules to tokens. It never backtracks: a symbol that fails after it has taken a token
// makes all those around it fail, and leaves next at the fault.
type parser struct {
	tokens []lexer.Token
	next   int
}

// growingNode is the struct that a rule fills. Most rules fail at once, so it is made only when it is needed.
type growingNode struct {
	of    reflect.Type
	value reflect.Value
}

func (n *growingNode) get() reflect.Value {
	if !n.value.IsValid() {
		n.value = reflect.New(n.of).Elem()
	}
	return n.value
}

// parseScript returns nil and the place of a syntax error, if there is one.
func parseScript(text string) (parsed *script, faultAt int) {
	p := parser{tokens: tokenize(text)}
	node, ok := p.apply(ruleOf(reflect.TypeFor[script]())())
	if !ok || !p.tokens[p.next].EOF() {
		return nil, p.tokens[p.next].Pos.Offset
	}
	return node.Addr().Interface().(*script), 0
}

func (p *parser) apply(r *rule) (reflect.Value, bool) {
	node, start := growingNode{of: r.node}, p.next
	if !p.match(r.body, &node) {
		return reflect.Value{}, false
	}
	if r.start != nil {
		*node.get().FieldByIndex(r.start).Addr().Interface().(*lexer.Position) = p.tokens[start].Pos
	}
	if r.end != nil {
		*node.get().FieldByIndex(r.end).Addr().Interface().(*lexer.Position) = p.tokens[p.next].Pos
	}
	return node.get(), true
}

func (p *parser) match(s *symbol, node *growingNode) bool {
	start := p.next
	switch token := &p.tokens[start]; s.kind {
	case symbolText:
		isWord := token.Type == tokenKeyword || token.Type == tokenName
		return p.takeIf(token.Value == s.text || isWord && strings.EqualFold(token.Value, s.text))
	case symbolToken:
		return p.takeIf(token.Type == s.token)
	case symbolSequence:
		return p.matchAll(s.parts, node)
	case symbolChoice:
		return p.matchAny(s.parts, node)
	case symbolRepeated:
		return p.matchRepeated(s, node)
	case symbolAhead, symbolNotAhead:
		found := p.match(s.parts[0], node)
		p.next = start
		return found == (s.kind == symbolAhead)
	case symbolCapture:
		found := p.match(s.parts[0], node)
		if found {
			storeTokens(node.get().Field(s.field), p.tokens[start:p.next])
		}
		return found
	}
	child, found := p.apply(s.rule())
	if found {
		storeNode(node.get().Field(s.field), child)
	}
	return found
}

func (p *parser) takeIf(matches bool) bool {
	if matches {
		p.next++
	}
	return matches
}

func (p *parser) matchAll(parts []*symbol, node *growingNode) bool {
	for _, part := range parts {
		if !p.match(part, node) {
			return false
		}
	}
	return true
}

func (p *parser) matchAny(parts []*symbol, node *growingNode) bool {
	start := p.next
	for _, part := range parts {
		if found := p.match(part, node); found || p.next > start {
			return found
		}
	}
	return false
}

func (p *parser) matchRepeated(s *symbol, node *growingNode) bool {
	for count := range s.most {
		if start := p.next; !p.match(s.parts[0], node) {
			return p.next == start && count >= s.least
		}
	}
	return true
}

func storeTokens(field reflect.Value, tokens []lexer.Token) {
	for _, token := range tokens {
		switch target := field.Addr().Interface().(type) {
		case *bool:
			*target = true
		case *string:
			*target += token.Value
		case *[]string:
			*target = append(*target, token.Value)
		}
	}
}

func storeNode(field, node reflect.Value) {
	if field.Kind() == reflect.Slice {
		last := field.Len()
		field.Grow(1)
		field.SetLen(last + 1)
		field = field.Index(last)
	}
	if field.Kind() == reflect.Pointer {
		node = node.Addr()
	}
	field.Set(node)
}
