package test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

// faultyProxy spoils one in twenty requests to a server, and throttles all of a stretch of them.
type faultyProxy struct {
	upstream *httputil.ReverseProxy
	halfway  chan struct{} // closed at some point in the run

	mu       sync.Mutex
	random   *rand.Rand
	requests int
	faults   map[string]int
}

func (p *faultyProxy) choose(r *http.Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := ""
	p.requests++
	switch {
	case p.requests == 500:
		close(p.halfway)
	case p.requests > 200 && p.requests < 220:
		fault = "503 SlowDown"
	case r.Header.Get("If-None-Match") != "" && p.random.IntN(10) == 0:
		fault = "409 ConditionalRequestConflict"
	case p.random.IntN(20) == 0:
		fault = []string{"500 InternalError", "reset", "lost reply", "cut short"}[p.random.IntN(4)]
	}
	p.faults[fault]++
	return fault
}

func (p *faultyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Header.Del("Expect")
	switch fault := p.choose(r); fault {
	case "":
		p.upstream.ServeHTTP(w, r)
	case "lost reply", "cut short":
		answer := httptest.NewRecorder()
		p.upstream.ServeHTTP(answer, r)
		if fault == "cut short" && answer.Body.Len() > 0 {
			for name, values := range answer.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
			w.(http.Flusher).Flush()
		}
		fallthrough
	case "reset":
		panic(http.ErrAbortHandler)
	default:
		var status int
		var code string
		_, _ = fmt.Sscan(fault, &status, &code)
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func testFaultyS3(t *testing.T, tenon program) {
	server := testenv.PrivateMinIO(t)
	bucket := server.Bucket(t)
	args := airlineInS3(t, server.S3, bucket)
	target, err := url.Parse(server.Endpoint)
	check(t, err)
	proxy := &faultyProxy{
		upstream: httputil.NewSingleHostReverseProxy(target), halfway: make(chan struct{}),
		random: rand.New(rand.NewPCG(1, 2)), faults: map[string]int{},
	}
	proxy.upstream.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(proxy)
	defer front.Close()
	tenon = tenon.with(testenv.EndpointEnv(front.URL)...).with("OUT=" + bucket + "out/")

	var out, messages strings.Builder
	command := tenon.command("run", append(args, tooManyToHold, "--json")...)
	command.Stdout, command.Stderr = &out, &messages
	check(t, command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case <-proxy.halfway:
		server.Stop()
		server.Start(t)
		err = <-ended
	case err = <-ended:
		t.Error("the run ended before MinIO was restarted")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &messages)
	}
	result := new(job.Result)
	check(t, json.Unmarshal([]byte(out.String()), result))
	checkFlightsInS3(t, result, server.S3, bucket)
	t.Log(proxy.faults)
	if len(proxy.faults) < 7 {
		t.Error("not every kind of fault was met")
	}
}
