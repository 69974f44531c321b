//go:build kubernetes

package kubernetes

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon/tenon/test/testenv"
)

const workflows = "workflows.argoproj.io"

// workflow is the one Workflow of a namespace, as it was last seen.
type workflow struct {
	n        *namespace
	Metadata metav1.ObjectMeta
	Status   struct {
		Phase, Message, Progress string
		Nodes                    map[string]workflowNode
	}
}

type workflowNode struct {
	Name, Type, Phase, Message string
	StartedAt, FinishedAt      time.Time
	Outputs                    struct {
		ExitCode   string
		Parameters []struct{ Name, Value string }
	}
}

func (node workflowNode) outputs() map[string]string {
	values := map[string]string{}
	for _, parameter := range node.Outputs.Parameters {
		values[parameter.Name] = parameter.Value
	}
	return values
}

// applyTemplate applies what render --argo prints for a job, with its output in a folder named after the namespace.
func (n *namespace) applyTemplate(path string, settings ...string) {
	n.t.Helper()
	if n.kubectl("get", "customresourcedefinition", workflows, "--ignore-not-found", "--output=name") == "" {
		testenv.Missing(n.t, "the cluster lacks Argo: install it for all namespaces, or run test/cluster/test.sh")
	}
	settings = append([]string{"params.out=" + n.name}, settings...)
	manifests := n.run(n.t, append([]string{"render", "--argo", path}, n.flags(settings...)...)...)
	n.pipe(manifests, "apply", "--server-side", "--filename=-")
}

func (n *namespace) submit(manifest string) *workflow {
	n.t.Helper()
	w := &workflow{n: n}
	w.read(n.pipe(manifest, "create", "--filename=-", "--output=json"))
	n.t.Cleanup(func() {
		if n.t.Failed() {
			n.t.Logf("the workflow was last seen as %+v", w.Status)
		}
	})
	return w
}

// submitFile creates the Workflow in a file.
func (n *namespace) submitFile(path string) *workflow {
	n.t.Helper()
	manifest, err := os.ReadFile(path)
	if err != nil {
		n.t.Fatal(err)
	}
	return n.submit(string(manifest))
}

// submitOrders runs the template of ordersJob by itself, as argo submit --from does.
func (n *namespace) submitOrders(settings ...string) *workflow {
	n.t.Helper()
	n.applyTemplate(ordersJob, settings...)
	return n.submit(workflowHead + "spec: {workflowTemplateRef: {name: orders}}")
}

const workflowHead = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: test}\n"

func (w *workflow) read(text string) {
	w.n.t.Helper()
	*w = workflow{n: w.n}
	if err := json.Unmarshal([]byte(text), w); err != nil {
		w.n.t.Fatal(err)
	}
}

func (w *workflow) patch(spec string) {
	w.n.t.Helper()
	w.n.kubectl("patch", workflows, w.Metadata.Name, "--type=merge", "--patch=spec: "+spec)
}

// await fails at once if the workflow ends first.
func (w *workflow) await(what string, done func() bool) {
	w.n.t.Helper()
	w.n.await(what, func() bool {
		w.read(w.n.kubectl("get", workflows, w.Metadata.Name, "--output=json"))
		if done() {
			return true
		}
		if slices.Contains([]string{"Succeeded", "Failed", "Error"}, w.Status.Phase) {
			w.n.t.Fatalf("the workflow ended without %s", what)
		}
		return false
	})
}

// awaitEnd returns the attempts of a workflow that must end in the given phase, after that many.
func (w *workflow) awaitEnd(phase string, count int) []workflowNode {
	w.n.t.Helper()
	w.await("the phase "+phase, func() bool { return w.Status.Phase == phase })
	attempts := w.attempts()
	if len(attempts) != count {
		w.n.t.Fatalf("there were %d attempts, not %d", len(attempts), count)
	}
	return attempts
}

// attempts returns the nodes that stand for pods, by name.
func (w *workflow) attempts() []workflowNode {
	nodes := slices.SortedFunc(maps.Values(w.Status.Nodes), func(a, b workflowNode) int {
		return strings.Compare(a.Name, b.Name)
	})
	return slices.DeleteFunc(nodes, func(node workflowNode) bool { return node.Type != "Pod" })
}
