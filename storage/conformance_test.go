package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/test/testenv"
)

// fixture is a store and an empty folder in it. Its methods fail the test on an error.
type fixture struct {
	*testing.T
	store Store
	root  string
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// wantClass also checks that the message names the URL.
func (f fixture) wantClass(err, class error) {
	f.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), f.root) {
		f.Fatalf("got error %v, want %q with the URL", err, class)
	}
}

func (f fixture) create(names ...string) {
	f.Helper()
	for _, name := range names {
		f.must(f.store.Create(f.Context(), f.root+name, []byte(name)))
	}
}

func (f fixture) writeAll(w Writer, data []byte) {
	f.Helper()
	for size := 1; len(data) > 0; size = size*7%3_000_017 + 1 {
		n, err := w.Write(data[:min(size, len(data))])
		f.must(err)
		data = data[n:]
	}
	f.must(w.Close())
}

func (f fixture) write(name string, data []byte, memory int) Object {
	f.Helper()
	w, err := f.store.Write(f.Context(), f.root+name, memory)
	f.must(err)
	f.writeAll(w, data)
	object, err := f.store.Stat(f.Context(), f.root+name)
	f.must(err)
	return object
}

// upload returns a filled upload as another process would get it.
func (f fixture) upload(name string, data []byte) (copied Upload) {
	f.Helper()
	upload, err := f.store.Begin(f.Context(), f.root+name)
	f.must(err)
	w, err := f.store.Fill(f.Context(), &upload, 12<<20)
	f.must(err)
	f.writeAll(w, data)
	record, err := json.Marshal(upload)
	f.must(err)
	f.must(json.Unmarshal(record, &copied))
	if copied.Size != int64(len(data)) {
		f.Fatalf("the upload has size %d, want %d", copied.Size, len(data))
	}
	return copied
}

func (f fixture) wantData(name string, want []byte) {
	f.Helper()
	got, err := f.store.Get(f.Context(), f.root+name)
	f.must(err)
	if !bytes.Equal(got, want) {
		f.Fatalf("%s holds %d bytes %.20q, want %d bytes %.20q", name, len(got), got, len(want), want)
	}
}

func (f fixture) wantNames(want ...string) {
	f.Helper()
	var got []string
	for object, err := range f.store.List(f.Context(), f.root) {
		f.must(err)
		got = append(got, strings.TrimPrefix(object.URL, f.root))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		f.Fatal(diff)
	}
}

func (f fixture) readAt(object Object, size int, offset int64) ([]byte, error) {
	reader, err := f.store.Open(f.Context(), object)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	buffer := make([]byte, size)
	n, err := reader.ReadAt(buffer, offset)
	return buffer[:n], err
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

var conformance = map[string]func(fixture){
	"missing": checkMissing, "create": checkCreate, "create race": checkCreateRace, "listing": checkListing,
	"ranges": checkRanges, "changed": checkChanged, "write": checkWrite, "delete": checkDelete,
	"upload": checkUpload, "abort": checkAbort, "cancelled": checkCancelled, "discard writes": checkDiscardWrites,
}

func TestLocalConformance(t *testing.T) {
	for name, check := range conformance {
		t.Run(name, func(t *testing.T) { check(fixture{t, New(), testenv.DiskFolder(t) + "/root/"}) })
	}
}

func TestS3Conformance(t *testing.T) {
	minio := testenv.MinIO(t)
	t.Run("MinIO", func(t *testing.T) { checkConformance(t, minio.Bucket, Bucket{}) })
	t.Run("MinIO with versions", func(t *testing.T) { checkConformance(t, minio.VersionedBucket, Bucket{}) })
	t.Run("MinIO with a region and a KMS", func(t *testing.T) {
		other := testenv.OtherMinIO(t)
		saveCredentials(t, other.Profile("p"))
		checkConformance(t, other.Bucket, Bucket{Endpoint: other.Endpoint, Profile: "p", KMSKey: testenv.OtherKMSKey})
	})
	t.Run("SeaweedFS", func(t *testing.T) {
		server := testenv.SeaweedFS(t)
		checkConformance(t, server.Bucket, Bucket{Endpoint: server.Endpoint})
	})
}

func checkConformance(t *testing.T, newBucket func(testing.TB) string, settings Bucket) {
	for name, check := range conformance {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(fixtureAt(t, newBucket(t)+"root/", settings))
		})
	}
}

func checkMissing(f fixture) {
	f.wantNames()
	f.create("folder/file")
	for _, name := range []string{"none", "folder", "folder/", "folder/file/below"} {
		_, err := f.store.Stat(f.Context(), f.root+name)
		f.wantClass(err, ErrNotFound)
		_, err = f.store.Get(f.Context(), f.root+name)
		f.wantClass(err, ErrNotFound)
		_, err = f.readAt(Object{URL: f.root + name, Size: 1}, 1, 0)
		f.wantClass(err, ErrNotFound)
	}
}

func checkCreate(f fixture) {
	for name, data := range map[string][]byte{"a/b/full": []byte("first"), "empty": nil} {
		f.must(f.store.Create(f.Context(), f.root+name, data))
		f.wantClass(f.store.Create(f.Context(), f.root+name, []byte("second")), ErrExists)
		f.wantClass(f.store.Create(f.Context(), f.root+name, nil), ErrExists)
		f.wantData(name, data)
	}
	f.wantNames("a/b/full", "empty")
}

func checkCreateRace(f fixture) {
	for round := range 5 {
		name := fmt.Sprint(round, "/record")
		errs := make([]error, 8)
		var racers sync.WaitGroup
		for i := range errs {
			racers.Go(func() { errs[i] = f.store.Create(f.Context(), f.root+name, noise(1000+i)) })
		}
		racers.Wait()
		winner := slices.Index(errs, nil)
		f.wantData(name, noise(1000+winner))
		for _, err := range slices.Delete(errs, winner, winner+1) {
			f.wantClass(err, ErrExists)
		}
	}
}

func checkListing(f fixture) {
	names := []string{"a b+c%2F&<é>?#.csv", ".hidden", "k=m+n/deep/er", "k=m n/x", "tab\tname"}
	f.create(names...)
	f.must(f.store.Create(f.Context(), strings.TrimSuffix(f.root, "/")+"2/sibling", nil))
	f.wantNames(names...)
	objects, folders, err := f.store.Children(f.Context(), f.root)
	f.must(err)
	slices.Sort(folders)
	if len(objects) != 3 || !slices.Equal(folders, []string{f.root + "k=m n/", f.root + "k=m+n/"}) {
		f.Fatalf("children are %v and %v", objects, folders)
	}
	for _, listed := range objects {
		object, err := f.store.Stat(f.Context(), listed.URL)
		if err != nil || object != listed || object.Version == "" {
			f.Errorf("listed %v, but Stat gives %v, %v", listed, object, err)
		}
	}
	for range f.store.List(f.Context(), f.root) {
		break // yielding again would panic
	}
	f.must(f.store.DeleteFolder(f.Context(), f.root))
	f.wantNames()
}

func checkRanges(f fixture) {
	data := noise(2*rangeSize + 12345)
	object := f.write("big", data, 64<<20)
	size := len(data)
	for _, c := range []struct{ offset, length int }{
		{0, 0}, {0, 1}, {77, 1000}, {size - 8, 8}, {size - 8, 9}, {size, 1}, {size + 5, 1}, {1, size - 1},
		{rangeSize + 20000, size},
	} {
		want := make([]byte, c.length)
		n, wantErr := io.NewSectionReader(bytes.NewReader(data), 0, 1<<40).ReadAt(want, int64(c.offset))
		got, err := f.readAt(object, c.length, int64(c.offset))
		if !bytes.Equal(got, want[:n]) || err != wantErr { //nolint:errorlint // io.EOF must come bare
			f.Errorf("%+v: got %d bytes and %v, want %d and %v", c, len(got), err, n, wantErr)
		}
	}
	if got, err := f.readAt(f.write("empty", nil, 0), 4, 0); len(got) != 0 || !errors.Is(err, io.EOF) {
		f.Errorf("an empty object gave %q, %v", got, err)
	}
}

func checkChanged(f fixture) {
	old := f.write("file", []byte("old"), 0)
	reader, err := f.store.Open(f.Context(), old)
	f.must(err)
	defer reader.Close()
	f.write("file", []byte("newer"), 0)
	_, err = reader.ReadAt(make([]byte, 2), 0)
	f.wantClass(err, ErrChanged)
	_, err = f.readAt(old, 2, 0)
	f.wantClass(err, ErrChanged)
	if got, err := f.readAt(Object{URL: old.URL}, 5, 0); string(got) != "newer" || err != nil {
		f.Errorf("without a version, got %q, %v", got, err)
	}
}

func checkWrite(f fixture) {
	for _, size := range []int{0, 1, blockSize, minPartSize, minPartSize + 1, 2 * minPartSize} {
		f.write("scratch", noise(size), minPartSize)
		f.wantData("scratch", noise(size))
	}
	w, err := f.store.Write(f.Context(), f.root+"dropped", 0)
	f.must(err)
	_, err = w.Write(noise(minPartSize + 1))
	f.must(err)
	w.Discard()
	f.wantNames("scratch")
}

func checkDiscardWrites(f fixture) {
	f.create("run1/whole")
	writers := map[string]Writer{}
	for _, name := range []string{"run1/a", "run1/deep/b c+é", "run10/a"} {
		w, err := f.store.Write(f.Context(), f.root+name, 0)
		f.must(err)
		_, err = w.Write(noise(minPartSize + 1))
		f.must(err)
		writers[name] = w
	}
	f.must(f.store.DiscardWrites(f.Context(), f.root+"run1/"))
	f.wantData("run1/whole", []byte("run1/whole"))
	f.must(f.store.DeleteFolder(f.Context(), f.root+"run1/"))
	for _, w := range writers {
		_ = w.Close() // An upload that was still open would now appear.
	}
	f.wantNames("run10/a")
}

func checkDelete(f fixture) {
	f.create("a", "b", "run1/x/y", "run10/x", "kept/x")
	f.must(f.store.Delete(f.Context()))
	for range 2 {
		f.must(f.store.Delete(f.Context(), f.root+"a", f.root+"never/was", f.root+"kept/"))
		f.must(f.store.DeleteFolder(f.Context(), f.root+"run1/"))
		f.must(f.store.DeleteFolder(f.Context(), f.root+"b/"))
	}
	if f.store.DeleteFolder(f.Context(), f.root+"run1") == nil {
		f.Error("a folder without its slash was accepted")
	}
	f.wantNames("b", "run10/x", "kept/x")
}

func checkUpload(f fixture) {
	for _, size := range []int{0, 10, 2*minPartSize + 3} {
		name := fmt.Sprint(size, "/file")
		first, second := f.upload(name, noise(size)), f.upload(name, bytes.Repeat([]byte{'x'}, size))
		f.wantNames()
		for range 2 {
			f.must(f.store.Verify(f.Context(), first))
			f.must(f.store.Complete(f.Context(), first))
		}
		f.must(f.store.Abort(f.Context(), first))
		f.wantData(name, noise(size))
		f.must(f.store.Complete(f.Context(), second))
		f.wantClass(f.store.Verify(f.Context(), first), ErrNotFound)
		f.wantClass(f.store.Complete(f.Context(), first), ErrNotFound)
		f.wantData(name, bytes.Repeat([]byte{'x'}, size))
		f.must(f.store.Delete(f.Context(), f.root+name))
		f.wantClass(f.store.Complete(f.Context(), second), ErrNotFound)
		f.wantNames()
	}
}

func checkAbort(f fixture) {
	f.create("file")
	unfilled, err := f.store.Begin(f.Context(), f.root+"file")
	f.must(err)
	f.wantClass(f.store.Verify(f.Context(), unfilled), ErrNotFound)
	for _, upload := range []Upload{unfilled, f.upload("file", []byte("same"))} {
		for range 2 {
			f.must(f.store.Abort(f.Context(), upload))
		}
		f.wantClass(f.store.Verify(f.Context(), upload), ErrNotFound)
		f.wantClass(f.store.Complete(f.Context(), upload), ErrNotFound)
	}
	if f.store.Abort(f.Context(), Upload{URL: f.root + "file", ID: f.root[len(s3Scheme):] + "file"}) == nil {
		f.Error("a damaged ID was accepted")
	}
	f.wantData("file", []byte("file"))
}

func checkCancelled(f fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	reader, err := f.store.Open(ctx, f.write("file", noise(10), 0))
	f.must(err)
	defer reader.Close()
	writer, err := f.store.Write(ctx, f.root+"late", 0)
	f.must(err)
	cancel()
	_, readErr := reader.ReadAt(make([]byte, 1), 0)
	for _, err := range []error{readErr, writer.Close(), f.store.Create(ctx, f.root+"record", nil)} {
		if !errors.Is(err, context.Canceled) {
			f.Errorf("got %v, want a cancellation", err)
		}
	}
	f.wantNames("file")
}
