package install

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// FindWebhookServers returns the containers of other workloads that the install's webhooks point to. It leaves out
// a workload that gets no pod, whose webhooks are then listed as not checked.
func (in *Installation) FindWebhookServers(ctx context.Context, running []*OperatorContainer) (servers []*OperatorContainer) {
	for _, m := range in.deferred {
		for _, client := range clientsOf(m.Unstructured) {
			o := evidence.NewObject(client)
			services := in.client.CoreV1().Services(o.Text("service", "namespace"))
			service, err := services.Get(ctx, o.Text("service", "name"), metav1.GetOptions{})
			if err != nil || slices.ContainsFunc(slices.Concat(running, servers), func(s *OperatorContainer) bool {
				return selects(service, s.Pod.Namespace, s.Pod.Labels)
			}) {
				continue
			}
			i := slices.IndexFunc(in.workloads, func(w source.Manifest) bool {
				podLabels, _, _ := unstructured.NestedStringMap(w.Object, "spec", "template", "metadata", "labels")
				return selects(service, w.GetNamespace(), podLabels)
			})
			if i < 0 {
				continue
			}
			if pod, err := in.awaitPodOf(ctx, in.workloads[i]); err == nil {
				servers = append(servers, containerIn(in.workloads[i], pod, behind(service, pod)))
			}
		}
	}
	return servers
}

func selects(service *corev1.Service, namespace string, podLabels labels.Set) bool {
	return namespace == service.Namespace && len(service.Spec.Selector) > 0 &&
		labels.SelectorFromSet(service.Spec.Selector).Matches(podLabels)
}

// behind returns the first container that declares a port of the Service, or else the pod's first container.
func behind(service *corev1.Service, pod *corev1.Pod) *corev1.Container {
	isTarget := func(port corev1.ContainerPort) bool {
		return slices.ContainsFunc(service.Spec.Ports, func(offered corev1.ServicePort) bool {
			return offered.TargetPort.IntVal == port.ContainerPort || offered.TargetPort.String() == port.Name
		})
	}
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return slices.ContainsFunc(c.Ports, isTarget) })
	return &pod.Spec.Containers[max(i, 0)]
}
