package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// One connection to S3 is far slower than the network, so a read of more than rangeSize bytes uses several.
const (
	rangeSize      = 8 << 20
	parallelRanges = 8
)

func (s *s3Store) Open(ctx context.Context, object Object) (Reader, error) {
	at, err := s.locateObject(ctx, object.URL)
	if err != nil {
		return nil, err
	}
	reader := &s3Reader{ctx: ctx, at: at, url: object.URL}
	if object.Version != "" {
		reader.version.Store(&object.Version)
	}
	return reader, nil
}

type s3Reader struct {
	ctx     context.Context
	at      location
	url     string
	version atomic.Pointer[string] // the caller's, or else the first seen, so that no read mixes two objects
}

func (*s3Reader) Close() error { return nil }

func (r *s3Reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, describe("read", r.url, errors.New("negative offset"))
	}
	counts := make([]int, (len(p)+rangeSize-1)/rangeSize)
	group, ctx := errgroup.WithContext(r.ctx)
	group.SetLimit(parallelRanges)
	for i := range counts {
		from, to := int64(len(p))*int64(i)/int64(len(counts)), int64(len(p))*int64(i+1)/int64(len(counts))
		group.Go(func() (err error) {
			counts[i], err = r.readRange(ctx, p[from:to], offset+from)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, describe("read", r.url, err)
	}
	total := 0
	for _, count := range counts {
		total += count
	}
	if total < len(p) {
		return total, io.EOF
	}
	return total, nil
}

// readRange fills p, short only at the object's end. A body that breaks is taken up where it stopped.
func (r *s3Reader) readRange(ctx context.Context, p []byte, offset int64) (int, error) {
	done := 0
	err := r.at.retry(ctx, func(client *s3.Client) error {
		n, err := r.fetch(ctx, client, p[done:], offset+int64(done))
		done += n
		return err
	})
	switch {
	case errors.Is(err, errPrecondition):
		return 0, ErrChanged
	case err == io.EOF: //nolint:errorlint // one that is wrapped is a broken connection, not the object's end
		return done, nil
	}
	return done, err
}

func (r *s3Reader) fetch(ctx context.Context, client *s3.Client, p []byte, offset int64) (int, error) {
	input := &s3.GetObjectInput{
		Bucket: r.at.bucket, Key: r.at.key,
		Range: aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)),
	}
	if version := r.version.Load(); version != nil {
		input.IfMatch = aws.String(`"` + *version + `"`)
	}
	reply, err := client.GetObject(ctx, input)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if version := etagVersion(reply.ETag); !r.version.CompareAndSwap(nil, &version) && version != *r.version.Load() {
		return 0, ErrChanged
	}
	var first, last, size int64
	if reply.ContentRange == nil {
		size = aws.ToInt64(reply.ContentLength) // the whole object
		last = size - 1
	} else if _, err := fmt.Sscanf(*reply.ContentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
		return 0, fmt.Errorf("the server sent the range %q", *reply.ContentRange)
	}
	want := min(int64(len(p)), size-offset)
	if want <= 0 {
		return 0, nil
	}
	if first != offset || last+1-first < want {
		return 0, fmt.Errorf("asked for %s, but the server sent bytes %d-%d", *input.Range, first, last)
	}
	n, err := io.ReadFull(reply.Body, p[:want])
	if err != nil {
		return n, transient{err}
	}
	return n, nil
}
