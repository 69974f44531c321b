package storage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tenon/tenon/test/testenv"
)

// firstSteps are the kinds of request that may be a store's first, each of which finds the object "file".
var firstSteps = map[string]func(fixture) error{
	"stat": func(f fixture) error {
		_, err := f.store.Stat(f.Context(), f.root+"file")
		return err
	},
	"list": func(f fixture) error {
		_, _, err := f.store.Children(f.Context(), f.root)
		return err
	},
	"read": func(f fixture) error {
		_, err := f.readAt(Object{URL: f.root + "file"}, 1, 0)
		return err
	},
	"large write": func(f fixture) error {
		return f.store.Create(f.Context(), f.root+fmt.Sprintf("%p", f.store), noise(4<<20))
	},
	"delete": func(f fixture) error { return f.store.Delete(f.Context(), f.root+"none") },
}

// anew returns a store with the same settings, that has made no request yet.
func (f fixture) anew() fixture {
	fresh := fixture{f.T, NewWith(Options{Buckets: f.store.(*router).remote.settings}), f.root}
	*fresh.limits() = *f.limits()
	return fresh
}

func TestBucketsOfTwoStores(t *testing.T) {
	home, other := testenv.MinIO(t), testenv.OtherMinIO(t)
	saveCredentials(t, other.Profile("other"))
	there := Bucket{Endpoint: other.Endpoint + "/", Profile: "other"}

	t.Run("the region is found once", func(t *testing.T) {
		f := fixtureAt(t, other.Bucket(t), there)
		f.create("file")
		for _, step := range firstSteps {
			f.must(step(f.anew()))
		}
		ctx, count := Count(t.Context())
		f = f.anew()
		for range 3 {
			_, err := f.store.Get(ctx, f.root+"file")
			f.must(err)
		}
		if count() != (Requests{Get: 4}) {
			t.Errorf("three reads took %+v", count())
		}
	})
	t.Run("one store has two regions", func(t *testing.T) {
		f := fixtureAt(t, other.NamedBucket(t, "with.some.dots"), there)
		near := fixture{t, f.store, home.Bucket(t)}
		for _, name := range []string{"a", "b"} {
			f.create(name)
			near.create(name)
		}
		f.must(f.store.Delete(t.Context(), f.root+"a", near.root+"b"))
		f.wantNames("b")
		near.wantNames("a")
	})
	t.Run("a given region", func(t *testing.T) {
		settings := there
		settings.Region = testenv.OtherRegion
		f := fixtureAt(t, other.Bucket(t), settings)
		ctx, count := Count(t.Context())
		if f.must(f.store.Create(ctx, f.root+"file", nil)); count() != (Requests{Put: 1}) {
			t.Errorf("one write took %+v", count())
		}
		settings.Region = "us-west-2"
		for _, step := range firstSteps {
			f.wantMessage(step(fixtureAt(t, f.root, settings)), "is in the region eu-north-1, but s3.bucket-")
		}
	})
	t.Run("a refusal that names no region", func(t *testing.T) {
		f, p := proxied(t, other, there)
		f.create("file")
		for _, refusal := range []fault{
			reply(301, "PermanentRedirect"), reply(400, "IllegalLocationConstraintException"),
		} {
			p.set(first(1, refusal))
			f.anew().wantData("file", []byte("file"))
			p.set(first(99, refusal))
			f.wantMessage(firstSteps["read"](f.anew()), "cannot find the bucket's region (check s3.bucket-")
		}
		p.set(func(request int) fault {
			return func(w http.ResponseWriter, _ *http.Request, _ func() *httptest.ResponseRecorder) {
				w.Header().Set(regionHeader, fmt.Sprint("us-west-", request))
				w.WriteHeader(http.StatusMovedPermanently)
			}
		})
		f.wantMessage(firstSteps["stat"](f.anew()), "cannot find the bucket's region")
	})
	t.Run("anonymous", func(t *testing.T) {
		root := other.PublicBucket(t, "public")
		fixtureAt(t, root, there).create("file")
		f := fixtureAt(t, root, Bucket{Endpoint: other.Endpoint})
		f.wantClass(firstSteps["stat"](f), ErrDenied) // That server doesn't know the default keys.
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		f.wantMessage(firstSteps["stat"](f.anew()), "for a public bucket s3.public.anonymous")
		f = fixtureAt(t, root, Bucket{Endpoint: other.Endpoint, Anonymous: true})
		f.wantNames("file")
		f.wantData("file", []byte("file"))
		err := f.store.Create(t.Context(), root+"new", nil)
		f.wantClass(err, ErrDenied)
		f.wantMessage(err, "s3.public.anonymous is set")
	})
	t.Run("a KMS key", func(t *testing.T) {
		settings := there
		settings.KMSKey = testenv.OtherKMSKey
		f := fixtureAt(t, other.Bucket(t), settings)
		f.create("record")
		f.write("small", noise(1), 0)
		f.write("large", noise(minPartSize+1), 0)
		f.must(f.store.Complete(t.Context(), f.upload("out", noise(1))))
		for _, name := range []string{"record", "small", "large", "out"} {
			bucket, key := splitURL(f.root + name)
			head, err := other.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &bucket, Key: &key})
			f.must(err)
			if head.ServerSideEncryption != types.ServerSideEncryptionAwsKms ||
				!strings.HasSuffix(aws.ToString(head.SSEKMSKeyId), testenv.OtherKMSKey) {
				t.Errorf("%s is encrypted with %q, %q", name, head.ServerSideEncryption, aws.ToString(head.SSEKMSKeyId))
			}
		}
	})
	t.Run("mistakes", func(t *testing.T) {
		root := other.NamedBucket(t, "lake")
		for want, settings := range map[string]Bucket{
			"s3.lake.profile must name a profile": {Endpoint: other.Endpoint, Profile: "misspelt"},
			"start its endpoint with http://":     {Endpoint: strings.TrimPrefix(other.Endpoint, "http://")},
			"check s3.lake.endpoint":              {Endpoint: "http://" + testenv.FreeAddress(t)},
		} {
			f := fixtureAt(t, root, settings)
			f.limits().firstContact = 0
			fixture{t, f.store, home.Bucket(t)}.create("file") // One server's answer says nothing of another.
			f.wantMessage(firstSteps["stat"](f), want)
		}
	})
}

func TestEveryRequestSaysThatTheRequesterPays(t *testing.T) {
	f, p := proxied(t, testenv.MinIO(t), Bucket{RequesterPays: true})
	useEveryOperation(f, minPartSize+1)
	f.must(f.store.DiscardWrites(t.Context(), f.root))
	payers, signatures := p.headers("X-Amz-Request-Payer"), p.headers("Authorization")
	for i, payer := range payers {
		if payer != "requester" || !strings.Contains(signatures[i], "x-amz-request-payer") {
			t.Errorf("%s %s has the payer %q, under %s", p.seen[i].Method, p.seen[i].URL, payer, signatures[i])
		}
	}
}

func TestDeletionsCarryAnMD5(t *testing.T) {
	for setting, wantCRC := range map[string]bool{"when_supported": true, "when_required": false} {
		t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", setting)
		f, p := proxied(t, testenv.MinIO(t), Bucket{})
		f.create("file")
		p.set(first(0, nil))
		f.must(f.store.Delete(t.Context(), f.root+"file")) // MinIO checks the sums that it gets.
		md5, crc := p.headers("Content-Md5"), p.headers("X-Amz-Checksum-Crc32")
		if slices.Contains(md5, "") || (crc[0] != "") != wantCRC {
			t.Errorf("%s: the MD5 is %q, and the CRC32 %q", setting, md5, crc)
		}
		f.wantNames()
	}
}

func TestEndpointsAsPeopleSpellThem(t *testing.T) {
	for endpoint, want := range map[string]string{
		"":                                   "http://from-the-environment us-east-1",
		"http://minio:9000/":                 "http://minio:9000 us-east-1",
		"s3.example.com\n":                   "https://s3.example.com us-east-1",
		"https://example.com/storage/v1/s3/": "https://example.com/storage/v1/s3 us-east-1",
		"s3.amazonaws.com":                   " us-east-1",
		"https://s3.eu-west-3.amazonaws.com": " eu-west-3",
	} {
		o := s3.Options{BaseEndpoint: aws.String("http://from-the-environment"), Region: "us-east-1"}
		Bucket{Endpoint: endpoint}.apply(&o)
		if got := aws.ToString(o.BaseEndpoint) + " " + o.Region; got != want || o.UsePathStyle != (want[0] != ' ') {
			t.Errorf("%q gives %q, with paths %t; want %q", endpoint, got, o.UsePathStyle, want)
		}
	}
}
