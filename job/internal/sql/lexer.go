package sql

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// A token's value is its text, quotes included, so that a string or a quoted name never matches a word of the grammar.
const (
	tokenKeyword lexer.TokenType = iota + 1
	tokenName
	tokenString
	tokenNumber
	tokenParam
	tokenSymbol
	tokenSubquery // a bracket that opens a query
	tokenLiterals // many items of an IN list
)

var (
	numberPattern = regexp.MustCompile(`^(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d+)?`)
	longSymbols   = wordSet(`<= >= <> != == || // :: := -> => ** << >> !~ ^@ ~~ ~* @> <@ &&`)
	// A comma before one of these, or before the end, is a trailing one.
	listEnds = wordSet(`) ] } ; from where group having window qualify order limit offset fetch union except intersect`)
	// After a query in brackets, these show that the brackets around it hold a query too, and not an expression.
	queryGoesOn = wordSet(`) union except intersect order limit offset fetch`)
	queryStarts = wordSet(`select with from pivot pivot_wider unpivot pivot_longer`)
)

// tokenTypes has the names that the grammar uses. None starts with another.
var tokenTypes = map[string]lexer.TokenType{
	"Keyword": tokenKeyword, "Name": tokenName, "String": tokenString, "Number": tokenNumber, "Param": tokenParam,
	"Subquery": tokenSubquery, "Literals": tokenLiterals,
}

// tokenize returns the tokens of a query, of which the last is EOF.
func tokenize(query string) []lexer.Token {
	var tokens []lexer.Token
	add := func(token lexer.Token) {
		last := len(tokens) - 1
		if last >= 0 {
			word, previous := fold(token.Value), fold(tokens[last].Value)
			switch {
			case previous == "," && (listEnds[word] || token.EOF()):
				tokens = tokens[:last]
			case previous == "." && token.Type == tokenKeyword:
				token.Type = tokenName
			case word == "(" && (previous == "left" || previous == "right"):
				tokens[last].Type = tokenName
			}
		}
		tokens = append(tokens, token)
	}
	end := 0
	for at := skipBlanks(query, 0); at < len(query); at = skipBlanks(query, end) {
		kind, length := scanToken(query, at)
		if opensInList(tokens) {
			if all := literalsLength(query, at); all > 0 {
				kind, length = tokenLiterals, all
			}
		}
		end = at + length
		add(lexer.Token{Type: kind, Value: query[at:end], Pos: lexer.Position{Offset: at}})
	}
	add(lexer.EOFToken(lexer.Position{Offset: end}))
	markSubqueries(tokens)
	return tokens
}

func opensInList(tokens []lexer.Token) bool {
	last := len(tokens) - 1
	return last > 0 && tokens[last].Value == "(" && tokens[last-1].Type == tokenKeyword &&
		fold(tokens[last-1].Value) == "in"
}

func skipBlanks(query string, at int) int {
	for {
		rest := strings.TrimLeftFunc(query[at:], func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		at = len(query) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			length := strings.IndexAny(rest, "\r\n")
			if length < 0 {
				return len(query)
			}
			at += length
		case strings.HasPrefix(rest, "/*"):
			at = skipComment(query, at)
		default:
			return at
		}
	}
}

// skipComment passes a /* comment */, which may hold others.
func skipComment(query string, start int) int {
	depth := 0
	for at := start; at+1 < len(query); at++ {
		switch query[at : at+2] {
		case "/*":
			depth++
			at++
		case "*/":
			depth--
			at++
			if depth == 0 {
				return at + 1
			}
		}
	}
	panic(refuse(start, "this comment has no closing */"))
}

func scanToken(query string, at int) (kind lexer.TokenType, length int) {
	rest := query[at:]
	switch first := rest[0]; {
	case first == '\'':
		return tokenString, quotedLength(query, at)
	case first == '"':
		length = quotedLength(query, at)
		if length == len(`""`) {
			panic(refuse(at, "a name can't be empty; text goes in single quotes"))
		}
		return tokenName, length
	case isDigit(first) || first == '.' && len(rest) > 1 && isDigit(rest[1]):
		length = len(numberPattern.FindString(rest))
		if tail := wordLength(rest[length:]); tail > 0 {
			panic(refuse(at, "%s is not a number; a name that starts with a digit goes in double quotes",
				rest[:length+tail]))
		}
		return tokenNumber, length
	case first == '$':
		length = wordLength(rest[1:])
		if length == 0 || rest[1] == '$' {
			panic(refuse(at, "write a param as $name, and text in single quotes"))
		}
		return tokenParam, 1 + length
	}
	length = wordLength(rest)
	if length > 0 {
		if reserved[fold(rest[:length])] {
			return tokenKeyword, length
		}
		return tokenName, length
	}
	if strings.HasPrefix(rest, "->>") {
		return tokenSymbol, len("->>")
	}
	if len(rest) > 1 && longSymbols[rest[:2]] {
		return tokenSymbol, 2
	}
	return tokenSymbol, 1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) ||
			r >= utf8.RuneSelf && !unicode.IsSpace(r)
	}))
}

// quotedLength measures a string or a quoted name, in which the quote is written twice to stand for itself.
func quotedLength(query string, start int) int {
	quote := query[start]
	for at := start + 1; at < len(query); at++ {
		if query[at] != quote {
			continue
		}
		at++
		if at == len(query) || query[at] != quote {
			return at - start
		}
	}
	panic(refuse(start, "this %c is never closed", quote))
}

// unquote returns what a name or a string stands for.
func unquote(token string) string {
	if token == "" || token[0] != '"' && token[0] != '\'' {
		return token
	}
	quote := token[:1]
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
}

// markSubqueries tells the brackets of ((SELECT 1) UNION ...) from those of ((SELECT 1) + ...), which the grammar could
// do only by backtracking. It also bounds the nesting, and so the parser's recursion.
func markSubqueries(tokens []lexer.Token) {
	var open []int
	for i, token := range tokens {
		if token.Type == tokenName {
			continue
		}
		switch word := fold(token.Value); {
		case word == "(" || word == "[" || word == "{" || word == "case":
			open = append(open, i)
			if len(open) > maxNesting {
				panic(refuse(token.Pos.Offset, "the query is nested more than %d deep", maxNesting))
			}
			if word == "(" && startsQuery(tokens[i+1:]) {
				tokens[i].Type = tokenSubquery
			}
		case len(open) == 0:
		case closes(word, fold(tokens[open[len(open)-1]].Value)):
			open = open[:len(open)-1]
		case word == ")":
			start := open[len(open)-1]
			open = open[:len(open)-1]
			inBrackets := start > 0 && tokens[start-1].Value == "("
			if tokens[start].Type == tokenSubquery && inBrackets && queryGoesOn[fold(tokens[i+1].Value)] {
				tokens[start-1].Type = tokenSubquery
			}
		}
	}
}

func closes(word, opening string) bool {
	return word == "end" && opening == "case" || word == "]" && opening == "[" || word == "}" && opening == "{"
}

// startsQuery is given tokens that end with EOF.
func startsQuery(tokens []lexer.Token) bool {
	first := fold(tokens[0].Value)
	return queryStarts[first] || first == "values" && tokens[1].Value == "("
}
