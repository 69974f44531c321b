package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/text"
)

// split places each row on a line of whole numbers: its value of a column, the day or second of that, or its page.
// Least and Greatest only balance the ranges, so they may be stale.
type split struct {
	Column   string      `json:"column,omitempty"` // "" for pages
	Type     column.Type `json:"type"`             // Int64, Date or a timestamp
	Least    int64       `json:"least"`
	Greatest int64       `json:"greatest"`
}

// Range is the rows from one place of a split up to another. A nil end is open, and NULL is before all places.
// So the zero Range is the whole table.
type Range struct {
	From *int64 `json:"from,omitempty"`
	To   *int64 `json:"to,omitempty"`

	// These are set when a table is read again, as its scans reached a server that lacks their snapshot.
	Strayed bool `json:"strayed,omitempty"` // that has happened once
	Alone   bool `json:"alone,omitempty"`   // it is the whole table, in one statement, which needs no snapshot
	Empty   bool `json:"empty,omitempty"`   // another is Alone
}

// Ranges returns at most count ranges, which hold every row once, whatever the table holds by the time it is read.
func (r *Relation) Ranges(count int) []Range {
	ranges := []Range{{}}
	if r.Split == nil {
		return ranges
	}
	span, last := uint64(r.Split.Greatest-r.Split.Least), r.Split.Least
	for i := 1; i < count; i++ {
		high, low := bits.Mul64(span, uint64(i))
		offset, remainder := bits.Div64(high, low, uint64(count))
		if cut := r.Split.Least + int64(offset+min(remainder, 1)); cut > last {
			ranges[len(ranges)-1].To, last = &cut, cut
			ranges = append(ranges, Range{From: &cut})
		}
	}
	return ranges
}

// planSplit sets Split, Pinned and Readers.
func (r *Relation) planSplit(ctx context.Context, s *session, source Source, known tableStats) error {
	field, err := r.splitField(source.SplitBy, known.key)
	if err != nil {
		return err
	}
	byPages := source.SplitBy == "" && known.pages > 0
	connections := cmp.Or(source.Connections, defaultConnections)
	if connections < 2 || field < 0 && !byPages {
		return nil
	}
	snapshot, err := s.pin(ctx, s, r.From)
	if err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	if snapshot != "" && s.traits().pinHoldsSession {
		connections--
	}
	if connections < 2 || snapshot == "" && source.SplitBy == "" {
		return nil
	}
	line := &split{Greatest: known.pages - 1}
	if !byPages {
		line, err = r.measure(ctx, s, field)
		if err != nil {
			return fmt.Errorf("find the range of %q: %w", r.Fields[field].Name, err)
		}
	}
	if line.Least >= line.Greatest {
		return nil
	}
	r.Split, r.Readers, r.Pinned = line, connections, snapshot != ""
	if !r.Pinned {
		r.Warnings = append(r.Warnings, fmt.Sprintf("its connections can't share a snapshot, "+
			"so each range of %q is read at its own moment, "+
			"and a row that changes meanwhile may be missed or read twice; leave out splitBy to read one moment",
			line.Column))
	}
	return nil
}

// splitField returns the field that the job names, or else the key's if that will do, or else -1.
func (r *Relation) splitField(splitBy, key string) (int, error) {
	names := make([]string, len(r.Fields))
	for i, field := range r.Fields {
		names[i] = field.Name
	}
	i := findName(names, cmp.Or(splitBy, key))
	switch {
	case i >= 0 && (r.splitKind(i).IsNumber() || isDated(r.splitKind(i))):
		return i, nil
	case splitBy == "":
		return -1, nil
	case i < 0:
		return -1, fault.Invalidf("splitBy names the column %q, which it doesn't have%s",
			splitBy, fault.Suggest(splitBy, names))
	}
	return -1, fault.Invalidf("splitBy names %q, which is %s; choose a column of numbers, dates or timestamps",
		splitBy, r.splitKind(i).Type())
}

// splitKind is the kind that the database compares a field as.
func (r *Relation) splitKind(field int) column.Kind {
	return cmp.Or(r.Origins[field].Type.Kind, r.Fields[field].Type.Kind)
}

func (r *Relation) measure(ctx context.Context, s *session, field int) (*split, error) {
	line := &split{Column: r.Fields[field].Name, Type: column.Int64.Type()}
	if kind := r.splitKind(field); kind == column.TimestampNS {
		line.Type = column.Timestamp.Type()
	} else if isDated(kind) {
		line.Type = kind.Type()
	}
	// Some databases take an end from an index only if the query asks for nothing else.
	for function, end := range map[string]*int64{"MIN": &line.Least, "MAX": &line.Greatest} {
		extreme := s.selection(function+"("+s.quote(line.Column)+")", r.Origins[field].asText())
		value, err := s.value(ctx, "SELECT "+extreme+" FROM "+r.From)
		if err != nil {
			return nil, err
		}
		*end = line.place([]byte(value))
	}
	return line, nil
}

// place returns about where a value lies. What is no value of the type lies at 0.
func (l *split) place(value []byte) int64 {
	if l.Type.Kind != column.Int64 {
		m, _ := text.ParseTimestamp(value)
		seconds := min(max(m.Seconds, firstDay*secondsPerDay), lastDay*secondsPerDay)
		if l.Type.Kind == column.Date {
			return seconds / secondsPerDay
		}
		return seconds
	}
	if n, ok := text.ParseInt(value); ok {
		return n
	}
	switch f, _ := text.ParseFloat(value, 64); {
	case f <= math.MinInt64:
		return math.MinInt64
	case f < math.MaxInt64:
		return int64(f)
	}
	return math.MaxInt64
}

// restrict keeps a scan to a range.
func (r *Relation) restrict(w *where, part Range) {
	l := r.Split
	if l.Column == "" {
		for _, end := range []struct {
			operator string
			page     *int64
		}{{">=", part.From}, {"<", part.To}} {
			if end.page != nil {
				w.add(fmt.Sprintf("ctid %s %s::tid",
					end.operator, w.bind(column.Text.Type(), fmt.Sprintf("(%d,0)", *end.page))))
			}
		}
		return
	}
	name := w.quote(l.Column)
	o := r.Origins[slices.IndexFunc(r.Fields, func(f column.Field) bool { return f.Name == l.Column })]
	if part.From != nil {
		w.add(name + " >= " + w.bindBeside(o, l.Type, l.value(*part.From)))
	}
	if part.To != nil {
		condition := name + " < " + w.bindBeside(o, l.Type, l.value(*part.To))
		if part.From == nil {
			condition = "(" + condition + " OR " + name + " IS NULL)"
		}
		w.add(condition)
	}
}

// value is the inverse of place.
func (l *split) value(place int64) string {
	switch l.Type.Kind {
	case column.Int64:
		return strconv.FormatInt(place, 10)
	case column.Date:
		return plainScalar(l.Type, column.ScalarOf(int32(place)))
	}
	return plainScalar(l.Type, column.ScalarOf(place*text.MicrosPerSecond))
}
