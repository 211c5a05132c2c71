package operator

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
)

const (
	cachePort   = 11211
	metricsPort = 9150
)

// These children have no labels, selectors or owner reference yet. The faulty and the sound operator differ in how they
// add them.

// StatefulSet runs the cache's pods.
func StatefulSet(cache *api.Cache) *appsapply.StatefulSetApplyConfiguration {
	container := coreapply.Container().WithName("cache").WithImage(cache.Spec.Image).WithPorts(
		coreapply.ContainerPort().WithName("cache").WithContainerPort(cachePort),
		coreapply.ContainerPort().WithName("metrics").WithContainerPort(metricsPort),
	)
	return appsapply.StatefulSet(cache.Name, cache.Namespace).
		WithSpec(appsapply.StatefulSetSpec().
			WithReplicas(cache.Spec.Replicas).
			WithServiceName(cache.Name).
			WithPodManagementPolicy(appsv1.ParallelPodManagement).
			WithTemplate(coreapply.PodTemplateSpec().WithSpec(coreapply.PodSpec().WithContainers(container))))
}

// Service is what the cache's clients connect to.
func Service(cache *api.Cache) *coreapply.ServiceApplyConfiguration {
	return service(cache, cache.Name, cachePort)
}

// MetricsService is what Prometheus scrapes.
func MetricsService(cache *api.Cache) *coreapply.ServiceApplyConfiguration {
	return service(cache, cache.Name+"-metrics", metricsPort).WithAnnotations(cache.Spec.MetricsAnnotations)
}

func service(cache *api.Cache, name string, port int32) *coreapply.ServiceApplyConfiguration {
	return coreapply.Service(name, cache.Namespace).
		WithSpec(coreapply.ServiceSpec().WithPorts(coreapply.ServicePort().WithPort(port).WithProtocol(corev1.ProtocolTCP)))
}
