package storage

import (
	"context"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const regionHeader = "X-Amz-Bucket-Region"

// isMisdirected reports whether a request was sent to, or signed for, another region than its bucket's.
func isMisdirected(err error) bool {
	switch codeOf(err) {
	case "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return true
	}
	status, _ := replyOf(err)
	return status == http.StatusMovedPermanently
}

// move turns to the bucket's own region, after a client's request was misdirected. So a bucket in the expected region
// costs no request, and none needs s3:GetBucketLocation.
func (c *connection) move(ctx context.Context, from *s3.Client, refusal error) error {
	region, err := c.findRegion(ctx, from, refusal)
	switch {
	case err != nil:
		return err
	case region == "" || region == from.Options().Region:
		return c.unplaced(refusal)
	case c.settings.Region != "":
		return fmt.Errorf("the bucket is in the region %s, but %s is %s", region, c.setting("region"),
			c.settings.Region)
	}
	c.client.CompareAndSwap(from, s3.New(from.Options(), func(o *s3.Options) { o.Region = region }))
	return nil
}

// findRegion asks for the region if the refusal doesn't name it. AWS answers that even where it denies access.
func (c *connection) findRegion(ctx context.Context, client *s3.Client, refusal error) (string, error) {
	if _, header := replyOf(refusal); header.Get(regionHeader) != "" {
		return header.Get(regionHeader), nil
	}
	reply, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: c.bucket})
	switch {
	case err == nil:
		return aws.ToString(reply.BucketRegion), nil
	case isTransient(err):
		return "", err
	}
	_, header := replyOf(err)
	return header.Get(regionHeader), nil
}

func (c *connection) unplaced(refusal error) error {
	return fmt.Errorf("cannot find the bucket's region (check %s and %s): %s", c.setting("region"),
		c.setting("endpoint"), brief(refusal).Error())
}
