package storage

import (
	"net/http"
	"slices"
	"testing"

	"github.com/tenon/tenon/test/testenv"
)

func TestPartSizesReachATerabyte(t *testing.T) {
	for _, isAWS := range []bool{true, false} {
		for _, memory := range []int{minPartSize, 20 << 20, 256 << 20, maxPartSize} {
			total := 0
			for index := range maxParts {
				size := partSize(index, memory, isAWS)
				if size < minPartSize || size > 5<<30 || index < 8000 && size > memory ||
					!isAWS && index < equalParts && size != partSize(0, memory, isAWS) {
					t.Fatalf("part %d has %d bytes with %d of memory", index, size, memory)
				}
				total += size
			}
			if total < 1<<40 {
				t.Errorf("%d of memory allows only %d bytes", memory, total)
			}
		}
	}
}

// Cloudflare R2 refuses an upload otherwise.
func TestPartsBeforeTheLastAreEqual(t *testing.T) {
	f, p := newProxied(t, testenv.MinIO(t))
	upload, err := f.store.Begin(t.Context(), f.root+"file")
	f.must(err)
	w, err := f.store.Fill(t.Context(), &upload, 256<<20)
	f.must(err)
	p.set(first(0, nil))
	f.writeAll(w, make([]byte, 100<<20))
	sizes := p.headers("Content-Length")
	if slices.Sort(sizes); !slices.Equal(sizes, []string{"33554432", "33554432", "33554432", "4194304"}) {
		t.Errorf("the parts have the sizes %v", sizes)
	}
	f.must(f.store.Abort(t.Context(), upload))
}

func TestAnObjectionToThePartsIsQuoted(t *testing.T) {
	f, p := newProxied(t, testenv.MinIO(t))
	upload := f.upload("file", noise(10))
	p.set(when(func(r *http.Request) bool { return r.Method == http.MethodPost }, reply(400, "InvalidPart")))
	err := f.store.Complete(t.Context(), upload)
	f.wantClass(err, ErrNotFound)
	f.wantMessage(err, "InvalidPart: injected")
}
