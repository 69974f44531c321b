package storage

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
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
	input := &s3.CreateMultipartUploadInput{
		Bucket: at.bucket, Key: at.key, Metadata: map[string]string{writerKey: writer},
	}
	input.ServerSideEncryption, input.SSEKMSKeyId = at.settings.encryption()
	if at.checksums {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	reply, err := call(ctx, at, (*s3.Client).CreateMultipartUpload, input)
	if err != nil {
		return Upload{}, err
	}
	return Upload{URL: url, ID: writer + ":" + aws.ToString(reply.UploadId)}, nil
}

func (s *s3Store) uploadPart(
	ctx context.Context, upload Upload, number int, body blocks,
) (part types.CompletedPart, err error) {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return part, err
	}
	input := s3.UploadPartInput{Bucket: at.bucket, Key: at.key, UploadId: at.id, PartNumber: aws.Int32(int32(number))}
	if at.checksums {
		input.ChecksumCRC32 = body.checksum()
	}
	err = at.retry(ctx, func(client *s3.Client) error {
		input.Body = body.reader()
		reply, err := client.UploadPart(ctx, &input, unsignedPayload)
		if err == nil {
			part = types.CompletedPart{
				PartNumber: input.PartNumber, ETag: reply.ETag, ChecksumCRC32: input.ChecksumCRC32,
			}
		}
		return err
	})
	return part, err
}

// stampOf is part of the stable format of claims. It stands in for a list of parts, which at a hundred terabytes
// would not fit in the driver's memory.
func stampOf(parts []types.CompletedPart) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintln(sum, aws.ToInt32(part.PartNumber), etagVersion(part.ETag))
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// withParts calls use if S3 holds just the parts that were written. An upload that was completed is no error.
func (s *s3Store) withParts(ctx context.Context, upload Upload, use func([]types.CompletedPart) error) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	parts, size, err := s.listParts(ctx, at)
	switch {
	case err == nil && size == upload.Size && stampOf(parts) == upload.Stamp:
		return use(parts)
	case err == nil || errors.Is(err, ErrNotFound):
		return s.writtenBy(ctx, at.location, at.writer)
	}
	return err
}

func (s *s3Store) listParts(ctx context.Context, at multipart) (parts []types.CompletedPart, size int64, err error) {
	input := &s3.ListPartsInput{Bucket: at.bucket, Key: at.key, UploadId: at.id}
	for more := true; more; {
		page, err := call(ctx, at.location, (*s3.Client).ListParts, input)
		if err != nil {
			return nil, 0, err
		}
		for _, part := range page.Parts {
			listed := types.CompletedPart{PartNumber: part.PartNumber, ETag: part.ETag}
			if aws.ToString(part.ChecksumCRC32) != "" {
				listed.ChecksumCRC32 = part.ChecksumCRC32
			}
			parts, size = append(parts, listed), size+aws.ToInt64(part.Size)
		}
		more = aws.ToBool(page.IsTruncated) && page.NextPartNumberMarker != nil
		input.PartNumberMarker = page.NextPartNumberMarker
	}
	return parts, size, nil
}

func (s *s3Store) Verify(ctx context.Context, upload Upload) error {
	return s.withParts(ctx, upload, func(parts []types.CompletedPart) error {
		s.verified.keep(upload, parts)
		return nil
	})
}

func (s *s3Store) Complete(ctx context.Context, upload Upload) error {
	if parts := s.verified.take(upload); parts != nil {
		return s.completeParts(ctx, upload, parts)
	}
	return s.withParts(ctx, upload, func(parts []types.CompletedPart) error {
		return s.completeParts(ctx, upload, parts)
	})
}

func (s *s3Store) completeParts(ctx context.Context, upload Upload, parts []types.CompletedPart) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	_, err = call(ctx, at.location, (*s3.Client).CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: at.bucket, Key: at.key, UploadId: at.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	if !errors.Is(err, ErrNotFound) && codeOf(err) != "InvalidPart" {
		return err
	}
	written := s.writtenBy(ctx, at.location, at.writer)
	if errors.Is(written, ErrNotFound) && codeOf(err) == "InvalidPart" {
		return classified{ErrNotFound, err} // It may be the parts' sizes that the store objects to.
	}
	return written
}

func (s *s3Store) Abort(ctx context.Context, upload Upload) error {
	at, err := s.locateUpload(ctx, upload)
	if err != nil {
		return err
	}
	return s.abort(ctx, at)
}

func (s *s3Store) abort(ctx context.Context, at multipart) error {
	input := &s3.AbortMultipartUploadInput{Bucket: at.bucket, Key: at.key, UploadId: at.id}
	_, err := call(ctx, at.location, (*s3.Client).AbortMultipartUpload, input)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (s *s3Store) DiscardWrites(ctx context.Context, folder string) error {
	uploads, err := s.listUploads(ctx, folder)
	for i := 0; i < len(uploads) && err == nil; i++ {
		err = s.abort(ctx, uploads[i])
	}
	if errors.Is(err, ErrDenied) || codeOf(err) == "NotImplemented" {
		return nil // They are left to the bucket's lifecycle rules.
	}
	return err
}

// listUploads returns the open uploads below a folder.
func (s *s3Store) listUploads(ctx context.Context, folder string) (uploads []multipart, err error) {
	at, err := s.locate(ctx, folder)
	if err != nil {
		return nil, err
	}
	input := &s3.ListMultipartUploadsInput{Bucket: at.bucket}
	if at.isAWS { // MinIO takes a prefix for a whole key, so others list their bucket.
		input.Prefix = at.key
	}
	for {
		page, err := call(ctx, at, (*s3.Client).ListMultipartUploads, input)
		if err != nil {
			return nil, err
		}
		for _, upload := range page.Uploads {
			if strings.HasPrefix(aws.ToString(upload.Key), *at.key) {
				uploads = append(uploads, multipart{location: location{at.connection, upload.Key}, id: upload.UploadId})
			}
		}
		advances := aws.ToString(page.NextKeyMarker) != aws.ToString(input.KeyMarker) ||
			aws.ToString(page.NextUploadIdMarker) != aws.ToString(input.UploadIdMarker)
		if !aws.ToBool(page.IsTruncated) || !advances {
			return uploads, nil
		}
		input.KeyMarker, input.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}
