package expr

import (
	"bytes"

	"github.com/tenon/tenon/job/internal/column"
)

// splitFunctions make lists of the parts of a text.
func splitFunctions() map[string]function {
	texts := column.ListOf(varchar)
	return map[string]function{
		"string_split": {
			least: 2, most: 2, bind: takes(texts, varchar), kernel: always(splitText), seesNulls: true, total: true,
		},
		"string_split_regex": {least: 2, most: 3, bind: takes(texts, varchar), kernel: regexpSplitKernel},
		"regexp_extract_all": {least: 2, most: 4, kernel: extractAllKernel, bind: func(args []*Expr) (*Expr, error) {
			e, err := bindRegexpExtract(args)
			if e != nil {
				e.Type = texts
			}
			return e, err
		}},
	}
}

// eachList computes lists, whose elements f appends to a vector. Where it reports false, the row fails.
func eachList(c *call, reason string, f func(elements *column.Vector, row int) bool) error {
	for row := range c.rows {
		if !c.isNull(row) && !f(c.out.Children[0], row) {
			if err := c.fail(row, reason); err != nil {
				return err
			}
		}
		c.out.EndNested()
	}
	return nil
}

// splitText cuts at a separator, between all characters if that is empty, and nowhere if it is NULL.
func splitText(c *call) error {
	c.addNulls(c.args[0].Nulls)
	return eachList(c, yieldsNull, func(parts *column.Vector, row int) bool {
		s, separator := c.bytes(0, row), c.bytes(1, row)
		for !c.args[1].IsNull(row) {
			end := bytes.Index(s, separator)
			if len(separator) == 0 {
				end = len(firstChars(s, 1))
			}
			if end < 0 || end == len(s) {
				break
			}
			parts.AppendBytes(s[:end])
			s = s[end+len(separator):]
		}
		parts.AppendBytes(s)
		return true
	})
}

func regexpSplitKernel(e *Expr) (kernel, error) {
	m, err := newMatcher(e, 2)
	return func(c *call) error {
		return eachList(c, badPattern, func(parts *column.Vector, row int) bool {
			if m.use(c.bytes(1, row)) != nil {
				return false
			}
			s, start := c.bytes(0, row), 0
			for match := range m.all(s, true) {
				if match[1] > start && match[0] < len(s) {
					parts.AppendBytes(s[start:match[0]])
					start = match[1]
				}
			}
			parts.AppendBytes(s[start:])
			return true
		})
	}, err
}

func extractAllKernel(e *Expr) (kernel, error) {
	m, err := newMatcher(e, 3)
	return func(c *call) error {
		return eachList(c, badPattern+", or no such group", func(parts *column.Vector, row int) bool {
			group := c.count(2, row)
			return m.use(c.bytes(1, row)) == nil && (group < 0 || m.appendMatches(parts, c.bytes(0, row), group))
		})
	}, err
}

// appendMatches appends a group of each match, or NULL where it took no part. It reports false if there is no such
// group.
func (m *matcher) appendMatches(parts *column.Vector, s []byte, group int) bool {
	m.abutting = true
	for match := range m.all(s, true) {
		switch {
		case 2*group >= len(match):
			return false
		case match[2*group] < 0:
			parts.AppendNulls(1)
		default:
			parts.AppendBytes(submatch(s, match, group))
		}
	}
	return true
}
