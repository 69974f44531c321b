package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tenon/tenon/test/testenv"
)

// interrupt kills a run once its log has a word.
func (p program) interrupt(t *testing.T, word string, args ...string) {
	t.Helper()
	command := p.command("run", args...)
	log, err := command.StderrPipe()
	check(t, err)
	check(t, command.Start())
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), word) {
			break
		}
	}
	check(t, command.Process.Kill())
	_ = command.Wait()
}

func wantIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in:\n%s", want, text)
	}
}

// The environment leads to one server, which has the flights. The other has its own keys and region, the carriers in a
// public bucket, and the work folder and the output, which must be encrypted.
func testTwoStoresServeOneJob(t *testing.T, tenon program) {
	home, other, data := testenv.MinIO(t), testenv.OtherMinIO(t), testenv.Data(t, "airline")
	flights, carriers, lake := home.Bucket(t), other.PublicBucket(t, "open.data"), other.NamedBucket(t, "lake")
	upload(t, home, data+"/flights", flights)
	upload(t, other, data, carriers)
	path := writeFile(t, "job.yaml", readFile(t, data+"/job.yaml")+`
s3:
  open.data: {endpoint: "${OTHER}/", anonymous: true}
  lake: {endpoint: "${OTHER}", profile: other, kmsKey: `+testenv.OtherKMSKey+`}
`)
	tenon.work = lake + "work/"
	tenon = tenon.with("OUT="+lake+"out/", "OTHER="+other.Endpoint,
		"AWS_SHARED_CREDENTIALS_FILE="+writeFile(t, "credentials", other.Profile("other")+other.Profile("renamed")))
	job := func(more ...string) []string {
		return append([]string{
			path, "--set=tables.carriers.url=" + carriers + "carriers.csv", "--set=tables.flights.url=" + flights,
		}, more...)
	}
	run := func(more ...string) []string { return append(append(job(manyTasks...), tooManyToHold), more...) }

	wantIn(t, succeed(t, tenon.command("explain", job()...)), "Description")
	tenon.interrupt(t, "reduce", run("--run=night")...)
	wantIn(t, succeed(t, tenon.command("status", job()...)), "night")
	result, _ := tenon.result(t, "run",
		run("--run=night", "--set=s3.lake.profile=renamed", "--set=s3.lake.region="+testenv.OtherRegion)...)
	checkFlightsInS3(t, result, other, lake)
	wantIn(t, succeed(t, tenon.command("status", job()...)), "succeeded")
	wantIn(t, succeed(t, tenon.command("report", job("-o", "-")...)), "<code>night</code>")
	wantIn(t, succeed(t, tenon.command("clean", job()...)), "Nothing to clean")
	wantIn(t, succeed(t, tenon.command("query", "-t", "c="+carriers+"carriers.csv", "--set=work="+t.TempDir(),
		"--set=s3.open.data.endpoint="+other.Endpoint, "--set=s3.open.data.anonymous=true",
		"SELECT Description FROM c WHERE Code = 'FL'")), "AirTran")

	for _, key := range keysBelow(t, other, lake) {
		head, err := other.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("lake"), Key: &key})
		if check(t, err); head.ServerSideEncryption != types.ServerSideEncryptionAwsKms {
			t.Errorf("%s is not encrypted", key)
		}
	}
}

func testAirlineInSeaweedFS(t *testing.T, tenon program) {
	server := testenv.SeaweedFS(t)
	killAndResume(t, tenon.with(testenv.EndpointEnv(server.Endpoint)...), server, tooManyToHold)
}

// fromTheManual returns the JSON in docs/s3.md that has a key.
func fromTheManual(t *testing.T, key string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```json\n(.*?)```").
		FindAllStringSubmatch(readFile(t, "../docs/s3.md"), -1) {
		if strings.Contains(block[1], fmt.Sprintf("%q", key)) {
			return block[1]
		}
	}
	t.Fatalf("docs/s3.md has no JSON with %s", key)
	return ""
}

// As a bucket's policy for everyone, it is all that an anonymous run may do.
func testTheManualsPolicyIsEnough(t *testing.T, tenon program) {
	server := testenv.PrivateMinIO(t)
	lake := server.NamedBucket(t, "lake")
	policy := fromTheManual(t, "Statement")
	server.SetPolicy(t, "lake", strings.ReplaceAll(policy, `"Effect"`, `"Principal": "*", "Effect"`))
	upload(t, server.S3, testenv.Data(t, "airline"), lake+"airline/")
	tenon.work = lake + "_tenon/"
	tenon = tenon.with(testenv.EndpointEnv(server.Endpoint)...).with("OUT=" + lake + "joined/")
	for range 2 { // The second run replaces the files of the first.
		result, _ := tenon.result(t, "run", append(manyTasks, testenv.Data(t, "airline/job.yaml"),
			"--set=s3.lake.anonymous=true", "--set=output.mode=overwrite",
			"--set=tables.carriers.url="+lake+"airline/carriers.csv",
			"--set=tables.flights.url="+lake+"airline/flights/")...)
		out := t.TempDir()
		download(t, server.S3, lake+"joined/", out)
		checkFlights(t, result, out)
	}
}

func testTheManualsLifecycleRulesAreTaken(t *testing.T, _ program) {
	server := testenv.MinIO(t)
	bucket, _ := splitURL(server.VersionedBucket(t))
	var rules types.BucketLifecycleConfiguration
	decoder := json.NewDecoder(strings.NewReader(fromTheManual(t, "Rules")))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&rules))
	rules.Rules = rules.Rules[1:] // as the manual says for MinIO
	_, err := server.Client().PutBucketLifecycleConfiguration(t.Context(),
		&s3.PutBucketLifecycleConfigurationInput{Bucket: &bucket, LifecycleConfiguration: &rules})
	check(t, err)
}
