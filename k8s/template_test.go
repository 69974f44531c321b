package k8s

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/tenon/tenon/job"
)

func TestTheDriverAndTheTasksGetTheirOwnSettings(t *testing.T) {
	settings := []string{
		"resources.disk=20Gi", "kubernetes.timeout=1h30m", "kubernetes.metricsPort=9090",
		"kubernetes.labels={kueue.x-k8s.io/queue-name: nightly}", "kubernetes.annotations={team: '$(A) {{b}}'}",
		"kubernetes.podTemplate={spec: {nodeSelector: {capacity: spot, pool: etl}}}",
		"kubernetes.driverPodTemplate={spec: {nodeSelector: {capacity: on-demand, pool: null}}}",
	}
	driver := lastDocument[batchv1.Job](t, render(t, RenderOptions{Settings: settings}))
	spec, err := job.Load(exampleJob, settings...)
	if err != nil {
		t.Fatal(err)
	}
	e := &scheduler{spec: spec}
	if e.template, err = taskTemplate(spec); err != nil {
		t.Fatal(err)
	}
	stage := e.newStage(stagesOf(1)[0], nil).manifest("name", []int{0}, 1)
	for _, j := range []*batchv1.Job{&driver, stage} {
		if j.Labels["kueue.x-k8s.io/queue-name"] != "nightly" || j.Annotations["team"] != "$(A) {{b}}" {
			t.Errorf("%s has %v and %v", j.Name, j.Labels, j.Annotations)
		}
	}
	if pod := driver.Spec.Template.Spec; len(pod.NodeSelector) != 1 || pod.NodeSelector["capacity"] != "on-demand" ||
		pod.Containers[0].Ports[0].ContainerPort != 9090 || *driver.Spec.ActiveDeadlineSeconds != 5400 ||
		!pod.Containers[0].Resources.Requests.StorageEphemeral().IsZero() {
		t.Errorf("the driver is %v", driver.Spec.String())
	}
	if pod := stage.Spec.Template.Spec; pod.NodeSelector["capacity"] != "spot" || len(pod.Containers[0].Ports) > 0 ||
		pod.Containers[0].Resources.Requests.StorageEphemeral().String() != "20Gi" ||
		pod.Volumes[0].EmptyDir.SizeLimit.Value() <= 20<<30 {
		t.Errorf("a task is %v", pod.String())
	}
}

func TestADriverWithLessMemoryThanATaskIsNoticed(t *testing.T) {
	for limit, smaller := range map[string]bool{"128Mi": true, "256Mi": false, "null": false} {
		spec, err := job.Load(exampleJob, "kubernetes.driverPodTemplate="+
			"{spec: {containers: [{name: tenon, resources: {limits: {memory: "+limit+"}}}]}}")
		if err != nil || hasSmallerDriver(spec) != smaller {
			t.Errorf("%s: want %t: %v", limit, smaller, err)
		}
	}
}
