package k8s

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// api is all that a driver asks of Kubernetes, in one namespace. driverRules allows exactly this.
type api interface {
	getJob(ctx context.Context, name string) (*batchv1.Job, error)
	createJob(ctx context.Context, job *batchv1.Job) (*batchv1.Job, error)
	patchJob(ctx context.Context, name string, patch jobPatch) (*batchv1.Job, error)
	// deleteJob deletes a Job's pods too.
	deleteJob(ctx context.Context, job *batchv1.Job) error
	// eachPod visits the pods that have some labels, but for those that have succeeded.
	eachPod(ctx context.Context, selector string, visit func(*corev1.Pod)) error
	// warnings returns an object's events of that type.
	warnings(ctx context.Context, object types.UID) ([]corev1.Event, error)
}

// jobPatch is the fields of a Job's spec that a driver changes.
type jobPatch struct {
	Parallelism           *int32 `json:"parallelism,omitempty"`
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`
}

// restAPI does without client-go's typed clients, which register every API group whenever the program starts.
type restAPI struct {
	client    *rest.RESTClient
	namespace string
}

func connect(namespace string, log *slog.Logger) (api, error) {
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no cluster to run on; set KUBECONFIG, or choose a context with kubectl")
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(batchv1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.GroupVersion = &batchv1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent, config.QPS, config.Burst, config.Timeout = "tenon", 50, 100, 30*time.Second
	config.WarningHandler = warningLog{log}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to Kubernetes: %w", err)
	}
	return restAPI{client, namespace}, nil
}

type warningLog struct{ log *slog.Logger }

func (w warningLog) HandleWarningHeader(_ int, _, text string) {
	w.log.Warn("Kubernetes warns", "warning", text)
}

func (a restAPI) jobs(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis/batch/v1").Namespace(a.namespace).Resource("jobs")
}

func (a restAPI) list(resource, fieldSelector string) *rest.Request {
	return a.client.Get().AbsPath("/api/v1").Namespace(a.namespace).Resource(resource).
		Param("fieldSelector", fieldSelector)
}

func (a restAPI) getJob(ctx context.Context, name string) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	return job, a.jobs(a.client.Get()).Name(name).Do(ctx).Into(job)
}

func (a restAPI) createJob(ctx context.Context, job *batchv1.Job) (*batchv1.Job, error) {
	created := &batchv1.Job{}
	return created, a.jobs(a.client.Post()).Body(job).Do(ctx).Into(created)
}

func (a restAPI) patchJob(ctx context.Context, name string, patch jobPatch) (*batchv1.Job, error) {
	body, _ := json.Marshal(map[string]jobPatch{"spec": patch}) // Numbers always encode.
	patched := &batchv1.Job{}
	return patched, a.jobs(a.client.Patch(types.MergePatchType)).Name(name).Body(body).Do(ctx).Into(patched)
}

func (a restAPI) deleteJob(ctx context.Context, job *batchv1.Job) error {
	return a.jobs(a.client.Delete()).Name(job.Name).Body(&metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     metav1.NewUIDPreconditions(string(job.UID)),
	}).Do(ctx).Error()
}

// eachPod holds one page at a time, as a stage may have thousands.
func (a restAPI) eachPod(ctx context.Context, selector string, visit func(*corev1.Pod)) error {
	for next := ""; ; {
		var page corev1.PodList
		err := a.list("pods", "status.phase!="+string(corev1.PodSucceeded)).
			Param("labelSelector", selector).Param("limit", "500").Param("continue", next).Do(ctx).Into(&page)
		if err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

func (a restAPI) warnings(ctx context.Context, object types.UID) ([]corev1.Event, error) {
	var events corev1.EventList
	err := a.list("events", "type=Warning,involvedObject.uid="+string(object)).Do(ctx).Into(&events)
	return events.Items, err
}
