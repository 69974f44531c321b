//go:build kubernetes

package kubernetes

import (
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tenon/tenon/test/testenv"
)

// testTwoStores joins a table of the usual MinIO to a public one of another, which has other keys and another region,
// and writes there. It gives the pods those keys as docs/s3.md says.
func testTwoStores(n *namespace) {
	other := testenv.OtherMinIOAt(n.t, n.freeAddress())
	other.PublicBucket(n.t, "open.data")
	other.NamedBucket(n.t, "marts")
	_, err := other.Client().PutObject(n.t.Context(), &s3.PutObjectInput{
		Bucket: new("open.data"), Key: new("wanted.csv"), Body: strings.NewReader("id\n7\n11\n"),
	})
	if err != nil {
		n.t.Fatal(err)
	}
	n.kubectl("create", "secret", "generic", "other", "--from-literal=OTHER="+other.Endpoint)
	n.kubectl("create", "secret", "generic", "s3-profiles", "--from-literal=credentials="+other.Profile("minio"))
	n.apply("tables.orders=s3://open.data/wanted.csv", "output=s3://marts/names.csv", "work=${LAKE}/_tenon/",
		"query=SELECT name FROM orders JOIN customers USING (id) ORDER BY id",
		`s3={open.data: {endpoint: "${OTHER}", anonymous: true}, marts: {endpoint: "${OTHER}", profile: minio}}`,
		"kubernetes.secrets=[lake-credentials, other]",
		"kubernetes.env.AWS_SHARED_CREDENTIALS_FILE=/etc/aws/credentials",
		"kubernetes.podTemplate.spec.volumes=[{name: aws, secret: {secretName: s3-profiles}}]",
		"kubernetes.podTemplate.spec.containers=[{name: tenon, resources: {limits: {cpu: null}}, "+
			"volumeMounts: [{name: aws, mountPath: /etc/aws, readOnly: true}]}]")
	n.awaitJob("orders", "complete")

	object, err := other.Client().GetObject(n.t.Context(),
		&s3.GetObjectInput{Bucket: new("marts"), Key: new("names.csv")})
	if err != nil {
		n.t.Fatal(err)
	}
	defer object.Body.Close()
	rows, err := io.ReadAll(object.Body)
	if string(rows) != "name\ncustomer-7\ncustomer-11\n" || len(n.pods("map")) < 2 {
		n.t.Errorf("%d pods wrote %q: %v", len(n.pods("map")), rows, err)
	}
	shown := fmt.Sprint(n.kubectl("get", "jobs,pods,configmaps", "--output=yaml"), n.driverLog())
	if strings.Contains(shown, other.Endpoint) || strings.Contains(shown, "other-password") {
		n.t.Errorf("the manifests or the log show what is in a Secret:\n%s", shown)
	}
}
