package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// multipart is an Upload in S3, whose ID is "<writer>:<S3's upload ID>". S3 forgets its ID on completion, but the
// writer stays in the object's metadata: it tells an upload that was completed from one that was lost.
type multipart struct {
	location
	writer string
	id     *string
}

func (s *s3Store) locateUpload(ctx context.Context, upload Upload) (multipart, error) {
	writer, id, _ := strings.Cut(upload.ID, ":")
	if writer == "" || id == "" {
		return multipart{}, fmt.Errorf("%q is not the ID of an upload", upload.ID)
	}
	at, err := s.locate(ctx, upload.URL)
	return multipart{at, writer, &id}, err
}

func (s *s3Store) Begin(ctx context.Context, url string) (Upload, error) {
	at, err := s.locate(ctx, url)
	if err != nil {
		return Upload{}, err
	}
	writer := rand.Text()
	input := &s3.CreateMultipartUploadInput{Bucket: at.bucket, Key: at.key, Metadata: map[string]string{writerKey: writer}}
	if at.checksums() {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	reply, err := call(ctx, s, at.client.CreateMultipartUpload, input)
	if err != nil {
		return Upload{}, err
	}
	return Upload{URL: url, ID: writer + ":" + aws.ToString(reply.UploadId)}, nil
}

func (s *s3Store) uploadPart(ctx context.Context, upload Upload, number int, body blocks) (part Part, err error) {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return Part{}, err
	}
	input := s3.UploadPartInput{Bucket: at.bucket, Key: at.key, UploadId: at.id, PartNumber: aws.Int32(int32(number))}
	if at.checksums() {
		input.ChecksumCRC32 = body.checksum()
	}
	err = s.retry(ctx, func() error {
		input.Body = body.reader()
		reply, err := at.client.UploadPart(ctx, &input, unsignedPayload)
		if err == nil {
			part = Part{ETag: etagVersion(reply.ETag), Checksum: aws.ToString(input.ChecksumCRC32)}
		}
		return err
	})
	return part, err
}

func (s *s3Store) Verify(ctx context.Context, upload Upload) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	if err := s.verifyParts(ctx, at, upload); !errors.Is(err, ErrNotFound) {
		return err
	}
	return s.writtenBy(ctx, at.location, at.writer)
}

func (s *s3Store) verifyParts(ctx context.Context, at multipart, upload Upload) error {
	input := &s3.ListPartsInput{Bucket: at.bucket, Key: at.key, UploadId: at.id}
	matching, size := 0, int64(0)
	for more := true; more; {
		page, err := call(ctx, s, at.client.ListParts, input)
		if err != nil {
			return err
		}
		for _, part := range page.Parts {
			if i := int(aws.ToInt32(part.PartNumber)) - 1; i == matching && i < len(upload.Parts) && upload.Parts[i].ETag == etagVersion(part.ETag) {
				matching++
				size += aws.ToInt64(part.Size)
			}
		}
		more, input.PartNumberMarker = aws.ToBool(page.IsTruncated) && page.NextPartNumberMarker != nil, page.NextPartNumberMarker
	}
	if matching == 0 || matching != len(upload.Parts) || size != upload.Size {
		return ErrNotFound
	}
	return nil
}

func (s *s3Store) Complete(ctx context.Context, upload Upload) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	if len(upload.Parts) == 0 {
		return ErrNotFound
	}
	parts := make([]types.CompletedPart, len(upload.Parts))
	for i, part := range upload.Parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: aws.String(`"` + part.ETag + `"`)}
		if part.Checksum != "" {
			parts[i].ChecksumCRC32 = &part.Checksum
		}
	}
	_, err = call(ctx, s, at.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: at.bucket, Key: at.key, UploadId: at.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	if errors.Is(err, ErrNotFound) || codeOf(err) == "InvalidPart" {
		return s.writtenBy(ctx, at.location, at.writer)
	}
	return err
}

func (s *s3Store) Abort(ctx context.Context, upload Upload) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	_, err = call(ctx, s, at.client.AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: at.bucket, Key: at.key, UploadId: at.id})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
