package csv

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tenon/tenon/job/internal/fault"
)

const delimiters = ",;\t|"

// fit is how well a delimiter explains the first rows.
type fit struct {
	delimiter byte
	width     int // the commonest number of fields, 1 aside
	split     int // the well-formed rows that it splits, into no more fields than expected
	regular   int // the rows of that width
}

func compareFits(a, b fit) int {
	return cmp.Or(cmp.Compare(b.split, a.split), cmp.Compare(b.regular, a.regular))
}

// recogniseDelimiter returns a usable delimiter even with its error, which says that another fits as well.
func (in *inspector) recogniseDelimiter() (byte, error) {
	var fits []fit
	lines := in.feed.lines()
	for _, delimiter := range []byte(delimiters) {
		if delimiter == in.Dialect.quote || bytes.IndexByte(lines, delimiter) < 0 {
			continue
		}
		in.indexFirstRows(delimiter)
		if f := in.measure(); f.split > 0 {
			fits = append(fits, f)
		}
	}
	if len(fits) == 0 {
		return in.fallbackDelimiter(), nil
	}
	slices.SortStableFunc(fits, func(a, b fit) int { return cmp.Or(compareFits(a, b), cmp.Compare(b.width, a.width)) })
	best := fits[0]
	if len(fits) == 1 || compareFits(best, fits[1]) != 0 {
		return best.delimiter, nil
	}
	// Decimal commas can double the fields, but no more. Values seldom hold a tab.
	switch other := fits[1]; {
	case best.delimiter == '\t' || other.delimiter == '\t':
		return '\t', nil
	case best.width > 2*other.width, best.width == len(in.options.Names) && other.width != best.width:
		return best.delimiter, nil
	case other.width == len(in.options.Names) && other.width != best.width:
		return other.delimiter, nil
	default:
		return best.delimiter, fault.Invalidf("the delimiter could be %q or %q: set `delimiter`", rune(best.delimiter), rune(other.delimiter))
	}
}

// fallbackDelimiter is that of a file with one column.
func (d *Dialect) fallbackDelimiter() byte {
	if d.quote == ',' {
		return '\t'
	}
	return ','
}

func (in *inspector) measure() fit {
	f := fit{delimiter: in.index.delimiter}
	if f.width, f.regular = commonestWidth(in.rows); f.width == 0 {
		return f
	}
	// In a file with one column, some values may hold any character.
	if in.rows[0].fields == 1 && f.delimiter != ',' && (len(in.options.Names) == 1 || !in.isHeaderless() && in.titleRows() == 0) {
		return f
	}
	widest := max(f.width, int(in.rows[0].fields))
	for _, row := range in.rows {
		if _, malformed := in.firstMalformed(row); row.fields > 1 && int(row.fields) <= widest && !malformed {
			f.split++
		}
	}
	if in.rows[0].fields == 1 && 2*f.split < len(in.rows) && f.width != len(in.options.Names) && in.titleRows() == 0 {
		f.split = 0
	}
	return f
}

// commonestWidth ignores records with one field, and returns zeros if there are no others.
func commonestWidth(rows []record) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if fields := int(row.fields); fields > 1 {
			if counts[fields]++; counts[fields] > count {
				width, count = fields, counts[fields]
			}
		}
	}
	return width, count
}
