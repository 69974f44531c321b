package storage

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tenon/tenon/test/testenv"
)

// fault answers a request in a server's place. forward gets the server's own answer.
type fault func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder)

func reply(status int, code string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ func() *httptest.ResponseRecorder) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
	}
}

func reset(http.ResponseWriter, *http.Request, func() *httptest.ResponseRecorder) {
	panic(http.ErrAbortHandler)
}

func loseReply(_ http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
	forward()
	panic(http.ErrAbortHandler)
}

func stall(_ http.ResponseWriter, r *http.Request, _ func() *httptest.ResponseRecorder) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// halfBody sends half of the answer's body, and then goes on with another fault.
func halfBody(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
		answer := forward()
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
		w.(http.Flusher).Flush()
		then(w, r, nil)
	}
}

// proxy stands between a store and MinIO, on loopback.
type proxy struct {
	mutex  sync.Mutex
	choose func(request int) fault // nil lets it through
	seen   []*http.Request
}

func (p *proxy) set(choose func(request int) fault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.choose, p.seen = choose, nil
}

// headers returns one header of each request since set.
func (p *proxy) headers(name string) (values []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, request := range p.seen {
		values = append(values, request.Header.Get(name))
	}
	return values
}

// when has a fault answer the requests that match, and lets the others through.
func when(matches func(*http.Request) bool, m fault) func(int) fault {
	return func(int) fault {
		return func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
			if matches(r) {
				m(w, r, forward)
				return
			}
			answer := forward()
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes())
		}
	}
}

func first(count int, m fault) func(int) fault {
	return func(request int) fault {
		if request < count {
			return m
		}
		return nil
	}
}

func newProxied(t *testing.T, server *testenv.S3) (fixture, *proxy) {
	t.Parallel()
	return proxied(t, server, Bucket{})
}

// proxied returns a store that reaches a new bucket through a proxy, with some settings.
func proxied(t *testing.T, server *testenv.S3, settings Bucket) (fixture, *proxy) {
	target, _ := url.Parse(server.Endpoint)
	upstream := httputil.NewSingleHostReverseProxy(target)
	p := &proxy{choose: first(0, nil)}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mutex.Lock()
		m := p.choose(len(p.seen))
		p.seen = append(p.seen, r.Clone(r.Context()))
		p.mutex.Unlock()
		r.Header.Del("Expect")
		if m == nil {
			upstream.ServeHTTP(w, r)
			return
		}
		m(w, r, func() *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			upstream.ServeHTTP(answer, r)
			return answer
		})
	}))
	t.Cleanup(front.Close)
	settings.Endpoint = front.URL
	f := fixtureAt(t, server.Bucket(t), settings)
	quick := f.limits()
	quick.firstPause = time.Millisecond
	quick.longestPause = 5 * time.Millisecond
	quick.retryTimeout = time.Minute
	quick.firstContact = time.Minute
	return f, p
}

// fixtureAt returns a store that has settings for the bucket of a folder.
func fixtureAt(t *testing.T, root string, settings Bucket) fixture {
	bucket, _ := splitURL(root)
	return fixture{t, NewWith(Options{Buckets: map[string]Bucket{bucket: settings}}), root}
}

func (f fixture) limits() *limits { return &f.store.(*router).remote.limits }

func (f fixture) wantMessage(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("got error %v, want one with %q", err, want)
	}
}

func useEveryOperation(f fixture, size int) {
	data := noise(size)
	f.create("record")
	f.wantClass(f.store.Create(f.Context(), f.root+"record", nil), ErrExists)
	f.wantData("record", []byte("record"))
	got, err := f.readAt(f.write("scratch", data, 0), len(data), 0)
	f.must(err)
	if !bytes.Equal(got, data) {
		f.Fatal("read other bytes than were written")
	}
	upload := f.upload("out", data)
	f.must(f.store.Verify(f.Context(), upload))
	f.must(f.store.Complete(f.Context(), upload))
	f.wantData("out", data)
	f.must(f.store.Abort(f.Context(), upload))
	f.wantNames("record", "scratch", "out")
	f.must(f.store.DeleteFolder(f.Context(), f.root))
	f.wantNames()
}

func TestS3Faults(t *testing.T) {
	server := testenv.MinIO(t)
	for name, m := range map[string]fault{
		"503": reply(503, "SlowDown"), "500": reply(500, "InternalError"),
		"409": reply(409, "ConditionalRequestConflict"),
		"429": reply(429, "TooManyRequests"), "reset": reset, "lost reply": loseReply, "cut body": halfBody(reset),
	} {
		for phase := range 2 {
			t.Run(fmt.Sprint(name, "/", phase), func(t *testing.T) {
				f, p := newProxied(t, server)
				p.set(func(request int) fault { return first(1, m)((request + phase) % 2) })
				useEveryOperation(f, 1000+phase*minPartSize)
			})
		}
	}
	for name, check := range map[string]func(fixture, *proxy){
		"storm": checkStorm, "stalls": checkStalls,
		"resume": checkResume, "change while resuming": checkChangeWhileResuming,
		"final errors": checkFinalErrors, "error in a 200": checkErrorInSuccess, "counts": checkCounts,
		"pages": checkPages,
	} {
		t.Run(name, func(t *testing.T) { check(newProxied(t, server)) })
	}
	t.Run("folder markers", func(t *testing.T) {
		f := fixture{t, New(), server.Bucket(t)}
		bucket, key := splitURL(f.root + "folder/")
		_, err := server.Client().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key})
		f.must(err)
		f.wantNames()
		f.must(f.store.DeleteFolder(t.Context(), f.root))
		if _, folders, err := f.store.Children(t.Context(), f.root); len(folders) > 0 || err != nil {
			t.Errorf("left %v, %v", folders, err)
		}
	})
	t.Run("without checksums", func(t *testing.T) {
		t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
		t.Setenv("AWS_REGION", "")
		useEveryOperation(fixture{t, New(), server.Bucket(t)}, 1000)
	})
	t.Run("wrong key", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-test-password")
		f := fixture{t, New(), server.Bucket(t)}
		_, err := f.store.Stat(t.Context(), f.root+"x")
		f.wantClass(err, ErrDenied)
		f.wantClass(f.store.Create(t.Context(), f.root+"x", nil), ErrDenied)
	})
	t.Run("no bucket", func(t *testing.T) {
		f := fixture{t, New(), "s3://no-such-bucket/"}
		_, _, err := f.store.Children(t.Context(), f.root)
		f.wantClass(err, ErrNotFound)
		f.wantMessage(err, "no such bucket")
	})
	t.Run("restart", func(t *testing.T) {
		t.Parallel()
		server := testenv.PrivateMinIO(t)
		f := fixtureAt(t, server.Bucket(t), Bucket{Endpoint: server.Endpoint})
		f.limits().firstContact = 0
		upload := f.upload("out", noise(10))
		server.Stop()
		done := make(chan error)
		go func() { done <- f.store.Complete(t.Context(), upload) }()
		server.Start(t)
		f.must(<-done)
		f.wantData("out", noise(10))
	})
}

func checkStorm(f fixture, p *proxy) {
	p.set(first(200, reply(503, "SlowDown")))
	f.create("record")
	f.limits().retryTimeout = 0
	p.set(first(200, reply(503, "SlowDown")))
	f.wantMessage(f.store.Create(f.Context(), f.root+"other", nil), "SlowDown")
}

func checkStalls(f fixture, p *proxy) {
	f.limits().stall = 300 * time.Millisecond
	p.set(first(1, stall))
	object := f.write("file", noise(1000), 0)
	for _, m := range []fault{stall, halfBody(stall)} {
		p.set(first(1, m))
		f.wantData("file", noise(1000))
		p.set(first(1, m))
		if got, err := f.readAt(object, 1000, 0); err != nil || !bytes.Equal(got, noise(1000)) {
			f.Errorf("got %d bytes, %v", len(got), err)
		}
	}
}

func checkResume(f fixture, p *proxy) {
	object := f.write("file", noise(2000), 0)
	p.set(first(2, halfBody(reset)))
	got, err := f.readAt(object, 1000, 100)
	f.must(err)
	ranges := strings.Join(p.headers("Range"), " ")
	if !bytes.Equal(got, noise(2000)[100:1100]) || ranges != "bytes=100-1099 bytes=600-1099 bytes=850-1099" {
		f.Errorf("wrong bytes, or the ranges %s", ranges)
	}
}

func checkChangeWhileResuming(f fixture, p *proxy) {
	f.write("file", noise(1000), 0)
	replacement := f.upload("file", noise(1001))
	p.set(first(1, halfBody(func(http.ResponseWriter, *http.Request, func() *httptest.ResponseRecorder) {
		if err := f.store.Complete(f.Context(), replacement); err != nil {
			f.Error(err)
		}
		panic(http.ErrAbortHandler)
	})))
	_, err := f.readAt(Object{URL: f.root + "file"}, 1000, 0)
	f.wantClass(err, ErrChanged)
}

func checkFinalErrors(f fixture, p *proxy) {
	for want, m := range map[string]fault{
		"access denied": reply(403, "AccessDenied"), "XMinioStorageFull": reply(507, "XMinioStorageFull"),
	} {
		p.set(first(1, m))
		f.wantMessage(f.store.Create(f.Context(), f.root+"record", nil), want)
	}
	p.set(func(request int) fault { return map[int]fault{1: reply(403, "AccessDenied")}[request] })
	w, err := f.store.Write(f.Context(), f.root+"parts", 0)
	f.must(err)
	_, _ = w.Write(noise(minPartSize + 1))
	f.wantClass(w.Close(), ErrDenied)
	f.wantNames()
}

func checkErrorInSuccess(f fixture, p *proxy) {
	upload := f.upload("file", noise(10))
	p.set(first(1, reply(200, "InternalError")))
	f.must(f.store.Complete(f.Context(), upload))
	f.wantNames("file")
	failKey := func(code string) fault {
		return func(w http.ResponseWriter, _ *http.Request, _ func() *httptest.ResponseRecorder) {
			fmt.Fprintf(w, "<DeleteResult><Error><Key>file</Key><Code>%s</Code></Error></DeleteResult>", code)
		}
	}
	p.set(first(1, failKey("AccessDenied")))
	f.wantClass(f.store.Delete(f.Context(), upload.URL), ErrDenied)
	p.set(first(1, failKey("InternalError")))
	f.must(f.store.Delete(f.Context(), upload.URL))
	f.wantNames()
}

func checkCounts(f fixture, p *proxy) {
	outer, outerCount := Count(f.Context())
	ctx, count := Count(outer)
	p.set(first(1, reply(503, "SlowDown")))
	for _, memory := range []int{2*rangeSize + 1, minPartSize} { // 1 PUT and its retry, then 4 parts
		w, err := f.store.Write(ctx, f.root+"file", memory)
		f.must(err)
		f.writeAll(w, noise(2*rangeSize+1))
	}
	reader, err := f.store.Open(ctx, Object{URL: f.root + "file"})
	f.must(err)
	_, err = reader.ReadAt(make([]byte, 2*rangeSize+1), 0)
	f.must(err)
	f.must(f.store.DeleteFolder(ctx, f.root))
	if got, want := count().Plus(outerCount()), (Requests{Get: 3, Put: 6, List: 1, Delete: 1, Other: 2}); got != want {
		f.Errorf("counted %+v, want %+v", got, want)
	}
}

func checkPages(f fixture, _ *proxy) {
	var names []string
	for i := range deleteBatch + 1 {
		names = append(names, fmt.Sprint(i))
	}
	f.create(names...)
	f.wantNames(names...)
	f.must(f.store.DeleteFolder(f.Context(), f.root))
	f.wantNames()
}

func TestEndpointThatNeverAnswered(t *testing.T) {
	address := testenv.FreeAddress(t)
	testenv.UseEndpoint(t, "http://"+address)
	f := fixture{t, New(), "s3://bucket/"}
	f.limits().firstContact = 0
	_, err := f.store.Get(t.Context(), f.root+"key")
	f.wantMessage(err, "check AWS_ENDPOINT_URL")
	f.wantMessage(err, address)
}

func TestDiscardWritesFollowsPagesAndAcceptsARefusal(t *testing.T) {
	f, p := newProxied(t, testenv.MinIO(t))
	var aborted []string
	p.set(first(9, func(w http.ResponseWriter, r *http.Request, _ func() *httptest.ResponseRecorder) {
		const page = "<ListMultipartUploadsResult><IsTruncated>%t</IsTruncated><NextKeyMarker>%s</NextKeyMarker>" +
			"<Upload><Key>other</Key><UploadId>x</UploadId></Upload>" +
			"<Upload><Key>%[2]s</Key><UploadId>%s</UploadId></Upload></ListMultipartUploadsResult>"
		switch query := r.URL.Query(); {
		case r.Method == http.MethodDelete:
			aborted = append(aborted, query.Get("uploadId"))
			w.WriteHeader(http.StatusNoContent)
		case query.Get("key-marker") == "data/a":
			fmt.Fprintf(w, page, false, "data/b", "2")
		default:
			fmt.Fprintf(w, page, true, "data/a", "1")
		}
	}))
	f.must(f.store.DiscardWrites(t.Context(), f.root+"data/"))
	p.set(first(0, nil))
	if got := strings.Join(aborted, " "); got != "1 2" {
		t.Errorf("aborted %q, want 1 and 2", got)
	}
	for _, refusal := range []fault{reply(403, "AccessDenied"), reply(501, "NotImplemented")} {
		p.set(first(1, refusal))
		f.must(f.store.DiscardWrites(t.Context(), f.root+"data/"))
	}
	p.set(first(1, reply(507, "XMinioStorageFull")))
	f.wantMessage(f.store.DiscardWrites(t.Context(), f.root+"data/"), "XMinioStorageFull")
}
