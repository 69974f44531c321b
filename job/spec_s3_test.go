package job

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/storage"
	"github.com/tenon/tenon/test/testenv"
)

func TestSettingsNameBucketsWithDots(t *testing.T) {
	const text = "tables: {t: [s3://a.b.region/t, s3://c.d/t, s3://e.f/t]}\nquery: x\n" +
		"s3: {c.d: {region: old, profile: kept}, g.h: {anonymous: yes}}"
	got := loadJobText(t, text, "s3.a.b.region.region=r", `s3.a\.b\.region.requesterPays=true`, "s3.c.d.region=",
		"s3.e.f={endpoint: 'minio:9000/', kmsKey: alias/k}", "s3.g.h=")
	want := map[string]storage.Bucket{
		"a.b.region": {Region: "r", RequesterPays: true}, "c.d": {Profile: "kept"},
		"e.f": {Endpoint: "minio:9000/", KMSKey: "alias/k"}, "g.h": {},
	}
	if diff := cmp.Diff(want, got.S3); diff != "" {
		t.Error(diff)
	}
	for setting, want := range map[string]string{
		"s3.c.d.regoin=r":      `unknown key "regoin" in s3.c.d; did you mean "region"?`,
		"s3.e.ff.region=r":     `no URL of the job is in that bucket; did you mean "e.f"?`,
		"s3.endpoint=http://h": "s3.endpoint belongs under a name, as in s3.NAME.endpoint",
	} {
		if _, err := Load(saveJobFile(t, text), setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
	if _, _, err := LoadTemplate(saveJobFile(t, text), "work=s3://${LATER}/", "s3.any.region=r"); err != nil {
		t.Errorf("with a bucket that is not known yet: %v", err)
	}
}

func TestLoadRefusesBadBuckets(t *testing.T) {
	t.Setenv("TENON_EMPTY", "")
	for section, want := range map[string]string{
		"lake: {endpoint: 'https://key:hunter2@h'}":                 "s3.lake.endpoint has credentials in it",
		"lake: {endpoint: 'key:a/hunter2@h:9000'}":                  "s3.lake.endpoint has credentials in it",
		"lake: {endpoint: 's3://lake'}":                             "must be a server's address",
		"lake: {endpoint: 'http://'}":                               "must be a server's address",
		"lake: {endpoint: 'h:port'}":                                "must be a server's address",
		"lake: {endpoint: 'https://h/?token=hunter2'}":              "must be a server's address",
		"lake: {endpoint: 'https://id.example.com/lake/'}":          "has the bucket's name in it",
		"lake: {endpoint: lake.s3.eu-west-1.amazonaws.com}":         "has the bucket's name in it",
		"lake: {endpoint: '${TENON_EMPTY}'}":                        "${TENON_EMPTY} is empty",
		"lake: {region: EU (Ireland)}":                              "must be a region's code",
		"lake: {anonymous: true, profile: p}":                       "s3.lake.profile is for signed requests",
		"lake: {anonymous: true, requesterPays: true}":              "s3.lake.requesterPays is for signed requests",
		"lake: {anonymous: true, kmsKey: k}":                        "s3.lake.kmsKey is for signed requests",
		"lake: {secretAccessKey: hunter2}":                          `unknown key "secretAccessKey"`,
		"'s3://key:hunter2@lake/': {region: r}":                     "just a bucket's name",
		"'${BUCKET}': {region: r}":                                  "just a bucket's name",
		"endpoint: 'http://minio:9000'":                             "belongs under a name",
		"lake: {endpoint: 'https://key:${TENON_UNSET:-hunter2}@h'}": "has credentials in it",
	} {
		_, err := Load(saveJobFile(t, leastJobFile+"s3: {"+section+"}"))
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}

func TestTasksExpandTheBucketsSettingsThemselves(t *testing.T) {
	const setting = `s3={b: {endpoint: "${HOST}", region: "${REGION}", profile: "${PROFILE}", kmsKey: "${KEY}",` +
		` requesterPays: true}, a.b: {anonymous: true}}`
	setAll := func(value string) {
		for _, name := range []string{"HOST", "REGION", "PROFILE", "KEY"} {
			t.Setenv(name, value)
		}
	}
	for name, form := range taskForms {
		setAll("laptop")
		spec := loadForTasks(t, setting)
		shown, load, err := form(spec)
		if err != nil || strings.Contains(shown, "laptop") || spec.S3["b"].Endpoint != "laptop" {
			t.Fatalf("%s: got %s, %v, and left %v", name, shown, err, spec.S3)
		}
		setAll("pod")
		t.Setenv("PROFILE", "")
		got, err := load()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := map[string]storage.Bucket{
			"b": {Endpoint: "pod", Region: "pod", KMSKey: "pod", RequesterPays: true}, "a.b": {Anonymous: true},
		}
		if diff := cmp.Diff(want, got.S3); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		for host, want := range map[string]string{"": "is empty", "http://key:hunter2@h": "has credentials"} {
			t.Setenv("HOST", host)
			if _, err := load(); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) ||
				strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: with the host %q, got %v", name, host, err)
			}
		}
	}
}

// configExecutor gives each task only what a pod would get.
type configExecutor struct {
	config string
	tasks  *int
}

func (e configExecutor) Execute(ctx context.Context, stages []Stage, _ func(stage, tasks int)) error {
	for _, stage := range stages {
		for index := range stage.Tasks {
			spec, err := LoadTaskConfig(e.config)
			if err == nil {
				err = RunTask(ctx, spec, stage.Ref, index)
			}
			if err != nil {
				return err
			}
			*e.tasks++
		}
	}
	return nil
}

func TestTasksReachBothStores(t *testing.T) {
	in, other := testenv.MinIO(t).Bucket(t)+"t.csv", testenv.OtherMinIO(t)
	out, credentials := other.NamedBucket(t, "lake"), t.TempDir()+"/credentials"
	t.Setenv("OTHER", other.Endpoint)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", credentials)
	spec := loadJobText(t, "query: SELECT k, count(*) AS n FROM t GROUP BY k ORDER BY k", "tables.t="+in,
		"output="+out+"n.csv", "work="+out+"work/", "s3.lake={endpoint: '${OTHER}', profile: p}",
		"kubernetes.smallStageSize=0")
	config, err := spec.TaskConfig()
	if err := errors.Join(err, os.WriteFile(credentials, []byte(other.Profile("p")), 0o600),
		storage.New().Create(t.Context(), in, []byte("k\n7\n5\n7\n"))); err != nil {
		t.Fatal(err)
	}
	tasks := 0
	if _, err := Run(t.Context(), spec, Options{Executor: configExecutor{config, &tasks}}); err != nil || tasks < 2 {
		t.Fatalf("after %d tasks: %v", tasks, err)
	}
	if got, err := spec.newStore().Get(t.Context(), out+"n.csv"); string(got) != "k,n\n5,1\n7,2\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestATemplateShowsNoCredentialsInAnEndpoint(t *testing.T) {
	for _, settings := range [][]string{
		{"s3.b.endpoint=https://key:hunter2@${HOST}"},
		{"s3.b.endpoint=${HOST:-https://key:hunter2@h}", "kubernetes.env.HOST=h"},
		{"s3.b.endpoint=${HOST}", "kubernetes.env.HOST=key:hunter2@h"},
		{"s3.b.endpoint=${params.e}", "params.e=key:hunter2@${HOST}"},
	} {
		spec, _, err := LoadTemplate(saveJobFile(t, leastJobFile), settings...)
		if err != nil {
			t.Fatal(err)
		}
		if shown, err := spec.TaskConfig(); !errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: got %s, %v", settings, shown, err)
		}
	}
}
