package sqldb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/table"
)

// Kind is the table.SourceKind and the table.SinkKind of databases.
type Kind struct{}

// Open implements table.SourceKind. It pins nothing: each stage reads a snapshot of its own.
func (Kind) Open(ctx context.Context, access table.Access, d table.Definition) (*table.Table, error) {
	options, err := table.Decode[Source](d.Options)
	if err != nil {
		return nil, err
	}
	options.Types = d.Types
	r, err := Describe(ctx, access.URL, options)
	if err != nil {
		return nil, fmt.Errorf("table %q: %w", d.Name, err)
	}
	s := &tableSource{Name: d.Name, Relation: r, url: access.URL}
	t := &table.Table{
		Schema: table.Schema{Name: d.Name}, Rows: r.Rows, Bytes: s.bytes(), Source: s, Warnings: r.Warnings,
		Capabilities: table.Capabilities{Connections: r.Readers, ReadOnce: true},
	}
	for i, name := range table.FieldNames(r.Fields) {
		t.Columns = append(t.Columns, table.Column{
			Field: column.Field{Name: name, Type: r.Fields[i].Type},
			Stats: table.Statistics{Bytes: r.Sizes[i]}, Unreadable: r.Unreadable[i],
		})
	}
	return t, nil
}

// Reopen implements table.SourceKind.
func (Kind) Reopen(access table.Access, state table.Opaque) (table.Source, error) {
	s, err := table.Decode[tableSource](state)
	s.url = access.URL
	return &s, err
}

// tableSource is the table.Source of a relation.
type tableSource struct {
	Name     string    `json:"name"`
	Relation *Relation `json:"relation"`

	url string
}

// pinned is what the scanners of one stage need.
type pinned struct {
	Relation *Relation `json:"relation"`
	Snapshot string    `json:"snapshot,omitempty"`
}

func (s *tableSource) bytes() (bytes int64) {
	for _, size := range s.Relation.Sizes {
		bytes += size
	}
	return bytes
}

func (s *tableSource) Splits(_ table.Scan, size int64) []table.Split {
	const mostRanges = 4096 // Each is a query.
	bytes, ranges := s.bytes(), []Range{{}}
	if count := (bytes-1)/size + 1; count > 1 {
		ranges = s.Relation.Ranges(int(min(count, mostRanges)))
	}
	splits := make([]table.Split, len(ranges))
	for i, part := range ranges {
		splits[i] = table.Split{Bytes: bytes / int64(len(ranges)), State: table.Encode(part)}
	}
	return splits
}

func (s *tableSource) Snapshot(ctx context.Context) (table.Opaque, func(), error) {
	snapshot, release, err := Pin(ctx, s.url, s.Relation)
	if err != nil {
		return nil, nil, fmt.Errorf("table %q: %w", s.Name, err)
	}
	return table.Encode(pinned{s.Relation, snapshot}), release, nil
}

// Judge has all of the table read again if any scan found the snapshot gone, so that two are never mixed.
func (*tableSource) Judge(_ table.Schema, splits []table.Split, reports []table.Report) (table.Verdict, error) {
	if !slices.ContainsFunc(reports, table.Report.Failed) {
		return table.Verdict{}, nil
	}
	if slices.ContainsFunc(reports, func(r table.Report) bool { return len(r.State) > 0 }) {
		return judgeStrays(splits)
	}
	return table.Verdict{Redo: maps.Collect(slices.All(splits)), Expired: &table.Expiry{
		Reason: ErrSnapshotLost.Error(), Advice: "check the server's limits on idle transactions and on undo",
	}}, nil
}

// judgeStrays is for scans that could not find their snapshot's server. Once, that may be a restart or a failover.
// Twice, the URL leads to several servers, and the table is read on one connection.
func judgeStrays(splits []table.Split) (table.Verdict, error) {
	const advice = "give the table the URL of a single server"
	verdict := table.Verdict{Redo: map[int]table.Split{}, Expired: &table.Expiry{
		Reason: "its snapshot is on a server that the URL no longer leads to", Advice: advice,
	}}
	for i, split := range splits {
		part, err := table.Decode[Range](split.State)
		if err != nil {
			return table.Verdict{}, err
		}
		if part.Strayed {
			part = Range{Alone: i == 0, Empty: i > 0}
			verdict.Expired.Reason = "its URL leads to several servers, which can't share a snapshot, " +
				"and only one connection will serve (to use more, " + advice + ")"
		}
		part.Strayed = true
		verdict.Redo[i] = table.Split{Bytes: split.Bytes, State: table.Encode(part)}
	}
	return verdict, nil
}

func (*tableSource) Changes(context.Context, table.Definition) (string, error) { return "", nil }
func (*tableSource) Covers(table.Filter) bool                                  { return true }
func (*tableSource) Inputs(table.Filter) []string                              { return nil }

// splitScanner is the table.Scanner of a relation.
type splitScanner struct {
	name    string
	ranges  *Scanner
	account *memory.Account
}

// NewScanner implements table.SourceKind. The scanner holds one connection.
func (Kind) NewScanner(access table.Access, state table.Opaque, scan table.Scan,
	account *memory.Account) (table.Scanner, error) {
	p, err := table.Decode[pinned](state)
	if err != nil {
		return nil, err
	}
	ranges := NewScanner(access.URL, p.Relation, p.Snapshot, scan.Fields, scan.Bounds, account.Share())
	return splitScanner{scan.Name, ranges, account}, nil
}

// Scan reports a scan as stopped only if the snapshot is lost. The report has a State if it is on another server.
func (s splitScanner) Scan(ctx context.Context, split table.Split, emit column.Emit) (table.Report, error) {
	part, err := table.Decode[Range](split.State)
	if err != nil {
		return table.Report{}, err
	}
	var emitErr error
	rows, bytes, err := s.ranges.Scan(ctx, part, func(b *column.Batch) error {
		// The batch's slices have grown by doubling, and are kept for the next.
		if err := s.account.Resize(max(s.account.Held(), 2*b.Size()+s.ranges.fetchBytes)); err != nil {
			return err
		}
		emitErr = emit(b)
		return emitErr
	})
	report := table.Report{Ran: true, Rows: rows, Bytes: bytes, Stopped: errors.Is(err, ErrSnapshotLost)}
	if errors.Is(err, errOtherServer) {
		report.State = table.Encode("strayed")
	}
	if emitErr != nil || err == nil || report.Stopped {
		return report, emitErr
	}
	return report, fmt.Errorf("table %q: %w", s.name, err)
}

func (s splitScanner) Close() {
	_ = s.ranges.Close()
	s.account.Release(s.account.Held())
}
