// Package registry lists each Cache in a ConfigMap that has no owner reference, so that only a finalizer removes it.
package registry

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
)

// Finalizer keeps a Cache until its entry has been deleted.
const Finalizer = "example.com/registry"

// Entry names the ConfigMap of a Cache.
func Entry(cache *api.Cache) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: cache.Name + "-entry", Namespace: cache.Namespace}}
}

// Write creates or updates the entry.
func Write(ctx context.Context, c client.Client, cache *api.Cache) error {
	entry := coreapply.ConfigMap(Entry(cache).Name, cache.Namespace).
		WithLabels(cache.Labels).
		WithData(map[string]string{"image": cache.Spec.Image})
	return c.Apply(ctx, entry, client.FieldOwner(operator.Name), client.ForceOwnership)
}
