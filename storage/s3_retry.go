package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// limits says how long the store waits.
type limits struct {
	stall        time.Duration // for the next byte of a request or a reply
	retryTimeout time.Duration // for a failing request to succeed: S3 throttles for minutes while it scales a prefix
	firstContact time.Duration // the same, before any reply: then the endpoint is more likely wrong than down
	firstPause   time.Duration
	longestPause time.Duration
	silence      time.Duration // before a failing request is logged
	warnEvery    time.Duration
}

var defaultLimits = limits{
	stall: 30 * time.Second, retryTimeout: 5 * time.Minute, firstContact: 2 * time.Second,
	firstPause: 50 * time.Millisecond, longestPause: 10 * time.Second,
	silence: 10 * time.Second, warnEvery: 30 * time.Second,
}

// transient marks an error as worth a retry.
type transient struct{ error }

func (e transient) Unwrap() error { return e.error }

// retry repeats a request until it succeeds or is not worth repeating, and classifies its error.
func (c *connection) retry(ctx context.Context, request func(*s3.Client) error) error {
	limits, start := &c.store.limits, time.Now()
	var firstFailure time.Time
	for tries, pause := 1, limits.firstPause; ; tries, pause = tries+1, min(2*pause, limits.longestPause) {
		err := c.try(ctx, request)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !isTransient(err):
			return c.classify(err)
		case tries == 1:
			firstFailure = time.Now()
		case !c.answered.Load() && time.Since(firstFailure) > limits.firstContact:
			return c.unreachable(err)
		case time.Since(firstFailure) > limits.retryTimeout:
			return fmt.Errorf("give up after %d tries: %w", tries, brief(err))
		}
		c.warn(time.Since(start), err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// try makes a request, and repeats it at once if another region or fresh credentials may mend it. Each gets one chance.
func (c *connection) try(ctx context.Context, request func(*s3.Client) error) error {
	moved, renewed := false, c.settings.Anonymous
	for {
		client, credentials := c.client.Load(), c.account.latest.Load()
		err := request(client)
		switch {
		case isMisdirected(err) && !moved:
			moved, err = true, c.move(ctx, client, err)
		case isMisdirected(err):
			return c.unplaced(err)
		case isStale(err) && !renewed:
			renewed, err = true, c.renew(ctx, credentials, err)
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// renew tells a source of credentials that is down, which is worth waiting for, from one that refuses.
func (c *connection) renew(ctx context.Context, refused *aws.Config, refusal error) error {
	err := c.account.renew(ctx, refused)
	if err == nil {
		return nil
	}
	// The source's reply is only quoted, or its 404 would be taken for the object's.
	failure := fmt.Errorf("%s, and renewing the credentials failed: %s", codeOf(refusal), brief(err).Error())
	if isTransient(err) {
		return transient{failure}
	}
	return classified{ErrDenied, failure}
}

// warn logs a request that has been failing for long, but only so often for all of a store's requests.
func (c *connection) warn(waited time.Duration, err error) {
	s, now := c.store, time.Now().UnixNano()
	last := s.warned.Load()
	due := waited >= s.limits.silence && time.Duration(now-last) >= s.limits.warnEvery
	if due && s.warned.CompareAndSwap(last, now) {
		s.log.Warn("a request to S3 keeps failing, and is tried again", "bucket", *c.bucket,
			"waited", waited.Round(time.Second).String(), "limit", s.limits.retryTimeout.String(),
			"error", brief(err).Error())
	}
}

func (c *connection) unreachable(err error) error {
	advice := "check AWS_ENDPOINT_URL, AWS_REGION and the network"
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		advice = "the server has no TLS: start its endpoint with http://"
	case c.settings.Endpoint != "":
		advice = "check " + c.setting("endpoint") + " and the network"
	}
	return fmt.Errorf("cannot reach S3 (%s): %w", advice, brief(err))
}

// call is retry for a request that is one call of the SDK.
func call[In, Out any](
	ctx context.Context, at location, method func(*s3.Client, context.Context, In, ...func(*s3.Options)) (Out, error),
	input In,
) (Out, error) {
	var output Out
	err := at.retry(ctx, func(client *s3.Client) (err error) {
		output, err = method(client, ctx, input)
		return err
	})
	return output, err
}

// replyOf returns the status and the headers of a failed request, or zeros if there was no reply.
func replyOf(err error) (int, http.Header) {
	failure, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if ok && failure.Response != nil && failure.Response.Response != nil {
		return failure.Response.StatusCode, failure.Response.Header
	}
	return 0, nil
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

func isTransient(err error) bool {
	if _, ok := errors.AsType[transient](err); ok || errors.Is(err, errStalled) || errors.Is(err, io.ErrUnexpectedEOF) {
		return true
	}
	if isStale(err) { // The SDK would go on sending the same token.
		return false
	}
	switch status, _ := replyOf(err); status {
	case http.StatusConflict, http.StatusTooManyRequests, http.StatusRequestTimeout:
		return true // a 409 says that a rival was writing too, not who won
	}
	switch codeOf(err) {
	case "InternalError", "IncompleteBody", "BadDigest":
		return true
	}
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// errPrecondition is a 412, which means one thing to a read and another to a write.
var errPrecondition = errors.New("precondition failed")

func (c *connection) classify(err error) error {
	status, _ := replyOf(err)
	refused := status == http.StatusForbidden || status == http.StatusUnauthorized || codeOf(err) == "AccessDenied"
	switch {
	case codeOf(err) == "NoSuchBucket":
		return classified{ErrNotFound, errors.New("there is no such bucket")}
	case status == http.StatusNotFound:
		return ErrNotFound
	case isStale(err):
		return classified{ErrDenied, fmt.Errorf("the credentials have expired, or are unknown here: %w", brief(err))}
	case refused && c.settings.Anonymous:
		return classified{ErrDenied, fmt.Errorf("%s is set: %w", c.setting("anonymous"), brief(err))}
	case refused:
		return classified{ErrDenied, brief(err)}
	case status == http.StatusPreconditionFailed:
		return errPrecondition
	case status == http.StatusRequestedRangeNotSatisfiable:
		return io.EOF
	}
	return brief(err)
}

// brief takes off the SDK's wrappers, which bury the cause under request IDs.
func brief(err error) error {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure
	}
	if failure, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return failure.Err
	}
	return err
}
