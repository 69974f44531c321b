package job

import (
	"iter"
	"log/slog"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon/tenon/storage"
)

// newStore returns the store through which the job's URLs are reached, for a caller that was given no logger.
func (s *Spec) newStore() storage.Store { return s.newLoggingStore(slog.Default()) }

func (s *Spec) newLoggingStore(log *slog.Logger) storage.Store {
	return storage.NewWith(storage.Options{Buckets: s.S3, Logger: log})
}

func bucketOf(url string) string {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	return bucket
}

// bucketTexts yields each setting of a bucket that is text, by key path. What is written to one is kept.
func bucketTexts(buckets map[string]storage.Bucket) iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		for _, name := range slices.Sorted(maps.Keys(buckets)) {
			b, key := buckets[name], "s3."+name
			more := yield(key+".endpoint", &b.Endpoint) && yield(key+".region", &b.Region) &&
				yield(key+".profile", &b.Profile) && yield(key+".kmsKey", &b.KMSKey)
			if b != buckets[name] {
				buckets[name] = b
			}
			if !more {
				return
			}
		}
	}
}

var (
	bucketName = regexp.MustCompile(`^[\w.-]+$`)
	regionName = regexp.MustCompile(`^[\w.-]*$`)
)

const endpointCredentials = "has credentials in it; put them in a profile, and name that in the bucket's profile"

func (s *Spec) checkBuckets(p *problems) {
	for _, name := range slices.Sorted(maps.Keys(s.S3)) {
		b, key := s.S3[name], "s3."+name
		if !bucketName.MatchString(name) { // It is not repeated, as it may be a URL with a password.
			*p = append(*p, problem{key, "a key of s3 must be just a bucket's name, with no s3://, slash or variable"})
			continue
		}
		if reason := checkEndpoint(b.Endpoint, name); reason != "" {
			p.add(key+".endpoint", "%s", reason)
		}
		if !regionName.MatchString(b.Region) {
			p.add(key+".region", "must be a region's code, such as eu-west-1")
		}
		needsSignature := func(setting string, isSet bool) {
			if isSet && b.Anonymous {
				p.add(key+"."+setting, "is for signed requests, but anonymous is set; remove one of the two")
			}
		}
		needsSignature("profile", b.Profile != "")
		needsSignature("requesterPays", b.RequesterPays)
		needsSignature("kmsKey", b.KMSKey != "")
	}
}

// checkEndpoint says what is wrong with a bucket's endpoint, without repeating it: it may hold a password.
func checkEndpoint(endpoint, bucket string) string {
	if endpoint == "" {
		return ""
	}
	if endpoint = strings.TrimSpace(endpoint); !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	switch {
	case strings.Contains(endpoint, "@"):
		return endpointCredentials
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		strings.ContainsAny(endpoint, "?#"):
		return "must be a server's address, such as https://s3.example.com or http://minio:9000"
	case path.Base(parsed.Path) == bucket,
		strings.HasPrefix(parsed.Host, bucket+".s3") && strings.HasSuffix(parsed.Host, ".amazonaws.com"):
		return "has the bucket's name in it; leave that out, as tenon adds it"
	}
	return ""
}
