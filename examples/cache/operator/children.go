package operator

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
)

const (
	cachePort   = 11211
	metricsPort = 9150
)

// Identity is the labels that tell one Cache's pods from all others. They never change.
func Identity(cache *api.Cache) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "cache", "app.kubernetes.io/instance": cache.Name}
}

// Labels is the Cache's own labels with its identity on top.
func Labels(cache *api.Cache) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, cache.Labels)
	maps.Copy(labels, Identity(cache))
	return labels
}

// StatefulSet runs the cache's pods.
func StatefulSet(cache *api.Cache) *appsapply.StatefulSetApplyConfiguration {
	container := coreapply.Container().WithName("cache").WithImage(cache.Spec.Image).WithPorts(
		coreapply.ContainerPort().WithName("cache").WithContainerPort(cachePort),
		coreapply.ContainerPort().WithName("metrics").WithContainerPort(metricsPort),
	)
	return appsapply.StatefulSet(cache.Name, cache.Namespace).WithLabels(Labels(cache)).WithOwnerReferences(ownedBy(cache)).
		WithSpec(appsapply.StatefulSetSpec().
			WithReplicas(cache.Spec.Replicas).
			WithServiceName(cache.Name).
			WithSelector(metaapply.LabelSelector().WithMatchLabels(Identity(cache))).
			WithTemplate(coreapply.PodTemplateSpec().WithLabels(Labels(cache)).WithSpec(coreapply.PodSpec().WithContainers(container))))
}

// Service is what the cache's clients connect to.
func Service(cache *api.Cache, selector map[string]string) *coreapply.ServiceApplyConfiguration {
	return service(cache, cache.Name, cachePort, selector).WithLabels(Labels(cache))
}

// MetricsService is what Prometheus scrapes.
func MetricsService(cache *api.Cache) *coreapply.ServiceApplyConfiguration {
	return service(cache, cache.Name+"-metrics", metricsPort, Identity(cache)).WithAnnotations(cache.Spec.MetricsAnnotations)
}

func service(cache *api.Cache, name string, port int32, selector map[string]string) *coreapply.ServiceApplyConfiguration {
	return coreapply.Service(name, cache.Namespace).WithOwnerReferences(ownedBy(cache)).
		WithSpec(coreapply.ServiceSpec().WithSelector(selector).WithPorts(coreapply.ServicePort().WithPort(port).WithProtocol(corev1.ProtocolTCP)))
}

func ownedBy(cache *api.Cache) *metaapply.OwnerReferenceApplyConfiguration {
	return metaapply.OwnerReference().WithAPIVersion(api.GroupVersion.String()).WithKind("Cache").
		WithName(cache.Name).WithUID(cache.UID).WithController(true)
}
