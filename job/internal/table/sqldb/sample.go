package sqldb

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
)

const (
	rowsToInfer   = 10_000
	rowsToMeasure = 200
	unknownLength = 32
	wholeDigits   = 20 // that an inferred decimal keeps room for, if the places that it saw allow

	sampleFetchBytes = 1 << 20
)

// tally sums up the first values of a column.
type tally struct {
	bytes                          int64
	longest                        int
	integers, floats, texts, blobs bool
	whole, places, writtenPlaces   int // the most digits before and after the point; the last counts final zeros too
	scratch                        []byte
}

// Scan implements sql.Scanner.
func (t *tally) Scan(value any) error {
	switch value.(type) {
	case nil:
		return nil
	case int64:
		t.integers = true
	case float64:
		t.floats = true
	case []byte:
		t.blobs = true
	default:
		t.texts = true
	}
	spelt := spell(&t.scratch, value)
	t.bytes, t.longest = t.bytes+int64(len(spelt)), max(t.longest, len(spelt))
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(spelt, "-0"), []byte("."))
	t.whole, t.places = max(t.whole, len(whole)), max(t.places, places(spelt))
	t.writtenPlaces = max(t.writtenPlaces, len(fraction))
	return nil
}

func (r *Relation) sample(ctx context.Context, s *session, fields []int,
	limit int) (tallies []tally, count int64, err error) {
	selections := []string{"1"}
	for _, i := range fields {
		selections = append(selections, s.selection(s.quote(r.Fields[i].Name), r.Origins[i].asText()))
	}
	tallies = make([]tally, len(selections))
	query := s.limit("SELECT "+strings.Join(selections, ", ")+" FROM "+r.From, limit)
	err = s.read(ctx, query, nil, func(rows *sql.Rows) (err error) {
		for cells := pointers(tallies); err == nil && rows.Next(); count++ {
			err = rows.Scan(cells...)
		}
		return err
	})
	return tallies[1:], count, err
}

func (o origin) asText() origin {
	o.Parsed = true
	return o
}

// inferTypes gives types to the fields whose columns declare too little.
func (r *Relation) inferTypes(ctx context.Context, s *session, fields []int) error {
	if len(fields) == 0 {
		return nil
	}
	tallies, _, err := r.sample(ctx, s, fields, rowsToInfer)
	for n, t := range tallies {
		field := &r.Fields[fields[n]]
		switch {
		case field.Type.Kind == column.Decimal:
			const most = column.MaxPrecision
			scale := max(t.places, min(t.writtenPlaces, most-max(t.whole, wholeDigits)))
			field.Type = column.DecimalType(most, min(scale, most))
			if t.whole+scale > most {
				r.Unreadable[fields[n]] = fmt.Sprintf("holds numbers that need more than %d digits; "+
					"set types: {%s: VARCHAR} to keep them, or DOUBLE to round them",
					most, inYAML(field.Name))
			}
		case t.blobs:
			field.Type = column.Binary.Type()
		case t.texts || !t.floats && !t.integers:
			field.Type = column.Text.Type()
		case t.floats:
			field.Type = column.Float64.Type()
		default:
			field.Type = column.Int64.Type()
		}
	}
	return err
}

// estimateSizes looks at the first rows of a table, but not of a query, which may take as long for one row as for all.
func (r *Relation) estimateSizes(ctx context.Context, s *session, isTable bool) error {
	widths, varying := make([]int64, len(r.Fields)), []int{}
	for i, field := range r.Fields {
		widths[i] = int64(field.Type.Width())
		if widths[i] == 0 && r.Unreadable[i] == "" {
			widths[i], varying = unknownLength, append(varying, i)
		}
	}
	if isTable {
		tallies, count, err := r.sample(ctx, s, varying, rowsToMeasure)
		if err != nil {
			return err
		}
		r.Rows = max(r.Rows, count)
		if count < rowsToMeasure {
			r.Rows = count
		}
		for n, t := range tallies {
			widths[varying[n]] = 4 + t.bytes/max(count, 1)
			r.Origins[varying[n]].Length = cmp.Or(r.Origins[varying[n]].Length, t.longest)
		}
	}
	for _, width := range widths {
		r.Sizes = append(r.Sizes, width*min(r.Rows, 1<<40))
	}
	return nil
}
