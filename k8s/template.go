package k8s

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/tenon/tenon/job"
)

const (
	containerName = "tenon"
	exitInvalid   = 65

	jobFolder = "/etc/tenon"
	jobFile   = "job.yaml"
)

func checkSettings(k job.Kubernetes) error {
	if k.Image == "" {
		return invalidf("kubernetes.image is missing: build tenon's Dockerfile, push the image, and give its name")
	}
	check := func(key, value string, rule func(string) []string) error {
		if reasons := rule(value); len(reasons) > 0 {
			return invalidf("kubernetes.%s: %q is not a valid name: %s", key, value, reasons[0])
		}
		return nil
	}
	var faults []error
	if k.Namespace != "" {
		faults = append(faults, check("namespace", k.Namespace, validation.IsDNS1123Label))
	}
	if k.ServiceAccount != "" {
		faults = append(faults, check("serviceAccount", k.ServiceAccount, validation.IsDNS1123Subdomain))
	}
	for _, secret := range k.Secrets {
		faults = append(faults, check("secrets", secret, validation.IsDNS1123Subdomain))
	}
	for _, name := range slices.Sorted(maps.Keys(k.Env)) {
		faults = append(faults, check("env", name, validation.IsEnvVarName))
	}
	return errors.Join(append(faults, checkJobMeta(k))...)
}

func checkJobMeta(k job.Kubernetes) error {
	for _, key := range slices.Sorted(maps.Keys(k.Labels)) {
		if _, taken := labels("")[key]; taken || key == labelRole || strings.HasPrefix(key, "tenon/") {
			return invalidf("kubernetes.labels: %s is one of tenon's own", key)
		}
		reasons := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(k.Labels[key])...)
		if len(reasons) > 0 {
			return invalidf("kubernetes.labels: %.80q: %.80q is not a valid label: %s", key, k.Labels[key], reasons[0])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(k.Annotations)) {
		if strings.HasPrefix(key, "tenon/") {
			return invalidf("kubernetes.annotations: %s is one of tenon's own", key)
		}
		if reasons := validation.IsQualifiedName(strings.ToLower(key)); len(reasons) > 0 {
			return invalidf("kubernetes.annotations: %.80q is not a valid name: %s", key, reasons[0])
		}
	}
	return nil
}

// literal keeps Kubernetes from expanding $(NAME) in an argument or a variable's value.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// podTemplate is what the driver and the tasks share. It meets the restricted level of Pod Security.
func podTemplate(spec *job.Spec, role string) corev1.PodTemplateSpec {
	k := spec.Kubernetes
	limits := corev1.ResourceList{
		corev1.ResourceMemory: *resource.NewQuantity(spec.Resources.Memory, resource.BinarySI),
		corev1.ResourceCPU: *resource.NewMilliQuantity(int64(math.Round(spec.Resources.CPU*1000)),
			resource.DecimalSI),
	}
	container := corev1.Container{
		Name: containerName, Image: k.Image, ImagePullPolicy: corev1.PullPolicy(k.ImagePullPolicy),
		Command:                  []string{"tenon", "pod"},
		Resources:                corev1.ResourceRequirements{Requests: maps.Clone(limits), Limits: limits},
		VolumeMounts:             []corev1.VolumeMount{{Name: "spill", MountPath: "/tmp"}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext:          restricted(),
	}
	for _, name := range slices.Sorted(maps.Keys(k.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: literal(k.Env[name])})
	}
	for _, name := range k.Secrets {
		container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{
			SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		})
	}
	spill := &corev1.EmptyDirVolumeSource{}
	if disk := spec.Resources.Disk; disk > 0 {
		const room = 64 << 20 // so that tenon's own error comes before an eviction
		spill.SizeLimit = resource.NewQuantity(disk+room, resource.BinarySI)
	}
	podLabels := labels(spec.Name)
	podLabels[labelRole] = role
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: podLabels},
		Spec: corev1.PodSpec{
			RestartPolicy:      corev1.RestartPolicyNever,
			ServiceAccountName: k.ServiceAccount,
			EnableServiceLinks: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{container},
			Volumes: []corev1.Volume{
				{Name: "spill", VolumeSource: corev1.VolumeSource{EmptyDir: spill}},
			},
		},
	}
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// taskTemplate holds no job file: a task finds its work in the run's records.
func taskTemplate(spec *job.Spec) (corev1.PodTemplateSpec, error) {
	template := podTemplate(spec, "task")
	template.Spec.AutomountServiceAccountToken = new(false)
	if disk := spec.Resources.Disk; disk > 0 {
		requests := template.Spec.Containers[0].Resources.Requests
		requests[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(disk, resource.BinarySI)
	}
	return customize(template, "podTemplate", spec.Kubernetes.PodTemplate)
}

// driverTemplate asks for little, as the driver mostly waits, but may use as much as a task to plan, and for
// small stages.
func driverTemplate(spec *job.Spec, configMap string) (corev1.PodTemplateSpec, error) {
	template := podTemplate(spec, "driver")
	pod, container := &template.Spec, &template.Spec.Containers[0]
	pod.AutomountServiceAccountToken = new(true)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "tenon-job", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}},
	}})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{
		Name: "tenon-job", MountPath: jobFolder, ReadOnly: true,
	})
	requests := container.Resources.Requests
	for name, most := range map[corev1.ResourceName]string{corev1.ResourceMemory: "256Mi", corev1.ResourceCPU: "100m"} {
		if most := resource.MustParse(most); most.Cmp(requests[name]) < 0 {
			requests[name] = most
		}
	}
	if port := spec.Kubernetes.MetricsPort; port > 0 {
		container.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: int32(port)}}
		container.Env = append(container.Env, corev1.EnvVar{Name: envMetrics, Value: fmt.Sprintf(":%d", port)})
	}
	template, err := customize(template, "podTemplate", spec.Kubernetes.PodTemplate)
	if err != nil {
		return template, err
	}
	return customize(template, "driverPodTemplate", spec.Kubernetes.DriverPodTemplate)
}

// hasSmallerDriver reports whether the job's templates leave its driver less memory than a stage may use.
func hasSmallerDriver(spec *job.Spec) bool {
	spec, err := prepare(spec)
	if err != nil {
		return false // The run is about to say so.
	}
	template, err := driverTemplate(spec, "")
	if err != nil {
		return false
	}
	limit := template.Spec.Containers[0].Resources.Limits.Memory().Value()
	return limit > 0 && limit < spec.Resources.Memory
}

// customize merges the template under one of the job's keys over ours.
func customize(
	ours corev1.PodTemplateSpec, key string, patch json.RawMessage,
) (merged corev1.PodTemplateSpec, err error) {
	if len(patch) == 0 {
		return ours, nil
	}
	if err := applyPatch(ours, patch, &merged); err != nil {
		return merged, invalidf("kubernetes.%s: %v; write it as the spec.template of a Job", key, err)
	}
	containers := merged.Spec.Containers
	if len(containers) != 1 || containers[0].Name != containerName {
		return merged, invalidf("kubernetes.%s: spec.containers may only change the container named %s; "+
			"put a sidecar in initContainers, with restartPolicy: Always", key, containerName)
	}
	if merged.Spec.RestartPolicy != corev1.RestartPolicyNever {
		return merged, invalidf("kubernetes.%s: spec.restartPolicy must stay Never, as a failed pod is replaced", key)
	}
	if merged.Labels == nil {
		merged.Labels = map[string]string{}
	}
	// Mounting something else as the spill volume takes the place of its emptyDir.
	for i, volume := range merged.Spec.Volumes {
		other := volume.VolumeSource
		other.EmptyDir = nil
		if other != (corev1.VolumeSource{}) {
			merged.Spec.Volumes[i].VolumeSource = other
		}
	}
	return merged, nil
}

func applyPatch(ours corev1.PodTemplateSpec, patch json.RawMessage, merged *corev1.PodTemplateSpec) error {
	// The merge trusts the patch's keys and types, so check them first. Of its directives, only $patch is allowed.
	unknown, err := strictjson.UnmarshalStrict(patch, &corev1.PodTemplateSpec{})
	unknown = slices.DeleteFunc(unknown, func(err error) bool { return strings.HasSuffix(err.Error(), `$patch"`) })
	if err := errors.Join(append(unknown, err)...); err != nil {
		return err
	}
	original, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	data, err := strategicpatch.StrategicMergePatch(original, patch, ours)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, merged)
}

// failurePolicy makes an eviction free, and a fault in the job or its data final.
func failurePolicy() *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
		{
			Action: batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
				{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
			},
		},
		{
			Action: batchv1.PodFailurePolicyActionFailJob,
			OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
				ContainerName: new(containerName), Operator: batchv1.PodFailurePolicyOnExitCodesOpIn,
				Values: []int32{exitInvalid},
			},
		},
	}}
}
