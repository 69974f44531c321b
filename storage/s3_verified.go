package storage

import (
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// verifiedParts spares Complete a second listing of some of the uploads that Verify has found whole. S3 itself refuses
// parts that have changed since.
type verifiedParts struct {
	mutex sync.Mutex
	parts map[Upload][]types.CompletedPart
}

func (v *verifiedParts) keep(upload Upload, parts []types.CompletedPart) {
	const mostUploads, mostParts = 64, 64
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.parts == nil {
		v.parts = map[Upload][]types.CompletedPart{}
	}
	if len(v.parts) < mostUploads && len(parts) <= mostParts {
		v.parts[upload] = parts
	}
}

// take returns nil unless the upload's parts were kept.
func (v *verifiedParts) take(upload Upload) []types.CompletedPart {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	defer delete(v.parts, upload)
	return v.parts[upload]
}
