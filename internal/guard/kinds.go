package guard

import (
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const (
	podKind, namespaceKind                         = "Pod", "Namespace"
	serviceKind, pdbKind, policyKind               = "Service", "PodDisruptionBudget", "NetworkPolicy"
	deploymentKind, statefulSetKind, daemonSetKind = "Deployment", "StatefulSet", "DaemonSet"
)

var (
	// cachedKinds has the API version of each kind that the guard watches.
	cachedKinds = map[string]schema.GroupVersion{
		podKind: corev1.SchemeGroupVersion, namespaceKind: corev1.SchemeGroupVersion, serviceKind: corev1.SchemeGroupVersion,
		pdbKind: policyv1.SchemeGroupVersion, policyKind: networkingv1.SchemeGroupVersion,
		deploymentKind: appsv1.SchemeGroupVersion, statefulSetKind: appsv1.SchemeGroupVersion, daemonSetKind: appsv1.SchemeGroupVersion,
		"Job": batchv1.SchemeGroupVersion, "CronJob": batchv1.SchemeGroupVersion,
	}
	holderKinds  = []string{serviceKind, pdbKind, policyKind}
	guardedKinds = []string{serviceKind, pdbKind, policyKind, deploymentKind, statefulSetKind, daemonSetKind}
)

// clients has a client for each cached kind. The clients use protobuf, which is much cheaper to decode than JSON.
type clients map[string]rest.Interface

func newClients(config *rest.Config) (clients, error) {
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	all, codecs := clients{}, serializer.NewCodecFactory(scheme.Scheme)
	var errs []error
	for kind, version := range cachedKinds {
		all[kind], err = apiutil.RESTClientForGVK(version.WithKind(kind), false, false, config, codecs, connection)
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// listWatch covers all namespaces if namespace is "".
func (c clients) listWatch(kind, namespace string, only query) *cache.ListWatch {
	resource, _ := meta.UnsafeGuessKindToResource(cachedKinds[kind].WithKind(kind))
	return cache.NewFilteredListWatchFromClient(c[kind], resource.Resource, namespace, only.narrow)
}
