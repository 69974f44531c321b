package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// S3 is an object store on loopback.
type S3 struct {
	Endpoint string // http://127.0.0.1:port

	user, password, region string

	command, env []string
	ready        func() bool
	stop         func()
	buckets      atomic.Int64
}

func (s *S3) start(t testing.TB) {
	t.Helper()
	var log bytes.Buffer
	server := exec.Command(s.command[0], s.command[1:]...)
	server.Env = append([]string{"PATH=" + os.Getenv("PATH")}, s.env...)
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	cancelKill, err := atExit(`kill -KILL "$1"`, strconv.Itoa(server.Process.Pid))
	if err != nil {
		_ = server.Process.Kill() // the first error says more
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // it only ever ends by being killed, or with its reason in the log
		cancelKill()      // as another process may get its ID
		close(exited)
	}()
	s.stop = func() {
		_ = server.Process.Kill() // it may have ended already
		<-exited
	}
	for deadline := time.Now().Add(time.Minute); !s.ready(); {
		select {
		case <-exited:
			t.Fatalf("%s exited: %s", server.Path, &log)
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			s.stop()
			t.Fatalf("%s is not ready after a minute: %s", server.Path, &log)
		}
	}
}

// Client returns a plain client, to look at the server without the code under test.
func (s *S3) Client() *s3.Client {
	return s3.New(s3.Options{
		Region: s.region, BaseEndpoint: &s.Endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(s.user, s.password, ""),
	})
}

// Profile returns the server's keys as a section of AWS's shared credentials file.
func (s *S3) Profile(name string) string {
	return fmt.Sprintf("[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n", name, s.user, s.password)
}

// Bucket creates a bucket, and returns it as "s3://name/".
func (s *S3) Bucket(t testing.TB) string {
	t.Helper()
	return s.NamedBucket(t, s.nextName())
}

func (s *S3) nextName() string { return fmt.Sprintf("bucket-%d", s.buckets.Add(1)) }

// NamedBucket is Bucket with a name of the test's choice.
func (s *S3) NamedBucket(t testing.TB, name string) string {
	t.Helper()
	if _, err := s.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}); err != nil {
		t.Fatal(err)
	}
	return "s3://" + name + "/"
}

// VersionedBucket is a Bucket that keeps what is deleted or replaced.
func (s *S3) VersionedBucket(t testing.TB) string {
	t.Helper()
	name := s.nextName()
	url := s.NamedBucket(t, name)
	_, err := s.Client().PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket:                  &name,
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// PublicBucket is a NamedBucket that anyone may list and read.
func (s *S3) PublicBucket(t testing.TB, name string) string {
	t.Helper()
	url := s.NamedBucket(t, name)
	s.SetPolicy(t, name, fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Principal": "*", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::%s"},
		{"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::%[1]s/*"}]}`, name))
	return url
}

// SetPolicy gives the bucket of a name a policy.
func (s *S3) SetPolicy(t testing.TB, name, policy string) {
	t.Helper()
	_, err := s.Client().PutBucketPolicy(t.Context(), &s3.PutBucketPolicyInput{Bucket: &name, Policy: &policy})
	if err != nil {
		t.Fatal(err)
	}
}
