package backlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon/tenon/storage"
)

// fixture is a backlog over a local folder. It runs under synctest's clock.
type fixture struct {
	*testing.T
	*Store
	root     string
	checkErr error
}

func withFixture(t *testing.T, test func(*fixture)) {
	root := t.TempDir() + "/"
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, root: root}
		f.Store = Start(t.Context(), storage.New(), Options{
			Records: []string{root + "records/"}, Data: root + "data/", Bytes: 4 * blockBytes, Interval: time.Minute,
			First: func(context.Context) error { return nil }, Check: func(context.Context) error { return f.checkErr },
		})
		defer f.Drop(t.Context())
		test(f)
	})
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) create(name, text string) error {
	return f.Create(f.Context(), f.root+"records/"+name, []byte(text))
}

func (f *fixture) writeAndRead(name string, size int) {
	f.Helper()
	url, data := f.root+"data/"+name, bytes.Repeat([]byte("0123456"), size/7)
	w, err := f.Write(f.Context(), url, 0)
	f.check(err)
	for piece := range slices.Chunk(data, 9999) {
		_, err = w.Write(piece)
		f.check(err)
	}
	f.check(w.Close())
	r, err := f.Open(f.Context(), storage.Object{URL: url})
	f.check(err)
	defer r.Close()
	if got, err := io.ReadAll(io.NewSectionReader(r, 3, 1<<30)); err != nil || !bytes.Equal(got, data[3:]) {
		f.Fatalf("%s has %d bytes of %d, or other ones: %v", name, len(got), len(data)-3, err)
	}
}

func (f *fixture) passInterval() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

func (f *fixture) wantStored(want ...string) {
	f.Helper()
	var got []string
	for object, err := range storage.New().List(f.Context(), f.root) {
		f.check(err)
		got = append(got, strings.TrimPrefix(object.URL, f.root))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Fatalf("the store has %v, want %v", got, want)
	}
}

func TestWhatIsHeldIsWrittenAtIntervals(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.writeAndRead("a", 3*blockBytes)
		f.check(f.create("1", "one"))
		f.wantStored()
		f.passInterval()
		f.writeAndRead("b", 3*blockBytes) // in the room that a has left
		f.writeAndRead("discarded", 100)
		f.check(f.Delete(f.Context(), f.root+"data/discarded"))
		f.check(f.create("2", "two"))
		f.wantStored("data/a", "records/1")
		if err := f.create("1", "other"); !errors.Is(err, storage.ErrExists) {
			f.Errorf("a second create gave %v", err)
		}
		f.check(f.Flush(f.Context()))
		f.check(f.create("3", "three"))
		f.wantStored("data/a", "data/b", "records/1", "records/2", "records/3")
	})
}

func TestWhatDoesNotFitGoesToTheStoreInOrder(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.writeAndRead("large", 5*blockBytes)
		f.writeAndRead("small", 3*blockBytes)
		f.check(f.create("1", "one"))
		f.wantStored("data/large")
		f.check(f.create("2", strings.Repeat("x", 2*blockBytes)))
		f.wantStored("data/large", "data/small", "records/1", "records/2")
	})
}

func TestNothingFollowsARecordThatLost(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.check(errors.Join(f.create("1", "same"), f.create("2", "own"), f.create("3", "own")))
		f.check(os.Mkdir(f.root+"records", 0o700))
		f.check(os.WriteFile(f.root+"records/1", []byte("same"), 0o600)) // as after a lost reply
		f.check(os.WriteFile(f.root+"records/2", []byte("another's"), 0o600))
		f.passInterval()
		for _, err := range []error{f.create("4", "own"), f.Flush(f.Context())} {
			if !errors.Is(err, ErrOvertaken) {
				f.Errorf("got %v", err)
			}
		}
		f.wantStored("records/1", "records/2")
	})
}

func TestNothingFollowsACheckThatFailed(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.checkErr = ErrOvertaken
		f.writeAndRead("a", 100)
		if err := f.Flush(f.Context()); !errors.Is(err, ErrOvertaken) {
			f.Errorf("got %v", err)
		}
		f.wantStored()
	})
}
