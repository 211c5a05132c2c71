package launch

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// podValues looks up what a container's variables and volumes refer to.
type podValues struct {
	options   Options
	container *corev1.Container
	client    kubernetes.Interface
	token     string
	services  []corev1.EnvVar
	// volumes is the folder of the pod's volumes. written has the content last written to each file there, by path.
	volumes string
	written map[string][]byte
}

// of returns the values of another container in the same pod.
func (v podValues) of(container *corev1.Container) *podValues {
	v.container = container
	return &v
}

// configMapText leaves out binaryData, which only a volume gets.
func (v *podValues) configMapText(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	text, _, err := v.configMap(ctx, name, optional)
	return text, err
}

func (v *podValues) configMap(ctx context.Context, name string, optional *bool) (text, binary map[string][]byte, err error) {
	configMap, err := v.client.CoreV1().ConfigMaps(v.options.Pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return map[string][]byte{}, nil, unlessOptional(err, optional)
	}
	text = map[string][]byte{}
	for key, value := range configMap.Data {
		text[key] = []byte(value)
	}
	return text, configMap.BinaryData, nil
}

func (v *podValues) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	secret, err := v.client.CoreV1().Secrets(v.options.Pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := map[string][]byte{} // nil stands for a Secret that does not exist
	for key, value := range secret.Data {
		data[key] = value
		v.options.Secrets.AddStored(key, string(value))
	}
	return data, nil
}

func isTrue(value *bool) bool { return value != nil && *value }

func unlessOptional(err error, optional *bool) error {
	switch {
	case !apierrors.IsNotFound(err):
		return err
	case isTrue(optional):
		return nil
	default:
		return fmt.Errorf("%w; add it with --install", err)
	}
}

// field answers the downward API. The API server has checked the path.
func (v *podValues) field(path string) string {
	pod := v.options.Pod
	for prefix, entries := range map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations} {
		if key, ok := strings.CutPrefix(path, prefix+"['"); ok {
			return entries[strings.TrimSuffix(key, "']")]
		}
		if path == prefix {
			var lines []string
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				lines = append(lines, fmt.Sprintf("%s=%q", key, entries[key]))
			}
			return strings.Join(lines, "\n")
		}
	}
	return map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": pod.Status.PodIP, "status.podIPs": pod.Status.PodIP,
		"status.hostIP": pod.Status.HostIP, "status.hostIPs": pod.Status.HostIP,
	}[path]
}

// resource answers a resourceFieldRef, rounding up as a kubelet does.
func (v *podValues) resource(ref *corev1.ResourceFieldSelector) string {
	container := v.container
	for i, c := range v.options.Pod.Spec.Containers {
		if c.Name == ref.ContainerName {
			container = &v.options.Pod.Spec.Containers[i]
		}
	}
	kind, name, _ := strings.Cut(ref.Resource, ".")
	amount := container.Resources.Requests[corev1.ResourceName(name)]
	if kind == "limits" {
		amount = container.Resources.Limits[corev1.ResourceName(name)]
		if amount.IsZero() {
			// With no limit a kubelet gives the node's size.
			amount = resource.MustParse("16Gi")
			if name == string(corev1.ResourceCPU) {
				amount.Set(int64(runtime.NumCPU()))
			}
		}
	}
	divisor := int64(1000)
	if !ref.Divisor.IsZero() {
		divisor = ref.Divisor.MilliValue()
	}
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}
