package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	neturl "net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// writerKey names the metadata by which a writer knows its own object, when a reply was lost.
	writerKey = "tenon-writer"
	// deleteBatch is the most keys that one request deletes.
	deleteBatch = 1000
)

func etagVersion(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (s *s3Store) head(ctx context.Context, at location) (*s3.HeadObjectOutput, error) {
	if *at.key == "" {
		return nil, ErrNotFound
	}
	input := &s3.HeadObjectInput{Bucket: at.bucket, Key: at.key}
	head, err := call(ctx, at, (*s3.Client).HeadObject, input)
	if code := codeOf(err); code != "BadRequest" && code != "Forbidden" {
		return head, err
	}
	// The reply to a HEAD has no body to name an expired token or a wrong region. A GET mends those, or says why not.
	reply, err := call(ctx, at, (*s3.Client).GetObject,
		&s3.GetObjectInput{Bucket: at.bucket, Key: at.key, Range: aws.String("bytes=0-0")})
	if err == nil {
		reply.Body.Close()
	} else if err != io.EOF { //nolint:errorlint // a bare one is an empty object
		return nil, err
	}
	return call(ctx, at, (*s3.Client).HeadObject, input)
}

// writtenBy returns ErrNotFound unless the object is the given writer's.
func (s *s3Store) writtenBy(ctx context.Context, at location, writer string) error {
	head, err := s.head(ctx, at)
	if err == nil && head.Metadata[writerKey] != writer {
		return ErrNotFound
	}
	return err
}

func (s *s3Store) Stat(ctx context.Context, url string) (Object, error) {
	at, err := s.locate(ctx, url)
	if err != nil {
		return Object{}, err
	}
	head, err := s.head(ctx, at)
	if err != nil {
		return Object{}, err
	}
	return Object{URL: url, Size: aws.ToInt64(head.ContentLength), Version: etagVersion(head.ETag)}, nil
}

// listPages hands over each page of a listing, folder markers included, until visit returns false.
func (s *s3Store) listPages(
	ctx context.Context, folder string, delimiter *string, visit func([]Object, []string) bool,
) error {
	at, err := s.locate(ctx, folder)
	if err != nil {
		return err
	}
	// XML can't carry every key as it is.
	input := &s3.ListObjectsV2Input{
		Bucket: at.bucket, Prefix: at.key, Delimiter: delimiter, EncodingType: types.EncodingTypeUrl,
	}
	for {
		page, err := call(ctx, at, (*s3.Client).ListObjectsV2, input)
		if err != nil {
			return err
		}
		objects, folders, err := readPage(s3Scheme+*at.bucket+"/", page)
		if err != nil || !visit(objects, folders) || !aws.ToBool(page.IsTruncated) {
			return err
		}
		input.ContinuationToken = page.NextContinuationToken
		if aws.ToString(input.ContinuationToken) == "" {
			return errors.New("the listing is cut short, with no token to go on from")
		}
	}
}

func readPage(root string, page *s3.ListObjectsV2Output) (objects []Object, folders []string, err error) {
	urlOf := func(key *string) string {
		if page.EncodingType != types.EncodingTypeUrl {
			return root + aws.ToString(key)
		}
		decoded, failure := neturl.QueryUnescape(aws.ToString(key))
		err = errors.Join(err, failure)
		return root + decoded
	}
	for _, entry := range page.Contents {
		objects = append(objects, Object{
			URL: urlOf(entry.Key), Size: aws.ToInt64(entry.Size), Version: etagVersion(entry.ETag),
		})
	}
	for _, entry := range page.CommonPrefixes {
		folders = append(folders, urlOf(entry.Prefix))
	}
	return objects, folders, err
}

func isFolderMarker(object Object) bool { return strings.HasSuffix(object.URL, "/") }

func (s *s3Store) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		err := s.listPages(ctx, folder, nil, func(objects []Object, _ []string) bool {
			for _, object := range objects {
				if !isFolderMarker(object) && !yield(object, nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(Object{}, err)
		}
	}
}

func (s *s3Store) Children(ctx context.Context, folder string) (objects []Object, folders []string, err error) {
	err = s.listPages(ctx, folder, aws.String("/"), func(moreObjects []Object, moreFolders []string) bool {
		objects, folders = append(objects, moreObjects...), append(folders, moreFolders...)
		return true
	})
	return slices.DeleteFunc(objects, isFolderMarker), folders, err
}

// locateObject refuses a folder's URL, for which a marker, or SeaweedFS, would give an empty object.
func (s *s3Store) locateObject(ctx context.Context, url string) (location, error) {
	if strings.HasSuffix(url, "/") {
		return location{}, ErrNotFound
	}
	return s.locate(ctx, url)
}

func (s *s3Store) Get(ctx context.Context, url string) ([]byte, error) {
	at, err := s.locateObject(ctx, url)
	if err != nil {
		return nil, err
	}
	var data []byte
	err = at.retry(ctx, func(client *s3.Client) error {
		reply, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: at.bucket, Key: at.key})
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if aws.ToString(reply.ETag) == `""` && aws.ToInt64(reply.ContentLength) == 0 {
			return ErrNotFound // This is SeaweedFS's answer for a folder without its slash.
		}
		data, err = io.ReadAll(reply.Body)
		return err
	})
	return data, err
}

func (s *s3Store) Create(ctx context.Context, url string, data []byte) error {
	at, err := s.locate(ctx, url)
	if err != nil {
		return err
	}
	var body blocks
	body.add(data)
	defer body.release()
	writer, tries := rand.Text(), 0
	input := s3.PutObjectInput{IfNoneMatch: aws.String("*"), Metadata: map[string]string{writerKey: writer}}
	err = at.retry(ctx, func(client *s3.Client) error {
		tries++
		return at.put(ctx, client, input, body)
	})
	if !errors.Is(err, errPrecondition) {
		return err
	}
	if tries > 1 && s.writtenBy(ctx, at, writer) == nil {
		return nil
	}
	return ErrExists
}

// unsignedPayload spares both ends a SHA-256 of the data on plain HTTP, as the SDK does by itself under TLS.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// put makes one try at writing a whole object.
func (l location) put(ctx context.Context, client *s3.Client, input s3.PutObjectInput, body blocks) error {
	input.Bucket, input.Key, input.Body = l.bucket, l.key, body.reader()
	input.ServerSideEncryption, input.SSEKMSKeyId = l.settings.encryption()
	if l.checksums {
		input.ChecksumCRC32 = body.checksum()
	}
	_, err := client.PutObject(ctx, &input, unsignedPayload)
	return err
}

func (s *s3Store) Delete(ctx context.Context, urls ...string) error {
	byBucket := map[string][]string{}
	for _, url := range urls {
		bucket, _ := splitURL(url)
		byBucket[bucket] = append(byBucket[bucket], url)
	}
	for _, urls := range byBucket {
		for batch := range slices.Chunk(urls, deleteBatch) {
			if err := s.deleteBatch(ctx, batch); err != nil {
				return describe("delete", batch[0], err)
			}
		}
	}
	return nil
}

func (s *s3Store) deleteBatch(ctx context.Context, urls []string) error {
	at, err := s.locate(ctx, urls[0])
	if err != nil {
		return err
	}
	request := &types.Delete{Quiet: aws.Bool(true)}
	for _, url := range urls {
		_, key := splitURL(url)
		request.Objects = append(request.Objects, types.ObjectIdentifier{Key: &key})
	}
	return at.retry(ctx, func(client *s3.Client) error {
		reply, err := client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: at.bucket, Delete: request},
			s3.WithAPIOptions(at.deleteChecksums))
		if err != nil {
			return err
		}
		return keyError(reply.Errors)
	})
}

// deleteChecksums adds the Content-MD5 that MinIO before 2025 and other stores demand, where the SDK sends only a
// CRC32. The SDK would send that even when told not to.
func (c *connection) deleteChecksums(stack *middleware.Stack) error {
	if !c.checksums {
		if _, err := stack.Initialize.Remove("AWSChecksum:SetupInputContext"); err != nil {
			return err
		}
	}
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

// keyError returns the first failure inside a reply of 200 to a deletion.
func keyError(failures []types.Error) error {
	for _, failure := range failures {
		code := aws.ToString(failure.Code)
		err := &smithy.GenericAPIError{ // MinIO tells even of a wrong region or an expired token here.
			Code: code, Message: fmt.Sprintf("key %s: %s", aws.ToString(failure.Key), aws.ToString(failure.Message)),
		}
		switch code {
		case "NoSuchKey":
		case "InternalError", "SlowDown", "ServiceUnavailable":
			return transient{err}
		default:
			return err
		}
	}
	return nil
}

func (s *s3Store) DeleteFolder(ctx context.Context, folder string) error {
	var failure error
	err := s.listPages(ctx, folder, nil, func(objects []Object, _ []string) bool {
		urls := make([]string, len(objects))
		for i, object := range objects {
			urls[i] = object.URL
		}
		failure = s.Delete(ctx, urls...)
		return failure == nil
	})
	return errors.Join(err, failure)
}
