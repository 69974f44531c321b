package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	defaultRegion   = "us-east-1"
	idleConnections = 256
	dialTimeout     = 4 * time.Second
)

// s3Store is the Store of s3:// URLs.
type s3Store struct {
	limits   limits
	answered atomic.Bool // the endpoint has replied at least once

	verified verifiedParts

	mutex  sync.Mutex
	client *s3.Client
}

func (*s3Store) sealed() {}

// location is where a URL points, with the client that reaches it.
type location struct {
	client      *s3.Client
	bucket, key *string
}

func splitURL(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, s3Scheme), "/")
	return bucket, key
}

func (s *s3Store) locate(ctx context.Context, url string) (location, error) {
	bucket, key := splitURL(url)
	if bucket == "" {
		return location{}, classified{ErrNotFound, errors.New("the URL names no bucket")}
	}
	client, err := s.connect(ctx)
	return location{client, &bucket, &key}, err
}

func (s *s3Store) connect(ctx context.Context) (*s3.Client, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	transport := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
		})
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithDefaultRegion(defaultRegion), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf(
			"find AWS credentials (set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE): %w", err)
	}
	s.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.HTTPClient = watchedClient{o.HTTPClient, s}
		// The SDK would retry neither a 409 nor a broken body, so one loop of ours retries everything.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // ranges have no checksum
	})
	return s.client, nil
}

// checksums reports whether writes carry a CRC32. For stores that lack it, AWS_REQUEST_CHECKSUM_CALCULATION
// turns it off.
func (l location) checksums() bool {
	return l.client.Options().RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired
}

// unsignedPayload spares both ends a SHA-256 of the data on plain HTTP, as the SDK does by itself under TLS.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

var errStalled = errors.New("the request stalled")

// watchedClient counts requests, and ends those on which no byte moves in either direction for too long.
type watchedClient struct {
	client s3.HTTPClient
	store  *s3Store
}

func (c watchedClient) Do(request *http.Request) (*http.Response, error) {
	countRequest(request)
	ctx, cancel := context.WithCancelCause(request.Context())
	stall := c.store.limits.stall
	timer := time.AfterFunc(stall, func() { cancel(errStalled) })
	moved := func() { timer.Reset(stall) }
	end := func() {
		timer.Stop()
		cancel(nil)
	}
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, moved, func() {}}
	}
	response, err := c.client.Do(request)
	if err != nil {
		end()
		return nil, err
	}
	c.store.answered.Store(true)
	moved()
	response.Body = watchedBody{response.Body, moved, end}
	return response, nil
}

type watchedBody struct {
	body          io.ReadCloser
	moved, closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if n > 0 {
		b.moved()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = transient{err}
	}
	return n, err
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.body.Close()
}
