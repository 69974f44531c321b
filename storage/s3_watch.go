package storage

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

var errStalled = errors.New("the request stalled")

// watchedClient counts requests, and ends those on which no byte moves in either direction for too long.
type watchedClient struct {
	client s3.HTTPClient
	to     *connection
}

func (c watchedClient) Do(request *http.Request) (*http.Response, error) {
	countRequest(request)
	ctx, cancel := context.WithCancelCause(request.Context())
	stall := c.to.store.limits.stall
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
	c.to.answered.Store(true)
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
