package job

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tenon/tenon/job/internal/spill"
	"github.com/tenon/tenon/storage"
)

// interruptingStore cancels a run as it is about to write its result.
type interruptingStore struct {
	storage.Store
	interrupt context.CancelFunc
}

func (s interruptingStore) Create(ctx context.Context, url string, data []byte) error {
	if strings.HasSuffix(url, "/result.json") {
		s.interrupt()
	}
	return s.Store.Create(ctx, url, data)
}

func TestAnInterruptSparesTheCleaningOfARunThatHasEnded(t *testing.T) {
	t.Parallel()
	for state, expect := range map[string]Expect{Succeeded: {}, Failed: {MaxRows: new(int64(1))}} {
		folder := t.TempDir()
		if err := storage.New().Create(t.Context(), folder+"/t.csv", []byte("id\n2\n1\n")); err != nil {
			t.Fatal(err)
		}
		spec := &Spec{
			Work: folder + "/work", Tables: map[string]Table{"t": {URL: []string{folder + "/t.csv"}}},
			Query: "SELECT * FROM t ORDER BY id", Output: &Output{URL: folder + "/out/"}, Expect: expect,
		}
		ctx, interrupt := context.WithCancel(t.Context())
		result, err := Run(ctx, spec, Options{store: interruptingStore{storage.New(), interrupt}})
		if result.State != state || errors.Is(err, context.Canceled) {
			t.Errorf("got %s, %v, want %s", result.State, err, state)
		}
		runs, err := Status(t.Context(), spec)
		if err != nil || len(runs) != 1 || runs[0].State != state || runs[0].leftovers {
			t.Errorf("the status is %+v, %v, want %s without leftovers", runs, err, state)
		}
	}
}

func TestResumingAndCleaningRemoveTheSpillFolder(t *testing.T) {
	for name, end := range map[string]func(*lake){
		"resuming": func(l *lake) { l.finish("new") },
		"cleaning": func(l *lake) {
			if err := l.clean(l.reliable()); err != nil {
				t.Error(err)
			}
		},
	} {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		l := newLake(t, outputKinds[0])
		store := l.through(func(kind, url string, do func() error) error {
			if kind == "create" && strings.HasSuffix(url, "/rounds/1") {
				return errCrashed
			}
			return do()
		})
		if _, err := Run(t.Context(), l.spec("new"), l.options("new", store)); !errors.Is(err, errCrashed) {
			t.Fatal(err)
		}
		killed := spill.NewFolder(lakeWork + "ids/new/") // as a process that died while it spilled leaves it
		t.Cleanup(killed.Close)
		if _, err := killed.Create(); err != nil {
			t.Fatal(err)
		}
		end(l)
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("%s left %v, %v", name, left, err)
		}
	}
}
