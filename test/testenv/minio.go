package testenv

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	minioUser     = "tenon-test"
	minioPassword = "tenon-test-password"
	minioRegion   = "us-east-1"
)

// S3 is a MinIO server on loopback.
type S3 struct {
	Endpoint string // http://127.0.0.1:port

	program, folder string
	stop            func()
	buckets         atomic.Int64
}

// MinIO starts a server that lives until t ends, and points the AWS variables at it.
func MinIO(t testing.TB) *S3 {
	t.Helper()
	s := &S3{
		program:  Program(t, "minio", "install conda-forge's minio-server"),
		Endpoint: "http://" + FreeAddress(t),
		folder:   t.TempDir(),
	}
	UseEndpoint(t, s.Endpoint)
	t.Cleanup(s.Stop)
	s.Start(t)
	return s
}

// UseEndpoint sets the AWS variables so that the SDK talks to endpoint and to nothing else, with a test server's keys.
func UseEndpoint(t testing.TB, endpoint string) {
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": minioUser, "AWS_SECRET_ACCESS_KEY": minioPassword, "AWS_SESSION_TOKEN": "",
		"AWS_REGION": minioRegion, "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Start starts a stopped server again, with the same address and data.
func (s *S3) Start(t testing.TB) {
	t.Helper()
	var log bytes.Buffer
	server := exec.Command(s.program, "server", "--quiet", "--address", strings.TrimPrefix(s.Endpoint, "http://"),
		"--certs-dir", s.folder+"/certs", s.folder+"/data")
	server.Env = []string{
		"HOME=" + s.folder, "PATH=" + os.Getenv("PATH"), "MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + minioPassword,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CI_CD=on", "MINIO_API_REQUESTS_MAX=1000",
	}
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // it only ever ends by being killed, or with its reason in the log
		close(exited)
	}()
	s.stop = func() {
		_ = server.Process.Kill() // it may have ended already
		<-exited
	}
	for deadline := time.Now().Add(time.Minute); !s.ready(); {
		select {
		case <-exited:
			t.Fatalf("minio exited: %s", &log)
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			s.Stop()
			t.Fatalf("minio is not ready after a minute: %s", &log)
		}
	}
}

// Stop kills the server.
func (s *S3) Stop() {
	if s.stop != nil {
		s.stop()
	}
}

func (s *S3) ready() bool {
	client := http.Client{Timeout: 5 * time.Second}
	response, err := client.Get(s.Endpoint + "/minio/health/cluster")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Client returns a plain client, to look at the server without the code under test.
func (s *S3) Client() *s3.Client {
	return s3.New(s3.Options{
		Region: minioRegion, BaseEndpoint: &s.Endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(minioUser, minioPassword, ""),
	})
}

// Bucket creates a bucket, and returns it as "s3://name/".
func (s *S3) Bucket(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("bucket-%d", s.buckets.Add(1))
	if _, err := s.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(name)}); err != nil {
		t.Fatal(err)
	}
	return "s3://" + name + "/"
}
