package shuffle

import (
	"context"

	"github.com/tenon/tenon/job/internal/column"
)

// Spool holds rows outside memory, and gives them back any number of times in one order.
type Spool struct {
	source *Source
	runs   []Run
}

// NewSpool writes the rows that produce emits as a run in which every hash is zero.
func NewSpool(ctx context.Context, to Destination, types []column.Type, produce func(column.Emit) error) (*Spool, error) {
	layout := Layout{Payload: types}
	writer := newRunWriter(to, layout)
	defer writer.discard()
	piece := column.NewBatch(layout.Types())
	err := produce(func(b *column.Batch) error {
		if b.Rows == 0 {
			return nil
		}
		piece.Reset()
		piece.Rows = b.Rows
		for i, v := range b.Columns {
			piece.Columns[i].AppendRange(v, 0, b.Rows)
		}
		clear(column.Extend[uint32](piece.Columns[len(types)], b.Rows))
		return writer.write(ctx, piece)
	})
	if err != nil {
		return nil, err
	}
	runs, err := writer.finish()
	return &Spool{NewSource(to.Store, layout, 0), runs}, err
}

// Replay emits the rows.
func (s *Spool) Replay(ctx context.Context, emit column.Emit) error {
	return s.source.ReadAll(ctx, s.runs, column.BatchBytes, emit)
}

// Delete frees the rows' space.
func (s *Spool) Delete(ctx context.Context) error {
	for _, run := range s.runs {
		if err := s.source.store.Delete(ctx, run.URL); err != nil {
			return err
		}
	}
	return nil
}
