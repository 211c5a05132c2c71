// Command faulty is the Cache operator with faults that real operators have
// shipped. Every first install works. Compare it with ../sound.
package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
)

func main() {
	operator.Main(nil, func(manager ctrl.Manager) operator.Reconciler {
		c := client.WithFieldOwner(manager.GetClient(), operator.Name)
		return func(ctx context.Context, cache *api.Cache) (ctrl.Result, error) {
			return ctrl.Result{}, errors.Join(
				reconcileService(ctx, c, cache),
				reconcileStatefulSet(ctx, c, cache),
				reconcileMetricsService(ctx, c, cache),
			)
		}
	})
}

func identity(cache *api.Cache) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "cache", "app.kubernetes.io/instance": cache.Name}
}

func allLabels(cache *api.Cache) map[string]string {
	return labels.Merge(cache.Labels, identity(cache))
}

func ownedBy(cache *api.Cache) *metaapply.OwnerReferenceApplyConfiguration {
	return metaapply.OwnerReference().WithAPIVersion(api.GroupVersion.String()).WithKind("Cache").
		WithName(cache.Name).WithUID(cache.UID).WithController(true)
}

// Fault: the selector follows the Cache's own labels, which anyone may change.
func reconcileService(ctx context.Context, c client.Client, cache *api.Cache) error {
	service := operator.Service(cache).WithLabels(allLabels(cache)).WithOwnerReferences(ownedBy(cache))
	service.Spec.WithSelector(allLabels(cache))
	return c.Apply(ctx, service, client.ForceOwnership)
}

// Fault: only the replicas and the image are updated, so the pods keep their first labels.
func reconcileStatefulSet(ctx context.Context, c client.Client, cache *api.Cache) error {
	var set appsv1.StatefulSet
	if err := c.Get(ctx, client.ObjectKeyFromObject(cache), &set); apierrors.IsNotFound(err) {
		first := operator.StatefulSet(cache).WithLabels(allLabels(cache)).WithOwnerReferences(ownedBy(cache))
		first.Spec.WithSelector(metaapply.LabelSelector().WithMatchLabels(identity(cache))).Template.WithLabels(allLabels(cache))
		return c.Apply(ctx, first, client.ForceOwnership)
	} else if err != nil {
		return err
	}
	container := &set.Spec.Template.Spec.Containers[0]
	if *set.Spec.Replicas == cache.Spec.Replicas && container.Image == cache.Spec.Image {
		return nil
	}
	set.Spec.Replicas, container.Image = &cache.Spec.Replicas, cache.Spec.Image
	return c.Update(ctx, &set)
}

// Fault: the Service is created if it is missing, and never looked at again.
func reconcileMetricsService(ctx context.Context, c client.Client, cache *api.Cache) error {
	service := operator.MetricsService(cache).WithOwnerReferences(ownedBy(cache))
	service.Spec.WithSelector(identity(cache))
	err := c.Get(ctx, client.ObjectKey{Namespace: cache.Namespace, Name: *service.Name}, &corev1.Service{})
	if apierrors.IsNotFound(err) {
		return c.Apply(ctx, service, client.ForceOwnership)
	}
	return err
}
