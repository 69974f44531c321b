package fileformat

import (
	"bytes"
	"context"
	"testing"

	"github.com/tenon/tenon/storage"
)

// countingStore has the same bytes under every URL.
type countingStore struct {
	storage.Store
	data  []byte
	reads int
}

func (s *countingStore) Open(context.Context, storage.Object) (storage.Reader, error) { return s, nil }
func (*countingStore) Close() error                                                   { return nil }

func (s *countingStore) ReadAt(p []byte, offset int64) (int, error) {
	s.reads++
	return bytes.NewReader(s.data).ReadAt(p, offset)
}

func TestATailIsFetchedOnce(t *testing.T) {
	const size, tail = 700_000, 256 << 10
	store := &countingStore{data: bytes.Repeat([]byte("0123456"), size/7)}
	kept := storage.Object{URL: "s3://lake/a", Size: size, Version: "1"}
	newer := storage.Object{URL: "s3://lake/a", Size: size, Version: "2"}
	withoutRoom := storage.Object{URL: "s3://lake/b", Size: size, Version: "1"}
	tails := NewTails(store, tail+1)
	tails.Keep([]storage.Object{kept, withoutRoom})
	for _, c := range []struct {
		file          storage.Object
		offset, reads int
	}{
		{kept, size - 100, 1},
		{kept, size - tail, 0},
		{kept, size - tail - 1, 1},
		{newer, size - 100, 1},
		{withoutRoom, size - 100, 1},
		{withoutRoom, size - 100, 1},
	} {
		r, err := tails.Open(t.Context(), c.file)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 100)
		store.reads = 0
		_, err = r.ReadAt(got, int64(c.offset))
		if err != nil || !bytes.Equal(got, store.data[c.offset:][:100]) || store.reads != c.reads {
			t.Errorf("%+v: got %q and %v in %d reads", c, got, err, store.reads)
		}
	}
}
