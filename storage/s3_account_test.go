package storage

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon/tenon/test/testenv"
)

// saveCredentials makes a text AWS's shared credentials file, until t ends.
func saveCredentials(t *testing.T, text string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "credentials")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
}

const expiredProfile = "[p]\naws_access_key_id = expired\naws_secret_access_key = x\n"

// withExpiredKey returns a store of the profile p, whose server takes the key "expired" as AWS would.
func withExpiredKey(t *testing.T) (fixture, *proxy) {
	f, p := proxied(t, testenv.MinIO(t), Bucket{Profile: "p"})
	fixture{t, New(), f.root}.create("file")
	p.set(when(func(r *http.Request) bool {
		return strings.Contains(r.Header.Get("Authorization"), "Credential=expired/")
	}, reply(400, "ExpiredToken")))
	return f, p
}

func TestExpiredKeysAreDeniedOrReadAgain(t *testing.T) {
	server := testenv.MinIO(t)
	for name, step := range firstSteps {
		f, p := withExpiredKey(t)
		saveCredentials(t, expiredProfile)
		err := step(f)
		f.wantClass(err, ErrDenied)
		f.wantMessage(err, "the credentials have expired")
		if requests := len(p.headers("")); requests > 3 {
			t.Errorf("%s took %d requests", name, requests)
		}
		f.must(os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(server.Profile("p")), 0o600))
		f.must(step(f))
	}
}

// withKeyService has the keys come from a service, as under EKS Pod Identity. It first gives the key "expired", which
// by the clock is good for long, then answers with some statuses, and then gives the server's keys.
func withKeyService(t *testing.T, statuses ...int) (fixture, *atomic.Int64) {
	f, _ := withExpiredKey(t)
	user, password, calls := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), new(atomic.Int64)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		key := user
		switch call := int(calls.Add(1)); {
		case call == 1:
			key = "expired"
		case call-2 < len(statuses):
			w.WriteHeader(statuses[call-2])
			return
		}
		fmt.Fprintf(w, `{"AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": "2100-01-01T00:00:00Z"}`,
			key, password)
	}))
	t.Cleanup(service.Close)
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", service.URL)
	saveCredentials(t, "[p]\n")
	return f, calls
}

func TestKeysFromAServiceAreRenewedOnceForAllRequests(t *testing.T) {
	f, calls := withKeyService(t)
	var requests sync.WaitGroup
	for name, step := range firstSteps {
		requests.Go(func() {
			if err := step(f); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	if requests.Wait(); calls.Load() != 2 {
		t.Errorf("the service was called %d times", calls.Load())
	}
}

func TestAKeyServiceThatIsDownIsWaitedFor(t *testing.T) {
	f, _ := withKeyService(t, 503, 503, 503, 503) // more than the SDK's own tries
	f.wantData("file", []byte("file"))
}

func TestAKeyServiceThatRefusesIsADenial(t *testing.T) {
	f, _ := withKeyService(t, 404)
	err := firstSteps["stat"](f)
	f.wantClass(err, ErrDenied)
	f.wantMessage(err, "ExpiredToken, and renewing the credentials failed")
}

func TestLongRetriesAreLogged(t *testing.T) {
	f, p := newProxied(t, testenv.MinIO(t))
	var log strings.Builder
	f.store.(*router).remote.log = slog.New(slog.NewTextHandler(&log, nil))
	f.limits().warnEvery = time.Hour
	for i, c := range []struct {
		silence time.Duration
		lines   int
	}{{time.Hour, 0}, {0, 1}, {0, 1}} {
		f.limits().silence = c.silence
		p.set(first(5, reply(503, "SlowDown")))
		f.create(fmt.Sprint(i))
		if strings.Count(log.String(), "\n") != c.lines || strings.Count(log.String(), "SlowDown") != c.lines {
			t.Fatalf("after storm %d, the log is %q", i, &log)
		}
	}
}
