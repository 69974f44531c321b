package k8s

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/tenon/tenon/job"
)

var update = flag.Bool("update", false, "rewrite the manifests in examples/")

const exampleJob = "examples/job.yaml"

func render(t *testing.T, opts RenderOptions) string {
	t.Helper()
	manifests, err := Render(exampleJob, opts)
	if err != nil {
		t.Fatal(err)
	}
	return string(manifests)
}

func lastDocument[T any](t *testing.T, manifests string) (object T) {
	t.Helper()
	documents := strings.Split(manifests, "\n---\n")
	if err := yaml.UnmarshalStrict([]byte(documents[len(documents)-1]), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// exampleStages returns the Jobs of a sort-merge join of the example's tables, were they large.
func exampleStages(t *testing.T) string {
	spec, err := job.Load(exampleJob, "kubernetes.serviceAccount=tenon-airline")
	if err == nil {
		spec, err = prepare(spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	const run = "00000000-0000-0000-0000-000000000000"
	e := &scheduler{spec: spec, driver: driver{
		owners: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "airline", UID: run}},
	}}
	e.taskConfig, err = spec.TaskConfig()
	if err != nil {
		t.Fatal(err)
	}
	e.template, err = taskTemplate(spec)
	if err != nil {
		t.Fatal(err)
	}
	var jobs []any
	for _, stage := range []job.Stage{{Name: "1-map-flights", Tasks: 40}, {Name: "3-reduce", Tasks: 8}} {
		stage.Run, stage.Ref = run, "s3://lake/_tenon/airline/"+run+"/stages/"+stage.Name+"/"
		s := e.newStage(stage, nil)
		jobs = append(jobs, s.manifest(s.name, s.uncovered(), min(spec.Resources.Parallelism, stage.Tasks)))
	}
	manifests, err := marshal(jobs)
	if err != nil {
		t.Fatal(err)
	}
	return string(manifests)
}

func TestExamplesAreCurrent(t *testing.T) {
	for path, want := range map[string]string{
		"examples/manifests.yaml":     "# tenon render job.yaml\n" + render(t, RenderOptions{}),
		"examples/argo-template.yaml": "# tenon render job.yaml --argo\n" + render(t, RenderOptions{Argo: true}),
		"examples/indexed-jobs.yaml": "# For reading, not applying: " +
			"a map and a reduce stage as the driver creates them for large inputs.\n" + exampleStages(t),
	} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(path)
		if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
			t.Errorf("%s is out of date; run go test ./k8s -update\n%v %s", path, err, diff)
		}
	}
}

func TestRenderLeavesSecretsToThePod(t *testing.T) {
	t.Setenv("TENON_LATER", "hunter2")
	t.Setenv("TENON_IMAGE", "image:2")
	for _, argo := range []bool{false, true} {
		manifests := render(t, RenderOptions{Argo: argo, Settings: []string{
			"params.day=${TENON_LATER}", "output.url=${TENON_UNSET}", "kubernetes.image=${TENON_IMAGE}",
			"kubernetes.serviceAccount=mine",
		}})
		if strings.Contains(manifests, "hunter2") || strings.Contains(manifests, "TENON_IMAGE") ||
			!strings.Contains(manifests, "${TENON_LATER}") ||
			strings.Contains(manifests, "\nkind: ServiceAccount") {
			t.Errorf("got\n%s", manifests)
		}
	}
}

func TestRenderRefusesWhatCannotRun(t *testing.T) {
	for setting, want := range map[string]string{
		"tables.carriers=carriers.csv":                       "tables.carriers is a local path",
		"output.url=/data/${DAY}":                            "output is a local path",
		"work=/tmp":                                          "work is a local path",
		"output=":                                            "needs an output or a work folder",
		"kubernetes.image=":                                  "kubernetes.image is missing",
		"kubernetes.namespace=My_Space":                      "kubernetes.namespace",
		"kubernetes.labels.queue=a b":                        "not a valid label",
		"kubernetes.labels.tenon/run=a":                      "one of tenon's own",
		"kubernetes.annotations.a b=c":                       "kubernetes.annotations",
		"kubernetes.driverPodTemplate.spec.nodeSelecter.a=b": "kubernetes.driverPodTemplate",
		"kubernetes.timeout=2":                               "must be a duration with its units",
		"kubernetes.timeout=-1h":                             "at least 1s",
		"kubernetes.metricsPort=70000":                       "from 1 to 65535",
		"kubernetes.env.A B=1":                               "kubernetes.env",
		"kubernetes.podTemplate.spec.nodeSelecter.a=b":       `unknown field "spec.nodeSelecter"`,
		"kubernetes.podTemplate.spec.containers=3":           "cannot unmarshal number",

		"kubernetes.podTemplate.spec.containers=[{name: main}]": "only change the container named tenon",

		"kubernetes.podTemplate.spec.containers=[null]":                            "kubernetes.podTemplate",
		"kubernetes.podTemplate.spec.containers=null":                              "kubernetes.podTemplate",
		"kubernetes.podTemplate.spec.containers=[{name: tenon, $patch: [1]}]":      "kubernetes.podTemplate",
		"kubernetes.podTemplate.spec={$setElementOrder/containers: [{name: [a]}]}": "kubernetes.podTemplate",
		"kubernetes.podTemplate.spec.restartPolicy=Always":                         "must stay Never",
		"query=SELECT " + strings.Repeat("1", maxJobSize):                          "the most on Kubernetes",
	} {
		_, err := Render(exampleJob, RenderOptions{Settings: []string{setting}})
		if !errors.Is(err, job.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", setting, err, want)
		}
	}
}

func TestPodTemplateIsMergedOverOurs(t *testing.T) {
	pod := lastDocument[batchv1.Job](t,
		render(t, RenderOptions{Settings: []string{"kubernetes.env.A=$(B) $$", `kubernetes.podTemplate={spec: {
		nodeSelector: {disk: ssd}, volumes: [{name: spill, persistentVolumeClaim: {claimName: big}}],
		containers: [{name: tenon, resources: {limits: {ephemeral-storage: 9Gi}}}]}}`}})).Spec.Template.Spec
	limits := pod.Containers[0].Resources.Limits
	if pod.NodeSelector["disk"] != "ssd" || limits.StorageEphemeral().String() != "9Gi" ||
		limits.Memory().String() != "256Mi" {
		t.Errorf("got %v and %v", pod.NodeSelector, limits)
	}
	for _, volume := range pod.Volumes {
		if volume.EmptyDir != nil {
			t.Errorf("the volume %s is still an emptyDir", volume.Name)
		}
	}
	if got := pod.Containers[0].Env[0]; got != (corev1.EnvVar{Name: "A", Value: "$$(B) $$$$"}) {
		t.Errorf("got %v", got)
	}
}

func TestArgoInputsShowOnlyPlainDefaults(t *testing.T) {
	template := lastDocument[workflowTemplate](t, render(t, RenderOptions{Argo: true, Settings: []string{
		"query=SELECT $a, $b, $c, $d", "params.a=$(X) 'x'", "params.b={{x}}", "params.c=${params.day}", "params.d=",
	}}))
	got := map[string]string{}
	for _, input := range template.Spec.Templates[0].Inputs.Parameters {
		got[input.Name] = *input.Default
	}
	diff := cmp.Diff(map[string]string{
		"a": "$(X) 'x'", "b": asInJobFile, "c": asInJobFile, "d": "", "day": "2008-01-01",
	}, got)
	if diff != "" {
		t.Error(diff)
	}
}

func TestArgoRunIDIsPerItemAndNotPerAttempt(t *testing.T) {
	id := argoRunID("uid", "w[0].day(0:a)")
	for node, same := range map[string]bool{
		"w[0].day(0:a)(2)": true, "w(1)[0].day(0:a)": true, "w[0].day(1:a)": false, "w[1].day(0:a)": false,
	} {
		if (argoRunID("uid", node) == id) != same {
			t.Errorf("%s: want the same run ID to be %t", node, same)
		}
	}
	if argoRunID("other", "w[0].day(0:a)") == id {
		t.Error("two workflows share a run")
	}
}

func TestAnyNamesGiveValidDistinctObjects(t *testing.T) {
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA._-]{0,4}`),
		rapid.StringMatching(`x{50,70}[a-]{0,3}`))
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		if a != b && objectName(a) == objectName(b) {
			t.Fatalf("both are %s", objectName(a))
		}
		lastPod := fmt.Sprint(stageJobName(a, job.Stage{Name: b}), "-", 9_999_999)
		reasons := append(validation.IsDNS1123Label(objectName(a)), validation.IsDNS1123Label(lastPod)...)
		if len(reasons) > 0 {
			t.Fatal(objectName(a), lastPod, reasons)
		}
	})
}
