package operator

import (
	"context"

	"github.com/tenon/tenon/job/internal/memory"
	"github.com/tenon/tenon/job/internal/paged"
	"github.com/tenon/tenon/job/internal/shuffle"
	"github.com/tenon/tenon/job/internal/spill"
)

// Workspace is a worker's memory and disk, for an operator that opens accounts as it finds a need for them.
type Workspace struct {
	Context context.Context
	Pool    *memory.Pool
	Spill   shuffle.Destination
	Folder  *spill.Folder
}

func (w Workspace) newSort(name string, layout shuffle.Layout) *shuffle.LocalSort {
	return shuffle.NewLocalSort(w.Context, w.Spill, layout, w.Pool, name)
}

func (w Workspace) newCache(name string) *paged.Cache { return paged.NewCache(w.Pool, name, w.Folder) }
