package sqldb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
)

// ErrSnapshotLost is Scan's error when the snapshot that Pin gave can no longer be read. Rows of another snapshot must
// not be mixed with those already read.
var ErrSnapshotLost = errors.New("the database no longer has the snapshot that the table was being read in")

// errOtherServer is ErrSnapshotLost on another server than the one that took the snapshot, or on that one restarted.
var errOtherServer = fmt.Errorf("%w (another server answers)", ErrSnapshotLost)

// Pin names a snapshot for all the scans of a relation to read at, until release is called. The snapshot is "" if they
// don't share one.
func Pin(ctx context.Context, url string, r *Relation) (snapshot string, release func(), err error) {
	if !r.Pinned {
		return "", func() {}, nil
	}
	s, err := connect(ctx, url, toRead)
	if err != nil {
		return "", nil, err
	}
	snapshot, err = s.pin(ctx, s, r.From)
	if err == nil && snapshot == "" {
		err = errors.New("the database refuses, though it did not when the run began")
	}
	if err != nil {
		s.close()
		return "", nil, fmt.Errorf("take a snapshot: %w", err)
	}
	if !s.traits().pinHoldsSession {
		s.close()
		return snapshot, func() {}, nil
	}
	return snapshot, s.close, nil
}

// Scanner reads ranges of a relation, on one connection that it opens when it is first needed.
type Scanner struct {
	url, snapshot string
	relation      *Relation
	fields        []int
	bounds        []column.Bound
	collector     *collector
	fetchBytes    int // about what the driver holds of rows that it has yet to hand over

	session *session
	from    string
}

// NewScanner returns a Scanner of the given fields, for one goroutine. It may return rows outside the bounds.
func NewScanner(url string, r *Relation, snapshot string, fields []int, bounds []column.Bound, memory int) *Scanner {
	s := &Scanner{
		url: url, snapshot: snapshot, relation: r, fields: fields, bounds: bounds,
		collector: newCollector(r, fields, memory),
	}
	origins := make([]origin, len(fields))
	for n, i := range fields {
		origins[n] = r.Origins[i]
	}
	if d, bytes := dialectOf(url), min(memory/4, mostFetchBytes); d != nil {
		if s.url = d.fetching(url, origins, bytes); s.url != url {
			s.fetchBytes = bytes
		}
	}
	return s
}

const mostFetchBytes = 8 << 20

// open connects, and moves to the snapshot. A balancer may lead to any of several servers, of which one has it.
func (s *Scanner) open(ctx context.Context, snapshot string) (err error) {
	const tries = 32
	for range tries {
		_ = s.Close()
		s.session, err = connect(ctx, s.url, toRead)
		if s.from = s.relation.From; err != nil || snapshot == "" {
			return err
		}
		s.from, err = s.session.useSnapshot(ctx, s.session, s.from, snapshot)
		if !errors.Is(err, errOtherServer) {
			break
		}
	}
	return err
}

// Scan emits the rows of a range, and counts them and their bytes in memory.
func (s *Scanner) Scan(ctx context.Context, part Range, emit column.Emit) (rows, bytes int64, err error) {
	snapshot := s.snapshot
	switch {
	case part.Empty:
		return 0, 0, nil
	case part.Alone:
		snapshot = ""
	case s.relation.Pinned && snapshot == "":
		return 0, 0, ErrSnapshotLost
	}
	if s.session == nil {
		if err = s.open(ctx, snapshot); s.session == nil {
			return 0, 0, err
		}
	}
	into := s.collector
	into.start(emit)
	if err == nil {
		query, args := s.query(part)
		err = s.session.withSetup(ctx, func() error { return s.session.scan(ctx, s.session, query, args, into) })
		if err == nil {
			err = into.flush()
		}
	}
	if err == nil {
		return into.rows, into.bytes, nil
	}
	switch class := s.session.classify(err); {
	case into.failure != nil:
		err = into.failure
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, ErrSnapshotLost):
	// A scan that waits behind an ALTER TABLE, which waits for the pin, would wait for ever.
	case snapshot != "" && (class == snapshotGone || class == locked):
		err = fmt.Errorf("%w (%s)", ErrSnapshotLost, err.Error())
	default:
		err = fmt.Errorf("read from %s: %w", Redact(s.url), s.session.markFault(err))
	}
	_ = s.Close()
	return into.rows, into.bytes, err
}

// Close closes the connection.
func (s *Scanner) Close() error {
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
	return nil
}

func (s *Scanner) query(part Range) (string, []string) {
	r, w := s.relation, &where{dialect: s.session.dialect}
	selections := make([]string, len(s.fields))
	for n, i := range s.fields {
		selections[n] = w.selection(w.quote(r.Fields[i].Name), r.Origins[i])
	}
	if len(selections) == 0 {
		selections = []string{"1"}
	}
	if r.Split != nil {
		r.restrict(w, part)
	}
	for _, bound := range s.bounds {
		if i := s.fields[bound.Column]; !r.Origins[i].Opaque {
			w.addBound(r.Fields[i], r.Origins[i], bound)
		}
	}
	return "SELECT " + strings.Join(selections, ", ") + " FROM " + s.from + w.clause, w.args
}

// where builds a WHERE clause.
type where struct {
	dialect
	clause string
	args   []string
}

func (w *where) add(condition string) {
	if w.clause == "" {
		w.clause = " WHERE " + condition
	} else {
		w.clause += " AND " + condition
	}
}

func (w *where) bind(t column.Type, value string) string {
	w.args = append(w.args, withFraction(value, t.Kind))
	return w.parameter(len(w.args), t)
}

// bindBeside is bind for a value that a column is compared with.
func (w *where) bindBeside(o origin, t column.Type, value string) string {
	parameter := w.bind(t, value)
	return cmp.Or(w.comparand(len(w.args), o), parameter)
}

// addBound adds what the database can test without dropping a row that the bound wants. Collations order text in their
// own ways, but in each of them a text equals itself; and every character set has printable ASCII.
func (w *where) addBound(field column.Field, o origin, bound column.Bound) {
	name, t := w.quote(field.Name), field.Type
	if t.Kind == column.Text && bound.Min != nil && bound.Max != nil {
		value := bound.Min.Data
		if len(value) > 0 && len(value) <= 1000 && bytes.Equal(value, bound.Max.Data) &&
			!slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' }) {
			w.add(name + " = " + w.bind(t, string(value)))
		}
	}
	compare := func(operator string, end *column.Scalar) {
		if end != nil && !end.Null && (isExact(t.Kind) || isDated(t.Kind) && isCommonDate(t.Kind, end.Data)) {
			w.add(name + operator + w.bindBeside(o, t, plainScalar(t, *end)))
		}
	}
	compare(" >= ", bound.Min)
	compare(" <= ", bound.Max)
}
