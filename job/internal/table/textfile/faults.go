package textfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
)

const (
	maxFaults     = 1000 // of a span
	maxFaultText  = 1000
	listedBadRows = 10_000
)

// Fault is what is wrong at one place in a span.
type Fault struct {
	Line   int64  `json:"line"` // how many of the span's lines precede it, or -1 for an error of emit
	Reason string `json:"reason"`
	Text   string `json:"text,omitempty"`
}

// Findings is the part of a span's report that every format of text has.
type Findings struct {
	Lines   int64   `json:"lines"`
	Rows    int64   `json:"-"`
	BadRows int64   `json:"-"`
	Faults  []Fault `json:"faults,omitempty"` // the first bad rows

	Stopped bool   `json:"stopped,omitempty"` // by too many bad rows, or by the failure
	Failure *Fault `json:"failure,omitempty"`
}

var errTooManyBadRows = errors.New("too many bad rows")

// Reject notes a bad row after the Lines so far. It returns an error for Conclude once there are too many.
func (f *Findings) Reject(row []byte, reason string, maxBadRows int64) error {
	if len(f.Faults) < maxFaults {
		f.Faults = append(f.Faults, Fault{f.Lines, reason, Excerpt(row, maxFaultText)})
	}
	if f.BadRows++; f.BadRows > maxBadRows {
		return errTooManyBadRows
	}
	return nil
}

// emitError is the consumer's error, told apart from the scanner's own.
type emitError struct{ error }

// Emit hands a batch to a scan's consumer. Its error is for Conclude.
func Emit(emit column.Emit, b *column.Batch) error {
	if err := emit(b); err != nil {
		return emitError{err}
	}
	return nil
}

// Conclude takes what ended a scan, and returns the scan's own error. What is wrong with the text becomes the Failure,
// and so does a fault of the consumer, as another start or a wider type may mend both.
func (f *Findings) Conclude(err error) error {
	if stored, ok := errors.AsType[readError](err); ok {
		*f = Findings{}
		return stored.error
	}
	f.Stopped = err != nil
	line := f.Lines
	if emitted, ok := errors.AsType[emitError](err); ok {
		err, line = emitted.error, -1
		if !fault.IsInvalid(err) {
			f.Stopped = false // The caller stopped it, perhaps as it has rows enough.
			return err
		}
	}
	if fault.IsInvalid(err) {
		f.Failure = &Fault{Line: line, Reason: err.Error()}
	}
	if errors.Is(err, memory.ErrExhausted) { // which another attempt may have more of
		return err
	}
	return nil
}

// Ledger adds up the findings of a table's spans, in their order.
type Ledger struct {
	Table      string
	MaxBadRows int64

	BadRows []table.BadRow // the first ones
	Failure error          // the first
	count   int64
}

// Add takes a span that so many of its file's lines precede, or -1 if that is not known.
func (l *Ledger) Add(url string, lines int64, found Findings) {
	if l.Failure != nil {
		return
	}
	locate := func(f Fault) table.BadRow {
		row := table.BadRow{File: url, Reason: f.Reason, Text: f.Text}
		if lines >= 0 {
			row.Line = lines + f.Line + 1
		}
		return row
	}
	for _, f := range found.Faults[:min(len(found.Faults), listedBadRows-len(l.BadRows))] {
		l.BadRows = append(l.BadRows, locate(f))
	}
	l.count += found.BadRows
	switch limit, failure := l.MaxBadRows, found.Failure; {
	case l.count > limit && limit == 0:
		l.Failure = fault.Invalidf("table %q: %s (`maxBadRows` skips such rows)", l.Table, describe(l.BadRows[0]))
	case l.count > limit:
		l.Failure = fault.Invalidf("table %q has more bad rows than `maxBadRows`, %d; the first is %s",
			l.Table, limit, describe(l.BadRows[0]))
	case failure != nil && failure.Line < 0:
		l.Failure = fault.Invalidf("%s", failure.Reason)
	case failure != nil:
		l.Failure = fault.Invalidf("table %q: %s", l.Table, describe(locate(*failure)))
	}
}

func describe(r table.BadRow) string {
	if r.Line == 0 {
		return fmt.Sprintf("%s: %s", r.File, r.Reason)
	}
	return fmt.Sprintf("%s, line %d: %s", r.File, r.Line, r.Reason)
}

// Excerpt returns the start of some text, fit for a message.
func Excerpt(text []byte, limit int) string {
	if len(text) > limit {
		return Excerpt(text[:limit], limit) + "..."
	}
	return strings.ToValidUTF8(string(text), string(utf8.RuneError))
}
