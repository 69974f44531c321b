package k8s

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon/tenon/job"
)

func renderStep(t *testing.T, settings ...string) argoStep {
	t.Helper()
	return lastDocument[workflowTemplate](t, render(t, RenderOptions{Argo: true, Settings: settings})).Spec.Templates[0]
}

func TestArgoInputsShowOnlyPlainDefaults(t *testing.T) {
	step := renderStep(t,
		"query=SELECT $a, $b, $c, $d", "params.a=$(X) 'x'", "params.b={{x}}", "params.c=${params.day}", "params.d=")
	got := map[string]string{}
	for _, input := range step.Inputs.Parameters {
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

func TestArgoTimeoutCoversTheFirstAttemptAndTheRetries(t *testing.T) {
	for given, want := range map[string]string{"": "", "90m": "1h30m0s"} {
		step := renderStep(t, "kubernetes.timeout="+given)
		if backoff := step.RetryStrategy.Backoff; step.Timeout != want || backoff.MaxDuration != want {
			t.Errorf("%q gives the timeout %q and the backoff %+v", given, step.Timeout, backoff)
		}
	}
}

func TestArgoRefusesTheNamesOfItsContainers(t *testing.T) {
	for _, name := range []string{"init", "wait", "main"} {
		_, err := Render(exampleJob, RenderOptions{Argo: true, Settings: []string{
			"kubernetes.podTemplate.spec.initContainers=[{image: mine, name: " + name + "}]",
		}})
		if !errors.Is(err, job.ErrInvalid) || !strings.Contains(err.Error(), "container named "+name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
