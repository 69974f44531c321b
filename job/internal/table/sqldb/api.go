// Package sqldb reads and writes the tables of SQL databases.
package sqldb

import (
	"context"
	"errors"

	"github.com/tenon/tenon/job/internal/column"
)

var errUnwritten = errors.New("databases are not supported yet")

// ErrMomentLost is Scan's error when the moment that Pin gave can no longer be read.
var ErrMomentLost = errors.New("the database no longer has the snapshot that the table was being read in")

type Source struct {
	Table, Query, SplitBy string
	Connections           int
	Types                 map[string]string
}
type Relation struct {
	Fields   []column.Field
	Doubts   []string
	Rows     int64
	Sizes    []int64
	Readers  int
	Warnings []string
}
type Range struct {
	From *int64 `json:"from,omitempty"`
	To   *int64 `json:"to,omitempty"`
}
type Scanner struct{}
type Target struct {
	Table, Mode string
	Key         []string
	Connections int
	Fields      []column.Field
	Writers     int
	Warnings    []string
}
type Load struct {
	Staging     string
	Rows, Bytes int64
}
type Writer struct{}

func Describe(ctx context.Context, url string, s Source) (*Relation, error) { return nil, errUnwritten }
func (r *Relation) Ranges(count int) []Range                                { return []Range{{}} }
func Pin(ctx context.Context, url string, r *Relation) (moment string, release func(), err error) {
	return "", nil, errUnwritten
}
func NewScanner(url string, r *Relation, moment string, fields []int, bounds []column.Bound, memory int) *Scanner {
	return nil
}
func (s *Scanner) Scan(ctx context.Context, part Range, emit column.Emit) (rows, bytes int64, err error) {
	return 0, 0, errUnwritten
}
func (s *Scanner) Close() error                                                           { return nil }
func (t Target) Resolve(ctx context.Context, url string) (Target, error)                  { return t, errUnwritten }
func NewWriter(ctx context.Context, url string, t Target, run string, memory int) *Writer { return nil }
func (w *Writer) Write(b *column.Batch) error                                             { return errUnwritten }
func (w *Writer) Close() (Load, error)                                                    { return Load{}, errUnwritten }
func (w *Writer) Abort()                                                                  {}
func Publish(ctx context.Context, url string, t Target, run string, loads []Load) error {
	return errUnwritten
}
func Discard(ctx context.Context, url string, t Target, loads []Load) error { return errUnwritten }
func Sweep(ctx context.Context, url string, t Target, run string) error     { return errUnwritten }
