package expr

import (
	"bytes"
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

// A pattern's wildcards are kept as bytes that UTF-8 never has, which leaves every other byte literal.
const (
	anyChar   = 0xFE
	anyString = 0xFF
)

// likePattern is a compiled pattern of LIKE.
type likePattern struct {
	marked []byte
	pieces [][]byte // of marked, between its anyStrings
	plain  bool     // it has no anyChar
}

// compile returns false if the escape is several characters, or the pattern ends with it.
func (p *likePattern) compile(pattern, escape []byte, lowers bool) bool {
	p.marked, p.pieces = p.marked[:0], p.pieces[:0]
	for len(pattern) > 0 {
		escaped := len(escape) > 0 && bytes.HasPrefix(pattern, escape)
		if escaped {
			pattern = pattern[len(escape):]
		}
		char := firstChars(pattern, 1)
		pattern = pattern[len(char):]
		switch {
		case len(char) == 0:
			return false
		case char[0] == '_' && !escaped:
			p.marked = append(p.marked, anyChar)
		case char[0] == '%' && !escaped:
			p.marked = append(p.marked, anyString)
		case lowers:
			p.marked = lowerCase.append(p.marked, char)
		default:
			p.marked = append(p.marked, char...)
		}
	}
	for piece := range bytes.SplitSeq(p.marked, []byte{anyString}) {
		p.pieces = append(p.pieces, piece)
	}
	p.plain = bytes.IndexByte(p.marked, anyChar) < 0
	return charCount(escape) <= 1
}

// matches anchors the first and the last piece, and takes the earliest place for each between them.
func (p *likePattern) matches(s []byte) bool {
	s, ok := p.cutPiece(s, p.pieces[0])
	last := len(p.pieces) - 1
	if !ok || last == 0 {
		return ok && len(s) == 0
	}
	for _, piece := range p.pieces[1:last] {
		s, ok = p.afterPiece(s, piece)
		if !ok {
			return false
		}
	}
	suffix := p.pieces[last]
	if len(suffix) == 0 {
		return true
	}
	if p.plain {
		return bytes.HasSuffix(s, suffix)
	}
	_, ok = p.cutPiece(afterChars(s, charCount(s)-charCount(suffix)), suffix)
	return ok
}

func (p *likePattern) cutPiece(s, piece []byte) (rest []byte, ok bool) {
	for _, char := range piece {
		switch {
		case len(s) > 0 && char == anyChar:
			s = afterChars(s, 1)
		case len(s) > 0 && char == s[0]:
			s = s[1:]
		default:
			return nil, false
		}
	}
	return s, true
}

func (p *likePattern) afterPiece(s, piece []byte) (rest []byte, ok bool) {
	if p.plain {
		_, rest, ok = bytes.Cut(s, piece)
		return rest, ok
	}
	for ; ; s = afterChars(s, 1) {
		rest, ok = p.cutPiece(s, piece)
		if ok || len(s) == 0 {
			return rest, ok
		}
	}
}

// matchAll tests only the rows that have the pattern's start, or else its longest run of literal bytes.
func (p *likePattern) matchAll(out []bool, v *column.Vector) {
	var longest []byte
	for _, piece := range p.pieces {
		for literal := range bytes.SplitSeq(piece, []byte{anyChar}) {
			if len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	if prefix, _, _ := bytes.Cut(p.pieces[0], []byte{anyChar}); len(prefix) > 0 {
		matchStarts(out, v, prefix, math.MaxUint32-uint32(len(prefix)))
		if len(p.pieces) != 2 || len(p.marked) != len(prefix)+1 {
			for row, starts := range out {
				out[row] = starts && p.matches(v.Bytes(row))
			}
		}
		return
	}
	if len(p.pieces) == 2 && p.plain {
		for row := range out {
			out[row] = bytes.HasSuffix(v.Bytes(row), longest)
		}
		return
	}
	clear(out)
	suffices := len(p.pieces) == 3 && p.plain && len(p.pieces[2]) == 0
	for row := range rowsContaining(v, longest) {
		out[row] = suffices || p.matches(v.Bytes(row))
	}
}

// constantLike is the kernel for a column and a constant pattern. It returns nil for others, and for a faulty pattern.
func constantLike(e *Expr) kernel {
	var pattern likePattern
	var escape []byte
	if len(e.Args) > 2 {
		escape = e.Args[2].Value.Data
	}
	ignoresCase := e.Op == "ilike"
	if e.Args[0].isConstant() || !every(e.Args[1:], (*Expr).isValue) ||
		!pattern.compile(e.Args[1].Value.Data, escape, ignoresCase) {
		return nil
	}
	lowering := call{expr: e, out: column.NewVector(varchar)}
	return func(c *call) (err error) {
		v := c.args[0]
		if ignoresCase {
			lowering.out.Reset()
			lowering.rows, lowering.args, lowering.nulls = c.rows, c.args, c.nulls
			v, err = lowering.out, lowerCase.kernel(&lowering)
		}
		pattern.matchAll(results[bool](c), v)
		return err
	}
}

func likeKernel(e *Expr) (kernel, error) {
	if run := constantLike(e); run != nil {
		return run, nil
	}
	ignoresCase, varies := e.Op == "ilike", !every(e.Args[1:], (*Expr).isConstant)
	var pattern likePattern
	var lowered []byte
	var compiled bool
	return func(c *call) error {
		const badEscape = "needs an escape of one character, and a pattern that doesn't end with it"
		return eachRow(c, badEscape, func(row int) (bool, bool) {
			if varies || !compiled {
				var escape []byte
				if len(c.args) > 2 {
					escape = c.bytes(2, row)
				}
				compiled = pattern.compile(c.bytes(1, row), escape, ignoresCase)
				if !compiled {
					return false, false
				}
			}
			s := c.bytes(0, row)
			if ignoresCase {
				lowered = lowerCase.append(lowered[:0], s)
				s = lowered
			}
			return pattern.matches(s), true
		})
	}, nil
}
